"""Spreading activation: from a few linked nodes to the small subgraph that a mechanism sees.

A node shares its activation equally among its relations, and each relation's share among its edges,
so that neither a hub nor one crowded relation swamps the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstore.graph import Graph, Ints, with_inverses

HOPS = 2
DECAY = 0.8


class Evidence(NamedTuple):
    nodes: Ints  # [n] of the graph's nodes, linked ones first
    linked: int  # how many the text named
    activation: NDArray[np.float64]  # [n]
    edges: Ints  # [e, 3] of (head, relation, tail), with ends that index `nodes`; no inverses


class Retriever:
    def __init__(self, graph: Graph) -> None:
        self.relations = len(graph.relations)
        edges = with_inverses(graph.triples, self.relations)
        self.edges = edges[np.lexsort(edges.T[::-1])]
        self.starts = np.searchsorted(self.edges[:, 0], np.arange(len(graph.nodes) + 1))
        _, first, group, fan_out = np.unique(
            self.edges[:, 0] * 2 * self.relations + self.edges[:, 1],
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        kinds = np.bincount(self.edges[first, 0], minlength=len(graph.nodes))
        self.shares = 1 / (kinds[self.edges[:, 0]] * fan_out[group])

    def leaving(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Rows of `edges` that leave these nodes, and for each the position in `nodes` that it leaves."""
        counts = self.starts[nodes + 1] - self.starts[nodes]
        owner = np.repeat(np.arange(len(nodes)), counts)
        return np.arange(len(owner)) + (self.starts[nodes] - np.cumsum(counts) + counts)[owner], owner

    def retrieve(self, linked: Sequence[int], limit: int = 32) -> Evidence:
        seeds = np.array(linked[:limit], dtype=np.int64)
        reached, amounts = [seeds], [np.ones(len(seeds))]
        for _ in range(HOPS):
            frontier, energy = _strongest(reached[-1], amounts[-1], limit)
            rows, owner = self.leaving(frontier)
            reached.append(self.edges[rows, 2])
            amounts.append(DECAY * energy[owner] * self.shares[rows])
        nodes, amount = np.concatenate(reached), np.concatenate(amounts)
        others = ~np.isin(nodes, seeds)
        nodes, activation = _strongest(nodes[others], amount[others], limit - len(seeds))
        nodes = np.concatenate([seeds, nodes])
        return Evidence(nodes, len(seeds), np.concatenate([amounts[0], activation]), self._among(nodes))

    def _among(self, nodes: Ints) -> Ints:
        rows, head = self.leaving(nodes)
        _, relation, tail = self.edges[rows].T
        keep = (relation < self.relations) & np.isin(tail, nodes)
        order = np.argsort(nodes)
        local_tail = order[np.searchsorted(nodes, tail[keep], sorter=order)]
        return np.stack([head[keep], relation[keep], local_tail], axis=1)


def _strongest(nodes: Ints, amounts: NDArray[np.float64], limit: int) -> tuple[Ints, NDArray[np.float64]]:
    distinct, group = np.unique(nodes, return_inverse=True)
    totals = np.bincount(group, amounts, len(distinct)).astype(np.float64)
    top = np.argsort(-totals, kind="stable")[:limit]
    return distinct[top], totals[top]
