"""The parts of the model that a run trains its own copy of.

The copies are fp32 and are cast for each pass, so that fp16 neither loses small updates nor overflows.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from graphstore.errors import InputError
from kernel.engine.frozen.attention import AttentionInputs
from kernel.engine.frozen.backbone import Arguments, Backbone
from kernel.specs.spec import Arm
from kernel.training import hardware

Weights = dict[str, Tensor]  # each [runs, ...]
PREFIX = "model."
CPU_BYTES_PER_WEIGHT = 30  # with its gradient, moments and copies a step takes 26, and the activations the rest


def first_weights(backbone: Backbone, arm: Arm) -> dict[str, Tensor]:
    """Return them by names such as "model.12.mlp.up_proj.weight"."""
    if arm.unfreeze and backbone.is_quantized:
        raise InputError("Quantized layers cannot be unfrozen. Use LoRA, or remove backbone.quantization.")
    modules: dict[str, nn.Module] = {str(index): backbone.layers[index] for index in arm.unfreeze}
    if arm.whole_model:
        modules |= {"embedding": backbone.embedding, "norm": backbone.norm}
        if backbone.head.weight is not backbone.embedding.weight:
            modules["head"] = backbone.head
    return {f"{PREFIX}{key}.{name}": w for key, module in modules.items() for name, w in module.named_parameters()}


def check_room(backbone: Backbone, arm: Arm, runs: int) -> None:
    """A GPU that runs out of memory raises an error, and the pack is halved. A CPU's process would be killed."""
    needed = runs * CPU_BYTES_PER_WEIGHT * sum(map(Tensor.numel, first_weights(backbone, arm).values()))
    if runs > 1 and backbone.device.type == "cpu" and needed > (free := hardware.free_memory(backbone.device)):
        raise MemoryError(f"The unfrozen weights of {runs} runs take {needed / 1e9:.1f} GB of {free / 1e9:.1f}.")


def _of_each_run(weights: Weights, key: object, dtype: torch.dtype) -> Iterator[dict[str, Tensor]]:
    start = f"{PREFIX}{key}."
    own = {name.removeprefix(start): w.to(dtype).unbind() for name, w in weights.items() if name.startswith(start)}
    return (dict(zip(own, run, strict=True)) for run in zip(*own.values(), strict=True))


def call_with(
    module: nn.Module, weights: dict[str, Tensor], hidden: Tensor, arguments: Arguments, attending: AttentionInputs
) -> Tensor:
    named = arguments.named | {"attending": attending}
    output: Tensor = functional_call(module, weights, (hidden, *arguments.positional), named)
    return output


def run_layer(
    call: Callable[..., Tensor],
    module: nn.Module,
    weights: Weights,
    layer: int,
    hidden: Tensor,
    arguments: Arguments,
    attending: AttentionInputs,
) -> Tensor:
    """Take each run through its own copy, with `call_with` or a compiled one."""
    runs = len(hidden)
    each = enumerate(zip(_of_each_run(weights, layer, hidden.dtype), hidden.split(1), strict=True))
    return torch.cat([call(module, own, h, arguments.run(i, runs), attending.run(i, runs)) for i, (own, h) in each])


def embed(backbone: Backbone, weights: Weights, tokens: Tensor, positions: Tensor) -> Tensor:
    """Return the first hidden states with each run's own embeddings, scaled and placed as the model does it."""
    name = backbone.names[backbone.embedding].removeprefix(f"{backbone.names[backbone.body]}.")
    each = zip(_of_each_run(weights, "embedding", backbone.dtype), tokens.split(1), positions.split(1), strict=True)
    return torch.cat([backbone.enter(row, at, {f"{name}.weight": own["weight"]})[0] for own, row, at in each])


def in_model(backbone: Backbone, weights: Weights, run: int) -> dict[str, Tensor]:
    """Return one run's weights by the names that they have in the whole model."""
    modules = {str(index): layer for index, layer in enumerate(backbone.layers)}
    modules |= {"embedding": backbone.embedding, "norm": backbone.norm, "head": backbone.head}
    own = {tuple(name.split(".", 2)[1:]): each for name, each in weights.items() if name.startswith(PREFIX)}
    return {f"{backbone.names[modules[key]]}.{name}": w[run].to(backbone.dtype) for (key, name), w in own.items()}


def logits(backbone: Backbone, weights: Weights, hidden: Tensor) -> Tensor:
    head = "head" if f"{PREFIX}head.weight" in weights else "embedding"
    each = zip(
        _of_each_run(weights, "norm", hidden.dtype), _of_each_run(weights, head, hidden.dtype), hidden, strict=True
    )
    return backbone.bounded(torch.stack([F.linear(functional_call(backbone.norm, n, h), **own) for n, own, h in each]))
