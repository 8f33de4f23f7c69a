"""Tripwires are automatic checks for known ways of fooling oneself.

Each one speaks as soon as the runs that it reads have finished, and no later run changes what it says.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from graphstore.controls import INTACT, STRUCTURAL_NULL
from kernel.analysis.results import Result, Results
from kernel.evidence.controls import control_of
from kernel.evidence.views import Retrieval
from kernel.questions import Question
from kernel.specs.spec import Arm, Hypothesis, Spec
from kernel.tasks import task_of
from kernel.tasks.shortcuts import OF_A_SUBGRAPH, PARTS, TOUCHED
from kernel.tasks.task import TEXT

DEFAULT_MARGIN = Hypothesis(arm="").margin
NEAR_PERFECT_LOSS = 0.1  # per token, over the last tenth of training
COLLAPSED_SPREAD = 0.05  # of the graph vector's size
LEAST_SENSITIVITY = 1e-4  # of a mechanism's output to its edges; rounding alone gives far less
FEWEST_CHANGED = 0.25  # of the answers, by a control
ROUNDING = 1e-12  # so that a difference of exactly the margin reaches it


class Tripwire(NamedTuple):
    name: str
    arm: str
    subject: str  # the seed or the other arm that it is about, if any
    detail: str


def alike(spec: Spec, *apart_from: str) -> dict[str, list[str]]:
    """Return, for each arm, those with its settings, itself included."""
    groups: dict[str, list[str]] = defaultdict(list)
    keys = {name: arm.model_dump_json(exclude={"probes", "traits", *apart_from}) for name, arm in spec.arms.items()}
    for name, key in keys.items():
        groups[key].append(name)
    return {name: groups[key] for name, key in keys.items()}


def corrupted_twins(spec: Spec) -> dict[str, list[str]]:
    """Return, for each arm that reads the intact graph, the arms that differ from it only by corrupting that."""
    return {
        name: [twin for twin in twins if control_of(spec.arms[twin].part("control")).corrupts]
        for name, twins in alike(spec, "control").items()
        if (arm := spec.arms[name]).control == INTACT and arm.traits.reads_graph and not arm.channel
    }


def oracles(spec: Spec) -> dict[str, list[str]]:
    """Return, for each arm, the oracles that test its channel. A control changes the evidence, not the channel."""
    twins, found = alike(spec, "control"), defaultdict(list)
    for name, arm in spec.arms.items():
        for twin in twins.get(arm.channel, ()):
            found[twin].append(name)
    return found


def witnesses(spec: Spec, target: str) -> set[str]:
    """Return the other arms that an arm's tripwires compare it with."""
    name = target.partition(":")[0]
    if name not in (twins := corrupted_twins(spec)):
        return set()
    return {*twins[name], _base_of(spec, name).partition(":")[0]} - {""}


def _base_of(spec: Spec, name: str) -> str:
    """Return the arm or probe that is this arm's model with no graph, or nothing if the spec has none."""
    arm = spec.arms[name]
    base = next((key for key, other in spec.arms.items() if _untouched(other) and other.model == arm.model), "")
    base *= arm.traits.uses_model
    return f"{name}:off" if "off" in arm.probes and not (arm.tuned_layers and base) else base


def weak_control(twin: str, changed: float) -> str:
    return (
        f"The control of {twin} changes only {changed:.0%} of the answers, so a tie with it means nothing. A subgraph "
        "with few nodes of each type cannot be rewired: retrieve more nodes, or use the core, which rewires the graph."
    )


def check(
    spec: Spec, results: Results, questions: Sequence[Question], shortcuts: Mapping[str, float]
) -> list[Tripwire]:
    """Return what has fired so far. `questions` are the held-out ones, and `shortcuts` model-free scores on them."""
    return list(_Inspection(spec, results, questions, shortcuts).all())


def _untouched(arm: Arm) -> bool:
    return arm.traits.uses_model and not arm.traits.trains and not arm.traits.reads_graph


def _scores(run: Result) -> list[list[float]]:
    return [row.scores for row in run.predictions().rows()]


class _Inspection:
    def __init__(
        self, spec: Spec, results: Results, questions: Sequence[Question], shortcuts: Mapping[str, float]
    ) -> None:
        self.spec, self.results, self.questions, self.shortcuts = spec, results, questions, shortcuts
        self.twins = corrupted_twins(spec)

    def all(self) -> Iterator[Tripwire]:
        for name in self.spec.arms:
            yield from self._diverged(name)
        if task_of(self.spec.task).form != TEXT:
            return  # the rest compare answers that are names
        yield from self._identical_arms()
        for name, arm in self.spec.arms.items():
            yield from self._memorised(name)
            if arm.channel:
                yield from self._dead_channel(name)
            if name in self.twins:
                yield from self._air(name)
                yield from self._weak_controls(name)
                yield from self._side_channel(name)
                yield from self._shortcut(name)
                yield from self._collapsed(name)
                yield from self._follows_no_edge(name)

    def _mean(self, target: str, metric: str = "accuracy") -> float:
        """Return NaN, which fails every comparison, until each seed has a sound result."""
        runs = self.results.get(target, ())
        if len(runs) < len(self.spec.seeds) or any(run.diverged for run in runs):
            return math.nan
        return fmean(run.metrics.get(metric, math.nan) for run in runs)

    def _margin(self, name: str) -> float:
        """Return the smallest gain in accuracy that a hypothesis about this arm cares for, or the default."""
        margins = [
            hypothesis.margin
            for hypothesis in self.spec.hypotheses.values()
            if self.spec.metric(hypothesis.metric).is_proportion and hypothesis.versus
            if name in (hypothesis.arm.partition(":")[0], hypothesis.versus.partition(":")[0])
        ]
        return (
            min(margins, default=DEFAULT_MARGIN) if self.spec.method == 1 else min([*margins, DEFAULT_MARGIN])
        ) - ROUNDING

    def _diverged(self, name: str) -> Iterator[Tripwire]:
        for run in self.results.get(name, ()):
            if run.diverged:
                broken = [metric for metric, value in sorted(run.metrics.items()) if not math.isfinite(value)]
                detail = f"These are not finite: {', '.join(broken) or 'its option scores'}."
                yield Tripwire("diverged", name, str(run.seed), detail)

    def _identical_arms(self) -> Iterator[Tripwire]:
        same_settings = alike(self.spec, "channel")
        compared = {frozenset((h.arm, h.versus)) for h in self.spec.hypotheses.values()}
        # Equal scores give an equal loss, so only these runs' scores have to be read.
        suspects: dict[tuple[int, float | None], list[tuple[str, Result]]] = defaultdict(list)
        for name, arm in self.spec.arms.items():
            # Any other system gives only its answers, and that those are equal is a result.
            for index, run in enumerate(self.results.get(name, ()) if arm.traits.uses_model else ()):
                if not run.diverged and not self._is_base(name, index):
                    suspects[run.seed, run.metrics.get("loss")].append((name, run))
        found = {}
        for group in suspects.values():
            for (first, one), (second, other) in combinations(group, 2):
                # A perfect core gives what its oracle gives.
                may_agree = second in same_settings[first] or any(self.spec.arms[n].channel for n in (first, second))
                should_differ = not may_agree or frozenset((first, second)) in compared
                if should_differ and (first, second) not in found and _scores(one) == _scores(other):
                    detail = f"It has the same option scores as {second}, to the last bit, so they are one condition."
                    found[first, second] = Tripwire("identical-arms", first, second, detail)
        yield from found.values()

    def _is_base(self, name: str, index: int) -> bool:
        """Say whether a run is the untouched model, which any number of arms may be."""
        arm, run = self.spec.arms[name], self.results[name][index]
        if not arm.layers or arm.tuned_layers or arm.text:
            return _untouched(arm)
        off = self.results.get(f"{name}:off")
        return run.metrics.get("gate") == 0 or bool(off and off[index].metrics.get("loss") == run.metrics.get("loss"))

    def _dead_channel(self, name: str) -> Iterator[Tripwire]:
        """Training lifts an oracle whatever it is told, so it must also gain from being told the right thing."""
        channel, runs = self.spec.arms[name].channel, self.results.get(name, ())
        on, rival, how = self._mean(name), self._mean(f"{name}:off"), "with the channel closed"
        if (misled := self._mean(f"{name}:swapped")) > rival:
            rival, how = misled, "given another question's"
        if len(runs) == len(self.spec.seeds) and not on - rival >= self._margin(channel):
            found = "diverges" if math.isnan(on) else f"scores {on:.3f}, against {rival:.3f} {how}"
            detail = f"Given the right answer, {name} {found}, so a null result here says nothing about the graph."
            yield Tripwire("dead-channel", channel, name, detail)

    def _memorised(self, name: str) -> Iterator[Tripwire]:
        if not (loss := self._mean(name, "train_loss")) < NEAR_PERFECT_LOSS:
            return
        count = len(self.questions)
        commonest = max(Counter(question.options[question.answer] for question in self.questions).values())
        chance = fmean(0 if q.free else 1 / len(q.options) for q in self.questions)
        majority = max(commonest / count, chance)
        noise = 2 * math.sqrt(majority * (1 - majority) / count)
        if (accuracy := self._mean(name)) - majority < max(self._margin(name), noise):
            detail = (
                f"Its training loss fell to {loss:.3f}, but its held-out accuracy of {accuracy:.3f} "
                f"is no better than the majority baseline of {majority:.3f}."
            )
            yield Tripwire("memorised", name, "", detail)

    def _air(self, name: str) -> Iterator[Tripwire]:
        on, off, gate = self._mean(name), self._mean(f"{name}:off"), self._mean(name, "gate")
        if on - off < self._margin(name):
            despite = f", with its gate at {gate:.3f}" if math.isfinite(gate) else ""
            yield Tripwire("air", name, "", f"It scores {on:.3f} with the graph on and {off:.3f} with it off{despite}.")

    def _is_weak(self, twin: str) -> bool:
        return self._mean(twin, "answers_changed") < FEWEST_CHANGED

    def _weak_controls(self, name: str) -> Iterator[Tripwire]:
        for twin in filter(self._is_weak, self.twins[name]):
            changed = self._mean(twin, "answers_changed")
            yield Tripwire("weak-control", name, twin, weak_control(twin, changed))

    def _nulls(self, name: str) -> list[str]:
        return [twin for twin in self.twins[name] if self.spec.arms[twin].control == STRUCTURAL_NULL]

    def _side_channel(self, name: str) -> Iterator[Tripwire]:
        """An arm beats the base model, but so does something that lacks the graph's structure."""
        margin, on, base = self._margin(name), self._mean(name), self._mean(_base_of(self.spec, name))
        if not on - base >= margin or any(not on - self._mean(twin) < margin for twin in self._nulls(name)):
            return
        for twin in [*self.twins[name], f"{name}:swapped"]:
            if on - (corrupted := self._mean(twin)) < margin and not self._is_weak(twin):
                detail = f"It lifts the base model from {base:.3f} to {on:.3f}, but {twin} reaches {corrupted:.3f}."
                yield Tripwire("side-channel", name, twin, detail)

    def _shortcut(self, name: str) -> Iterator[Tripwire]:
        """An arm or a probe that gains, or that a hypothesis favours, does no better than a method with no model."""
        arm, margin = self.spec.arms[name], self._margin(name)
        # Following a part of the path is following edges, and a rewired twin measures what relation types give.
        beside_the_point = {*PARTS, *[TOUCHED] * bool(self._nulls(name))}
        if Retrieval.of(arm).reads_whole_graph:
            beside_the_point |= OF_A_SUBGRAPH
        open_to_it = {key: score for key, score in self.shortcuts.items() if key not in beside_the_point}
        stated = {h.arm for h in self.spec.hypotheses.values() if h.favours_arm and self.spec.method > 1}
        base = _base_of(self.spec, name)
        for probe in ["", *arm.probes] if open_to_it else ():
            target, best = f"{name}:{probe}".rstrip(":"), max(open_to_it, key=open_to_it.__getitem__)
            score = self._mean(target)
            gains = target in stated if probe or not base else score - self._mean(base) >= margin
            if gains and score - open_to_it[best] < margin:
                detail = f"{target} scores {score:.3f}, and with no model, {best!r} scores {open_to_it[best]:.3f}."
                yield Tripwire("shortcut", name, probe, detail)

    def _collapsed(self, name: str) -> Iterator[Tripwire]:
        if (spread := self._mean(name, "vector_spread")) < COLLAPSED_SPREAD:
            detail = f"Only {spread:.1%} of its graph vector differs between questions, so it acts as a constant bias."
            yield Tripwire("collapsed", name, "", detail)

    def _follows_no_edge(self, name: str) -> Iterator[Tripwire]:
        if self._mean(name, "edge_sensitivity") < LEAST_SENSITIVITY:
            detail = (
                "It gives the same output wherever the edges lead, so all that it has of the graph is what retrieval "
                "says of each node, such as its activation and its relations."
            )
            yield Tripwire("follows-no-edge", name, "", detail)
