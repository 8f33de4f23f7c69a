"""A run's way from the graph into the model: its mechanism, and a gate and a projection for each layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kernel.mechanisms import mechanism_of
from kernel.mechanisms.mechanism import AnswerPrefix, Context, MechanismOutput, Setting
from kernel.specs.spec import Arm

GATE_RATE = 20.0  # multiples of the learning rate
PROJECTION_RATE = 0.3
ADAPTER_RATE = 3.0


def inject(hidden: Tensor, signal: Tensor, gate: Tensor, projection: Tensor | None, down: Tensor | None) -> Tensor:
    """h' = h + gate · rms(h) · projection(signal). An adapter first multiplies the signal by down(h / rms(h)).

    Scaling by the hidden state's RMS gives a gate one meaning at every layer and in every model.
    """
    state = hidden.float()
    rms = state.square().mean(-1, keepdim=True).clamp(min=1e-12).sqrt()
    if down is not None:
        signal = signal * (state / rms @ down)
    addition = signal if projection is None else signal.to(hidden.dtype) @ projection.to(hidden.dtype)
    return torch.addcmul(state, gate[..., None, None] * rms, addition).to(hidden.dtype)


class Channel(nn.Module):
    def __init__(self, arm: Arm, setting: Setting, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        kind = mechanism_of(arm)
        assert kind is not None
        self.mechanism = kind(kind.Options(**arm.options), setting)
        layers, width, model_width = len(arm.layers), self.mechanism.width, setting.model_width
        self.reads_graph = arm.traits.injects_graph  # if so, it adds nothing where the evidence has no node
        self.learns_gates, self.from_topic = arm.gate == "learned", arm.positions == "topic"
        self.gates = nn.Parameter(torch.full([layers], 0.0 if arm.gate == "learned" else arm.gate))
        # Never zero, since a zero gate on a zero projection would never move.
        if self.mechanism.projects and width == model_width:
            self.projections = nn.Parameter(torch.eye(width).repeat(layers, 1, 1))
        elif self.mechanism.projects:
            self.projections = nn.Parameter(torch.randn(layers, width, model_width) * width**-0.5)
        if self.mechanism.adapts:
            self.downs = nn.Parameter(torch.randn(layers, model_width, width) * model_width**-0.5)

    def forward(self, context: Context, answer: AnswerPrefix | None = None) -> MechanismOutput:
        """With an answer, the output includes "signal" [B, A, width] and "prompt_signal" [B, P − 1, width]."""
        output: MechanismOutput = self.mechanism(context)
        if answer is None:
            return output
        speaks = (context.nodes >= 0).any(-1)[:, None, None] if self.reads_graph else 1
        signal, prefix = self.mechanism.readout(output, answer) * speaks, context.question.shape[1] - 1
        own = output.get("prompt_signal")
        prompt_signal = signal[:, :1].expand(-1, prefix, -1) if own is None else own * speaks
        if self.from_topic:
            prompt_signal = (
                prompt_signal * (torch.arange(prefix, device=signal.device) >= context.topic[:, :1])[..., None]
            )
        if "soft_prompt" in output:
            tokens = output["soft_prompt"] * speaks
            prompt_signal = F.pad(tokens, (0, 0, 0, prefix - tokens.shape[1]))
        return output | {"signal": signal, "prompt_signal": prompt_signal}

    def rate(self, name: str) -> float:
        if name == "gates":
            return GATE_RATE if self.learns_gates else 0.0
        if name in ("projections", "downs"):
            return ADAPTER_RATE if self.mechanism.adapts else PROJECTION_RATE
        own = name.removeprefix("mechanism.")
        return next((rate for start, rate in self.mechanism.rates.items() if own.startswith(start)), 1.0)
