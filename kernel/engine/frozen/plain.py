"""The plain path: the model is called whole, on padded rows. Hooks reach its states, so any architecture will do.

It shares the mechanisms, packs, optimiser, checkpoints and probes with the fast path, and replaces only how tokens get
through the model. It shares no prefixes and caches no layer, so it is several times slower.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

MOST_TOKENS = 4096  # of an answer, whose decoder stops long before
Edit = Callable[[Tensor], Tensor]  # of the hidden states that enter a module


class _Reached(Exception):
    """The pass has got as far as it needs to."""


@contextmanager
def editing(edits: Mapping[nn.Module, Edit]) -> Iterator[None]:
    def hook(module: nn.Module, positional: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        if positional:
            return (edits[module](positional[0]), *positional[1:]), named
        return positional, named | {"hidden_states": edits[module](named["hidden_states"])}

    with ExitStack() as hooks:
        for module in edits:
            hooks.enter_context(module.register_forward_pre_hook(hook, with_kwargs=True))
        yield


def entering(model: nn.Module, modules: list[nn.Module], tokens: Tensor) -> list[Tensor]:
    """Return what enters each of some modules, in their order. The rows are padded on the right with -1."""
    found: list[Tensor] = []

    def keep(hidden: Tensor) -> Tensor:
        found.append(hidden)
        if len(found) == len(modules):
            raise _Reached
        return hidden

    with editing(dict.fromkeys(modules, keep)), suppress(_Reached):
        model(input_ids=tokens.clamp(min=0), attention_mask=(tokens >= 0).long(), use_cache=False)
    return found


def logits_of(model: nn.Module, head: nn.Module, hidden: Tensor) -> Tensor:
    """Hand the head these states in place of one token's, so that the model itself caps or scales what comes out."""
    with editing({head: lambda _: hidden.reshape(1, -1, hidden.shape[-1])}):
        logits: Tensor = model(
            input_ids=torch.ones(1, 1, dtype=torch.long, device=hidden.device), use_cache=False
        ).logits
    return logits.view(*hidden.shape[:-1], -1)


def generate(
    model: Any, prompts: Tensor, choose: Callable[[Tensor, Tensor], Tensor], done: Callable[[Tensor, Tensor], Tensor]
) -> None:
    """Go on from prompts of one length until `done`. None of the model's own settings for sampling apply."""
    model.generation_config = GenerationConfig(max_new_tokens=MOST_TOKENS, pad_token_id=0)
    hooks = {"logits_processor": LogitsProcessorList([choose]), "stopping_criteria": StoppingCriteriaList([done])}
    model.generate(input_ids=prompts, attention_mask=torch.ones_like(prompts), **hooks)


class _Doing(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward[T](self, work: Callable[[], T]) -> T:
        return work()


def with_weights[T](model: nn.Module, weights: Mapping[str, Tensor], work: Callable[[], T]) -> T:
    """Do some work while the model has these weights in place of its own."""
    if not weights:
        return work()
    result: T = functional_call(_Doing(model), {f"model.{name}": each for name, each in weights.items()}, (work,))
    return result
