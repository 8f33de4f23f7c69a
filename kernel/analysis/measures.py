"""A run's figures, and the per-question values that they are the means of."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kernel.analysis.answers import f1
from kernel.analysis.statistics import Floats
from kernel.orders import Scores
from kernel.tasks.questions import Question, Task

BALANCED = "balanced_accuracy"
OF_FREE_ANSWERS = ("f1", "mrr")
PROPORTIONS = ("accuracy", BALANCED, *OF_FREE_ANSWERS)  # means over questions, from 0 to 1
BY_SEED = ("micro_f1", "set_em")  # the toy's seeds share no questions, so only the seeds can be counted
LOWER_IS_BETTER = ("loss", "gate")


class Result(NamedTuple):
    """One run of an arm or a probe."""

    seed: int
    metrics: dict[str, float]
    diverged: bool
    scores: Callable[[], Scores]  # read on demand: most checks need only the metrics


Results = Mapping[str, Sequence[Result]]  # the finished runs of each arm or probe, in seed order


def share_options(questions: Sequence[Question]) -> bool:
    """Whether the questions are a classification, each choosing among the same options."""
    return not questions[0].free and len({frozenset(question.options) for question in questions}) == 1


def _classes(scores: Scores, questions: Sequence[Question]) -> list[str]:
    # "edited" moves the answers, and a generated answer is stored as a question with one option.
    answers = [question.answer for question in questions] if scores.texts else scores.answers
    return [question.options[answer] for question, answer in zip(questions, answers, strict=True)]


def per_question(scores: Scores, metric: str, questions: Sequence[Question]) -> Floats:
    """Values whose mean is the metric, and whose spread is its uncertainty."""
    if metric not in PROPORTIONS:
        return np.array(scores.losses, dtype=np.float64)
    if metric == "mrr":
        return np.array(scores.options, dtype=np.float64)[:, 0]
    if metric == "f1":
        return np.array([f1(text, q.options) for text, q in zip(scores.texts or (), questions, strict=True)])
    right: Floats = np.equal(scores.choices, scores.answers).astype(np.float64)
    if metric != BALANCED:
        return right
    # Mean recall is no mean over questions, so each stands for its influence on it (the delta method):
    # its distance from its class's recall, which weighs more in a rare class.
    _, group, counts = np.unique(_classes(scores, questions), return_inverse=True, return_counts=True)
    recall = np.bincount(group, right) / counts
    weight = counts.mean() / np.sqrt(counts * np.maximum(counts - 1, 1))
    influence: Floats = recall.mean() + weight[group] * (right - recall[group])
    return influence


def micro_f1(counts: Floats) -> float:
    """From each question's true positives, false positives and false negatives."""
    hits, false, missed = counts.sum(0)
    return float(2 * hits / max(2 * hits + false + missed, 1))


def of_seed(scores: Scores, metric: str) -> float:
    """For the toy, which stores those counts as its option scores. Set EM counts empty answers too."""
    return float(np.equal(scores.choices, 0).mean()) if metric == "set_em" else micro_f1(np.array(scores.options))


def floor(scores: Scores, metric: str, questions: Sequence[Question], alpha: float) -> float:
    """How far two arms could differ unseen, had they agreed on every question: ln(1/α)/N for accuracy."""
    if metric not in PROPORTIONS:
        return 0
    unseen = math.log(1 / alpha) / len({question.source for question in questions})
    if metric != BALANCED:
        return unseen
    counts = Counter(_classes(scores, questions))
    return max(unseen, min(1, math.log(1 / alpha) / min(counts.values())) / len(counts))


def figures(scores: Scores, questions: Sequence[Question], task: Task) -> dict[str, float]:
    """Every metric that follows from the scores. The accuracy on a tag's questions is "accuracy/TAG"."""
    right = per_question(scores, "accuracy", questions)
    found = {"accuracy": float(right.mean())}
    if share_options(questions):
        found[BALANCED] = float(per_question(scores, BALANCED, questions).mean())
    for metric in task.metrics:
        if metric in BY_SEED:
            found[metric] = of_seed(scores, metric)
        elif metric in OF_FREE_ANSWERS and questions[0].free:
            found[metric] = float(per_question(scores, metric, questions).mean())
    if scores.losses:
        found["loss"] = sum(scores.losses) / len(scores.losses)
    tagged = defaultdict(list)
    for item, question in enumerate(questions):
        for tag in set(question.tags):
            tagged[tag].append(item)
    return found | {f"accuracy/{tag}": float(right[items].mean()) for tag, items in sorted(tagged.items())}
