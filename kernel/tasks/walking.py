"""Exact traversal: where a sequence of directed relations leads."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

import numpy as np

from graphstore.evidence import Evidence
from graphstore.graph import Ints, with_inverses

Path = tuple[int, ...]
WIDEST = 256  # nodes that `paths` keeps at the end of one path, which bounds its work at a hub


class Walker:
    def __init__(self, triples: Ints, relations: int) -> None:
        edges = with_inverses(triples, relations)
        self.edges, self.relations = edges[np.argsort(edges[:, 0], kind="stable")], relations
        self._heads = np.ascontiguousarray(self.edges[:, 0])
        self._leaving: dict[int, dict[int, set[int]]] = {}
        self._tails: dict[int, Ints] = {}

    def tails(self, relation: int) -> Ints:
        """Of every edge of the relation."""
        if relation not in self._tails:
            self._tails[relation] = self.edges[self.edges[:, 1] == relation, 2]
        return self._tails[relation]

    @classmethod
    def within(cls, evidence: Evidence, relations: int) -> "Walker":
        head, relation, tail = evidence.edges.T
        return cls(np.stack([evidence.nodes[head], relation, evidence.nodes[tail]], axis=1), relations)

    def leaving(self, node: int) -> dict[int, set[int]]:
        if node not in self._leaving:
            start, end = self._heads.searchsorted([node, node + 1])
            found: dict[int, set[int]] = defaultdict(set)
            for _, relation, tail in self.edges[start:end].tolist():
                found[relation].add(tail)
            self._leaving[node] = dict(found)
        return self._leaving[node]

    def follow(self, source: int, path: Sequence[int]) -> set[int]:
        nodes = {source}
        for relation in path:
            nodes = set().union(*(self.leaving(node).get(relation, ()) for node in nodes))
        return nodes

    def reaching(self, source: int, path: Sequence[int], candidates: set[int]) -> set[int]:
        """The candidates that the path leads to. Its last step starts from the side with fewer nodes."""
        before, back = self.follow(source, path[:-1]), (path[-1] + self.relations) % (2 * self.relations)
        if len(before) < len(candidates):
            return set().union(*(candidates & self.leaving(node).get(path[-1], set()) for node in before))
        return {node for node in candidates if not before.isdisjoint(self.leaving(node).get(back, frozenset()))}

    def paths(self, source: int, hops: int) -> dict[Path, set[int]]:
        """Every path of this length from the source, with up to WIDEST of the nodes that it leads to."""
        ends: dict[Path, set[int]] = {(): {source}}
        for _ in range(hops):
            longer: dict[Path, set[int]] = defaultdict(set)
            for path, nodes in ends.items():
                for node in nodes:
                    for relation, tails in self.leaving(node).items():
                        found = longer[*path, relation]
                        found.update(_at_most(tails, WIDEST - len(found)))
            ends = longer
        return ends


def _at_most(nodes: Collection[int], count: int) -> Iterable[int]:
    return nodes if len(nodes) <= count else islice(nodes, count)
