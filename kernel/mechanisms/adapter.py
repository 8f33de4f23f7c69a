"""The graph scales this low-rank adapter's bottleneck: h' = h + α·Up(Down(h) ⊙ (1 + C·G(context)))."""

from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from kernel.mechanisms.mechanism import AnswerPrefix, Context, Mechanism, MechanismOutput, Setting
from kernel.mechanisms.pooled import Pooled
from kernel.specs.spec import ArmTraits


class Adapter(Mechanism):
    reads_features = True
    adapts = True
    rates: ClassVar = {"": 3.0}

    class Options(Pooled.Options):
        rank: int = Field(default=16, ge=1, le=1024)
        """The rank of the bottleneck at each injected layer."""
        graph: bool = True
        """Whether the graph scales the adapter. If not, it is a plain adapter of the same rank."""

    @classmethod
    def traits(cls, options: Options) -> ArmTraits:
        return ArmTraits(reads_graph=options.graph)

    def __init__(self, options: Options, setting: Setting) -> None:
        super().__init__(options, setting)
        self.width, self.reads_graph = options.rank, options.graph
        if options.graph:
            self.encoder = Pooled(options, setting)
            self.condition = nn.Linear(options.width, options.rank, bias=False)

    def forward(self, context: Context) -> MechanismOutput:
        output: MechanismOutput = self.encoder(context) if self.reads_graph else {}
        return output

    def readout(self, output: MechanismOutput, answer: AnswerPrefix) -> Tensor:
        ones = torch.ones(*answer.read.shape[:2], self.width, device=answer.read.device)
        return ones + self.condition(output["vector"])[:, None] if self.reads_graph else ones
