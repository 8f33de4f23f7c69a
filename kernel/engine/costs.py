"""What work costs, in floating-point operations: for the time left, and for whether compiling pays."""

import torch
from torch.utils._triton import has_triton

from kernel.engine.frozen.cache import Cache
from kernel.engine.pack import first_layer, has_live_prompt
from kernel.specs.spec import Arm

WARMUP_QUESTION = 5e7  # takes about as long as this many operations in the model

# Measured on an H100. A slower card gains more from each step, so the rule errs towards not compiling.
COMPILE_SECONDS = 10
SAVED_PER_LAYER = 3e-4  # seconds of small kernels, in each step
SAVED_PER_OPERATION = 2e-15


def of_pass(arm: Arm, depth: int, layer_cost: float, head_cost: float, prefix: float, slots: float) -> float:
    """The forward pass of a question with so many tokens, given what a token costs in a layer and in the head."""
    live = slots + has_live_prompt(arm) * prefix
    return live * (depth - first_layer(arm, depth)) * layer_cost + slots * head_cost


def of_question(arm: Arm, cache: Cache) -> float:
    """The forward pass of an average question."""
    backbone = cache.backbone
    prefix, slots = (lengths.float().mean().item() for lengths in (cache.prefix_lengths, cache.slot_counts))
    return of_pass(arm, backbone.depth, backbone.layer_cost, 2 * backbone.head.weight.numel(), prefix, slots)


def of_step(arm: Arm, cache: Cache, runs: int, *, warmup: bool) -> tuple[str, float]:
    """The kind of work, and how much of it a pack's step is."""
    if warmup:
        return "warmup", runs * arm.traits.warmup_batch_size * WARMUP_QUESTION
    return "train", runs * arm.train.batch_size * 2 * of_question(arm, cache)


def compiling_pays(arm: Arm, cache: Cache, runs: int) -> bool:
    """Decided from the whole pack's plan and not from a clock, so that a resumed pack rounds the same way."""
    backbone = cache.backbone
    if backbone.device.type != "cuda" or not has_triton() or torch.cuda.get_device_capability() < (8, 0):
        return False
    layers = backbone.depth - first_layer(arm, backbone.depth)
    saved = layers * SAVED_PER_LAYER + of_step(arm, cache, runs, warmup=False)[1] * SAVED_PER_OPERATION
    return bool(arm.train.steps * saved > COMPILE_SECONDS)
