"""Scoring held-out questions: all of a question's options in one pass, as a tree over its prompt."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kernel.engine.backbone import Backbone
from kernel.engine.batches import Batch, Budget
from kernel.engine.cache import Cache, take
from kernel.engine.pack import Material, PackedRuns
from kernel.engine.trees import padded
from kernel.orders import Scores
from kernel.tasks.questions import Question

ITEMS_AT_ONCE = {"cpu": 16, "cuda": 64}
LOGITS_AT_ONCE = {"cpu": 2**23, "cuda": 2**27}


class Scored(NamedTuple):
    options: Tensor  # [questions, O] log-likelihoods
    findings: dict[str, Tensor]  # each [questions, ...]


def _option_likelihoods(backbone: Backbone, hidden: Tensor, batch: Batch) -> Tensor:
    """From one run's slots [T, D] to [B, O]. An option that a question lacks gets -inf."""
    tokens, slots = batch.places.option_tokens[0], batch.places.option_slots[0]
    places = batch.slot_layout.to_grid.view(len(tokens), -1).gather(1, slots.clamp(min=0).flatten(1)).view_as(slots)
    likelihoods = torch.zeros(tokens.shape, device=tokens.device)
    at_once = max(1, LOGITS_AT_ONCE[tokens.device.type] // len(backbone.head.weight))
    for start in range(0, len(hidden), at_once):
        chunk = backbone.logits(hidden[start : start + at_once]).log_softmax(-1, dtype=torch.float32)
        picked = chunk[(places - start).clamp(0, len(chunk) - 1), tokens.clamp(min=0)]
        likelihoods = torch.where((places >= start) & (tokens >= 0), picked, likelihoods)
    return likelihoods.sum(-1).masked_fill(tokens[..., 0] < 0, -torch.inf)


def _in_batches(cache: Cache, live_prompt: bool) -> list[tuple[Tensor, Batch]]:
    device = cache.backbone.device
    batches = []
    for items in torch.arange(len(cache.slot_counts))[None].split(ITEMS_AT_ONCE[device.type], 1):
        batches.append((items.to(device), Batch.of(cache, items.to(device), Budget.of(cache, items, live_prompt))))
    return batches


@torch.no_grad()
def score_base(cache: Cache) -> Tensor:
    """The untouched model, from the cached output of its last layer."""
    backbone = cache.backbone
    return torch.cat(
        [
            _option_likelihoods(backbone, take(cache.hidden[backbone.depth], batch.stream[0]), batch)
            for _, batch in _in_batches(cache, live_prompt=False)
        ]
    ).cpu()


@torch.no_grad()
def score_run(
    pack: PackedRuns, run: int, material: Material, advance: Callable[[int], None], *, graph: bool = True
) -> Scored:
    """One run at a time: a batch of trees already fills the device."""
    cache, one = material.cache, slice(run, run + 1)
    weights = pack.named(pack.weights[one])
    options, found = [], []
    for items, batch in _in_batches(cache, pack.live_prompt):
        findings = {}
        if graph and pack.channel:
            findings = pack.consult(weights, cache, batch.places, material.exhibits.take(one, items), voiced=True)
        hidden = pack.slots(weights, cache, batch, findings.pop("additions", None))
        options.append(_option_likelihoods(pack.backbone, hidden[0], batch))
        found.append(findings)
        advance(items.numel())
    return Scored(torch.cat(options).cpu(), {name: torch.cat([f[name][0] for f in found]).cpu() for name in found[0]})


def by_option(node_scores: Tensor, nodes: Tensor, questions: Sequence[Question]) -> Tensor:
    """Each option's node score, [questions, O]. One that was not retrieved comes last."""
    options = torch.from_numpy(padded(question.option_nodes for question in questions))
    same = options[:, :, None] == nodes[:, None]
    return torch.where(same, node_scores[:, None], -1e4).amax(-1).masked_fill(options < 0, -torch.inf)


def judge(options: Tensor, answers: Sequence[int], lengths: Tensor | None, seed: int) -> Scores:
    """Choose each question's best option, breaking ties at random. `lengths` [questions, O] are in tokens."""
    scores, right = options.numpy(), (np.arange(len(answers)), list(answers))
    best = scores.max(1, keepdims=True)
    chance = np.random.default_rng(seed).random(scores.shape) + 1
    choices = np.where(np.isfinite(best[:, 0]), ((scores == best) * chance).argmax(1), -1)
    losses = None if lengths is None else (-scores[right] / lengths.numpy()[right]).tolist()
    return Scores(scores.tolist(), list(answers), choices.tolist(), losses)
