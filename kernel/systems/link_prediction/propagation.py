"""This module runs the subgraph core's propagation over a whole graph, with a relation as its query.

    s_k(v) = Σ over edges (u, r, v) of s_{k-1}(u) ⊙ R_k(query)[r]

With "counts", R is a softmax over relations and staying put, as in the core, and each unit of the state is a
route of its own. With "vectors", R is free and a learned update follows each hop, as in NBFNet.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphstore.graph import Ints, with_inverses
from kernel.mechanisms.subgraph_core import UNREACHED
from kernel.systems.link_prediction.options import LinkOptions


class _Sums(NamedTuple):
    """This is a sparse matrix of zeros and ones, stored as each row's columns."""

    columns: Tensor
    starts: Tensor
    entries: Tensor  # each one's place in the list that the matrix was made from

    @classmethod
    def of(cls, rows: Ints, columns: Ints, count: int, device: torch.device) -> _Sums:
        order = np.argsort(rows, kind="stable")
        parts = columns[order], np.searchsorted(rows[order], np.arange(count)), order
        return cls(*(torch.from_numpy(part).to(device) for part in parts))

    def times(self, dense: Tensor, kept: Tensor | None) -> Tensor:
        weights = None if kept is None else kept[self.entries]
        sums = F.embedding_bag(self.columns, dense.flatten(1), self.starts, mode="sum", per_sample_weights=weights)
        return sums.view(-1, *dense.shape[1:])


class _Product(torch.autograd.Function):
    """Given the transpose too, the gradient is the same quick sum, in a fixed order."""

    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: _Sums, transpose: _Sums, kept: Tensor | None) -> Tensor:
        ctx.transpose, ctx.kept = transpose, kept
        return matrix.times(dense, kept)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return ctx.transpose.times(gradient.contiguous(), ctx.kept), None, None, None


class Edges:
    """Edges that reach one node by one relation share a message, so they are summed before it is multiplied."""

    def __init__(self, triples: Ints, nodes: int, relations: int, device: torch.device) -> None:
        head, relation, tail = with_inverses(triples, relations).T
        pairs, pair = np.unique(relation * nodes + tail, return_inverse=True)
        each, self.nodes = np.arange(len(pairs)), nodes
        self.gather = _Sums.of(pair, head, len(pairs), device), _Sums.of(head, pair, nodes, device)
        self.deliver = _Sums.of(pairs % nodes, each, nodes, device), _Sums.of(each, pairs % nodes, len(pairs), device)
        self.pair_counts = np.bincount(pairs // nodes, minlength=2 * relations).tolist()
        self.tails = torch.from_numpy(tail).to(device)

    def degrees(self, kept: Tensor | None) -> Tensor:
        ones = torch.ones(self.nodes, 1, 1, device=self.tails.device)
        return self.deliver[0].times(self.gather[0].times(ones, kept), None)

    def hop(self, state: Tensor, vectors: Tensor, kept: Tensor | None) -> Tensor:
        """Turn states [N, B, W] and relation vectors [R, B, W] into the next states.

        `kept` is 0 for each edge to leave out.
        """
        product: Any = _Product.apply
        arriving = product(state, *self.gather, kept).split(self.pair_counts)
        heard: Tensor = product(torch.cat([a * v for a, v in zip(arriving, vectors, strict=True)]), *self.deliver, None)
        return heard


class Propagation(nn.Module):
    def __init__(self, options: LinkOptions, relations: int) -> None:
        super().__init__()
        width, hops, self.counts = options.width, range(options.hops), options.states == "counts"
        self.queries = nn.Embedding(2 * relations, width)
        self.relation_vectors = nn.ModuleList(nn.Linear(width, (2 * relations + 1) * width) for _ in hops)
        if not self.counts:
            self.updates = nn.ModuleList(nn.Sequential(nn.Linear(3 * width, width), nn.LayerNorm(width)) for _ in hops)
        self.score = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1))

    def forward(self, edges: Edges, heads: Tensor, relations: Tensor, kept: Tensor | None = None) -> Tensor:
        """Return every node's score as the answer to each query: [B, N]."""
        query = self.queries(relations)  # [B, W]
        start = (torch.arange(edges.nodes, device=heads.device)[:, None] == heads)[..., None]
        state = first = start * (torch.ones_like(query) if self.counts else query)  # [N, B, W]
        degree = edges.degrees(kept) + 1
        for hop, linear in enumerate(self.relation_vectors):
            vectors = linear(query).view(len(query), -1, query.shape[1]).transpose(0, 1)  # [R + 1, B, W]
            if self.counts:
                vectors = vectors.softmax(0)
                state = edges.hop(state, vectors[:-1], kept) + vectors[-1] * state
            else:
                heard = edges.hop(state, vectors[:-1], kept) + vectors[-1] * first
                state = state + self.updates[hop](torch.cat([state, heard / degree, heard / degree.sqrt()], -1)).relu()
        if self.counts:
            state = (state + UNREACHED).log() / 4
        scores: Tensor = self.score(torch.cat([state, query.expand_as(state)], -1))[..., 0].T
        return scores
