"""Metrics of predicted node sets. Each seed has graphs of its own, so these are figures of a whole run."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from kernel.metrics.metric import Metric, no_floor
from kernel.predictions import NodeSets, correct


def micro_f1(counts: Iterable[Sequence[float]]) -> float:
    """Compute F1 over all nodes from each question's true positives, false positives and false negatives."""
    hits, false, missed = map(sum, zip(*counts, strict=True))
    return float(2 * hits / max(2 * hits + false + missed, 1))


MICRO_F1 = Metric(
    "micro-F1",
    "F1 over all the nodes of all the predicted sets.",
    reads=(NodeSets,),
    per_run=lambda sets: micro_f1(sets.counts),
    least_half_width=no_floor,
    headline=True,
)
SET_EM = Metric(
    "set EM",
    "The share of predicted sets that are exactly right, empty ones included.",
    reads=(NodeSets,),
    per_run=lambda sets: fmean(correct(sets)),
    least_half_width=no_floor,
)
