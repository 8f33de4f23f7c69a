"""Choosing between the fast path and the plain one, by making each prove itself on the model at hand.

The fast path must reproduce the model's own forward pass on what it will really do: several branching sequences packed
into one stream, with the lower layers taken from the cache. Rounding in half precision would hide a small fault, so
two further tests are exact: that no sequence affects another, and that the logits are capped and scaled alike.
"""

from typing import Literal

import torch
from torch import Tensor

from graphstore.errors import InputError
from kernel.engine.frozen import attention, plain
from kernel.engine.frozen.backbone import Backbone
from kernel.engine.frozen.batches import Batch, Budget
from kernel.engine.frozen.cache import Cache
from kernel.engine.frozen.trees import Item
from kernel.engine.pack import PackedRuns, needs_of
from kernel.failures import is_out_of_memory
from kernel.specs.spec import Arm

TOLERANCE = {torch.float32: 1e-3, torch.float16: 2e-2, torch.bfloat16: 1e-1}  # of a typical token's logits
LEAK = {torch.float32: 1e-5, torch.float16: 1e-3, torch.bfloat16: 4e-3}  # experts' batches may round differently
OTHER_LOGITS = "its layers, run apart on packed sequences, do not give its own logits"
UNLIKE_ATTENTION = (AttributeError, AssertionError, LookupError, RuntimeError, TypeError, ValueError)
ORDINARY_TEXT = (
    "A package depends on a library, and the library is built from a source package. When the service fails to "
    "start, read its log, check the configuration file, and restart it. Working memory holds a few items for a "
    "few seconds, while attention decides which of them matter. "
)
COARSEST = 0.4  # nats, between the numbers that a logit may take
HEADROOM = 0.5  # of the largest number in fp16, which the hidden states of ordinary text must stay below


@torch.no_grad()
def why_unfit(backbone: Backbone, text: list[int]) -> Literal["overflows", "is too coarse"] | None:
    """Say whether half precision fails this model on ordinary text.

    One that comes near the limit of fp16 there would overflow in the middle of a sweep. One whose logits are all large,
    as GPT-2's are, would have them rounded to a large part of a nat.
    """
    tokens, limits = torch.tensor([text[: backbone.longest]], device=backbone.device), torch.finfo(backbone.dtype)
    states = plain.entering(backbone.model, [*backbone.layers, backbone.head], tokens)
    if not torch.stack([each.abs().max() for each in states]).max() < HEADROOM * limits.max:
        return "overflows"
    return "is too coarse" if backbone.head(states[-1]).amax(-1).abs().median() * limits.eps > COARSEST else None


def _items(backbone: Backbone, others: int = 0) -> list[Item]:
    """Make three questions with shared beginnings and branching options. `others` changes all but the last one."""
    # Special tokens lie at the ends of the vocabulary, and rounding alone can send a real model far off at them.
    words = (torch.arange(2, 34) * len(backbone.embedding.weight) // 37).tolist()
    first, second = ([word + others for word in words[start : start + 9]] for start in (3, 11))
    return [
        Item(words[:3] + first[:5], [first[5:8], first[5:7] + first[8:]]),
        Item(words[:3] + second[:7], [second[7:]]),
        Item(words[:2] + words[20:26], [words[26:30], [words[26], *words[30:]], words[28:29]]),
    ]


def _own(backbone: Backbone, items: list[Item]) -> Tensor:
    """Return the model's logits at each slot, from one unpadded pass for each option."""
    found = []
    for item in items:
        by_prefix: dict[tuple[int, ...], Tensor] = {}
        for option in item.options:
            tokens = torch.tensor([item.prompt + option[:-1]], device=backbone.device)
            logits = backbone.model(input_ids=tokens, use_cache=False).logits[0, len(item.prompt) - 1 :]
            by_prefix |= {tuple(option[:count]): row for count, row in enumerate(logits)}
        found += [by_prefix[prefix] for prefix in sorted(by_prefix)]
    return torch.stack(found).float()


def _ours(backbone: Backbone, items: list[Item], first: int, *, live: bool = False) -> Tensor:
    """Return the same through the engine, for an arm that starts at the layer `first`."""
    arm = Arm(mechanism="none", layers=[first], positions="all" if live else "answer")
    cache, pack = Cache(backbone, items, needs_of([arm], backbone.depth)), PackedRuns(backbone, arm, [0])
    cache.fill()
    chosen = torch.arange(len(items))[None]
    batch = Batch.of(cache, chosen.to(backbone.device), Budget.of(cache, chosen, pack.live_prompt))
    return pack.logits({}, pack.slots({}, cache, batch, {}))[0].float()


def _errors(ours: Tensor, own: Tensor, dtype: torch.dtype) -> Tensor:
    """Return each token's error as a share of its logits' spread, less what rounding the logits themselves explains."""
    spread, errors = own.std(-1), (ours - own).std(-1) - torch.finfo(dtype).eps * own.abs().mean(-1)
    return torch.nan_to_num(errors / spread, nan=torch.inf)


def _agree(ours: Tensor, own: Tensor, backbone: Backbone) -> bool:
    errors, dtype = _errors(ours, own, backbone.dtype), torch.bfloat16 if backbone.is_quantized else backbone.dtype
    return bool(errors.isfinite().all() and errors.quantile(1 if dtype == torch.float32 else 0.75) < TOLERANCE[dtype])


@torch.no_grad()
def choose_path(backbone: Backbone) -> None:
    """Leave the backbone taken apart if the fast path is right for it, and whole if only the plain one is."""
    items, kind = _items(backbone), backbone.config.model_type
    own = _own(backbone, items)
    if not own.isfinite().all():
        raise InputError(f"This {kind} model's own logits are not finite in {backbone.dtype}.")
    try:
        because = _not_attention(backbone) or _other_logits(backbone) or _fails_fast(backbone, items, own)
    except UNLIKE_ATTENTION as error:
        if is_out_of_memory(error):
            raise
        because = f"its layers cannot be run apart from the model ({type(error).__name__})"
    if because:
        backbone.put_together(because)
        try:
            right = _agree(_ours(backbone, items, backbone.depth // 2), own, backbone)
        except UNLIKE_ATTENTION as error:
            if is_out_of_memory(error):
                raise
            right = False
        if not right:
            raise InputError(
                f"This {kind} model cannot be used: in a padded batch, with its hidden states read between its layers, "
                "it does not give its own logits. Use a model such as Llama, Qwen, Gemma or GPT-2."
            )


def _not_attention(backbone: Backbone) -> str | None:
    kinds = set(getattr(backbone.config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}
    return f"it has layers of the kind {', '.join(sorted(kinds))}" if kinds else None


def _other_logits(backbone: Backbone) -> str | None:
    ramp = torch.linspace(-200, 200, len(backbone.head.weight), device=backbone.device).to(backbone.dtype)[None]
    with backbone.head.register_forward_hook(lambda *_: ramp[None]):
        theirs = plain.logits_of(backbone.model, backbone.head, torch.zeros_like(backbone.head.weight[:1]))
    same = torch.allclose(backbone.bounded(ramp).float(), theirs.float(), rtol=2e-2, atol=1e-2)
    return None if same else "it changes its logits after the head"


def _fails_fast(backbone: Backbone, items: list[Item], own: Tensor) -> str | None:
    backbone.take_apart()
    with attention.watched() as windows:
        ours = _ours(backbone, items, backbone.depth - 1)
    if len(windows) != backbone.depth + 1:
        return "not every layer attends through transformers' attention interface"
    kinds = getattr(backbone.config, "layer_types", None)
    slides = "sliding_attention" in kinds if kinds else getattr(backbone.config, "sliding_window", None)
    if slides and not any(windows):
        return "it keeps its sliding window in its mask alone"
    if not all(_agree(each, own, backbone) for each in (ours, _ours(backbone, items, 0, live=True))):
        return OTHER_LOGITS
    last = slice(-len({tuple(option[:count]) for option in items[-1].options for count in range(len(option))}), None)
    leak = _errors(_ours(backbone, _items(backbone, 1), backbone.depth - 1)[last], ours[last], torch.float32).median()
    if leak > LEAK[backbone.dtype] and not backbone.is_quantized:  # whose rounding depends on the whole batch
        return "it carries state from one sequence to the next"
    return None
