"""LoRA, through peft. A layer's adapted twin shares the frozen weights, and each run hands it its own low-rank ones."""

import copy
import warnings

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from graphstore.errors import InputError, suggestion
from kernel.engine.frozen.backbone import Backbone
from kernel.specs.spec import Lora

ROUTERS = ("gate", "router")  # of a mixture of experts


def adapted(backbone: Backbone, lora: Lora) -> dict[int, nn.Module]:
    import peft  # a second to import

    twins = {}
    for index in lora.layers:
        layer = backbone.layers[index]
        linear = {name: each for name, each in layer.named_modules() if isinstance(each, nn.Linear | Conv1D)}
        last = {name: name.rpartition(".")[2] for name in linear}
        for unknown in set(lora.modules) - {name.rpartition(".")[2] for name in backbone.names.values()}:
            raise InputError(f"lora.modules: the model has no {unknown!r}. {suggestion(unknown, set(last.values()))}")
        wanted = [
            name for name in linear if (last[name] in lora.modules if lora.modules else last[name] not in ROUTERS)
        ]
        if wanted:
            shared = [*layer.parameters(), *layer.buffers(), *linear.values(), backbone.config]
            twin = copy.deepcopy(layer, {id(each): each for each in shared})
            config = peft.LoraConfig(r=lora.rank, lora_alpha=lora.alpha, target_modules=wanted)
            with warnings.catch_warnings(
                action="ignore"
            ):  # that GPT-2's matrices are transposed, which peft allows for
                twins[index] = peft.inject_adapter_in_model(config, twin).requires_grad_(False)
    return twins


def first_weights(twins: dict[int, nn.Module], seed: int) -> dict[str, Tensor]:
    """Draw A as peft does, and start B at zero, so that the run begins as the base model."""
    generator, weights = torch.Generator().manual_seed(seed), {}
    for index, twin in twins.items():
        for name, weight in twin.named_parameters():
            if ".lora_" in name:
                bound = weight.shape[1] ** -0.5 * (".lora_A." in name)
                weights[f"{index}.{name}"] = torch.empty(weight.shape).uniform_(-bound, bound, generator=generator)
    return weights
