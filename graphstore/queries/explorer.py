"""This module finds nodes and walks from them. Nodes are passed by their index in the graph."""

from functools import cached_property
from heapq import nsmallest
from typing import NamedTuple

import numpy as np

from graphstore.errors import InputError
from graphstore.graph import Graph, Ints
from graphstore.linking import Linker, folded
from graphstore.records import ESTABLISHED, Claim, Node, Source
from graphstore.spreading import SpreadingActivation

MATCHES = ("name", "alias", "start", "part", "description")  # best first


class Match(NamedTuple):
    node: int
    matched: str  # one of MATCHES


class Link(NamedTuple):
    """A link is an edge as it reads from one of its ends: START wording END."""

    start: int
    wording: str  # the relation's name, or its inverse when the edge points the other way
    end: int
    forward: bool
    relation: int
    claim: Claim


class Explorer:
    """This class holds one graph's indexes, each made when it is first needed."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @cached_property
    def linker(self) -> Linker:
        return Linker(self.graph)

    @cached_property
    def retriever(self) -> SpreadingActivation:
        return SpreadingActivation(self.graph)

    @cached_property
    def degrees(self) -> Ints:
        return np.bincount(self.graph.edges[:, [0, 2]].ravel(), minlength=len(self.graph.nodes))

    @cached_property
    def _texts(self) -> list[str]:
        return [folded("\n".join([n.name, *n.aliases, n.key, n.description])) for n in self.graph.nodes]

    def search(self, text: str, limit: int = 20) -> list[Match]:
        """Return the nodes that hold every word of the text: the closest first, then the best connected."""
        words = folded(text).split()
        found = list(range(len(self.graph.nodes)))
        for word in words:
            found = [i for i in found if word in self._texts[i]]
        ranked = nsmallest(limit, ((self._closeness(i, words), -self.degrees[i], i) for i in found))
        return [Match(i, MATCHES[closeness]) for closeness, _, i in ranked]

    def _closeness(self, index: int, words: list[str]) -> int:
        node, phrase = self.graph.nodes[index], " ".join(words)
        names = [folded(name) for name in (node.name, *node.aliases)]
        joined = "\n".join(names)
        tests = (names[0] == phrase, phrase in names, f"\n{phrase}" in f"\n{joined}", all(w in joined for w in words))
        return (*tests, True).index(True)

    def find(self, text: str) -> int:
        """Return the one node with this key, name or alias."""
        if text in self.graph.index:
            return self.graph.index[text]
        found = self.linker.named(text)
        if len(found) == 1:
            return found[0]
        if found:
            keys = ", ".join(repr(self.graph.nodes[i].key) for i in found[:10])
            raise InputError(f"{len(found)} nodes are called {text!r}. Give the key of one: {keys}.")
        close = ", ".join(repr(self.graph.nodes[match.node].name) for match in self.search(text, 5))
        offer = f"The closest are {close}." if close else "Try `kg graph search` with part of its name."
        raise InputError(f"No node is called {text!r}. {offer}")

    def link(self, edge: list[int], forward: bool) -> Link:
        """Read a row of `graph.edges` from its head, or else from its tail."""
        head, relation, tail, claim = edge
        name, inverse, *_ = self.graph.relations[relation]
        start, wording, end = (head, name, tail) if forward else (tail, inverse, head)
        return Link(start, wording, end, forward, relation, self.graph.claims[claim])

    def step(self, row: int) -> Link:
        """Read a row of `retriever.edges` as a link."""
        forward = bool(self.retriever.edges[row, 1] < len(self.graph.relations))
        return self.link(self.graph.facts[self.retriever.fact[row]].tolist(), forward)

    def neighbours(self, node: int) -> list[Link]:
        """Return every edge at a node, refuted ones too: those that leave it, then those that reach it, by relation."""
        edges = self.graph.edges
        leaving, reaching = edges[edges[:, 0] == node], edges[(edges[:, 2] == node) & (edges[:, 0] != node)]
        reaching = reaching[np.argsort(reaching[:, 1], kind="stable")]
        return [self.link(e, True) for e in leaving.tolist()] + [self.link(e, False) for e in reaching.tolist()]

    def debates(self, node: int) -> list[Link]:
        """Return the edges at a node that are debated or refuted.

        The node's own `sides` hold any debate about itself.
        """
        return [link for link in self.neighbours(node) if link.claim.status != ESTABLISHED or link.claim.sides]

    @cached_property
    def _sources(self) -> dict[str, Source]:
        return {source.key: source for source in self.graph.sources}

    def cited(self, keys: tuple[str, ...]) -> list[Source]:
        """Return the records behind the `sources` of a node, a claim or a side."""
        return [self._sources.get(key) or Source(key) for key in keys]

    def cited_at(self, node: int) -> list[Source]:
        """Return the sources of a node, of its edges and of every side of their debates."""
        records: list[Node | Claim] = [self.graph.nodes[node], *(link.claim for link in self.neighbours(node))]
        keys = [key for record in records for key in record.sources]
        keys += [key for record in records for side in record.sides for key in side.sources]
        return self.cited(tuple(dict.fromkeys(keys)))

    @cached_property
    def regions(self) -> dict[str, dict[str, list[int]]]:
        """Return the nodes by region and cluster, the best connected first. A node with no region goes by its kind."""
        found: dict[str, dict[str, list[int]]] = {}
        for index in np.argsort(-self.degrees, kind="stable").tolist():
            node = self.graph.nodes[index]
            found.setdefault(node.region or node.kind, {}).setdefault(node.cluster or node.kind, []).append(index)
        return {region: dict(sorted(found[region].items())) for region in sorted(found)}

    def path(self, start: int, end: int, *, directed: bool = False) -> list[Link] | None:
        """Return a shortest path along unrefuted edges, or None. Unless `directed`, it may go against them."""
        import networkx as nx

        edges, starts = self.retriever.edges, self.retriever.starts
        relations = len(self.graph.relations) * (1 if directed else 2)

        def rows(node: int) -> Ints:
            return np.asarray(starts[node] + np.flatnonzero(edges[starts[node] : starts[node + 1], 1] < relations))

        # The search reads our arrays: copying a million edges into networkx would take longer than it does.
        everyone = nx.empty_graph(len(self.graph.nodes))
        came_from = {start: start}
        for near, far in nx.generic_bfs_edges(everyone, start, lambda node: iter(edges[rows(node), 2].tolist())):
            if end in came_from:
                break
            came_from[far] = near
        if end not in came_from:
            return None
        steps = []
        while end != start:
            leaving = rows(came_from[end])
            steps.append(self.step(leaving[edges[leaving, 2] == end][0]))
            end = came_from[end]
        return steps[::-1]
