"""From per-question scores to a verdict on one hypothesis."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from kernel.analysis import statistics, tripwires
from kernel.analysis.results import Result, Results
from kernel.analysis.tripwires import ROUNDING, Tripwire
from kernel.metrics import METRICS
from kernel.probes import PROBES
from kernel.questions import Question
from kernel.specs.spec import Hypothesis, Spec

ALPHA = 0.05

Word = Literal["supported", "refuted", "inconclusive", "invalid"]


class Verdict(NamedTuple):
    verdict: Word
    difference: float  # turned so that higher favours the hypothesis
    low: float
    high: float
    alpha: float  # each bound's one-sided error rate
    sentence: str


def alpha_of(spec: Spec, name: str, look: int = 1) -> float:
    """Primary hypotheses share the error rate, and each further look halves it."""
    sharing = sum(h.primary for h in spec.hypotheses.values()) if spec.hypotheses[name].primary else 1
    return math.ldexp(ALPHA / sharing, 1 - look)


def _targets(hypothesis: Hypothesis) -> list[str]:
    return [target for target in (hypothesis.arm, hypothesis.versus) if target]


def _oracles(spec: Spec, hypothesis: Hypothesis) -> set[str]:
    """Those that test a channel which the hypothesis goes through."""
    of_arm = tripwires.oracles(spec)
    parts = [target.partition(":") for target in _targets(hypothesis)]
    through = [arm for arm, _, probe in parts if not (probe and PROBES[probe].bypasses_channel)]
    return {oracle for arm in through for oracle in of_arm.get(arm, ())}


def arms_needed(spec: Spec, hypothesis: Hypothesis) -> set[str]:
    """Its own, and those whose tripwires could make it invalid."""
    return {target.partition(":")[0] for target in _targets(hypothesis)} | _oracles(spec, hypothesis)


def decide(
    spec: Spec,
    name: str,
    results: Results,
    questions: Sequence[Question],
    fired: Sequence[Tripwire] = (),
    look: int = 1,
) -> Verdict:
    """`results` must hold every run of the `arms_needed`, and `fired` the tripwires that they set off."""
    hypothesis, alpha = spec.hypotheses[name], alpha_of(spec, name, look)
    for target in _targets(hypothesis):
        if count := sum(result.diverged for result in results[target]):
            sentence = f"{target} diverged in {count} of {len(spec.seeds)} seeds, so its scores mean nothing."
            return Verdict("invalid", math.nan, math.nan, math.nan, alpha, sentence)
    advice = ""
    if hypothesis.bound is None:
        verdict, advice = _compare(hypothesis, results, questions, alpha)
    else:
        verdict = _at_most(hypothesis, hypothesis.bound, results[hypothesis.arm], alpha)
    for wire in fired:
        if wire.name == "identical-arms" and {wire.arm, wire.subject} == set(_targets(hypothesis)):
            verdict, advice = verdict._replace(verdict="invalid"), ", but the two have bit-equal scores"
            break
        if wire.name == "dead-channel" and wire.subject in _oracles(spec, hypothesis) and _null(hypothesis, verdict):
            advice = f", but even the right answer does not get through the channel of {wire.arm}"
            verdict = verdict._replace(verdict="invalid")
    again = f"On look {look}, with bounds widened to {alpha:.2%}, " if look > 1 and hypothesis.versus else ""
    return verdict._replace(sentence=f"{again}{verdict.sentence}{advice}.")


def _compare(
    hypothesis: Hypothesis, results: Results, questions: Sequence[Question], alpha: float
) -> tuple[Verdict, str]:
    metric = METRICS[hypothesis.metric]
    ours, theirs = (
        np.array([metric.values(result.predictions(), questions) for result in results[target]])
        for target in _targets(hypothesis)
    )
    gains = ours - theirs if metric.higher_is_better else theirs - ours
    floor = metric.least_half_width(results[hypothesis.arm][0].predictions(), questions, alpha)
    found = statistics.interval(statistics.by_entity(gains, [question.entity for question in questions]), alpha, floor)
    size = f"{'better' if found.difference > 0 else 'worse'} by {abs(found.difference):.3f}"
    sentence = (
        f"{hypothesis.arm} has {metric.title} {ours.mean():.3f} against {theirs.mean():.3f} for "
        f"{hypothesis.versus}: {size if found.difference else 'no difference'} "
        f"(interval {found.low:+.3f} to {found.high:+.3f}, margin {hypothesis.margin:g})"
    )
    word = word_for(hypothesis, found)
    advice = _advice(hypothesis, found, len(questions)) if word == "inconclusive" else ""
    return Verdict(word, found.difference, found.low, found.high, alpha, sentence), advice


def word_for(hypothesis: Hypothesis, found: statistics.Interval) -> Word:
    margin, low, high = hypothesis.margin, found.low, found.high
    supported, refuted = {
        "greater": (low > 0 and found.difference >= margin - ROUNDING, high < margin),
        "not-worse": (low > -margin, high < -margin),
        "equivalent": (-margin < low and high < margin, low > margin or high < -margin),
    }[hypothesis.test]
    return "supported" if supported else "refuted" if refuted else "inconclusive"


def _advice(hypothesis: Hypothesis, found: statistics.Interval, questions: int) -> str:
    """What it would take for the interval to clear the nearest line, on the next look."""
    margin, difference = hypothesis.margin, found.difference
    room = {
        "greater": difference if difference >= margin - ROUNDING else margin - difference,
        "not-worse": abs(difference + margin),
        "equivalent": abs(margin - abs(difference)),
    }[hypothesis.test]
    if (design := statistics.design_to_reach(found, room, found.alpha / 2)) is None:
        most = statistics.GROWTH[-1] * questions
        return f"; {max(statistics.MOST_SEEDS, 2 * found.seeds)} seeds and {most:,} questions would not settle it"
    seeds, growth = design
    more = [f"{seeds} seeds"] * (seeds > found.seeds) + [f"{growth * questions:,.0f} questions"] * (growth > 1)
    return f"; if that holds, about {' and '.join(more)} would settle it"


def _at_most(hypothesis: Hypothesis, bound: float, results: Sequence[Result], alpha: float) -> Verdict:
    values = [result.metrics[hypothesis.metric] for result in results]
    sentence = (
        f"{hypothesis.arm} has {hypothesis.metric.replace('_', ' ')} from {min(values):.3f} to {max(values):.3f} "
        f"over {len(values)} seeds, against a bound of {bound:g}"
    )
    word: Word = "supported" if max(values) <= bound else "refuted"
    return Verdict(word, bound - float(np.mean(values)), bound - max(values), bound - min(values), alpha, sentence)


def _null(hypothesis: Hypothesis, verdict: Verdict) -> bool:
    """Whether a channel that carries nothing would explain the result."""
    return {
        "greater": verdict.verdict != "supported",
        "not-worse": verdict.verdict != "refuted" and verdict.low <= 0,
        "equivalent": verdict.verdict != "refuted",
        "at-most": (verdict.verdict == "supported")
        != (not METRICS[hypothesis.metric].higher_is_better and not METRICS[hypothesis.metric].measures_channel),
    }[hypothesis.test]
