"""What a metric says about itself."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from kernel.predictions import Predictions
from kernel.questions import Question

Questions = Sequence[Question]


def unseen_disagreement(predictions: Predictions, questions: Questions, alpha: float) -> float:
    """Return how far two proportions could differ although they agreed on all N entities: ln(1/α)/N."""
    return math.log(1 / alpha) / len({question.entity for question in questions})


@dataclass(frozen=True)
class Metric:
    """A metric has `per_question` or `per_run`. One with neither is reported by the system that trained the run."""

    title: str
    description: str
    reads: tuple[type, ...] = ()  # the types of prediction that it is computed from
    per_question: Callable[[Any, Questions], Sequence[float] | None] | None = None
    """Values whose mean is the metric, and whose spread is its uncertainty. None if this run has none."""
    per_run: Callable[[Any], float] | None = None
    """For a figure that is no mean over shared questions, so that only the seeds count towards its uncertainty."""
    higher_is_better: bool = True
    range: tuple[float, float] = (0, 1)
    needs: Callable[[Questions], str | None] = lambda questions: None
    """What these questions lack for the metric to apply, in words, or None."""
    counts: Callable[[Any], Sequence[bool]] | None = None
    """Which questions bear on it, if not all do. The others' values are its mean."""
    least_half_width: Callable[[Any, Questions, float], float] = unseen_disagreement
    headline: bool = False  # whether every view shows it, even when no hypothesis names it
    measures_channel: bool = False  # it describes the channel and not the answers, so it can only be bounded
    needs_model: bool = False  # only a system that runs a language model itself can give it
    free_title: str = ""  # its name for questions without options, if the literature has another

    def title_for(self, questions: Questions) -> str:
        return self.free_title if self.free_title and questions[0].free else self.title

    @property
    def is_proportion(self) -> bool:
        return self.range == (0, 1) and self.per_question is not None

    def values(self, predictions: Predictions, questions: Questions) -> Sequence[float] | None:
        """Return a value for each question, or None where the metric does not apply."""
        if not isinstance(predictions, self.reads) or self.needs(questions):
            return None
        if self.per_run:
            return [self.per_run(predictions)] * len(questions)
        return self.per_question(predictions, questions) if self.per_question else None

    def mean(self, predictions: Predictions, questions: Questions) -> float | None:
        values = self.values(predictions, questions)
        if values is None:
            return None
        if self.per_run:
            return values[0]
        return fmean(values) if all(map(math.isfinite, values)) else sum(values) / len(values)


def no_floor(predictions: Predictions, questions: Questions, alpha: float) -> float:
    return 0
