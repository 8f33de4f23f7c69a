"""A loaded model, and its cached reading of the questions under one way of prompting."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from kernel import models
from kernel.engine.frozen.backbone import Backbone
from kernel.engine.frozen.cache import Cache, Needs
from kernel.engine.frozen.trees import Item
from kernel.questions import Question
from kernel.specs import spec
from kernel.training import hardware
from kernel.training.progress import ProgressEstimator


class LanguageModel:
    def __init__(self, wanted: spec.Backbone, device: torch.device) -> None:
        precision = hardware.choose_precision(wanted.precision, device)
        self.backbone = Backbone(models.load_model(wanted, hardware.DTYPES[precision]), device)
        self.started = hardware.started(device, precision)
        self.tokenizer = models.Tokenizer(wanted)

    @cached_property
    def token_vectors(self) -> Tensor:
        return self.backbone.token_vectors()

    @cached_property
    def token_codes(self) -> Tensor:
        return self.backbone.token_codes()

    def items(self, prompts: Sequence[str], options: Sequence[Sequence[str]], soft_tokens: int = 0) -> list[Item]:
        """A soft prompt is added onto newlines, which hold its places."""
        names = list({name: None for each in options for name in each})
        spelt = dict(zip(names, self.tokenizer.answers(names), strict=True))
        holders = self.tokenizer.newline[-1:] * soft_tokens
        return [
            Item(holders + prompt, [spelt[name] for name in each])
            for prompt, each in zip(self.tokenizer.prompts(prompts), options, strict=True)
        ]


class EncodedSplit:
    """The training questions, each with its one answer. The model reads them when `cache` is first asked for."""

    def __init__(
        self,
        model: LanguageModel,
        prompts: Sequence[str],
        questions: Sequence[Question],
        needs: Needs,
        soft_tokens: int,
        progress: ProgressEstimator,
        cost: float,
    ) -> None:
        self.model, self.questions, self._progress, self._cost = model, questions, progress, cost
        items = model.items(prompts, [[q.options[q.answer]] for q in questions], soft_tokens)
        self._unfilled = Cache(model.backbone, items, needs)

    @cached_property
    def cache(self) -> Cache:
        with self._progress.aside("reading the questions once for all runs"):
            self._unfilled.fill(self._progress.counter("cache", self._cost / self._unfilled.size))
        return self._unfilled
