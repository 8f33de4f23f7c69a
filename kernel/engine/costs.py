"""What work costs, in floating-point operations: for the forecast, the time left, and whether compiling pays."""

from collections.abc import Sequence
from importlib.util import find_spec
from statistics import fmean
from typing import NamedTuple

import torch

from kernel.engine.frozen.backbone import Backbone
from kernel.engine.pack import first_layer, live_part
from kernel.evidence.prompts import Prompting
from kernel.probes import PROBES
from kernel.questions import Question
from kernel.specs.spec import Arm
from kernel.tokenizer import Tokenizer

SAMPLE = 200  # questions to tokenise
WARMUP_QUESTION = 5e7  # takes about as long as this many operations in the model
SEARCH_QUESTION = 3e8

# These were measured on an H100. A slower card gains more from each step, so the rule errs towards not compiling.
COMPILE_SECONDS = 10
SAVED_PER_LAYER = 3e-4  # seconds of small kernels, in each step
SAVED_PER_OPERATION = 2e-15


class Lengths(NamedTuple):
    """The tokens of an average question."""

    prompt: float
    answer: float
    options: float  # of all that are scored
    generated: float

    @classmethod
    def of(cls, tokenizer: Tokenizer, questions: Sequence[Question]) -> Lengths:
        sample = questions[:: max(1, len(questions) // SAMPLE)]
        options = tokenizer.answers([option for q in sample for option in (q.options[:1] if q.free else q.options)])
        prompt, answer = fmean(map(len, tokenizer.texts([q.text for q in sample]))), fmean(map(len, options))
        return cls(prompt, answer, answer * len(options) / len(sample), answer * sample[0].free)

    def prompted(self, prompting: Prompting) -> float:
        """A fact is about as long as three names."""
        asked = self.prompt + (prompting.text.facts if prompting.text else 0) * 3 * self.answer
        return prompting.soft_tokens + asked + (prompting.examples or 0) * (asked + self.answer)

    def live(self, arm: Arm) -> float:
        """Count the prompt's tokens that the arm computes again. A topic stands about midway through its question."""
        return {"": 0, "topic": self.prompt / 2, "all": self.prompted(Prompting.of(arm, 0))}[live_part(arm)]


class Costs(NamedTuple):
    depth: int
    layer: float  # operations for a token in one layer
    head: float
    lengths: Lengths

    @classmethod
    def of(cls, backbone: Backbone, tokenizer: Tokenizer, questions: Sequence[Question]) -> Costs:
        return cls(
            backbone.depth, backbone.layer_cost, 2 * backbone.head.weight.numel(), Lengths.of(tokenizer, questions)
        )

    def of_reading(self, prompting: Prompting, layers: int, *, every_option: bool) -> float:
        """Return the cost of filling the cache for one question. Its worked examples are shared with the others."""
        answers = self.lengths.options if every_option else self.lengths.answer
        return (self.lengths.prompted(prompting._replace(examples=0)) + answers) * layers * self.layer

    def of_pass(self, arm: Arm, slots: float) -> float:
        """Return the cost of the forward pass of one question with so many answer tokens."""
        return (slots + self.lengths.live(arm)) * (
            self.depth - first_layer(arm, self.depth)
        ) * self.layer + slots * self.head

    def of_scoring(self, arm: Arm) -> float:
        return self.of_pass(arm, self.lengths.options) + self.lengths.generated * (self.depth * self.layer + self.head)

    def of_step(self, arm: Arm, runs: int, *, warmup: bool) -> tuple[str, float]:
        """Return the kind of work that a pack's step is, and how much of it."""
        if warmup:
            return "warmup", runs * arm.traits.warmup_batch_size * WARMUP_QUESTION
        return "train", runs * arm.train.batch_size * 2 * self.of_pass(arm, self.lengths.answer)


def of_retriever_step(arm: Arm) -> float:
    return arm.traits.warmup_batch_size * SEARCH_QUESTION


def passes(arm: Arm) -> int:
    """Return how often a run goes through the held-out questions."""
    return 1 + sum(
        PROBES[probe].changes_evidence or (probe == "off" and bool(arm.tuned_layers)) for probe in arm.probes
    )


def can_compile(device: torch.device) -> bool:
    return device.type == "cuda" and bool(find_spec("triton")) and torch.cuda.get_device_capability() >= (8, 0)


def compiling_pays(arm: Arm, costs: Costs, device: torch.device, runs: int) -> bool:
    """Decide from the whole pack's plan and not from a clock, so that a resumed pack rounds in the same way."""
    if not can_compile(device):
        return False
    layers = costs.depth - first_layer(arm, costs.depth)
    saved = layers * SAVED_PER_LAYER + costs.of_step(arm, runs, warmup=False)[1] * SAVED_PER_OPERATION
    return bool(arm.train.steps * saved > COMPILE_SECONDS)
