"""This module computes the interval for a difference between two arms, which counts both seeds and topic entities.

Questions about one entity are not independent, so the entity is the unit. With `d` the seeds × entities
matrix of differences, S × N, and its two-way mean squares, the half-width is

    hypot(t(S−1)·sqrt(MS_seeds / SN), t(N−1)·sqrt(max(MS_entities − MS_rest, 0) / SN))
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]
MOST_SEEDS = 30  # that advice will ask for
GROWTH = (1, 1.5, 2, 3, 5, 10)  # of the questions, likewise
MOST_ENTITIES = 100_000  # likewise
LARGEST_GAIN = 1.0  # in a share, such as accuracy
LARGEST_SHARE = 0.04  # that one entity has in a comparison, or twice an equal share where that is more


class Variation(NamedTuple):
    """This is the variance of a difference on one entity at one seed, by where it comes from."""

    seeds: float
    entities: float
    rest: float

    def of_seed_mean(self, entities: float) -> float:
        return max(self.seeds + self.rest / entities, 0)

    def half_width(self, seeds: int, entities: float, alpha: float) -> float:
        return math.hypot(
            stdtrit(seeds - 1, 1 - alpha) * math.sqrt(self.of_seed_mean(entities) / seeds),
            stdtrit(entities - 1, 1 - alpha) * math.sqrt(self.entities / entities),
        )


# For planning: two arms that disagree on half of the questions, and whose difference has an SD of 0.01 by seed.
TYPICAL = Variation(seeds=0.01**2, entities=0.2, rest=0.3)


class Interval(NamedTuple):
    difference: float
    low: float
    high: float
    seeds: int
    entities: int
    variation: Variation
    alpha: float
    floor: float  # of the half-width


def capped_weights(entities: Sequence[int]) -> Floats:
    """Return a weight for each question. It is 1 unless the question's entity has more than its share of them.

    The spread between entities says little about one that outweighs all the rest, so the interval would be too narrow.
    """
    _, group, counts = np.unique(entities, return_inverse=True, return_counts=True)
    share, cap = max(LARGEST_SHARE, 2 / len(counts)), float(counts.max())
    while cap > (allowed := share * np.minimum(counts, cap).sum()) * 1.001:
        cap = allowed
    return np.asarray(np.minimum(1, cap / counts)[group])


def by_entity(values: Floats, entities: Sequence[int], weights: Floats | None = None) -> Floats:
    """Turn [seeds, questions] into [seeds, entities], with the same mean over the questions' `weights`.

    Each entity's deviation from the mean is weighted by its share of the questions, so the difference that
    is tested is the one between the accuracies that are shown.
    """
    group = np.unique(entities, return_inverse=True)[1]
    weights = np.ones(len(group)) if weights is None else weights
    mean = np.average(values, 1, weights, keepdims=True)
    deviations = np.stack([np.bincount(group, row * weights) for row in values - mean])
    result: Floats = mean + deviations / np.bincount(group, weights).mean()
    return result


def interval(differences: Floats, alpha: float, floor: float = 0) -> Interval:
    """Each bound is one-sided at `alpha`, and at least `floor` from the mean."""
    seeds, entities = differences.shape
    mean, half, variation = float(differences.mean()), math.inf, Variation(math.inf, math.inf, math.inf)
    if seeds > 1 and entities > 1:
        of_seed, of_entity = differences.mean(1, keepdims=True), differences.mean(0, keepdims=True)
        rest = np.square(differences - of_seed - of_entity + mean).sum() / ((seeds - 1) * (entities - 1))
        variation = Variation(of_seed.var(ddof=1) - rest / entities, max(of_entity.var(ddof=1) - rest / seeds, 0), rest)
        half = max(variation.half_width(seeds, entities, alpha), floor)
    return Interval(mean, mean - half, mean + half, seeds, entities, variation, alpha, floor)


def design_to_reach(found: Interval, half_width: float, alpha: float) -> tuple[int, float] | None:
    """Return the fewest questions (as a multiple of the present ones), then seeds, that narrow the interval so far."""
    if not math.isfinite(found.high):
        return None
    variation = found.variation._replace(seeds=max(found.variation.seeds, 0))
    for growth in GROWTH:
        for seeds in range(found.seeds + (growth == 1), max(MOST_SEEDS, 2 * found.seeds) + 1):
            if max(variation.half_width(seeds, growth * found.entities, alpha), found.floor / growth) < half_width:
                return seeds, growth
    return None


def detectable(seeds: int, entities: int, alpha: float, margin: float, power: float = 0.8) -> float:
    """Return the smallest true gain in accuracy that is `supported` this often, given TYPICAL variation."""
    if seeds < 2 or entities < 2:
        return math.inf
    rng, draws = np.random.default_rng(0), 20_000
    of_seed = TYPICAL.of_seed_mean(entities)
    error = rng.normal(0, math.sqrt(of_seed / seeds + TYPICAL.entities / entities), draws)
    # So few seeds give a poor estimate of their own spread, so the half-width varies too.
    estimates = of_seed * rng.chisquare(seeds - 1, draws) / (seeds - 1)
    half = np.hypot(
        stdtrit(seeds - 1, 1 - alpha) * np.sqrt(estimates / seeds),
        stdtrit(entities - 1, 1 - alpha) * math.sqrt(TYPICAL.entities / entities),
    )
    return float(np.quantile(half + margin - error, power))


def entities_to_detect(gain: float, seeds: int, alpha: float, margin: float) -> int | None:
    """Return the fewest topic entities at which a gain is `detectable`, or None if these seeds would never do."""
    fewest = bisect_left(range(MOST_ENTITIES), True, key=lambda count: detectable(seeds, count, alpha, margin) <= gain)
    return fewest if fewest < MOST_ENTITIES else None
