"""Spreading activation goes from a few linked nodes to the small subgraph that a mechanism sees.

- A node shares its activation equally among its relations, and each relation's share among its edges,
  so that neither a hub nor one crowded relation swamps the rest.
- An edge carries its share times its confidence. A contradiction takes that much away. A refuted edge is not there.
- A lens multiplies what reaches a node by 1 + the node's weight. Unless one is chosen, the linked nodes' own
  lenses apply, each at its mean weight among them.
"""

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graphstore.errors import InputError, suggestion
from graphstore.evidence import Evidence
from graphstore.graph import Floats, Graph, Ints
from graphstore.paths.adjacency import Adjacency, ranges

HOPS = 2
DECAY = 0.8
CROWD, SPARSEST = 1000, 20  # more nodes than this, and one in so many of the graph's, are summed in a table of all


class Hop(NamedTuple):
    rows: Ints  # of `Adjacency.edges`
    reached: Ints  # each row's far end
    amounts: Floats  # what each row carried there


class SpreadingActivation(Adjacency):
    def __init__(self, graph: Graph) -> None:
        signs = np.array([-1.0 if relation.contradiction else 1.0 for relation in graph.relations])
        self.lenses = graph.lenses
        weights = np.zeros((len(graph.nodes), len(self.lenses)))
        for column, lens in enumerate(self.lenses):
            weights[:, column] = [node.lenses.get(lens, 0.0) for node in graph.nodes]
        self._index(Adjacency.of(graph), graph.confidence * signs[graph.triples[:, 1]], weights)
        self._signs = signs

    def within(self, evidence: Evidence) -> SpreadingActivation:
        """Return the same over a subgraph alone, whose nodes are numbered by their places in it."""
        inner = copy.copy(self)
        adjacency = Adjacency(evidence.edges, len(evidence.nodes), self.relations)
        inner._index(adjacency, self._signs[evidence.edges[:, 1]], self._lens_weights[evidence.nodes])
        return inner

    def _index(self, adjacency: Adjacency, strengths: Floats, lens_weights: Floats) -> None:
        """Share the adjacency's arrays. Each fact's strength is its confidence, and negative for a contradiction."""
        vars(self).update(vars(adjacency))
        self._lens_weights, count, group = lens_weights, self.nodes, self.groups
        self._inverse_starts = np.searchsorted(group, (2 * np.arange(count) + 1) * self.relations)
        first = np.flatnonzero(np.diff(group, prepend=-1))
        fan_out = np.diff(first, append=len(group))
        kinds = np.bincount(self.edges[first, 0], minlength=count)
        self._strength = strengths[self.fact]
        self.shares = self._strength / (kinds[self.edges[:, 0]] * np.repeat(fan_out, fan_out))

    def retrieve(
        self,
        linked: Sequence[int],
        limit: int = 32,
        lens: str | None = None,
        hops: int = HOPS,
        hidden: Sequence[int] = (),
    ) -> Evidence:
        """The result is as if there were no edges among the `hidden` nodes."""
        seeds = np.array(linked[:limit], dtype=np.int64)
        _, reached, amounts = zip(*self.spread(seeds, limit, lens, hops, hidden), strict=True)
        # Seeds come first whatever reached them, so they are kept out of the ranking.
        nodes, activation = _strongest(
            np.concatenate([seeds, *reached]),
            np.concatenate([np.full(len(seeds), -np.inf), *amounts]),
            limit - len(seeds),
        )
        nodes = np.concatenate([seeds, nodes])
        edges = self._among(nodes)
        if hidden:
            edges = edges[~np.isin(nodes[edges[:, [0, 2]]], hidden).all(1)]
        return Evidence(nodes, len(seeds), np.concatenate([np.ones(len(seeds)), activation]), edges)

    def spread(
        self, seeds: Ints, limit: int, lens: str | None = None, hops: int = HOPS, hidden: Sequence[int] = ()
    ) -> Iterator[Hop]:
        """Each hop leaves from the `limit` nodes that the last one lit most."""
        focus = self.focus(seeds, lens)
        reached, amounts = seeds, np.ones(len(seeds))
        for _ in range(hops):
            frontier, energy = _strongest(reached, amounts, limit)
            rows, owner = self.leaving(frontier)
            shares = self.shares[rows]
            for node in set(hidden).intersection(frontier.tolist()) if hidden else ():
                shares[frontier[owner] == node] = self._shares_without(node, hidden)
            reached, amounts = self.tails[rows], (DECAY * energy)[owner] * shares
            if focus.any():
                amounts *= self.gains(reached, focus)
            yield Hop(rows, reached, amounts)

    def _shares_without(self, node: int, hidden: Sequence[int]) -> Floats:
        """Compute the shares again, since a gap in a relation's share would give the hidden edge's relation away."""
        rows = slice(self.starts[node], self.starts[node + 1])
        relations, kept = self.edges[rows, 1], ~np.isin(self.tails[rows], hidden)
        fan_out = np.bincount(relations, kept)
        return np.asarray(kept * self._strength[rows] / np.maximum(np.count_nonzero(fan_out) * fan_out[relations], 1))

    def focus(self, seeds: Ints, lens: str | None) -> Floats:
        """Return how strongly each of `lenses` applies."""
        if lens is None:
            return np.asarray(self._lens_weights[seeds].sum(axis=0) / max(len(seeds), 1))
        if lens not in self.lenses:
            raise InputError(f"This graph has no lens {lens!r}. {suggestion(lens, self.lenses)}")
        return np.array([float(name == lens) for name in self.lenses])

    def gains(self, nodes: Ints, focus: Floats) -> Floats:
        return np.asarray(1 + self._lens_weights[nodes] @ focus, np.float64)

    def _among(self, nodes: Ints) -> Ints:
        rows, head = ranges(self.starts[nodes], self._inverse_starts[nodes])
        tails, order = self.tails[rows], np.argsort(nodes)
        tail = order.take(np.searchsorted(nodes[order], tails), mode="clip")
        keep = nodes[tail] == tails
        return np.stack([head[keep], self.edges[rows[keep], 1], tail[keep]], axis=1)


def _strongest(nodes: Ints, amounts: Floats, limit: int) -> tuple[Ints, Floats]:
    """Return the nodes with the highest totals above zero. Ties go to the lower index."""
    if len(nodes) > CROWD and nodes.max() < SPARSEST * len(nodes):  # sorting a hub's neighbours is the slow way
        distinct, group = None, nodes
    else:
        distinct, group = np.unique(nodes, return_inverse=True)
    totals = np.bincount(group, amounts).astype(np.float64, copy=False)
    least = np.partition(totals, -limit)[-limit] if 0 < limit < len(totals) else 0  # saves sorting a hub's crowd
    top = np.flatnonzero(totals >= least if least > 0 else totals > 0)
    top = top[np.argsort(-totals[top], kind="stable")[:limit]]
    return top if distinct is None else distinct[top], totals[top]
