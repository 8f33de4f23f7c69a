"""Accuracy, balanced accuracy and the loss."""

import math
from collections import Counter

from kernel.metrics.metric import Metric, Questions, no_floor, unseen_disagreement
from kernel.predictions import Choices, Generations, NodeSets, Ranks, correct
from kernel.questions import share_options

ACCURACY = Metric(
    "accuracy",
    "The share of questions that are answered rightly. For free answers it is Hits@1.",
    reads=(Choices, Generations, Ranks, NodeSets),
    per_question=lambda predictions, questions: list(map(float, correct(predictions))),
    headline=True,
    free_title="Hits@1",
)
LOSS = Metric(
    "loss",
    "The cross-entropy per token of the right answer.",
    reads=(Choices, Generations),
    per_question=lambda predictions, questions: predictions.losses,
    higher_is_better=False,
    range=(0, math.inf),
    least_half_width=no_floor,
    needs_model=True,
)


def _classes(predictions: Choices | Generations, questions: Questions) -> list[str]:
    moved = predictions.answers if isinstance(predictions, Choices) else [q.answer for q in questions]
    return [question.options[answer] for question, answer in zip(questions, moved, strict=True)]


def _influences(predictions: Choices | Generations, questions: Questions) -> list[float]:
    """Mean recall is no mean over questions, so each question stands for its influence on it (the delta method).

    That is its distance from its class's recall, which weighs more in a rare class.
    """
    classes, right = _classes(predictions, questions), correct(predictions)
    counts, hits = Counter(classes), Counter(name for name, hit in zip(classes, right, strict=True) if hit)
    recall = {name: hits[name] / count for name, count in counts.items()}
    mean_recall, mean_count = sum(recall.values()) / len(counts), len(classes) / len(counts)
    weight = {name: mean_count / math.sqrt(count * max(count - 1, 1)) for name, count in counts.items()}
    return [mean_recall + weight[name] * (hit - recall[name]) for name, hit in zip(classes, right, strict=True)]


def _unseen_in_rarest_class(predictions: Choices | Generations, questions: Questions, alpha: float) -> float:
    counts = Counter(_classes(predictions, questions))
    in_rarest = min(1, math.log(1 / alpha) / min(counts.values())) / len(counts)
    return max(unseen_disagreement(predictions, questions, alpha), in_rarest)


BALANCED_ACCURACY = Metric(
    "balanced accuracy",
    "The mean recall over the classes that occur, where all questions have the same options.",
    reads=(Choices, Generations),
    per_question=_influences,
    needs=lambda questions: None if share_options(questions) else "questions that all have the same options",
    least_half_width=_unseen_in_rarest_class,
    headline=True,
)
