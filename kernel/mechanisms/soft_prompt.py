"""A soft prompt is learned tokens before the question, which are constant or made from the graph as in G-Retriever."""

from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from kernel.mechanisms.mechanism import AnswerPrefix, Context, Mechanism, MechanismOutput, Setting
from kernel.mechanisms.pooled import Pooled
from kernel.specs.spec import ArmTraits


class SoftPrompt(Mechanism):
    reads_features = True
    rates: ClassVar = {"tokens": 30.0, "": 3.0}
    arm_defaults: ClassVar[dict[str, Any]] = {"layers": [0], "positions": "all", "gate": 1.0}

    class Options(Pooled.Options):
        tokens: int = Field(default=4, ge=1, le=256)
        """The number of tokens before the question."""
        graph: bool = True
        """Whether the tokens are made from the retrieved subgraph, or are constant."""

    @classmethod
    def traits(cls, options: Options) -> ArmTraits:
        return ArmTraits(reads_graph=options.graph, soft_tokens=options.tokens)

    def __init__(self, options: Options, setting: Setting) -> None:
        super().__init__(options, setting)
        self.width, self.reads_graph = setting.model_width, options.graph
        self.tokens = nn.Parameter(torch.randn(options.tokens, self.width))
        if options.graph:
            self.encoder = Pooled(options, setting)
            self.spell = nn.Linear(options.width, options.tokens * self.width, bias=False)

    def forward(self, context: Context) -> MechanismOutput:
        tokens = self.tokens.expand(len(context.nodes), -1, -1)  # [B, tokens, D]
        if not self.reads_graph:
            return {"soft_prompt": tokens}
        output: MechanismOutput = self.encoder(context)
        return output | {"soft_prompt": tokens + self.spell(output["vector"]).view(tokens.shape)}

    def readout(self, output: MechanismOutput, answer: AnswerPrefix) -> Tensor:
        return torch.zeros(*answer.read.shape[:2], self.width, device=answer.read.device)
