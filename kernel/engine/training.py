"""One pack from its first weights to its runs' scores, with checkpoints on the way."""

import time
from collections.abc import Callable, Sequence
from operator import eq
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from kernel.engine import checkpoints, costs, unfrozen
from kernel.engine.evidence import Exhibits, NodeTable
from kernel.engine.pack import Material, PackedRuns
from kernel.engine.progress import Estimator
from kernel.engine.reading import Reader, Reading
from kernel.engine.scoring.exam import Exam
from kernel.engine.scoring.passes import Candidate
from kernel.engine.stepping import Stage
from kernel.mechanisms import mechanism_of
from kernel.mechanisms.mechanism import Setting
from kernel.orders import Checkpointed, Emit, Finished, Metrics, Pack, Run, WorkOrder
from kernel.specs.spec import EVIDENCE_PROBES, NODE_PROBES, Arm, Features
from kernel.tasks.questions import Question
from kernel.views import View, Viewer

SLOW_CHECKPOINT_SECONDS = 3  # those that take longer come as much less often


def assemble(
    reader: Reader, viewer: Viewer, arm: Arm, seeds: Sequence[int], features: Features, exhibits: Sequence[Exhibits]
) -> PackedRuns:
    """Untrained runs that know the names and features of the nodes in `exhibits`."""
    backbone, graph, mechanism = reader.backbone, viewer.graph, mechanism_of(arm)
    if mechanism is None:
        return PackedRuns(backbone, arm, seeds)
    table = NodeTable(
        graph, exhibits, reader.tokenizer, features if mechanism.reads_features else None, backbone.device
    )
    sizes = len(graph.nodes), len(graph.relations), table.features.shape[1]
    return PackedRuns(backbone, arm, seeds, (Setting(backbone.width, *sizes, reader.token_vectors), table))


class Shared(NamedTuple):
    """What all of an order's packs have in common."""

    order: WorkOrder
    viewer: Viewer
    progress: Estimator
    emit: Emit
    stopping: Callable[[], bool]


class Training:
    def __init__(self, shared: Shared, pack: Pack, train: Reading, exam: Exam, plain: Exam) -> None:
        """`plain` has the bare questions, for when the graph path is closed."""
        self.order, self.viewer, self.progress, self.emit, self.stopping = shared
        self.pack, self.exam, self.plain, spec = pack, exam, plain, shared.order.spec
        self.arm, self.names = spec.channel_of(pack.runs[0].arm), ", ".join(dict.fromkeys(r.arm for r in pack.runs))
        self.progress.announce(f"retrieving for {self.names}", pack.id)
        if not pack.checkpoint:
            unfrozen.check_room(train.reader.backbone, self.arm, len(pack.runs))
        probes = {probe for run in pack.runs for probe in spec.arms[run.arm].probes if probe in EVIDENCE_PROBES}
        self.seen = {probe: self._exhibits(exam.questions, probe) for probe in ["", *sorted(probes)]}
        self.material = Material(train.cache, self._exhibits(train.questions))
        exhibits = [each for each in (self.material.exhibits, *self.seen.values()) if each]
        seeds = [run.seed for run in pack.runs]
        rates = [spec.arms[run.arm].train.learning_rate for run in pack.runs]
        self.runs = assemble(train.reader, self.viewer, self.arm, seeds, spec.features, exhibits)
        warmups = [True, False] if self.arm.warmup_steps else [False]
        self.stages = [Stage(self.runs, self.material, seeds, rates, warmup=warmup) for warmup in warmups]

    def _exhibits(self, questions: Sequence[Question], probe: str = "") -> Exhibits | None:
        arms = [(self.order.spec.arms[run.arm], run.seed) for run in self.pack.runs]
        views = [View.of(arm, seed, probe if probe in arm.probes else "") for arm, seed in arms]
        return Exhibits(self.viewer, views, questions, self.exam.reader.backbone.device) if self.arm.layers else None

    def carry_out(self) -> None:
        self._resume()
        self._train_stages()
        if self.stopping():
            return
        summaries = [self.stages[-1].summary(index) for index in range(len(self.pack.runs))]
        self.stages = []  # the optimiser's memory is better spent on scoring
        self.progress.announce(f"scoring {self.names}", self.pack.id)
        for index, run in enumerate(self.pack.runs):
            if self.stopping():
                return
            self._score(index, run, summaries[index])

    def _resume(self) -> None:
        if self.pack.checkpoint:
            saved = checkpoints.load(Path(self.pack.checkpoint))
            for stage in self.stages:
                checkpoints.restore(saved, stage)

    def _train_stages(self) -> None:
        for stage in self.stages:
            self.progress.announce(f"{'warming up' if stage.warmup else 'training'} {self.names}", self.pack.id)
            self._train(stage)
            if self.stopping():
                return
        if not self.arm.train.steps and not self.pack.checkpoint:
            self._checkpoint(self.stages[-1])  # the last checkpoint is also where a run's weights are kept

    def _train(self, stage: Stage) -> None:
        ids = [run.id for run in self.pack.runs]
        kind, cost = costs.of_step(self.arm, self.material.cache, len(ids), warmup=stage.warmup)
        self.progress.planned[kind] -= stage.done * cost
        advance = self.progress.counter(kind, cost)
        if not stage.warmup and costs.compiling_pays(self.arm, self.material.cache, len(ids)):
            stage.kernels = stage.kernels.compiled()
        checks = 0 if stage.warmup else self.order.progress_checks
        stops = {stage.steps * (i + 1) // checks for i in range(checks)}
        due = time.monotonic() + self.order.checkpoint_seconds
        while stage.done < stage.steps and not self.stopping():
            last = min((stop for stop in stops if stop > stage.done), default=stage.steps)
            for report in stage.run(last, self.stopping, due):
                self.emit(Metrics(ids, stage.names, report.first_step, report.values.tolist()))
                advance(report.values.shape[2])
            if stage.done in stops:
                stage.release()  # a step that just fits leaves no room to score beside it
                accuracies = [[[self._accuracy(index, run)]] for index, run in enumerate(self.pack.runs)]
                self.emit(Metrics(ids, ["dev/accuracy"], stage.done, accuracies))
            if stage.done == stage.steps or self.stopping() or time.monotonic() >= due:
                began = time.monotonic()
                self._checkpoint(stage)
                slowness = max(1, (time.monotonic() - began) / SLOW_CHECKPOINT_SECONDS)
                due = time.monotonic() + slowness * self.order.checkpoint_seconds
        stage.release()

    def _checkpoint(self, stage: Stage) -> None:
        if self.order.checkpoints:
            path = checkpoints.save(Path(self.order.checkpoints), self.pack.id, stage)
            steps = (stage.done, 0) if stage.warmup else (self.arm.warmup_steps, stage.done)
            self.emit(Checkpointed(self.pack.id, str(path), *steps))

    def _candidate(self, index: int) -> Candidate:
        cost = costs.of_question(self.arm, self.exam.held_out.unfilled)
        return Candidate(self.runs, index, self.progress.counter("score", cost))

    def _accuracy(self, index: int, run: Run) -> float:
        attempt = self.exam.attempt(self._candidate(index), self.seen[""], self.material.exhibits)
        scores = self.exam.judge(attempt, run.seed)
        return fmean(map(eq, scores.choices, scores.answers))

    def _score(self, index: int, run: Run, summary: dict[str, float]) -> None:
        exam, candidate, trained_on = self.exam, self._candidate(index), self.material.exhibits
        own = exam.attempt(candidate, self.seen[""], trained_on)
        scores = {"": exam.judge(own, run.seed)}
        for probe in self.order.spec.arms[run.arm].probes:
            seen = self.seen.get(probe, self.seen[""])
            if probe == "off":
                closed = self.plain.attempt(candidate) if self.arm.unfreeze else self.plain.untouched()
                scores[probe] = self.plain.judge(closed, run.seed)
            elif probe == "generated":
                scores[probe] = exam.generated(candidate, seen)
            elif seen and probe in NODE_PROBES:
                scores[probe] = exam.judge(exam.rival(probe, candidate, seen, own), run.seed)
            elif seen:
                answers = [one.answer for one in seen.seen[index]]
                scores[probe] = exam.judge(exam.attempt(candidate, seen, trained_on), run.seed, answers)
        self.emit(Finished(run.id, scores, exam.metrics(own) | summary))
