"""A decoder-only transformers model, and the parts of it that the engine reaches for.

For the fast path it is taken apart, so that any span of its own layers can run. The layers are swapped for recorders.
Calling the model then runs only what comes before them (embeddings, positions) and notes the arguments that each would
have got, so nothing here depends on the architecture. `kernel.engine.proof` decides whether it may stay so.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call

from graphstore.errors import InputError
from kernel import models
from kernel.engine.frozen import attention, products
from kernel.engine.frozen.attention import AttentionInputs

FINAL_NORMS = ("norm", "ln_f", "final_layer_norm", "final_layernorm", "norm_f", "embedding_norm")
WHITENING_FLOOR = 0.03  # of the mean variance, added in every direction


class Arguments(NamedTuple):
    """What the model passes to a layer besides the hidden states."""

    positional: tuple[Any, ...]
    named: dict[str, Any]

    def run(self, index: int, runs: int) -> Arguments:
        """Return one run's part of the arguments that have a row for each run."""

        def part(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(part, value))
            return value[index : index + 1] if isinstance(value, Tensor) and len(value) == runs else value

        return Arguments(part(self.positional), {name: part(value) for name, value in self.named.items()})


class _Recorder(nn.Module):
    def __init__(self, calls: list[tuple[Tensor, Arguments]]) -> None:
        super().__init__()
        self.calls = calls

    def forward(self, hidden: Tensor, *positional: Any, **named: Any) -> Tensor:
        self.calls.append((hidden, Arguments(positional, named)))
        return hidden


def call_layer(
    layer: Callable[..., Tensor], hidden: Tensor, arguments: Arguments, attending: AttentionInputs
) -> Tensor:
    return layer(hidden, *arguments.positional, **arguments.named, attending=attending)


class Backbone:
    def __init__(self, model: Any, *, borrowed: bool = False) -> None:
        """Take the model over, whole. It is of no use to the caller afterwards, unless it is only `borrowed`."""
        self.model, self.config = model.requires_grad_(False), model.config.get_text_config()
        self.device, self.dtype = model.device, model.dtype
        self.body, self.stack = models.layers_of(model)
        self.layers, self.depth, self.width = list(self.stack), len(self.stack), self.config.hidden_size
        self.embedding, self.head = model.get_input_embeddings(), model.get_output_embeddings()
        self.norm = next(filter(None, (getattr(self.body, name, None) for name in FINAL_NORMS)), nn.Identity())
        self.names = {module: name for name, module in model.named_modules()}
        self.layer_cost = 2 * sum(weight.numel() for weight in self.layers[0].parameters())  # operations a token
        self.is_quantized = getattr(model, "is_quantized", False)
        self.longest = models.longest_text(self.config)
        self.plain_because: str | None = "it has not been tried"
        self._attention = self.config._attn_implementation
        self._calls: list[tuple[Tensor, Arguments]] = []
        if not borrowed:
            products.lay_out(model)

    @property
    def is_plain(self) -> bool:
        return self.plain_because is not None

    def take_apart(self) -> None:
        heads = self.config.num_attention_heads
        self.groups = heads // (getattr(self.config, "num_key_value_heads", None) or heads)
        self.model.set_attn_implementation(attention.NAME)
        for index in range(self.depth):
            self.stack[index] = _Recorder(self._calls)
        self.plain_because = None

    def put_together(self, because: str) -> None:
        for index, layer in enumerate(self.layers):
            self.stack[index] = layer
        self.model.set_attn_implementation(self._attention)
        self.plain_because = because

    def enter(
        self, tokens: Tensor, positions: Tensor, weights: Mapping[str, Tensor] | None = None
    ) -> tuple[Tensor, list[Arguments]]:
        """Return the hidden states that enter the first layer, and each layer's other arguments.

        `weights` stand in for some of the body's own.
        """
        self._calls.clear()
        inputs = {"input_ids": tokens, "position_ids": positions, "use_cache": False}
        functional_call(self.body, dict(weights), (), inputs) if weights else self.body(**inputs)
        return self._calls[0][0], [arguments for _, arguments in self._calls]

    def bias(self, visible: Tensor) -> Tensor:
        return attention.bias_of(visible, self.groups, self.dtype)

    def logits(self, hidden: Tensor) -> Tensor:
        return self.bounded(self.head(self.norm(hidden)))

    def bounded(self, logits: Tensor) -> Tensor:
        """Scale or cap the head's output, as Cohere's, Granite's and Gemma's models do."""
        if scale := getattr(self.config, "logit_scale", None):
            logits = logits * scale
        if divisor := getattr(self.config, "logits_scaling", None):
            logits = logits / divisor
        if cap := getattr(self.config, "final_logit_softcapping", None):
            logits = (logits / cap).tanh() * cap
        return logits

    def _output_embeddings(self) -> Tensor:
        weight: Tensor = self.head.weight
        if weight.shape[1] != self.width:
            raise InputError(
                f"This {self.config.model_type} model's output embeddings are narrower than its layers, so a token "
                "cannot be written into them. Use another model, or a mechanism that does not name nodes."
            )
        return weight

    def token_vectors(self) -> Tensor:
        centred = self.head.weight - self.head.weight.mean(0)
        return nn.functional.rms_norm(centred, centred.shape[1:], eps=1e-8)

    def token_codes(self) -> Tensor:
        """Return for each token the direction, with an RMS of 1, that raises its logit most against all the others'."""
        probe = (1 - 2 * (torch.arange(self.width, device=self.device) % 2)).to(self.dtype)
        gain = ((self.norm(probe) - self.norm(-probe)) * probe / 2).float()  # the final norm's, whatever its kind
        parts = self._output_embeddings().split(8192)
        mean = sum(part.float().sum(0) for part in parts) * gain / len(self.head.weight)
        centred = [partial(lambda part: part.float() * gain - mean, part) for part in parts]
        covariance = torch.stack([(rows := part()).T @ rows for part in centred]).sum(0)
        covariance += WHITENING_FLOOR * covariance.diag().mean() * torch.eye(self.width, device=self.device)
        inverse = torch.linalg.inv(covariance / covariance.diag().mean())
        return torch.cat(
            [nn.functional.rms_norm(part() @ inverse, [self.width], eps=1e-12).to(self.dtype) for part in centred]
        )
