"""Training the search from answers alone, by maximum marginal likelihood. A path that is given is simply the target.

    loss = −log Σ over the paths found for a question of P(path | question) · (its F1 / the best F1)^SHARPNESS

Many paths reach a question's answers by chance, but only the right one does so for every question of that wording, and
so it wins. A question is searched just before it is trained on, by the model as it is then. Only when that search's
first choice is wrong does a wide one follow, which looks back from the answers. Training gets cheaper as it succeeds.
"""

import heapq
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from graphstore.evidence import Query
from graphstore.graph import Floats, Ints
from graphstore.paths.candidates import Candidate, Merit, f1_of, recall_then_score
from kernel.retrievers.retriever import Example
from kernel.retrievers.search import prose
from kernel.retrievers.search.model import QuestionModel, masked
from kernel.specs.spec import Train
from kernel.training.loop import schedule
from kernel.training.modules import ModuleStage

LEARNING_RATE = 3e-3
SHARPNESS = 4
STEPS_AHEAD = 4  # whose questions are searched together
PROSE_A_STEP = 2
STEPS_READ = 400  # whose questions the frozen model reads together
NARROW_BEAM, WIDE_BEAM = 4, 48
WIDE_SEARCHES = 2  # of one question; a small training set gets more
LEAST_WIDE_SEARCHES = 2000  # in all
MOST_TARGETS = 24  # paths that are kept for one question
STANDARDISING_TEXTS = 512

Target = tuple[tuple[tuple[int, ...], bool] | None, ...]  # each topic's relations and bar
Searcher = Callable[[Sequence[Query], int, Sequence[Ints] | None, Sequence[Merit] | None], list[list[Candidate]]]


def stage(model: QuestionModel, search: Searcher, examples: Sequence[Example], train: Train, seed: int) -> ModuleStage:
    usable = [each for each in examples if each.query.mentions and (len(each.answers) or each.paths)]
    return ModuleStage(model, "loss", _Learner(model, search, usable, train, seed).loss, train)


class _Learner:
    def __init__(self, model: QuestionModel, search: Searcher, asked: list[Example], train: Train, seed: int) -> None:
        self.model, self.search, self.seed = model, search, seed
        examples = [*asked, *(Example(query, np.zeros(0, np.int64), [[]]) for query in prose.queries())]
        self.queries, self.answers = [each.query for each in examples], [each.answers for each in examples]
        self.texts = list(map(masked, self.queries))
        self.batches = []
        if asked:  # each batch is of questions, and of a little text that asks nothing
            questions = schedule(torch.zeros(len(asked)), seed, train.steps, min(train.batch_size, len(asked)))
            others = schedule(torch.zeros(len(examples) - len(asked)), seed, train.steps, PROSE_A_STEP) + len(asked)
            self.batches = torch.cat([questions, others], 1).tolist()
        model.topics.fill_(max(map(len, self.texts)))
        model.standardise_on(self._read(0)[:STANDARDISING_TEXTS])
        self.found: list[dict[Target, float]] = [{} for _ in examples]  # each path's F1
        self.targets: dict[int, tuple[Ints, Floats]] = {}
        self.wide_searches = np.zeros(len(examples))
        self.settled = np.array([bool(each.paths) for each in examples])
        self.most_wide = max(WIDE_SEARCHES, LEAST_WIDE_SEARCHES // max(1, sum(not each.paths for each in asked)))
        for item in np.flatnonzero(self.settled).tolist():
            barred = not np.isin(self.queries[item].linked, self.answers[item]).any()
            paths = examples[item].paths[: len(self.texts[item])]
            target = tuple((tuple(path), barred) if path else None for path in paths)
            if all(len(path) <= model.scorer.hops for path in examples[item].paths):
                self.found[item], self.targets[item] = (
                    {target: 1},
                    (np.array([self._places(target)]), np.zeros(1)),
                )

    def _read(self, step: int) -> list[str]:
        """Read the texts of the next steps. Where those are most of them, read all, which every seed can then share."""
        items = [item for batch in self.batches[step : step + STEPS_READ] for item in batch]
        texts = [text for item in items for text in self.texts[item]]
        self.model.read(chain.from_iterable(self.texts) if 2 * len(items) >= len(self.texts) else texts)
        return list(dict.fromkeys(texts))

    def loss(self, step: int) -> Tensor:
        torch.manual_seed(hash((self.seed, step)))
        if step and step % STEPS_READ == 0:
            self._read(step)
        if step % STEPS_AHEAD == 0:
            self._explore(list({item: None for batch in self.batches[step : step + STEPS_AHEAD] for item in batch}))
        items = [item for batch in self.batches[step : step + 1] for item in batch if item in self.targets]
        if not items:
            return sum((weight.sum() * 0 for weight in self.model.parameters()), torch.zeros(()))
        parts = self.model([text for item in items for text in self.texts[item]])
        table = torch.cat([part.flatten(1) for part in parts], 1)
        most = max(self.targets[item][0].shape[1] for item in items)
        places = np.full((len(items), MOST_TARGETS, most), table.numel())
        weights, first = np.full((len(items), MOST_TARGETS), -np.inf, np.float32), 0
        for row, item in enumerate(items):
            own, weights[row, : len(self.targets[item][1])] = self.targets[item]
            places[row, : len(own), : own.shape[1]] = np.where(own < 0, table.numel(), own + first)
            first += len(self.texts[item]) * table.shape[1]
        flat = torch.cat([table.flatten(), table.new_zeros(1)])
        scores = flat[torch.from_numpy(places).to(flat.device)].sum(-1) + torch.from_numpy(weights).to(flat.device)
        # A question that no path answers well is probably not answerable, and counts for less.
        quality = torch.tensor([max(self.found[item].values()) for item in items], device=flat.device)
        return -(quality * scores.logsumexp(-1)).sum() / len(self.batches[step])

    def _explore(self, items: list[int]) -> None:
        items = [item for item in items if not self.settled[item] and self.wide_searches[item] <= self.most_wide]
        for item, candidates in zip(
            items, self.search([self.queries[i] for i in items], NARROW_BEAM, None, None), strict=True
        ):
            best = max(candidates, key=lambda each: each.score, default=None)
            self.settled[item] = best is not None and f1_of(best, self.answers[item]) == 1 and best.score > -1.5
            self._remember(item, candidates)
        items = [item for item in items if not self.settled[item]]
        self.wide_searches[items] += 1
        items = [item for item in items if self.wide_searches[item] <= self.most_wide]
        answers = [self.answers[item] for item in items]
        merits = [partial(recall_then_score, answers=each) for each in answers]
        for item, candidates in zip(
            items, self.search([self.queries[i] for i in items], WIDE_BEAM, answers, merits), strict=True
        ):
            self._remember(item, candidates)

    def _remember(self, item: int, candidates: list[Candidate]) -> None:
        found, scores = self.found[item], {}
        for each in candidates:
            target = tuple(path and (path.relations, path.barred) for path in each.paths)
            if f1 := found.get(target) or f1_of(each, self.answers[item]):
                found[target], scores[target] = f1, each.score
        if not found:
            return
        best = max(found.values())
        weights = {target: SHARPNESS * np.log(f1 / best) for target, f1 in found.items() if f1 > best / 4}
        kept = heapq.nlargest(MOST_TARGETS, weights, key=lambda t: 4 * weights[t] + scores.get(t, -30))
        self.found[item] = {target: found[target] for target in kept}
        self.targets[item] = np.array([self._places(target) for target in kept]), np.array([weights[t] for t in kept])

    def _places(self, target: Target) -> list[int]:
        """Say where a target's log-probabilities are among its topics' rows of scores. -1 is padding."""
        hops, relations = self.model.scorer.hops, len(self.model.scorer.names)
        first_relation, first_bar = hops + 1, hops + 1 + hops * hops * relations
        places: list[int] = []
        for topic, choice in enumerate(target):
            own = [0]
            if choice:
                path, barred = choice
                steps = [first_relation + ((len(path) - 1) * hops + k) * relations + r for k, r in enumerate(path)]
                own = [len(path), first_bar + barred, *steps]
            places += [topic * (first_bar + 2) + place for place in own] + [-1] * (hops + 2 - len(own))
        return places
