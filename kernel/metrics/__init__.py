"""Metrics turn predictions and answers into scores. A new one is one `Metric` and one line here.

Listing and watching read these entries, so nothing here loads numpy.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from kernel.metrics import accuracy, known, node_sets, own, ranking, text
from kernel.metrics.metric import Metric, Questions
from kernel.predictions import Choices, Generations, Predictions, correct

MAIN = "accuracy"  # the key of every task's main score
KNOWN, ON_KNOWN = "known", "known_accuracy"
UNSEEN = "unseen_accuracy"  # on the questions whose pair of path and answer no training question had

METRICS = {
    MAIN: accuracy.ACCURACY,
    "balanced_accuracy": accuracy.BALANCED_ACCURACY,
    ON_KNOWN: known.KNOWN_ACCURACY,
    KNOWN: known.KNOWN,
    "hit": text.HIT,
    "f1": text.SET_F1,
    "micro_f1": node_sets.MICRO_F1,
    "set_em": node_sets.SET_EM,
    "mrr": ranking.MRR,
    "hits_at_1": ranking.hits_at(1),
    "hits_at_3": ranking.hits_at(3),
    "hits_at_10": ranking.hits_at(10),
    "loss": accuracy.LOSS,
    "gate": Metric(
        "size of the largest gate",
        'The size of the largest gate after training, for the test "at-most" only.',
        higher_is_better=False,
        range=(0, math.inf),
        measures_channel=True,
    ),
}


def under(method: int) -> dict[str, Metric]:
    """Return the metrics as a method defines them, so that what was stored under an earlier one keeps its meaning."""
    return METRICS if method > 1 else METRICS | {"f1": text.WORD_F1}


def of(spec: Mapping[str, Any]) -> dict[str, Metric]:
    """Return the metrics that a stored spec can have, with the user's own last. None of their code is run."""
    return under(spec["method"]) | {name: own.metric(name, each) for name, each in spec["metric_traits"].items()}


def compute(predictions: Predictions, questions: Questions, method: int) -> dict[str, float]:
    """Compute every metric that applies. An accuracy on the questions that have a tag is named like "accuracy/TAG"."""
    means = {name: metric.mean(predictions, questions) for name, metric in under(method).items()}
    if isinstance(predictions, Choices | Generations):
        means |= {name: fmean(values) for name, values in (predictions.own or {}).items()}
    tagged, is_known = defaultdict(list), isinstance(predictions, Choices | Generations) and predictions.known
    for item, (question, right) in enumerate(zip(questions, correct(predictions), strict=True)):
        for tag in set(question.tags):
            for name in [MAIN, ON_KNOWN] if is_known and is_known[item] else [MAIN]:
                tagged[f"{name}/{tag}"].append(right)
    by_tag = {name: fmean(each) for name, each in sorted(tagged.items())}
    if unseen := [right for question, right in zip(questions, correct(predictions), strict=True) if question.unseen]:
        means[UNSEEN] = fmean(unseen)
    return {name: mean for name, mean in means.items() if mean is not None} | by_tag
