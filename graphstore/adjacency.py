"""A graph's edges and their inverses, indexed for walking.

A directed relation is a number below twice the count of relations: r forwards, and r + count backwards.
"""

from collections.abc import Sequence

import numpy as np

from graphstore.graph import Ints, with_inverses


class Adjacency:
    def __init__(self, triples: Ints, nodes: int, relations: int) -> None:
        self.nodes, self.relations = nodes, relations
        edges = with_inverses(triples, relations)
        groups = edges[:, 0] * 2 * relations + edges[:, 1]
        order = np.lexsort((edges[:, 2], groups))
        self.edges, self.groups = edges[order], groups[order]  # sorted by head, then relation, then tail
        self.tails = np.ascontiguousarray(self.edges[:, 2])
        self.fact = order % max(len(triples), 1)  # each edge's row in `triples`
        self.starts = np.searchsorted(self.edges[:, 0], np.arange(nodes + 1))

    def leaving(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Return the rows of `edges` that leave these nodes, and for each row the position of its node in `nodes`."""
        return ranges(self.starts[nodes], self.starts[nodes + 1])

    def follow(self, starts: Ints, path: Sequence[int]) -> list[Ints]:
        """Follow directed relations in turn, and return the rows of `edges` that each hop takes."""
        nodes, hops = starts, []
        for relation in path:
            groups = nodes * 2 * self.relations + relation
            hops.append(ranges(self.groups.searchsorted(groups), self.groups.searchsorted(groups + 1))[0])
            nodes = np.unique(self.tails[hops[-1]])
        return hops


def ranges(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Join the ranges from each start to its end, and say which range each number came from."""
    counts = ends - starts
    owner = np.repeat(np.arange(len(starts)), counts)
    return np.arange(len(owner)) + (ends - np.cumsum(counts))[owner], owner
