"""Simulated experiments, in which the true effect is known."""

import numpy as np
from scipy.special import ndtr, ndtri

from kernel.analysis import statistics, verdicts
from kernel.specs.spec import Hypothesis

GREATER = Hypothesis(arm="a", versus="b", primary=True)
NO_MARGIN = GREATER.model_copy(update={"margin": 1e-9})  # so that the interval alone decides


def simulated(rng, *, gain=0.0, seed_sd=0.0, seeds=3, entities=400, related=1, own_sd=0.3):
    """Two arms near 0.4. Entities differ in difficulty, and in which arm they suit; each run has its own luck."""
    difficulty, arms = rng.normal(0, 0.6, entities), []
    for accuracy in (0.4 + gain, 0.4):
        # The factor makes the mean over entities exactly the run's accuracy.
        centre = ndtri(accuracy + rng.normal(0, seed_sd, (seeds, 1))) * np.sqrt(1 + 0.6**2 + own_sd**2)
        chances = np.repeat(ndtr(centre + difficulty + rng.normal(0, own_sd, entities)), related, 1)
        arms.append((rng.random(chances.shape) < chances).astype(float))
    return arms


def interval_of(a, b, related=1, alpha=0.05):
    sources = np.arange(a.shape[1]) // related
    return statistics.interval(statistics.by_entity(a - b, sources), alpha, np.log(1 / alpha) / (sources[-1] + 1))


def intervals(trials, **world):
    rng = np.random.default_rng(0)
    return [interval_of(*simulated(rng, **world), world.get("related", 1)) for _ in range(trials)]


def share_supported(found, hypothesis=GREATER):
    return np.mean([verdicts.word_for(hypothesis, each) == "supported" for each in found])
