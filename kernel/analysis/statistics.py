"""The interval for a difference between two arms, which counts both seeds and source entities.

Questions about one entity are not independent, so the entity is the unit. With `d` the seeds × entities
matrix of differences, S × N, and its two-way mean squares, the half-width is

    hypot(t(S−1)·sqrt(MS_seeds / SN), t(N−1)·sqrt(max(MS_entities − MS_rest, 0) / SN))
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]


class Interval(NamedTuple):
    difference: float
    low: float
    high: float
    seed_term: float  # the two parts of the half-width
    entity_term: float


def by_entity(values: Floats, entities: Sequence[int]) -> Floats:
    """From [seeds, questions] to [seeds, entities], with the same overall mean.

    Each entity's deviation from the mean is weighted by its share of the questions, so the difference that
    is tested is the one between the accuracies that are shown.
    """
    _, group, counts = np.unique(entities, return_inverse=True, return_counts=True)
    mean = values.mean(1, keepdims=True)
    deviations = np.stack([np.bincount(group, row) for row in values - mean])
    result: Floats = mean + deviations / counts.mean()
    return result


def interval(differences: Floats, alpha: float, *, proportion: bool) -> Interval:
    """Each bound is one-sided at `alpha`. A proportion's half-width is at least ln(1/α)/N."""
    seeds, entities = differences.shape
    mean = float(differences.mean())
    if seeds < 2 or entities < 2:
        return Interval(mean, -math.inf, math.inf, math.inf, math.inf)
    of_seed, of_entity = differences.mean(1, keepdims=True), differences.mean(0, keepdims=True)
    rest = np.square(differences - of_seed - of_entity + mean).sum() / ((seeds - 1) * (entities - 1))
    seed_term = stdtrit(seeds - 1, 1 - alpha) * math.sqrt(of_seed.var(ddof=1) / seeds)
    entity_variance = max(of_entity.var(ddof=1) - rest / seeds, 0)
    entity_term = stdtrit(entities - 1, 1 - alpha) * math.sqrt(entity_variance / entities)
    half = max(math.hypot(seed_term, entity_term), math.log(1 / alpha) / entities if proportion else 0)
    return Interval(mean, mean - half, mean + half, float(seed_term), float(entity_term))
