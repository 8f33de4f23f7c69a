"""Metrics of where the right answer ranks among all entities."""

from kernel.metrics.metric import Metric
from kernel.predictions import Ranks

ROUNDING = 1e-12  # ranks are stored as reciprocals

MRR = Metric(
    "MRR",
    "The mean reciprocal rank in link prediction.",
    reads=(Ranks,),
    per_question=lambda ranks, questions: ranks.reciprocal_ranks,
    headline=True,
)


def hits_at(k: int) -> Metric:
    return Metric(
        f"Hits@{k}",
        f"The share of right answers that rank within the first {k} in link prediction.",
        reads=(Ranks,),
        per_question=lambda ranks, questions: [float(each >= 1 / k - ROUNDING) for each in ranks.reciprocal_ranks],
    )
