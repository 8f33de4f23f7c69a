"""About how long a spec will take on this machine, and how much memory. It reads no weights.

The operations follow from the model's shapes and the questions' lengths. Their speed is that of a matrix
product of the model's own width, timed here and now.
"""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import torch
import transformers

from kernel import models
from kernel.engine import costs
from kernel.engine.pack import first_layer, has_live_prompt, needs_of
from kernel.evidence.prompts import Prompting
from kernel.probes import EVIDENCE_PROBES
from kernel.questions import Question
from kernel.specs.spec import Arm, Backbone, Spec
from kernel.systems.system import Forecast
from kernel.training import hardware

SAMPLE = 200  # questions to tokenise
EFFICIENCY = {"cpu": 0.5, "cuda": 0.25}  # a step's share of a bare matrix product's speed
TOKENS = {"cpu": 256, "cuda": 8192}  # in that product
START_SECONDS = 8.0  # imports, and loading the model
RUNTIME_BYTES = 2**30  # torch's and transformers' own
ACTIVATIONS = 24  # values that the backward pass keeps, per token, layer and unit of width
BYTES_PER_UNFROZEN_WEIGHT = 16  # itself, its gradient and two moments


def of(spec: Spec, train: Sequence[Question], held_out: Sequence[Question]) -> Forecast:
    device = hardware.choose_device("auto")
    precision = hardware.choose_precision(spec.backbone.precision, device)
    dtype = hardware.DTYPES[precision]
    runs: dict[Backbone, dict[Prompting, list[Arm]]] = defaultdict(lambda: defaultdict(list))
    for name in spec.arms:
        arm = spec.channel_of(name)
        for seed in spec.seeds:
            runs[spec.backbone_of(name)][Prompting.of(arm, seed)].append(arm)
    seconds, memory, cache = 0.0, 0.0, 0.0
    for backbone, by_prompting in runs.items():
        work = Work(backbone, dtype.itemsize, len(train), held_out)
        for prompting, arms in by_prompting.items():
            work.add(prompting, arms)
        rate = hardware.matrix_rate(device, dtype, TOKENS[device.type], work.width, 4 * work.width)
        seconds += START_SECONDS + work.operations / (EFFICIENCY[device.type] * rate)
        memory, cache = max(memory, RUNTIME_BYTES + work.weight_bytes + work.step_bytes), max(cache, work.cache_bytes)
    name = hardware.name_of(device)
    return Forecast(seconds, int(memory), int(cache), hardware.free_memory(device), name, precision)


class Work:
    """One model's operations and memory, summed over the runs that are added."""

    def __init__(self, backbone: Backbone, size: int, train: int, held_out: Sequence[Question]) -> None:
        model, self.size, self.train, self.held_out = _shapes(backbone), size, train, len(held_out)
        config, heads = model.config, model.config.num_attention_heads
        self.depth, self.width, self.vocabulary = config.num_hidden_layers, config.hidden_size, config.vocab_size
        self.head = self.width * self.vocabulary  # weights, as is `layer`
        untied = 0 if config.tie_word_embeddings else self.head
        self.layer = (model.num_parameters(exclude_embeddings=True) - untied) / self.depth
        self.keys_and_values = 2 * self.width * (getattr(config, "num_key_value_heads", None) or heads) / heads
        self.weight_bytes = model.num_parameters() * size

        tokenizer, sample = models.Tokenizer(backbone), held_out[:SAMPLE]
        self.question = fmean(map(len, tokenizer.prompts([question.text for question in sample])))
        options = tokenizer.answers([option for question in sample for option in question.options])
        self.answer, self.every_option = fmean(map(len, options)), sum(map(len, options)) / len(sample)
        self.operations = self.step_bytes = self.cache_bytes = 0.0

    def of_pass(self, arm: Arm, prefix: float, slots: float) -> float:
        return costs.of_pass(arm, self.depth, 2 * self.layer, 2 * self.head, prefix, slots)

    def add(self, prompting: Prompting, runs: list[Arm]) -> None:
        """Runs that read the same prompts, and so share one cache."""
        facts = prompting.text.facts if prompting.text else 0
        prompt = self.question + prompting.soft_tokens + facts * 3 * self.answer  # a fact is about three names
        trained = [arm for arm in runs if arm.traits.trains]
        needs = needs_of(trained, self.depth)
        train, held_out = self.train * (prompt + self.answer), self.held_out * (prompt + self.every_option)
        self.operations += 2 * self.layer * (train * needs.layers + held_out * self.depth)
        per_token = len(needs.hidden) * self.width + len(needs.kv) * self.keys_and_values
        self.cache_bytes += (train + held_out) * per_token * self.size
        for arm in trained:
            layers, live = self.depth - first_layer(arm, self.depth), prompt * has_live_prompt(arm)
            steps = 2 * arm.train.steps * arm.train.batch_size  # forward and backward
            scored = self.held_out * (1 + len({*EVIDENCE_PROBES} & {*arm.probes}))
            for questions, slots in ((steps, self.answer), (scored, self.every_option)):
                self.operations += questions * self.of_pass(arm, prompt, slots)
            self.operations += arm.traits.warmup_steps * arm.traits.warmup_batch_size * costs.WARMUP_QUESTION
            # On a GPU the engine divides a pack's step until it fits, so one run's is the least that it needs.
            kept = (live + self.answer) * layers * self.width * ACTIVATIONS + 2 * self.answer * self.vocabulary
            unfrozen = (len(arm.unfreeze) * self.layer + arm.whole_model * self.head) * BYTES_PER_UNFROZEN_WEIGHT
            self.step_bytes = max(self.step_bytes, arm.train.batch_size * kept * self.size + unfrozen)


def _shapes(backbone: Backbone) -> transformers.PreTrainedModel:
    with torch.device("meta"):
        model: transformers.PreTrainedModel = transformers.AutoModelForCausalLM.from_config(models.config_of(backbone))
    return model
