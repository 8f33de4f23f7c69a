"""From per-question scores to a verdict on one hypothesis."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from kernel.analysis import statistics
from kernel.orders import Scores
from kernel.specs.spec import Hypothesis, Spec

ALPHA = 0.05

Word = Literal["supported", "refuted", "inconclusive", "invalid"]


class Result(NamedTuple):
    """One run of an arm or a probe."""

    scores: Scores
    metrics: dict[str, float]
    diverged: bool


class Verdict(NamedTuple):
    verdict: Word
    difference: float  # turned so that higher favours the hypothesis
    low: float
    high: float
    sentence: str


def arms_needed(hypothesis: Hypothesis) -> set[str]:
    return {target.partition(":")[0] for target in (hypothesis.arm, hypothesis.versus) if target}


def per_question(scores: Scores, metric: str) -> statistics.Floats:
    if metric == "accuracy":
        return np.equal(scores.choices, scores.answers).astype(np.float64)
    return np.array(scores.losses, dtype=np.float64)


def decide(spec: Spec, name: str, results: Mapping[str, Sequence[Result]], entities: Sequence[int]) -> Verdict:
    """`results` holds each arm's or probe's runs in seed order, and `entities` each question's source."""
    hypothesis = spec.hypotheses[name]
    for target in filter(None, (hypothesis.arm, hypothesis.versus)):
        if count := sum(result.diverged for result in results[target]):
            sentence = f"{target} diverged in {count} of {len(spec.seeds)} seeds, so its scores mean nothing."
            return Verdict("invalid", math.nan, math.nan, math.nan, sentence)
    if hypothesis.bound is not None:
        return _at_most(hypothesis, hypothesis.bound, results[hypothesis.arm])

    ours, theirs = (
        np.stack([per_question(result.scores, hypothesis.metric) for result in results[target]])
        for target in (hypothesis.arm, hypothesis.versus)
    )
    accuracy = hypothesis.metric == "accuracy"
    alpha = ALPHA / sum(h.primary for h in spec.hypotheses.values()) if hypothesis.primary else ALPHA
    differences = statistics.by_entity(ours - theirs if accuracy else theirs - ours, entities)
    found = statistics.interval(differences, alpha, proportion=accuracy)
    sentence = (
        f"{hypothesis.arm} has {hypothesis.metric} {ours.mean():.3f} against {theirs.mean():.3f} for "
        f"{hypothesis.versus}: {'better' if found.difference >= 0 else 'worse'} by {abs(found.difference):.3f} "
        f"(interval {found.low:+.3f} to {found.high:+.3f}, margin {hypothesis.margin:g})."
    )
    return Verdict(_word(hypothesis, found), found.difference, found.low, found.high, sentence)


def _word(hypothesis: Hypothesis, found: statistics.Interval) -> Word:
    margin, low, high = hypothesis.margin, found.low, found.high
    supported, refuted = {
        "greater": (low > 0 and found.difference >= margin - 1e-12, high < margin),
        "not-worse": (low > -margin, high < -margin),
        "equivalent": (-margin < low and high < margin, low > margin or high < -margin),
    }[hypothesis.test]
    return "supported" if supported else "refuted" if refuted else "inconclusive"


def _at_most(hypothesis: Hypothesis, bound: float, results: Sequence[Result]) -> Verdict:
    values = [result.metrics[hypothesis.metric] for result in results]
    sentence = (
        f"{hypothesis.arm} has {hypothesis.metric} from {min(values):.3f} to {max(values):.3f} over "
        f"{len(values)} seeds, against a bound of {bound:g}."
    )
    word: Word = "supported" if max(values) <= bound else "refuted"
    return Verdict(word, bound - float(np.mean(values)), bound - max(values), bound - min(values), sentence)
