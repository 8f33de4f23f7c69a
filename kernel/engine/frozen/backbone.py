"""A decoder-only transformers model, taken apart so that the engine can run any span of its own layers.

The layers are swapped for recorders. Calling the model then runs only what comes before them (embeddings,
positions) and notes the arguments that each would have got, so nothing here depends on the architecture.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from graphstore.errors import InputError
from kernel.engine.frozen import attention, products
from kernel.engine.frozen.attention import AttentionInputs

FINAL_NORMS = ("norm", "ln_f", "final_layer_norm", "final_layernorm")
WHITENING_FLOOR = 0.03  # of the mean variance, added in every direction


class Arguments(NamedTuple):
    """What the model passes to a layer besides the hidden states."""

    positional: tuple[Any, ...]
    named: dict[str, Any]

    def run(self, index: int, runs: int) -> "Arguments":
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
    def __init__(self, model: Any, device: torch.device) -> None:
        """Takes the model over: it is of no use to the caller afterwards."""
        model = model.to(device).requires_grad_(False)
        self.config, self.device, self.dtype = model.config, device, model.dtype
        self.body, self.head = model.base_model, model.get_output_embeddings()
        self.depth, self.width = self.config.num_hidden_layers, self.config.hidden_size
        self.embedding = model.get_input_embeddings()
        heads = self.config.num_attention_heads
        self.groups = heads // (getattr(self.config, "num_key_value_heads", None) or heads)
        limits = (getattr(self.config, key, None) for key in ("max_position_embeddings", "sliding_window"))
        self.longest = min(filter(None, limits), default=2**31)

        # In half precision, rounding alone can send a real model far off at special tokens, which lie at the ends of
        # the vocabulary, and now and then at any other. So the test takes the median over ordinary ones.
        tokens = (torch.arange(1, 10, device=device) * len(self.embedding.weight) // 11)[None]
        untouched = model(tokens).logits.float()
        products.lay_out(model)
        try:
            model.set_attn_implementation(attention.NAME)
            self._take_apart()
            errors = (self._plain_logits(tokens) - untouched).norm(dim=-1) / untouched.norm(dim=-1)
        except (AttributeError, KeyError, RuntimeError, StopIteration, TypeError) as error:
            raise self._unsupported() from error
        if errors.median() > (1e-3 if self.dtype == torch.float32 else 5e-2):
            raise self._unsupported()

    def _take_apart(self) -> None:
        stack = next(m for m in self.body.modules() if isinstance(m, nn.ModuleList) and len(m) == self.depth)
        self.norm = next(getattr(self.body, name) for name in FINAL_NORMS if hasattr(self.body, name))
        self.layers = list(stack)
        self.layer_cost = 2 * sum(weight.numel() for weight in stack[0].parameters())  # operations a token
        self._calls: list[tuple[Tensor, Arguments]] = []
        for index in range(self.depth):
            stack[index] = _Recorder(self._calls)

    def _plain_logits(self, tokens: Tensor) -> Tensor:
        hidden, arguments = self.enter(tokens, torch.arange(tokens.shape[1], device=self.device)[None])
        attending = AttentionInputs(self.bias(attention.tree_mask(torch.full_like(tokens, tokens.shape[1]))))
        for layer, given in zip(self.layers, arguments, strict=True):
            hidden = call_layer(layer, hidden, given, attending)
        return self.logits(hidden)

    def _unsupported(self) -> InputError:
        return InputError(
            f"The {self.config.model_type} architecture is not a plain stack of attention layers: run layer by "
            "layer, it does not give its own logits. Use a model such as Llama, Qwen or GPT-2."
        )

    def enter(self, tokens: Tensor, positions: Tensor) -> tuple[Tensor, list[Arguments]]:
        """The hidden states entering the first layer, and each layer's other arguments."""
        self._calls.clear()
        self.body(input_ids=tokens, position_ids=positions, use_cache=False)
        return self._calls[0][0], [arguments for _, arguments in self._calls]

    def bias(self, visible: Tensor) -> Tensor:
        return attention.bias_of(visible, self.groups, self.dtype)

    def logits(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self.head(self.norm(hidden))
        return logits

    def token_vectors(self) -> Tensor:
        centred = self.head.weight - self.head.weight.mean(0)
        return nn.functional.rms_norm(centred, [self.width], eps=1e-8)

    def token_codes(self) -> Tensor:
        """Return for each token the direction, with an RMS of 1, that raises its logit most against all the others'."""
        probe = (1 - 2 * (torch.arange(self.width, device=self.device) % 2)).to(self.dtype)
        gain = ((self.norm(probe) - self.norm(-probe)) * probe / 2).float()  # the final norm's, whatever its kind
        parts = self.head.weight.split(8192)
        mean = sum(part.float().sum(0) for part in parts) * gain / len(self.head.weight)
        centred = [partial(lambda part: part.float() * gain - mean, part) for part in parts]
        covariance = torch.stack([(rows := part()).T @ rows for part in centred]).sum(0)
        covariance += WHITENING_FLOOR * covariance.diag().mean() * torch.eye(self.width, device=self.device)
        inverse = torch.linalg.inv(covariance / covariance.diag().mean())
        return torch.cat(
            [nn.functional.rms_norm(part() @ inverse, [self.width], eps=1e-12).to(self.dtype) for part in centred]
        )
