"""This module turns per-question scores into a verdict on one hypothesis."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from graphstore.controls import STRUCTURAL_NULL
from kernel.analysis import statistics, tripwires
from kernel.analysis.results import Result, Results
from kernel.analysis.tripwires import ROUNDING, Tripwire
from kernel.analysis.words import POST_HOC, Word
from kernel.metrics.metric import Metric
from kernel.probes import PROBES
from kernel.questions import Question
from kernel.specs.spec import METHOD, Hypothesis, Spec

ALPHA = 0.05


class Verdict(NamedTuple):
    verdict: Word
    difference: float  # turned so that higher favours the hypothesis
    low: float
    high: float
    alpha: float  # each bound's one-sided error rate
    sentence: str
    caveat: str | None = None  # why it cannot be taken at its word, such as "post hoc"

    @property
    def numbers(self) -> tuple[float, ...]:
        return self.difference, self.low, self.high, self.alpha


def alpha_of(spec: Spec, name: str, look: int = 1) -> float:
    """Primary hypotheses share the error rate, and each further test of the same experiment (`look`) halves it."""
    sharing = sum(h.primary for h in spec.hypotheses.values()) if spec.hypotheses[name].primary else 1
    return math.ldexp(ALPHA / sharing, 1 - look)


def _oracles(spec: Spec, hypothesis: Hypothesis) -> set[str]:
    """Return the oracles that test a channel which the hypothesis goes through."""
    of_arm = tripwires.oracles(spec)
    parts = [target.partition(":") for target in hypothesis.targets]
    through = [arm for arm, _, probe in parts if not (probe and PROBES[probe].bypasses_channel)]
    return {oracle for arm in through for oracle in of_arm.get(arm, ())}


def arms_needed(spec: Spec, hypothesis: Hypothesis) -> set[str]:
    """Return the hypothesis's own arms, and those whose tripwires could undercut it or make it invalid."""
    needed = {target.partition(":")[0] for target in hypothesis.targets} | _oracles(spec, hypothesis)
    return needed | tripwires.witnesses(spec, hypothesis.arm) if spec.method > 1 else needed


def decide(
    spec: Spec,
    name: str,
    results: Results,
    questions: Sequence[Question],
    fired: Sequence[Tripwire] = (),
    look: int = 1,
    seen_in: Sequence[str] = (),
) -> Verdict:
    """`results` must hold every run of the `arms_needed`, and `fired` the tripwires that they set off.

    `seen_in` names the earlier experiments that make the hypothesis post hoc.
    """
    hypothesis, alpha = spec.hypotheses[name], alpha_of(spec, name, look)
    verdict = _tested(spec, hypothesis, results, questions, fired, alpha)
    again = f"Tested {look} times, and so at an error rate of {alpha:.2%}, " if look > 1 and hypothesis.versus else ""
    caveats, sentences = [], [f"{again}{verdict.sentence}."]
    if seen_in:
        caveats.append(POST_HOC)
        sentences.append(f"It was stated after {', '.join(seen_in)} had scored the same arms on these test entities.")
    if verdict.verdict == "supported" and spec.method > 1 and (wires := _undercutting(spec, hypothesis, fired)):
        caveats.append(f"undercut by {' and '.join(dict.fromkeys(wire.name for wire in wires))}")
        sentences += [wire.detail for wire in wires]
    return verdict._replace(sentence=" ".join(sentences), caveat=" and ".join(caveats) or None)


def _tested(
    spec: Spec,
    hypothesis: Hypothesis,
    results: Results,
    questions: Sequence[Question],
    fired: Sequence[Tripwire],
    alpha: float,
) -> Verdict:
    for target in hypothesis.targets:
        if count := sum(result.diverged for result in results[target]):
            sentence = f"{target} diverged in {count} of {len(spec.seeds)} seeds, so its scores mean nothing"
            return Verdict("invalid", math.nan, math.nan, math.nan, alpha, sentence)
        metric = spec.metric(hypothesis.metric)
        if metric.counts and len({q.entity for q in compress(questions, _counted(metric, results[target]))}) < 2:
            sentence = f"Too few questions count towards the {metric.title} of {target} to test anything"
            return Verdict("invalid", math.nan, math.nan, math.nan, alpha, sentence)
    if hypothesis.bound is None:
        verdict, advice = _compare(hypothesis, spec, results, questions, alpha)
    else:
        verdict, advice = _at_most(hypothesis, hypothesis.bound, results[hypothesis.arm], alpha), ""
    if reason := _why_invalid(spec, hypothesis, verdict, fired):
        return verdict._replace(verdict="invalid", sentence=f"{verdict.sentence}, but {reason}")
    return verdict._replace(sentence=verdict.sentence + advice)


def _counted(metric: Metric, runs: Sequence[Result]) -> list[bool]:
    """Say which questions bear on the metric in any of the runs."""
    assert metric.counts is not None
    return list(map(any, zip(*(metric.counts(run.predictions()) for run in runs), strict=True)))


def _why_invalid(spec: Spec, hypothesis: Hypothesis, verdict: Verdict, fired: Sequence[Tripwire]) -> str | None:
    arms = {target.partition(":")[0] for target in hypothesis.targets}
    is_null = _null(hypothesis, spec.metric(hypothesis.metric), verdict)
    for wire in fired:
        if wire.name == "identical-arms" and {wire.arm, wire.subject} == set(hypothesis.targets):
            return "the two have bit-equal scores"
    for wire in fired if is_null else ():
        if wire.name == "dead-channel" and wire.subject in _oracles(spec, hypothesis):
            return f"even the right answer does not get through the channel of {wire.arm}"
        if wire.name == "weak-control" and {wire.arm, wire.subject} == arms:
            return f"the control of {wire.subject} changes too few answers to show a difference"
    return None


def _undercutting(spec: Spec, hypothesis: Hypothesis, fired: Sequence[Tripwire]) -> list[Tripwire]:
    """Return the tripwires that show another cause than the graph's structure for the score of the favoured arm."""
    name, _, probe = hypothesis.arm.partition(":")
    if not hypothesis.favours_arm:
        return []
    names = set() if probe and PROBES[probe].bypasses_channel else {"air", "collapsed", "memorised", "side-channel"}
    if (versus := hypothesis.versus.partition(":")[0]) in tripwires.corrupted_twins(spec).get(name, ()):
        names.discard("side-channel")  # that another control ties does not weaken what this one shows
        names |= {"follows-no-edge"} if spec.arms[versus].control == STRUCTURAL_NULL else set()
    return [
        wire
        for wire in fired
        if wire.arm == name and (wire.name in names or (wire.name == "shortcut" and wire.subject == probe))
    ]


def _compare(
    hypothesis: Hypothesis, spec: Spec, results: Results, questions: Sequence[Question], alpha: float
) -> tuple[Verdict, str]:
    metric, method = spec.metric(hypothesis.metric), spec.method
    entities = [question.entity for question in questions]
    ours, theirs = (
        np.array([metric.values(result.predictions(), questions) for result in results[target]])
        for target in hypothesis.targets
    )
    gains = ours - theirs if metric.higher_is_better else theirs - ours
    if metric.counts:  # The others would pass for entities that agree, and narrow the interval.
        kept = _counted(metric, [result for target in hypothesis.targets for result in results[target]])
        means, entities = gains.mean(1, keepdims=True), list(compress(entities, kept))
        gains = means + (gains[:, kept] - means) * np.mean(kept)
    floor = metric.least_half_width(results[hypothesis.arm][0].predictions(), questions, alpha)
    weights = statistics.capped_weights(entities) if method > 1 else np.ones(len(entities))
    found = statistics.interval(statistics.by_entity(gains, entities, weights), alpha, floor)
    size = f"{'better' if found.difference > 0 else 'worse'} by {abs(found.difference):.3f}"
    sentence = (
        f"{hypothesis.arm} has {metric.title_for(questions)} {ours.mean():.3f} against {theirs.mean():.3f} for "
        f"{hypothesis.versus}: {size if found.difference else 'no difference'} "
        f"(interval {found.low:+.3f} to {found.high:+.3f}, margin {hypothesis.margin:g})"
    )
    if capped := len({entity for entity, weight in zip(entities, weights, strict=True) if weight < 1}):
        sentence += f", with less weight for {capped} of the {found.entities} topic entities, which have many questions"
    word = word_for(hypothesis, found, method)
    advice = _advice(hypothesis, found, len(questions)) if word == "inconclusive" else ""
    if hypothesis.test == "greater" and found.low > 0 and word != "supported" and method > 1:
        advice = f". The gain is real, {'and may' if advice else 'but does not'} reach the margin{advice}"
    return Verdict(word, found.difference, found.low, found.high, alpha, sentence), advice


def word_for(hypothesis: Hypothesis, found: statistics.Interval, method: int = METHOD) -> Word:
    margin, low, high = hypothesis.margin, found.low, found.high
    if hypothesis.test == "greater" and 0 < low <= high < margin and method > 1:
        return "below-margin"
    reaches = (low if method > 1 else found.difference) >= margin - ROUNDING
    supported, refuted = {
        "greater": (low > 0 and reaches, high < margin),
        "not-worse": (low > -margin, high < -margin),
        "equivalent": (-margin < low and high < margin, low > margin or high < -margin),
    }[hypothesis.test]
    return "supported" if supported else "refuted" if refuted else "inconclusive"


def _advice(hypothesis: Hypothesis, found: statistics.Interval, questions: int) -> str:
    """Say what it would take for the interval to clear the nearest line, in the next test."""
    margin, difference = hypothesis.margin, found.difference
    room = {
        "greater": abs(difference - margin),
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


def _null(hypothesis: Hypothesis, metric: Metric, verdict: Verdict) -> bool:
    """Say whether a channel that carries nothing, or a control that changes nothing, would explain the result."""
    return {
        "greater": verdict.verdict != "supported",
        "not-worse": verdict.verdict != "refuted" and verdict.low <= 0,
        "equivalent": verdict.verdict != "refuted",
        "at-most": (verdict.verdict == "supported") != (not metric.higher_is_better and not metric.measures_channel),
    }[hypothesis.test]
