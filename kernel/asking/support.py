"""What the graph knows of the edges on an answer's path: who says so, and whether anyone disagrees."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from graphstore.graph import Graph
from graphstore.paths.adjacency import Adjacency, Step
from graphstore.records import DEBATED, ESTABLISHED, Claim
from kernel.asking.reply import CORRUPTED, Citation, CitedEdge, Support

Way = Sequence[Step]


class Citing:
    def __init__(self, snapshot: Graph, visible: Graph) -> None:
        """`visible` is the snapshot as a task shows it, which may have edges for attributes and ancestors too."""
        self.graph, self.wordings, self.count = visible, visible.wordings, len(visible.relations)
        self.sources = {source.key: source for source in snapshot.sources}
        self.own_nodes, own = snapshot.index, set(snapshot.relations)
        self.derived = {index for index, relation in enumerate(visible.relations) if relation not in own}
        self.hierarchies = [i for i, each in enumerate(visible.relations) if each.hierarchy and i not in self.derived]

    def support(self, ways: dict[str, list[Way]]) -> tuple[list[Support], dict[str, Citation]]:
        """Return the support of each answer, given the ways to it, and all the sources that any of it cites."""
        ways = {
            name: [[part for step in way for part in self._in_own_edges(step)] for way in each if way]
            for name, each in ways.items()
        }
        claims = self._claims({self._fact(step) for each in ways.values() for way in each for step in way})
        support: list[Support] = []
        for name, each in ways.items():
            paths = [[self._cited(step, claims[self._fact(step)]) for step in way] for way in each]
            debated = any(edge["status"] == DEBATED for path in paths for edge in path)
            support.append({"name": name, "paths": paths, "debated": debated})
        edges = [edge for each in support for path in each["paths"] for edge in path]
        keys = [key for edge in edges for key in edge["sources"]]
        keys += [key for edge in edges for side in edge["sides"] for key in side["sources"]]
        return support, {key: self._citation(key) for key in dict.fromkeys(keys)}

    def _fact(self, step: Step) -> Step:
        head, relation, tail = step
        return step if relation < self.count else (tail, relation - self.count, head)

    def _claims(self, facts: set[Step]) -> dict[Step, list[Claim]]:
        """Refuted edges are read too, since a fact that another source refutes is in dispute."""
        edges, found = self.graph.edges, defaultdict[Step, list[Claim]](list)
        heads, _, tails = np.array(list(facts), dtype=np.int64).reshape(-1, 3).T
        near = edges[np.isin(edges[:, 0], heads)]
        for head, relation, tail, claim in near[np.isin(near[:, 2], tails)].tolist():
            found[head, relation, tail].append(self.graph.claims[claim])
        return found

    def _in_own_edges(self, step: Step) -> Way:
        """An edge to an ancestor stands for a chain of the hierarchy's edges, and it is those that have sources."""
        low, relation, high = self._fact(step)
        if relation not in self.derived or self.graph.nodes[high].key not in self.own_nodes:
            return [step]
        chain = next(filter(None, (self._chain(low, each, high) for each in self.hierarchies)), None)
        if chain is None:
            return [step]
        return chain if step[1] == relation else [(tail, r + self.count, head) for head, r, tail in reversed(chain)]

    def _chain(self, low: int, relation: int, high: int) -> list[Step]:
        adjacency, chains, reached = Adjacency.of(self.graph), {low: list[Step]()}, [low]
        while reached and high not in chains:
            edges, reached = adjacency.edges[adjacency.leaving(np.array(reached))[0]], []
            for head, _, tail in edges[edges[:, 1] == relation].tolist():
                if tail not in chains:
                    chains[tail] = [*chains[head], (head, relation, tail)]
                    reached.append(tail)
        return chains.get(high, [])

    def _cited(self, step: Step, claims: list[Claim]) -> CitedEdge:
        head, tail = self.graph.nodes[step[0]], self.graph.nodes[step[2]]
        owner, relation, _ = self._fact(step)
        if claims and relation in self.derived:  # An attribute is as well founded as the node that has it.
            node = self.graph.nodes[owner]
            claims = [Claim(status=node.status, sources=node.sources, sides=node.sides)]
        doubted = any(claim.status != ESTABLISHED for claim in claims)
        sides = dict.fromkeys(side for claim in claims for side in claim.sides)
        return {
            "head": head.name,
            "relation": self.wordings[step[1]],
            "tail": tail.name,
            "head_key": head.key,
            "tail_key": tail.key,
            "status": DEBATED if doubted else ESTABLISHED if claims else CORRUPTED,
            "sources": sorted({key for claim in claims for key in claim.sources}),
            "sides": [{"stance": side.stance, "note": side.note, "sources": list(side.sources)} for side in sides],
        }

    def _citation(self, key: str) -> Citation:
        source = self.sources.get(key)
        if source is None:
            return {"citation": key, "url": "", "doi": ""}
        return {"citation": source.citation or key, "url": source.url, "doi": source.doi}
