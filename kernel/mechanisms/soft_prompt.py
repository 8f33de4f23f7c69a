"""Learned tokens before the question: the same for every question, or made from the graph as in G-Retriever."""

from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from kernel.mechanisms.mechanism import Answer, Context, Findings, Mechanism, Setting
from kernel.mechanisms.pooled import Pooled


class SoftPrompt(Mechanism):
    reads_features = True
    rates: ClassVar = {"tokens": 30.0, "": 3.0}
    arm_defaults: ClassVar[dict[str, Any]] = {"layers": [0], "positions": "all", "gate": 1.0}

    class Options(Pooled.Options):
        tokens: int = Field(default=4, ge=1, le=256)
        """How many go before the question."""
        graph: bool = True
        """Whether they are made from the retrieved subgraph, or constant."""

    def __init__(self, options: Options, setting: Setting) -> None:
        super().__init__(options, setting)
        self.width, self.reads_graph = setting.model_width, options.graph
        self.tokens = nn.Parameter(torch.randn(options.tokens, self.width))
        if options.graph:
            self.encoder = Pooled(options, setting)
            self.spell = nn.Linear(options.width, options.tokens * self.width, bias=False)

    def forward(self, context: Context) -> Findings:
        tokens = self.tokens.expand(len(context.nodes), -1, -1)  # [B, tokens, D]
        if not self.reads_graph:
            return {"soft_prompt": tokens}
        findings: Findings = self.encoder(context)
        return findings | {"soft_prompt": tokens + self.spell(findings["vector"]).view(tokens.shape)}

    def voice(self, findings: Findings, answer: Answer) -> Tensor:
        return torch.zeros(*answer.read.shape[:2], self.width, device=answer.read.device)
