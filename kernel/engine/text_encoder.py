"""The frozen model as a reader of texts, for a retriever that learns."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np
import torch

from graphstore.graph import Floats
from kernel import disk_cache
from kernel.engine.encoding import LanguageModel
from kernel.engine.frozen.cache import Cache, Needs, take
from kernel.engine.frozen.trees import Item
from kernel.engine.pack import needs_of
from kernel.engine.scoring.evaluator import UNTOUCHED, Answering, Evaluator
from kernel.questions import Prompt, Question
from kernel.retrievers.retriever import TokenStates

KEPT_BYTES = 2**30  # past this, the sets that were read first are forgotten
TEXTS_AT_ONCE = 2048
WORTH_KEEPING = 256  # texts, from which their states are kept on disk for later jobs


class FrozenEncoder:
    """Every run of a sweep reads the same sets of texts, so each set is read once.

    Rounding depends on what else is in a batch. A text is therefore read again in each new set, or a run's result
    would depend on the runs before it.
    """

    def __init__(self, model: LanguageModel) -> None:
        self.model, self.device, self.layer = model, model.backbone.device, model.backbone.depth // 2
        self._known: dict[tuple[str, ...], dict[str, TokenStates]] = {}
        self._bytes: dict[tuple[str, ...], int] = {}
        self._likelihoods: dict[tuple[tuple[str, str], ...], torch.Tensor] = {}

    def encode(self, texts: Iterable[str]) -> Mapping[str, TokenStates]:
        if (key := tuple(sorted(set(texts)))) not in self._known:
            while sum(self._bytes.values()) > KEPT_BYTES:
                del self._known[oldest := next(iter(self._known))], self._bytes[oldest]
            parts = [self._read(key[start : start + TEXTS_AT_ONCE]) for start in range(0, len(key), TEXTS_AT_ONCE)]
            self._known[key] = dict(zip(key, chain.from_iterable(parts), strict=True))
            self._bytes[key] = sum(2 * each.hidden.nbytes for each in self._known[key].values())
        return self._known[key]

    def likelihoods(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        def make() -> dict[str, torch.Tensor]:
            questions = [Question(text, [answer], 0, 0, [], [], []) for text, answer in pairs]
            needs = needs_of([UNTOUCHED], self.model.backbone.depth)
            read = Evaluator(self.model, [Prompt(text) for text, _ in pairs], questions, needs, Answering()).untouched()
            # The end of the line is left out, since it tells only whether the model knows the format.
            ends = len(self.model.tokenizer.newline)
            lengths = map(len, self.model.tokenizer.answers([answer for _, answer in pairs]))
            each = zip(read.token_scores or (), lengths, strict=True)
            return {"scores": torch.stack([scores[0, : length - ends].sum() for scores, length in each])}

        if (key := tuple(pairs)) and key not in self._likelihoods:
            self._likelihoods[key] = disk_cache.tensors(["likelihoods", self.model.identity, key], make)["scores"]
        return self._likelihoods[key].double().numpy() if key else np.zeros(0)

    def _read(self, texts: Sequence[str]) -> list[TokenStates]:
        prompts = self.model.tokenizer.texts(texts)
        make = partial(self._states, prompts)
        is_kept = len(texts) >= WORTH_KEEPING
        states = disk_cache.tensors(["states", self.model.identity, prompts], make) if is_kept else make()
        parts = (states[name].to(self.device).split(list(map(len, prompts))) for name in TokenStates._fields)
        return list(map(TokenStates, *parts, strict=True))

    def _states(self, prompts: list[list[int]]) -> dict[str, torch.Tensor]:
        cache = Cache(self.model.backbone, [Item(prompt, [[0]]) for prompt in prompts], Needs({0, self.layer}, set()))
        cache.fill()
        places = torch.cat([cache.places.prefix, cache.places.slots[:, :1]], 1)
        layers = zip(TokenStates._fields, (0, self.layer), strict=True)
        return {name: take(cache.hidden[at], places[places >= 0]) for name, at in layers}
