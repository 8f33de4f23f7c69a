"""Taking a run through the held-out questions.

The questions are read in chunks of neighbours in sorted order, which share their beginnings. A chunk's cache is kept
for the next run while there is room, and read again if not, so memory does not grow with the number of questions.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from kernel import disk_cache
from kernel.engine.encoding import EncodedSplit, LanguageModel
from kernel.engine.frozen.cache import MEMORY_SHARE, Cache, Needs
from kernel.engine.frozen.trees import Item
from kernel.engine.pack import Inputs, PackedRuns
from kernel.engine.scoring import generation, linear
from kernel.engine.scoring.decoding import Decoder, Generated, NameDecoder, OpenDecoder
from kernel.engine.scoring.names import NameTree
from kernel.engine.scoring.passes import RunModel
from kernel.engine.subgraphs import SubgraphTable
from kernel.mechanisms.mechanism import MechanismOutput
from kernel.questions import Prompt, Question
from kernel.specs.spec import Arm
from kernel.training import hardware

UNTOUCHED = Arm(mechanism="none")
CHUNK_TOKENS = {"cpu": 12_000, "cuda": 100_000}
MOST_KEPT_BYTES = {"cpu": 2**30, "cuda": 2**40}
LEAST_DISK_BYTES, MOST_DISK_BYTES = 2**30, 2**33  # for what memory does not keep, which a CPU is slow to compute again
SPARE_TOKENS = 12  # an open answer may run this far past the longest of the first accepted ones


class Outputs(NamedTuple):
    """What a pass gave for each question. Nothing here has been compared with an answer."""

    option_scores: list[list[float]]  # a free question has its first accepted answer as its one option
    token_scores: list[Tensor] | None = None  # each [options, tokens], where the options' scores are sums of them
    mechanism: MechanismOutput | None = None
    generated: list[Generated] | None = None


class Answering(NamedTuple):
    """How free answers are decoded. It is the same for every arm."""

    names: Callable[[], NameTree] | None = None  # without them, any text will do
    most_tokens: int = 0  # of an open answer; by default it follows from the accepted ones


class Evaluator:
    """The held-out questions under one way of prompting."""

    def __init__(
        self,
        model: LanguageModel,
        prompts: Sequence[Prompt],
        questions: Sequence[Question],
        needs: Needs,
        answering: Answering,
        *,
        soft_tokens: int = 0,
        probe_on: EncodedSplit | None = None,
        reused: bool = False,
        advance: Callable[[int], None] = lambda questions: None,
        untouched: dict[bool, Outputs] | None = None,
    ) -> None:
        """A linear probe is fitted on `probe_on`. `advance` counts the questions as they are first read.

        Evaluators with the same prompts may share `untouched`, which keeps the base model's outputs.
        """
        self.model, self.prompts, self.questions, self.needs = model, prompts, questions, needs
        self.answering, self.probe_on, self.advance = answering, probe_on, advance
        self.items = model.items(prompts, [q.options[:1] if q.free else q.options for q in questions], soft_tokens)
        device = model.backbone.device
        self._chunks = list(_chunks(self.items, CHUNK_TOKENS[device.type]))
        self._room = reused * min(MOST_KEPT_BYTES[device.type], MEMORY_SHARE * hardware.free_memory(device))
        self._disk = min(MOST_DISK_BYTES, disk_cache.free_bytes()) if reused and device.type == "cpu" else 0.0
        self._kept: dict[int, Cache] = {}
        self._read = 0
        self._untouched = {} if untouched is None else untouched

    @property
    def prompt_tokens(self) -> float:
        return fmean(len(item.prompt) for item in self.items)

    def _caches(self) -> Iterator[tuple[list[int], Cache]]:
        for number, items in enumerate(self._chunks):
            if (cache := self._kept.get(number)) is None:
                cache = Cache(self.model.backbone, [self.items[item] for item in items], self.needs)
                may_spill = self._disk > LEAST_DISK_BYTES
                cache.fill(most_memory=self._room if may_spill else math.inf)
                if may_spill or cache.bytes <= self._room:
                    self._kept[number], self._disk = cache, self._disk - max(0, cache.bytes - self._room)
                    self._room = max(0, self._room - cache.bytes)
                if number == self._read:
                    self._read += 1
                    self.advance(len(items))
            yield items, cache

    def untouched(self, *, lists: bool = True) -> Outputs:
        """Return the base model's outputs, which are also those of every frozen arm with its graph path closed."""
        if lists not in self._untouched:
            self._untouched[lists] = self.outputs(self.base_model(), lists=lists)
        return self._untouched[lists]

    def base_model(self) -> RunModel:
        return RunModel(PackedRuns(self.model.backbone, UNTOUCHED, [0]))

    def outputs(
        self,
        run: RunModel,
        evidence: SubgraphTable | None = None,
        *,
        trained_on: SubgraphTable | None = None,
        generates: bool | None = None,
        lists: bool = True,
        adjust: generation.Adjust | None = None,
    ) -> Outputs:
        """Score each question's options. Also generate, by default where the questions are free."""
        if self.probe_on:
            return self._probed(run, evidence, trained_on)
        tokens: dict[int, Tensor] = {}
        generated: dict[int, Generated] = {}
        found = []
        for items, cache in self._caches():
            inputs = Inputs(cache, evidence and evidence.only(items))
            likelihoods, output = run.likelihoods(inputs)
            tokens |= {
                item: each[: len(self.items[item].options)] for item, each in zip(items, likelihoods, strict=True)
            }
            found.append(output)
            if self.questions[0].free if generates is None else generates:
                start = partial(self._decoder, items, lists=lists)
                answers = generation.generate(run, inputs, start, adjust and partial(_renumbered, adjust, items))
                generated |= zip(items, answers, strict=True)
        places = range(len(self.items))
        mechanism = {name: self._in_order([each[name] for each in found]) for name in found[0]}
        scores = [tokens[item].sum(-1).tolist() for item in places]
        return Outputs(
            scores, [tokens[i] for i in places], mechanism, [generated[i] for i in places] if generated else None
        )

    def _in_order(self, by_chunk: list[Tensor]) -> Tensor:
        return torch.cat(by_chunk)[torch.tensor([item for items in self._chunks for item in items]).argsort()]

    def _decoder(self, items: list[int], index: int, *, lists: bool) -> Decoder:
        tokenizer, room = self.model.tokenizer, self.model.backbone.longest - len(self.items[items[index]].prompt) + 1
        if self.answering.names:
            return NameDecoder(tokenizer, self.answering.names(), room, lists=lists)
        return OpenDecoder(tokenizer, min(room, self.answering.most_tokens or self._longest_answer + SPARE_TOKENS))

    @cached_property
    def _longest_answer(self) -> int:
        return max(len(option) for item in self.items for option in item.options)

    def _probed(self, run: RunModel, evidence: SubgraphTable | None, trained_on: SubgraphTable | None) -> Outputs:
        assert self.probe_on is not None
        train = run.states(Inputs(self.probe_on.cache, trained_on))
        labels = torch.tensor([question.answer for question in self.probe_on.questions], device=train.device)
        states = [run.states(Inputs(cache, evidence and evidence.only(items))) for items, cache in self._caches()]
        return Outputs(linear.probe(train, labels, self._in_order(states), len(self.questions[0].options)).tolist())


def _renumbered(adjust: generation.Adjust, items: list[int], index: int, said: list[int], row: Tensor) -> Tensor:
    return adjust(items[index], said, row)


def _chunks(items: Sequence[Item], most_tokens: int) -> Iterator[list[int]]:
    """Each chunk is padded to its longest question, so that is what counts towards its size."""
    chunk: list[int] = []
    longest = 0
    for index in sorted(range(len(items)), key=lambda each: items[each].prompt):
        size = len(items[index].prompt) + sum(map(len, items[index].options))
        if chunk and (len(chunk) + 1) * max(longest, size) > most_tokens:
            yield chunk
            chunk, longest = [], 0
        chunk.append(index)
        longest = max(longest, size)
    yield chunk
