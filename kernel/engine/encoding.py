"""A loaded model, and its cached reading of the questions under one way of prompting."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from graphstore.errors import InputError
from kernel import models
from kernel.engine import proof
from kernel.engine.frozen.backbone import Backbone
from kernel.engine.frozen.cache import Cache, Needs
from kernel.engine.frozen.trees import Item
from kernel.orders import Started
from kernel.questions import Prompt, Question
from kernel.specs import spec
from kernel.tokenizer import Tokenizer
from kernel.training import hardware
from kernel.training.progress import ProgressEstimator

SMALL = 10**9  # weights, which any device has room for in fp32
ROOM_TO_ANSWER = 128  # tokens, which also allows for a prompt that has more of them than the longest text


class LanguageModel:
    def __init__(self, wanted: spec.Backbone, device: torch.device, *, whole: bool = False) -> None:
        """A model that is left `whole` takes the plain path, and can still be called as transformers made it."""
        self.tokenizer, precision = Tokenizer(wanted), hardware.choose_precision(wanted.precision, device)
        self.backbone = Backbone(models.load_model(wanted, hardware.DTYPES[precision], device))
        if precision != "fp32" and (
            why := proof.why_unfit(self.backbone, self.tokenizer.texts([proof.ORDINARY_TEXT])[0])
        ):
            if why == "overflows" and wanted.precision != "auto":
                raise InputError(f'{wanted.model} overflows in {precision}. Set backbone.precision = "auto".')
            if wanted.precision == "auto" and (why == "overflows" or self.backbone.model.num_parameters() < SMALL):
                del self.backbone
                hardware.reclaim()
                self.backbone, precision = Backbone(models.load_model(wanted, torch.float32, device)), "fp32"
        if not whole:
            proof.choose_path(self.backbone)
        self.started = Started(hardware.started(device, precision).environment | {"engine": self.path})
        # All that the model's outputs depend on, down to their rounding.
        self.identity = [wanted.model_dump(), self.started.environment, torch.get_num_threads()]

    @property
    def path(self) -> str:
        """Say which path runs the model, and why."""
        return f"plain, since {self.backbone.plain_because}" if self.backbone.is_plain else "fast"

    def fits(self, prompt: Prompt) -> bool:
        return len(self.tokenizer.prompts([prompt])[0]) + ROOM_TO_ANSWER <= self.backbone.longest

    @cached_property
    def token_vectors(self) -> Tensor:
        return self.backbone.token_vectors()

    @cached_property
    def token_codes(self) -> Tensor:
        return self.backbone.token_codes()

    def items(self, prompts: Sequence[Prompt], options: Sequence[Sequence[str]], soft_tokens: int = 0) -> list[Item]:
        """A soft prompt is added onto newlines, which hold its places."""
        names = list({name: None for each in options for name in each})
        spelt = dict(zip(names, self.tokenizer.answers(names), strict=True))
        holders = self.tokenizer.newline[-1:] * soft_tokens
        spelt_out = [holders + tokens for tokens in self.tokenizer.prompts(prompts)]
        return [
            Item(tokens, [spelt[name] for name in each], self.tokenizer.span(tokens, *prompt.topic))
            for prompt, tokens, each in zip(prompts, spelt_out, options, strict=True)
        ]


class EncodedSplit:
    """The training questions, each with its one answer. The model reads them when `cache` is first asked for."""

    def __init__(
        self,
        model: LanguageModel,
        prompts: Sequence[Prompt],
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
