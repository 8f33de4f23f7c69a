"""What a run answered on the held-out questions. Every list has one entry for each question.

There is one type for each way of answering. Each says how it becomes rows of the `scores` table, and how it is read
back from them. This module is quick to import.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import eq
from typing import Any, Literal, NamedTuple, Self

NOT_FINITE = -1  # the choice that is stored for a question whose scores were not finite
CAUSES = ("not linked", "not retrieved", "wrong path", "not voiced", "retrieved but not used")


class Row(NamedTuple):
    """One question in the `scores` table. An answer that has no options is stored with the choice 0 if it is right."""

    answer: int
    choice: int
    loss: float | None
    scores: list[float]
    text: str | None
    detail: dict[str, Any] | None = None


class Trace(NamedTuple):
    """How far a question got on its way through the graph, which tells the cause of a wrong answer."""

    linked: bool
    retrieved: bool  # a right answer was among the evidence's nodes
    top_is_right: bool | None  # of the nodes that a search or a mechanism ranked, if one did
    routes: list[tuple[list[int], list[int], bool]]  # a search's paths: the start nodes, the relations and the bar

    @property
    def cause(self) -> str:
        """Name the first step that failed, given that the answer is wrong."""
        reached = (self.linked, self.retrieved, self.top_is_right is not False, self.top_is_right is None, False)
        return CAUSES[reached.index(False)]


class AnswerSet(NamedTuple):
    """All the answers that were given to a question, counted against the accepted ones."""

    first: list[str]  # up to twenty of them
    given: int
    right: int
    accepted: int
    any_named: bool  # some accepted answer stands among them, or anywhere in the text


OwnScores = dict[str, list[float]]  # by each of the user's own metrics


def _detail(item: int, made: Choices | Generations, answers: list[AnswerSet] | None = None) -> dict[str, Any] | None:
    parts: dict[str, Sequence[Trace | AnswerSet] | None] = {"answers": answers, "trace": made.traces}
    detail: dict[str, Any] = {name: each[item]._asdict() for name, each in parts.items() if each}
    if made.own:
        detail["metrics"] = {name: values[item] for name, values in made.own.items()}
    return detail | ({"known": made.known[item]} if made.known else {}) or None


def _known(rows: Sequence[Row]) -> list[bool] | None:
    return [row.detail["known"] for row in rows if row.detail and "known" in row.detail] or None


def _own(rows: Sequence[Row]) -> OwnScores | None:
    each = [(row.detail or {}).get("metrics", {}) for row in rows]
    return {name: [scores[name] for scores in each] for name in each[0]} or None


def _traces(rows: Sequence[Row]) -> list[Trace] | None:
    return [Trace(**row.detail["trace"]) for row in rows if row.detail and "trace" in row.detail] or None


def _row(
    right: bool, scores: list[float], text: str, loss: float | None = None, detail: dict[str, Any] | None = None
) -> Row:
    return Row(0, int(not right) if all(map(math.isfinite, scores)) else NOT_FINITE, loss, scores, text, detail)


def _losses(rows: Sequence[Row]) -> list[float] | None:
    return [row.loss for row in rows if row.loss is not None] or None


@dataclass(frozen=True)
class Choices:
    """A choice among each question's options."""

    option_scores: list[list[float]]  # higher is better
    answers: list[int]  # the right option, which the probe "edited" moves
    choices: list[int]
    losses: list[float] | None = None  # per token of the right answer
    traces: list[Trace] | None = None
    own: OwnScores | None = None
    known: list[bool] | None = None  # whether the untouched model is right when the question's bridge is simply named
    kind: Literal["choices"] = "choices"

    @classmethod
    def best_of(
        cls, option_scores: list[list[float]], answers: list[int], seed: int, losses: list[float] | None = None
    ) -> Self:
        """Choose each question's best option, breaking ties at random."""
        import numpy as np

        chance, chosen = np.random.default_rng(seed).random((len(option_scores), max(map(len, option_scores)))) + 1, []
        for scores, own in zip(map(np.array, option_scores), chance, strict=True):
            best = scores.max()
            chosen.append(int(((scores == best) * own[: len(scores)]).argmax()) if np.isfinite(best) else NOT_FINITE)
        return cls(option_scores, answers, chosen, losses)

    def rows(self) -> Iterator[Row]:
        for item, answer in enumerate(self.answers):
            loss = self.losses[item] if self.losses else None
            yield Row(answer, self.choices[item], loss, self.option_scores[item], None, _detail(item, self))

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> Self:
        made = [r.scores for r in rows], [r.answer for r in rows], [r.choice for r in rows]
        return cls(*made, _losses(rows), _traces(rows), _own(rows), _known(rows))


@dataclass(frozen=True)
class Generations:
    """An answer in the system's own words."""

    texts: list[str]
    log_likelihoods: list[float]
    hits: list[bool]
    losses: list[float] | None = None  # per token of the first accepted answer
    sets: list[AnswerSet] | None = None
    traces: list[Trace] | None = None
    own: OwnScores | None = None
    known: list[bool] | None = None
    kind: Literal["generations"] = "generations"

    def rows(self) -> Iterator[Row]:
        for item, text in enumerate(self.texts):
            loss = self.losses[item] if self.losses else None
            yield _row(self.hits[item], [self.log_likelihoods[item]], text, loss, _detail(item, self, self.sets))

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> Self:
        texts, hits = [row.text or "" for row in rows], [row.choice == 0 for row in rows]
        sets = [AnswerSet(**row.detail["answers"]) for row in rows if row.detail and "answers" in row.detail]
        made = texts, [row.scores[0] for row in rows], hits
        return cls(*made, _losses(rows), sets or None, _traces(rows), _own(rows), _known(rows))


@dataclass(frozen=True)
class Ranks:
    """The place of the right answer among all entities."""

    reciprocal_ranks: list[float]
    top_names: list[str]
    kind: Literal["ranks"] = "ranks"

    def rows(self) -> Iterator[Row]:
        for reciprocal, name in zip(self.reciprocal_ranks, self.top_names, strict=True):
            yield _row(reciprocal == 1, [reciprocal], name)

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> Self:
        return cls([row.scores[0] for row in rows], [row.text or "" for row in rows])


class SetCounts(NamedTuple):
    true_positives: float
    false_positives: float
    false_negatives: float


@dataclass(frozen=True)
class NodeSets:
    """A set of nodes, which may be empty, counted against the true set."""

    counts: list[SetCounts]
    texts: list[str]
    kind: Literal["node-sets"] = "node-sets"

    def rows(self) -> Iterator[Row]:
        for counts, text in zip(self.counts, self.texts, strict=True):
            yield _row(not counts.false_positives and not counts.false_negatives, list(counts), text)

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> Self:
        return cls([SetCounts(*row.scores) for row in rows], [row.text or "" for row in rows])


Predictions = Choices | Generations | Ranks | NodeSets


def correct(predictions: Predictions) -> list[bool]:
    if isinstance(predictions, Choices):
        return list(map(eq, predictions.answers, predictions.choices, strict=True))
    return [row.choice == 0 for row in predictions.rows()]


def all_finite(predictions: Predictions) -> bool:
    return all(row.choice != NOT_FINITE for row in predictions.rows())
