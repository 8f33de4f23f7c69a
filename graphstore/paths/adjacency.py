"""This module indexes a graph's edges and their inverses for walking.

A directed relation is a number below twice the count of relations: r forwards, and r + count backwards.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from random import Random
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from graphstore.graph import Graph, Ints, with_inverses

ANY = -1  # in a path, stands for any relation

Step = tuple[int, int, int]  # a head, a directed relation and a tail


class Route(NamedTuple):
    """A route is a path of directed relations from some nodes."""

    starts: Sequence[int]
    relations: Sequence[int]
    barred: bool = False  # it may not return to its start


class Adjacency:
    def __init__(self, triples: Ints, nodes: int, relations: int) -> None:
        self.nodes, self.relations = nodes, relations
        edges = with_inverses(triples, relations)
        groups = edges[:, 0] * 2 * relations + edges[:, 1]
        is_packable = 2 * relations * nodes**2 < 2**63  # one key sorts several times faster than two
        keys = groups * nodes + edges[:, 2] if is_packable else None
        order = np.lexsort((edges[:, 2], groups)) if keys is None else np.argsort(keys, kind="stable")
        self.edges, self.groups = edges.take(order, axis=0), groups[order]  # sorted by head, then relation, then tail
        self.tails = np.ascontiguousarray(self.edges[:, 2])
        self.fact = order % max(len(triples), 1)  # each edge's row in `triples`
        self.starts = np.searchsorted(self.groups, 2 * relations * np.arange(nodes + 1))
        self._known_spans: dict[int, dict[int, tuple[int, int]]] = {}

    @staticmethod
    def of(graph: Graph) -> Adjacency:
        """Index a graph once, for as long as it lives."""
        if graph not in _INDEXED:
            _INDEXED[graph] = Adjacency(graph.triples, len(graph.nodes), len(graph.relations))
        return _INDEXED[graph]

    def leaving(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Return the rows of `edges` that leave these nodes, and for each row the position of its node in `nodes`."""
        return ranges(self.starts[nodes], self.starts[nodes + 1])

    def follow(self, route: Route, towards: Ints | None = None) -> list[Ints]:
        """Return the rows of `edges` that each hop of a route takes, or only those on the way `towards` some nodes."""
        nodes, hops = np.array(route.starts, dtype=np.int64), []
        for relation in route.relations:
            groups = nodes * 2 * self.relations + max(relation, 0)
            after = groups + (2 * self.relations if relation == ANY else 1)
            rows = ranges(self.groups.searchsorted(groups), self.groups.searchsorted(after))[0]
            hops.append(rows[~np.isin(self.tails[rows], route.starts)] if route.barred else rows)
            nodes = distinct(self.tails[hops[-1]])
        if towards is not None:
            for hop in reversed(range(len(hops))):
                hops[hop] = hops[hop][np.isin(self.tails[hops[hop]], towards)]
                towards = self.edges[hops[hop], 0]
        return hops

    def ways(self, route: Route, ends: Ints) -> list[list[Step]]:
        """Return one way along a route to each of some nodes. It is empty for a node that the route does not reach."""
        hops = [{edge[2]: edge for edge in self.edges[rows[::-1]].tolist()} for rows in self.follow(route, ends)]

        def way(node: int) -> list[Step]:
            steps: list[Step] = []
            for arriving in reversed(hops) if node in hops[-1] else ():
                head, relation, tail = arriving[node]
                steps, node = [(head, relation, tail), *steps], head
            return steps

        return list(map(way, ends.tolist()))

    def walk(self, node: int, path: Sequence[int], rng: Random) -> tuple[list[int], int | None]:
        """Take one random way along a path. Return the relations taken, and the end or None where it got stuck.

        For ANY, each of a node's relations is as likely as another, however many edges it has.
        """
        taken: list[int] = []
        for relation in path:
            if not (spans := self._spans(node)) or (relation != ANY and relation not in spans):
                return taken, None
            taken.append(rng.choice(list(spans)) if relation == ANY else relation)
            node = int(self.tails[rng.randrange(*spans[taken[-1]])])
        return taken, node

    def _spans(self, node: int) -> dict[int, tuple[int, int]]:
        """Return the rows of `edges` that each of a node's relations has."""
        if node not in self._known_spans:
            start, end = self.starts[node : node + 2].tolist()
            first = (start + np.flatnonzero(np.diff(self.edges[start:end, 1], prepend=-1))).tolist()
            self._known_spans[node] = dict(zip(self.edges[first, 1].tolist(), pairwise([*first, end]), strict=True))
        return self._known_spans[node]

    def tails_of(self, relation: int) -> Ints:
        """Return the tail of every edge of a directed relation."""
        return self._tails_by_relation[relation]

    @cached_property
    def _tails_by_relation(self) -> list[Ints]:
        return by_relation(self.tails, self.edges[:, 1], 2 * self.relations)

    def ends(self, route: Route) -> Ints:
        """Return the nodes that a route leads to, sorted."""
        return distinct(self.tails[self.follow(route)[-1]])

    def common_ends(self, routes: Sequence[Route]) -> Ints:
        """Return the nodes that all the routes lead to, sorted."""
        ends, *others = [self.ends(route) for route in routes] or [self.tails[:0]]
        for other in others:
            ends = ends[among(ends, other)]
        return ends


_INDEXED: WeakKeyDictionary[Graph, Adjacency] = WeakKeyDictionary()


def distinct(keys: Ints) -> Ints:
    """Return the sorted distinct values of some keys. `np.unique` hashes, and is slower at this."""
    return without_repeats(np.sort(keys))


def without_repeats(keys: Ints) -> Ints:
    """Return the distinct values of keys that are sorted already."""
    is_new = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:])
    return keys[is_new]


def by_relation(values: Ints, relations: Ints, count: int) -> list[Ints]:
    """Return the values of each of so many relations, in the order that they have."""
    order = np.argsort(relations.astype(np.min_scalar_type(count)), kind="stable")  # small types are sorted by radix
    return np.split(values[order], np.bincount(relations, minlength=count).cumsum()[:-1])


def among(keys: Ints, known: Ints) -> NDArray[np.bool_]:
    """Say which keys are in `known`, which is sorted."""
    return np.asarray(known.take(known.searchsorted(keys), mode="clip") == keys) if len(known) else keys != keys


def ranges(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Join the ranges from each start to its end, and say which range each number came from."""
    counts = ends - starts
    owner, numbers = np.arange(len(starts)).repeat(counts), (ends - counts.cumsum()).repeat(counts)
    numbers += np.arange(len(numbers))
    return numbers, owner
