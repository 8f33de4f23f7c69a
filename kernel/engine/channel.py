"""Everything that one run trains: its mechanism, the way into the model, and any unfrozen layers."""

import copy

import torch
from torch import Tensor, nn

from kernel.mechanisms import MECHANISMS
from kernel.mechanisms.mechanism import Answer, Context, Findings, Setting
from kernel.specs.spec import Arm

GATE_RATE = 20.0  # multiples of the learning rate
PROJECTION_RATE = 0.3
UNFROZEN_RATE = 0.1


class Channel(nn.Module):
    """h' = h + gate · rms(h) · projection(signal), before each injected layer.

    Scaling by the hidden state's RMS gives a gate one meaning at every layer and in every model.
    """

    def __init__(self, arm: Arm, setting: Setting, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        kind = MECHANISMS[arm.mechanism]
        self.mechanism = kind(kind.Options(**arm.options), setting)
        self.learns_gates = arm.gate == "learned"
        self.gates = nn.Parameter(torch.full([len(arm.layers)], 0.0 if arm.gate == "learned" else arm.gate))
        # A zero gate on a zero projection would never move.
        projections = torch.empty(len(arm.layers), self.mechanism.width, setting.model_width)
        for projection in projections:
            if self.mechanism.width == setting.model_width:
                nn.init.eye_(projection)
            else:
                nn.init.normal_(projection, std=self.mechanism.width**-0.5)
        self.projections = nn.Parameter(projections)

    def forward(self, context: Context, answer: Answer | None = None) -> Findings:
        """With an answer, the findings include "additions": [layers, B, A, D]."""
        findings: Findings = self.mechanism(context)
        if answer is None:
            return findings
        signal = self.mechanism.voice(findings, answer) * context.linked.any(-1)[:, None, None]
        gates = self.gates if self.learns_gates else self.gates.detach()
        additions = (signal.flatten(0, 1) @ self.projections * gates[:, None, None]).unflatten(1, signal.shape[:2])
        return findings | {"additions": additions}

    def rate(self, name: str) -> float:
        if name == "gates":
            return GATE_RATE if self.learns_gates else 0.0
        if name == "projections":
            return PROJECTION_RATE
        own = name.removeprefix("mechanism.")
        return next((rate for start, rate in self.mechanism.rates.items() if own.startswith(start)), 1.0)


def unfrozen_weights(layers: list[nn.Module], arm: Arm) -> dict[str, Tensor]:
    """An fp32 copy of each unfrozen layer's weights, named like "layer12.mlp.up_proj.weight"."""
    return {
        f"layer{index}.{name}": copy.deepcopy(weight).float()
        for index in arm.unfreeze
        for name, weight in layers[index].named_parameters()
    }
