"""This small path-follower works inside a retrieved subgraph. The frozen model says the node that it finds.

    p_k     = softmax(query_k(question)): which relation hop k follows, or whether it stays put
    s_0     = 1 at the linked nodes, 0 elsewhere
    s_k(v)  = p_k[stay] · s_{k-1}(v) + Σ over edges (u, r, v) of p_k[r] · s_{k-1}(u)
    z(v)    = a · log s_hops(v) + b
    signal  = Σ over nodes v whose name agrees with the tokens read so far of w(v) · E[v's next token]

- A node's state is one number, a soft count of the paths that reach it. Vector states with a learned update
  fit the training paths as well, but carry over far worse to relation pairs that they never saw.
- w is sigmoid(z) over its maximum, so that several true answers do not dilute each other.
- There are no parameters per node, so all that the core knows of one comes from the edges.
"""

from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from kernel.mechanisms.mechanism import AnswerPrefix, Context, Mechanism, MechanismOutput, Messages, Setting, one_hot
from kernel.mechanisms.question import Queries
from kernel.specs.settings import Settings
from kernel.specs.spec import ArmTraits

UNREACHED = 1e-6


class SubgraphCore(Mechanism):
    scores_nodes = True
    rates: ClassVar = {"queries": 1.0, "": 5.0}

    class Options(Settings):
        hops: int = Field(default=2, ge=1, le=8)
        """The longest path that it can follow."""
        warmup_steps: int = Field(default=400, ge=0, le=10_000_000)
        """The number of steps that train it alone on the training answers, with no pass through the model."""
        warmup_batch_size: int = Field(default=32, ge=1, le=4096)
        """The number of questions in each warm-up step."""

    @classmethod
    def traits(cls, options: Options) -> ArmTraits:
        return ArmTraits(
            reads_graph=True, own_warmup_steps=options.warmup_steps, warmup_batch_size=options.warmup_batch_size
        )

    def __init__(self, options: Options, setting: Setting) -> None:
        super().__init__(options, setting)
        self.width, self.relations = setting.model_width, setting.relations
        self.token_vectors = setting.token_vectors
        self.queries = Queries(options.hops, self.width, 2 * self.relations + 1)
        self.slope, self.offset = nn.Parameter(torch.tensor(1.0)), nn.Parameter(torch.tensor(2.0))

    def forward(self, context: Context) -> MechanismOutput:
        edges = Messages(context, self.relations)
        choices = self.queries(context).softmax(-1).mT  # [B, R + 1, hops]
        state = context.linked[..., None].float()  # [B, N, 1]
        for follow, stay in zip(
            edges.by_relation(choices[:, :-1]).split(1, -1), choices[:, -1:].split(1, -1), strict=True
        ):
            state = edges.deliver(edges.from_senders(state) * follow) + stay * state
        scores = self.slope * (state[..., 0] + UNREACHED).log() + self.offset
        return {"node_scores": scores.masked_fill(context.nodes < 0, -1e4), "hops": choices.mT}

    def readout(self, output: MechanismOutput, answer: AnswerPrefix) -> Tensor:
        likely = F.logsigmoid(output["node_scores"])
        strength = (likely - likely.amax(-1, keepdim=True)).exp()  # [B, N]
        agrees = answer.agreeing()  # [B, A, N]
        place = one_hot((answer.read >= 0).sum(-1), answer.names.shape[-1])  # [B, A, K]
        weights = (strength[:, None] * agrees)[..., None] * place[:, :, None]  # [B, A, N, K]
        # A token that several names share counts once.
        tokens = answer.names.mT  # [B, K, N]
        same = (tokens[..., None] == tokens[..., None, :]).float()
        shared = torch.einsum("bank,bknm->bamk", weights, same)
        weights = weights / shared.clamp(min=1)
        spelt = F.embedding(answer.names.clamp(min=0), self.token_vectors)  # [B, N, K, D]
        return (weights.flatten(2).to(spelt.dtype) @ spelt.flatten(1, 2)).float()
