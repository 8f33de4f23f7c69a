"""A small structural core reasons, and the frozen model is its interface.

    q_k     = attention over the question's hidden states, one query per hop k
    s_0     = 1 at the linked nodes, 0 elsewhere
    s_k(v)  = relu(norm(W_k · Σ over edges (u, r, v) of s_{k-1}(u) ⊙ R_k(q_k)[r]))
    z(v)    = MLP(s_hops(v))
    signal  = Σ over nodes v whose name agrees with the tokens read so far of w(v) · E[v's next token]

w is sigmoid(z) over its maximum, so that several true answers do not dilute each other. The core has no
parameters per node, so all that it knows of one comes from the edges.
"""

from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from kernel.mechanisms.mechanism import Answer, Context, Findings, Mechanism, Setting, incidence, one_hot
from kernel.mechanisms.question import Queries
from kernel.specs.settings import Settings


class Core(Mechanism):
    scores_nodes = True
    rates: ClassVar = {"queries": 1.0, "": 5.0}

    class Options(Settings):
        width: int = Field(default=32, ge=2, le=1024)
        """Of a node's state."""
        hops: int = Field(default=2, ge=1, le=8)
        """Rounds of message passing."""
        warmup_steps: int = Field(default=400, ge=0, le=10_000_000)
        """Steps that train the core alone on the training answers, with no pass through the model."""
        warmup_batch_size: int = Field(default=32, ge=1, le=4096)
        """Questions per warm-up step."""

    def __init__(self, options: Options, setting: Setting) -> None:
        super().__init__(options, setting)
        self.width, self.relations = setting.model_width, setting.relations
        self.token_vectors = setting.token_vectors
        state, hops = options.width, range(options.hops)
        self.queries = Queries(options.hops, self.width, state)
        self.relation_vectors = nn.ModuleList(nn.Linear(state, 2 * self.relations * state) for _ in hops)
        self.updates = nn.ModuleList(nn.Linear(state, state, bias=False) for _ in hops)
        self.score = nn.Sequential(nn.Linear(state, state), nn.ReLU(), nn.Linear(state, 1))

    def forward(self, context: Context) -> Findings:
        edges = incidence(context, self.relations)
        state = context.linked[..., None].float()  # [B, N, 1], then [B, N, state]
        for query, vectors, update in zip(self.queries(context), self.relation_vectors, self.updates, strict=True):
            relations = vectors(query).unflatten(-1, (2 * self.relations, -1))  # [B, R, state]
            heard = update(edges.receiver @ ((edges.sender @ state) * (edges.relation @ relations)))
            state = F.layer_norm(heard, heard.shape[-1:]).relu()
        return {"node_scores": self.score(state).squeeze(-1).masked_fill(context.nodes < 0, -1e4)}

    def voice(self, findings: Findings, answer: Answer) -> Tensor:
        likely = F.logsigmoid(findings["node_scores"])
        strength = (likely - likely.amax(-1, keepdim=True)).exp()  # [B, N]
        read, names = answer.read[:, :, None], answer.names[:, None]
        agrees = ((read == names) | (read < 0)).all(-1) & (names[..., 0] >= 0)  # [B, A, N]
        place = one_hot((answer.read >= 0).sum(-1), names.shape[-1])  # [B, A, K]
        weights = (strength[:, None] * agrees)[..., None] * place[:, :, None]  # [B, A, N, K]
        # A token that several names share counts once.
        tokens = answer.names.mT  # [B, K, N]
        same = (tokens[..., None] == tokens[..., None, :]).float()
        shared = torch.einsum("bank,bknm->bamk", weights, same)
        weights = weights / shared.clamp(min=1)
        spelt = F.embedding(answer.names.clamp(min=0), self.token_vectors)  # [B, N, K, D]
        return (weights.flatten(2).to(spelt.dtype) @ spelt.flatten(1, 2)).float()
