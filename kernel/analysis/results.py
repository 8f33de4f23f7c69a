"""This module describes finished runs, as the analysis reads them."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from kernel.predictions import Predictions


class Result(NamedTuple):
    """This is one run of an arm or a probe."""

    seed: int
    metrics: dict[str, float]
    diverged: bool
    predictions: Callable[[], Predictions]  # read on demand, since most checks need only the metrics


Results = Mapping[str, Sequence[Result]]  # the finished runs of each arm or probe, in seed order
