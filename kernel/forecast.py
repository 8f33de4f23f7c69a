"""About how long a spec will take on this machine, and how much memory. It reads no weights.

The operations follow from the model's shapes and the questions' lengths. Their speed is that of a matrix
product of the model's own width, timed here and now.
"""

import time
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import torch
import transformers

from kernel import models
from kernel.engine import hardware
from kernel.engine.pack import first_layer, has_live_prompt, needs_of
from kernel.engine.sweep import WARMUP_COST
from kernel.specs.spec import FRESH_TINY, Backbone, Spec
from kernel.tasks.questions import Question

SAMPLE = 200  # questions to tokenise
EFFICIENCY = {"cpu": 0.5, "cuda": 0.25}  # a step's share of a bare matrix product's speed
START_SECONDS = 8.0  # imports, and loading the model
RUNTIME_BYTES = 2**29  # torch's own
ACTIVATIONS = 24  # values that the backward pass keeps, per token, layer and unit of width
BYTES_PER_UNFROZEN_WEIGHT = 16  # itself, its gradient and two moments


class Forecast(NamedTuple):
    seconds: float
    memory_bytes: int
    cache_bytes: int  # on top of that, but it goes to disk when memory is short
    free_bytes: int
    device: str
    precision: str


def of(spec: Spec, train: Sequence[Question], held_out: Sequence[Question]) -> Forecast:
    device = hardware.choose_device("auto")
    precision = hardware.best_precision(device) if spec.backbone.precision == "auto" else spec.backbone.precision
    model, size = _shapes(spec.backbone), hardware.DTYPES[precision].itemsize
    config = model.config
    depth, width, head = config.num_hidden_layers, config.hidden_size, config.hidden_size * config.vocab_size
    layer = model.num_parameters(exclude_embeddings=True) / depth
    if not config.tie_word_embeddings:
        layer -= head / depth

    tokenizer, sample = models.Tokenizer(spec.backbone), held_out[:SAMPLE]
    prompt = fmean(map(len, tokenizer.prompts([question.text for question in sample])))
    options = tokenizer.answers([option for question in sample for option in question.options])
    answer, every_option = fmean(map(len, options)), sum(map(len, options)) / len(sample)

    arms = [arm for arm in spec.arms.values() if arm.trains]
    needs = needs_of(arms, depth)
    train_tokens, held_out_tokens = len(train) * (prompt + answer), len(held_out) * (prompt + every_option)
    operations = 2 * layer * (train_tokens * needs.layers + held_out_tokens * depth)
    step_bytes = 0.0
    for arm in arms:
        layers, live = depth - first_layer(arm, depth), prompt * has_live_prompt(arm)
        trained = 2 * arm.train.steps * arm.train.batch_size  # forward and backward
        scored = len(held_out) * (1 + sum(probe in ("swapped", "edited") for probe in arm.probes))
        for questions, slots in ((trained, answer), (scored, every_option)):
            operations += len(spec.seeds) * questions * 2 * ((live + slots) * layers * layer + slots * head)
        warmup = arm.options.get("warmup_steps", 0) * arm.options.get("warmup_batch_size", 0)
        operations += len(spec.seeds) * warmup * WARMUP_COST
        # The engine divides a pack's step until it fits, so one run's is what counts.
        kept = (live + answer) * layers * width * ACTIVATIONS * size + answer * config.vocab_size * 8
        unfrozen = len(spec.seeds) * len(arm.unfreeze) * layer * BYTES_PER_UNFROZEN_WEIGHT
        step_bytes = max(step_bytes, arm.train.batch_size * kept + unfrozen)

    free, heads = hardware.free_memory(device), config.num_attention_heads
    keys_and_values = 2 * width * (getattr(config, "num_key_value_heads", None) or heads) / heads
    per_token = (len(needs.hidden) * width + len(needs.memory) * keys_and_values) * size
    cache = int((train_tokens + held_out_tokens) * per_token)
    seconds = START_SECONDS + operations / (EFFICIENCY[device.type] * _speed(device, hardware.DTYPES[precision], width))
    memory = int(RUNTIME_BYTES + model.num_parameters() * size + step_bytes)
    return Forecast(seconds, memory, cache, free, hardware.describe(device, precision)["device"], precision)


def _shapes(backbone: Backbone) -> transformers.PreTrainedModel:
    model: transformers.PreTrainedModel
    with torch.device("meta"):
        if backbone.model == FRESH_TINY:
            model = models.load_model(backbone, torch.float32)
        else:
            config = transformers.AutoConfig.from_pretrained(backbone.model, revision=backbone.revision)
            model = transformers.AutoModelForCausalLM.from_config(config)
    return model


def _speed(device: torch.device, dtype: torch.dtype, width: int) -> float:
    """Operations a second, at the best of a few tries."""
    rows = 8192 if device.type == "cuda" else 256
    tokens, weights = (torch.ones(count, width, device=device, dtype=dtype) for count in (rows, 4 * width))
    times = []
    for _ in range(8):
        began = time.perf_counter()
        (tokens @ weights.T)[0, 0].item()  # reading a value waits for the device
        times.append(time.perf_counter() - began)
    return 2 * rows * weights.numel() / min(times)
