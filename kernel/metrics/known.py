"""For questions that end in a step which only the model can take: what it knows, and how much of that a run reaches."""

import math
from statistics import fmean

from kernel.metrics.metric import Metric, Questions
from kernel.predictions import Choices, Generations, correct


def _needs_direct(questions: Questions) -> str | None:
    return None if all(question.direct for question in questions) else "questions that each have a bridge"


def _influences(predictions: Choices | Generations, questions: Questions) -> list[float] | None:
    """A ratio is no mean over questions, so each question stands for its influence on it (the delta method)."""
    if not predictions.known or not any(predictions.known):
        return None
    pairs, share = list(zip(correct(predictions), predictions.known, strict=True)), fmean(predictions.known)
    mean = fmean(right for right, known in pairs if known)
    return [mean + known * (right - mean) / share for right, known in pairs]


def _unseen_among_known(predictions: Choices | Generations, questions: Questions, alpha: float) -> float:
    entities = {question.entity for question, known in zip(questions, predictions.known or (), strict=False) if known}
    return math.log(1 / alpha) / max(1, len(entities))


KNOWN = Metric(
    "share that the model knows",
    "The ceiling: the untouched model's accuracy when each question's bridge is simply named.",
    reads=(Choices, Generations),
    per_question=lambda predictions, questions: list(map(float, predictions.known or ())) or None,
    needs=_needs_direct,
    needs_model=True,
)
KNOWN_ACCURACY = Metric(
    "accuracy on what the model knows",
    "The accuracy on the questions that the untouched model answers rightly when their bridge is simply named.",
    reads=(Choices, Generations),
    per_question=_influences,
    needs=_needs_direct,
    counts=lambda predictions: predictions.known,
    least_half_width=_unseen_among_known,
    needs_model=True,
    headline=True,
)
