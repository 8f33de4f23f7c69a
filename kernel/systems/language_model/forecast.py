"""About how long a spec will take on this machine, and how much memory.
The operations follow from the model's shapes and the questions' lengths. Their speed is that of a matrix
product of the model's own width, timed here and now.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence

import torch

from kernel import models
from kernel.engine import costs
from kernel.engine.encoding import LanguageModel
from kernel.engine.frozen.cache import check_fits
from kernel.engine.pack import first_layer, needs_of, trains_in_model
from kernel.engine.scoring.evaluator import UNTOUCHED
from kernel.engine.taught import taught_count
from kernel.evidence.prompts import Prompting
from kernel.evidence.views import View
from kernel.questions import Prompt, Question
from kernel.specs.spec import Arm, Backbone, Spec
from kernel.systems.system import Forecast
from kernel.tokenizer import Tokenizer
from kernel.training import hardware

SEARCH_SECONDS = 7e-4  # for one question in a search's training or scoring
EFFICIENCY = {"cpu": 0.5, "cuda": 0.25}  # a step's share of a bare matrix product's speed
TOKENS = {"cpu": 256, "cuda": 8192}  # in that product
START_SECONDS = 8.0  # imports, and loading the model
RUNTIME_BYTES = 2**30  # torch's and transformers' own
MOST_WEIGHTS_TRIED = 10**9
LONGEST_TRIED = 64  # questions
BYTES_QUANTIZED = {"8bit": 1.15, "4bit": 0.7}  # with the embeddings, which stay as they are
ACTIVATIONS = 24  # values that the backward pass keeps, per token, layer and unit of width
BYTES_PER_UNFROZEN_WEIGHT = 16  # itself, its gradient and two moments


def of(spec: Spec, train: Sequence[Question], held_out: Sequence[Question]) -> Forecast:
    device = hardware.choose_device("auto")
    precision = hardware.choose_precision(spec.backbone.precision, device)
    dtype = hardware.DTYPES[precision]
    runs: dict[Backbone, dict[Prompting, list[tuple[Arm, int]]]] = defaultdict(lambda: defaultdict(list))
    for name in spec.arms:
        arm = spec.channel_of(name)
        for seed in spec.seeds:
            runs[spec.backbone_of(name)][Prompting.of(arm, seed).given(held_out)].append((arm, seed))
    seconds, memory, cache, paths = 0.0, 0.0, 0.0, {}
    for backbone, by_prompting in runs.items():
        work = Work(backbone, dtype.itemsize, len(train), held_out)
        trains = any(trains_in_model(arm) for arms in by_prompting.values() for arm, _ in arms)
        work.check_lengths([*held_out, *(train if trains else ())])
        for prompting, arms in by_prompting.items():
            work.add(prompting, arms)
        paths[backbone.model] = _path(backbone, work.weights)
        rate = hardware.matrix_rate(device, dtype, TOKENS[device.type], work.width, 4 * work.width)
        seconds += START_SECONDS + work.search_seconds + work.operations / (EFFICIENCY[device.type] * rate)
        memory, cache = max(memory, RUNTIME_BYTES + work.weight_bytes + work.step_bytes), max(cache, work.cache_bytes)
    where = hardware.free_memory(device), hardware.name_of(device), precision
    return Forecast(seconds, int(memory), int(cache), *where, paths)


class Work:
    """One model's operations and memory, summed over the runs that are added."""

    def __init__(self, backbone: Backbone, size: int, train: int, held_out: Sequence[Question]) -> None:
        model, self.size, self.train, self.held_out = models.shapes_of(backbone), size, train, len(held_out)
        config, stack = model.config.get_text_config(), models.layers_of(model)[1]
        self.depth, self.width, self.vocabulary = len(stack), config.hidden_size, config.vocab_size
        self.head, self.weights = self.width * self.vocabulary, model.num_parameters()  # weights, as is `layer`
        self.layer, heads = (
            sum(each.numel() for each in stack.parameters()) / self.depth,
            getattr(config, "num_attention_heads", 1),
        )
        self.keys_and_values = 2 * self.width * (getattr(config, "num_key_value_heads", None) or heads) / heads
        self.weight_bytes = self.weights * BYTES_QUANTIZED.get(backbone.quantization, size)
        self.tokenizer, self.longest = Tokenizer(backbone), models.longest_text(config)
        lengths = costs.Lengths.of(self.tokenizer, held_out)
        self.costs = costs.Costs(self.depth, 2 * self.layer, 2 * self.head, lengths)
        self.operations = self.step_bytes = self.cache_bytes = self.search_seconds = 0.0
        self._searches: set[View] = set()

    def check_lengths(self, questions: Sequence[Question]) -> None:
        """Refuse a question that is too long even with no evidence. Those with the most characters are tried."""
        asked = [(q.text, max(q.options[:1] if q.free else q.options, key=len)) for q in questions]
        texts, answers = zip(*heapq.nlargest(LONGEST_TRIED, asked, key=lambda pair: sum(map(len, pair))), strict=True)
        tokens = zip(self.tokenizer.prompts(list(map(Prompt, texts))), self.tokenizer.answers(answers), strict=True)
        check_fits(max(len(prompt) + len(answer) - 1 for prompt, answer in tokens), self.longest)

    def add(self, prompting: Prompting, runs: list[tuple[Arm, int]]) -> None:
        """Add runs that read the same prompts, and so share one cache."""
        trained, lengths = [arm for arm, _ in runs if trains_in_model(arm)], self.costs.lengths
        needs, prompt = needs_of(trained, self.depth), lengths.prompted(prompting)
        read = sum({taught_count(arm, self.train) for arm in trained})
        self.operations += read * self.costs.of_reading(prompting, needs.layers, every_option=False)
        self.operations += self.held_out * self.costs.of_reading(prompting, self.depth, every_option=True)
        self.operations += self.held_out * self.costs.of_scoring(UNTOUCHED)
        per_token = len(needs.hidden) * self.width + len(needs.kv) * self.keys_and_values
        self.cache_bytes += (
            (read * (prompt + lengths.answer) + self.held_out * (prompt + lengths.options)) * per_token * self.size
        )
        for arm, seed in runs:
            if arm.retriever and (view := View.of(arm, seed)).learns and view.as_trained not in self._searches:
                self._searches.add(view.as_trained)
                self.search_seconds += SEARCH_SECONDS * (
                    arm.traits.warmup_steps * arm.traits.warmup_batch_size + self.train + self.held_out
                )
        for arm in trained:
            self.operations += arm.train.steps * self.costs.of_step(arm, 1, warmup=False)[1]
            self.operations += arm.traits.own_warmup_steps * self.costs.of_step(arm, 1, warmup=True)[1]
            self.operations += self.held_out * costs.passes(arm) * self.costs.of_scoring(arm)
            # On a GPU the engine divides a pack's step until it fits, so one run's is the least that it needs.
            layers, live = self.depth - first_layer(arm, self.depth), lengths.live(arm)
            kept = (live + lengths.answer) * layers * self.width * ACTIVATIONS + 2 * lengths.answer * self.vocabulary
            unfrozen = (len(arm.unfreeze) * self.layer + arm.whole_model * self.head) * BYTES_PER_UNFROZEN_WEIGHT
            self.step_bytes = max(self.step_bytes, arm.train.batch_size * kept * self.size + unfrozen)


def _path(backbone: Backbone, weights: int) -> str:
    """Try the model as the trainer will, if that is quick. A model that cannot be used is then refused now."""
    if weights > MOST_WEIGHTS_TRIED or not models.has_weights_here(backbone):
        return "chosen when the job loads it"
    return LanguageModel(backbone, torch.device("cpu")).path
