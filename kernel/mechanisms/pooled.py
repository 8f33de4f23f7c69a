"""The original study's mechanism: h' = h + α·P(G(context)).

G is a relational GNN over the retrieved subgraph, pooled into one vector. It sees which nodes the
question names, but by default not what the question asks about them.
"""

from typing import ClassVar

import torch
from pydantic import Field
from torch import nn
from torch.nn import functional as F

from kernel.mechanisms.mechanism import Context, Mechanism, MechanismOutput, Messages, Setting
from kernel.mechanisms.question import Queries
from kernel.specs.settings import Settings

MOST_NODE_EMBEDDINGS = 16_384  # nodes of a larger graph share rows; their features still differ


class Pooled(Mechanism):
    reads_features = True
    rates: ClassVar = {"queries": 1.0, "": 3.0}

    class Options(Settings):
        width: int = Field(default=64, ge=1, le=4096)
        """Of a node's state."""
        depth: int = Field(default=2, ge=1, le=8)
        """Rounds of message passing."""
        question: bool = False
        """Also condition every node's first state on the question."""

    def __init__(self, options: Options, setting: Setting) -> None:
        super().__init__(options, setting)
        self.width, self.relations, self.known_nodes = options.width, setting.relations, setting.nodes
        self.node_embeddings = nn.Parameter(torch.zeros(min(setting.nodes, MOST_NODE_EMBEDDINGS), self.width))
        self.relation_embeddings = nn.Parameter(torch.randn(options.depth, 2 * self.relations, self.width))
        self.enter = nn.Linear(setting.feature_width + 2, self.width)
        self.updates = nn.ModuleList(nn.Linear(2 * self.width, self.width) for _ in range(options.depth))
        self.attention = nn.Linear(self.width, 1, bias=False)
        self.queries = Queries(1, setting.model_width, self.width) if options.question else None

    def forward(self, context: Context) -> MechanismOutput:
        edges = Messages(context, self.relations)
        described = [context.features, context.activation[..., None], context.linked[..., None].float()]
        state = self.enter(torch.cat(described, -1))  # [B, N, width]
        own = F.embedding(context.nodes % len(self.node_embeddings), self.node_embeddings)
        state = state + own * (context.nodes < self.known_nodes)[..., None]  # a node of a later snapshot has none
        if self.queries:
            state = state + self.queries(context)
        state = F.layer_norm(state, [self.width])
        degree = edges.deliver(edges.real.float()).clamp(min=1)
        for update, relations in zip(self.updates, self.relation_embeddings, strict=True):
            vectors = edges.by_relation(relations.expand(len(state), -1, -1))
            heard = edges.deliver(edges.from_senders(state) * vectors) / degree
            state = F.layer_norm(state + update(torch.cat([state, heard], -1)).relu(), [self.width])
        weights = self.attention(state).masked_fill(context.nodes[..., None] < 0, -1e9).softmax(1)
        return {"vector": (weights * state).sum(1)}
