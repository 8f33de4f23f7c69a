"""A loaded model, and its cached reading of the questions under one way of prompting."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from kernel import models
from kernel.engine.frozen.backbone import Backbone
from kernel.engine.frozen.cache import Cache, Needs
from kernel.engine.frozen.trees import Item
from kernel.evidence.prompts import Prompting
from kernel.evidence.views import EvidenceStore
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

    def items(self, prompts: Sequence[str], options: Sequence[Sequence[str]], soft_tokens: int = 0) -> list[Item]:
        """A soft prompt is added onto newlines, which hold its places."""
        names = list({name: None for each in options for name in each})
        spelt = dict(zip(names, self.tokenizer.answers(names), strict=True))
        holders = self.tokenizer.answers([""])[0][-1:] * soft_tokens
        return [
            Item(holders + prompt, [spelt[name] for name in each])
            for prompt, each in zip(self.tokenizer.prompts(prompts), options, strict=True)
        ]


class EncodedSplit:
    """One split. Making it only tokenises; the model's work waits until `cache` is first asked for."""

    def __init__(
        self,
        model: LanguageModel,
        prompts: Sequence[str],
        questions: Sequence[Question],
        needs: Needs,
        progress: ProgressEstimator,
        *,
        every_option: bool = True,
        soft_tokens: int = 0,
    ) -> None:
        self.model, self.prompts, self.questions, self.progress = model, prompts, questions, progress
        options = [q.options if every_option else [q.options[q.answer]] for q in questions]
        self.items = model.items(prompts, options, soft_tokens)
        self.unfilled = Cache(model.backbone, self.items, needs)
        self._cost = needs.layers * model.backbone.layer_cost
        progress.planned["cache"] += self.unfilled.size * self._cost

    @classmethod
    def of(
        cls,
        model: LanguageModel,
        store: EvidenceStore,
        prompting: Prompting,
        questions: Sequence[Question],
        needs: Needs,
        progress: ProgressEstimator,
        *,
        every_option: bool,
    ) -> "EncodedSplit":
        prompts = prompting.prompts(store, questions)
        soft_tokens = prompting.soft_tokens
        return cls(model, prompts, questions, needs, progress, every_option=every_option, soft_tokens=soft_tokens)

    @cached_property
    def cache(self) -> Cache:
        with self.progress.aside("reading the questions once for all runs"):
            self.unfilled.fill(self.progress.counter("cache", self._cost))
        return self.unfilled
