"""One pack from its first weights to its runs' scores, with checkpoints on the way."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from kernel.engine import costs, state, unfrozen
from kernel.engine.encoding import EncodedSplit, LanguageModel
from kernel.engine.pack import Inputs, PackedRuns
from kernel.engine.scoring.evaluator import Evaluator
from kernel.engine.scoring.passes import RunModel
from kernel.engine.stepping import PackStage
from kernel.engine.subgraphs import NodeTable, SubgraphTable
from kernel.evidence.views import EvidenceStore, View
from kernel.mechanisms import mechanism_of
from kernel.mechanisms.mechanism import Setting
from kernel.orders import Checkpointed, Finished, Pack, Run
from kernel.predictions import Predictions, correct
from kernel.probes import EVIDENCE_PROBES, NODE_PROBES
from kernel.questions import Question
from kernel.specs.spec import Arm, Features
from kernel.training import checkpoints, loop
from kernel.training.loop import Job


def assemble(
    model: LanguageModel,
    store: EvidenceStore,
    arm: Arm,
    seeds: Sequence[int],
    features: Features,
    evidence: Sequence[SubgraphTable],
) -> PackedRuns:
    """Untrained runs that know the names and features of the nodes in `evidence`."""
    backbone, graph, mechanism = model.backbone, store.graph, mechanism_of(arm)
    if mechanism is None:
        return PackedRuns(backbone, arm, seeds)
    table = NodeTable(graph, evidence, model.tokenizer, features if mechanism.reads_features else None, backbone.device)
    sizes = len(graph.nodes), len(graph.relations), table.features.shape[1]
    return PackedRuns(backbone, arm, seeds, (Setting(backbone.width, *sizes, model.token_vectors), table))


class Training:
    def __init__(
        self, job: Job, store: EvidenceStore, pack: Pack, train: EncodedSplit, evaluator: Evaluator, plain: Evaluator
    ) -> None:
        """`plain` has the bare questions, for when the graph path is closed."""
        self.job, self.store = job, store
        self.order, self.progress, self.emit, self.stopping = job
        self.pack, self.evaluator, self.plain, spec = pack, evaluator, plain, job.order.spec
        self.arm, self.names = spec.channel_of(pack.runs[0].arm), ", ".join(dict.fromkeys(r.arm for r in pack.runs))
        self.progress.announce(f"retrieving for {self.names}", pack.id)
        if not pack.checkpoint:
            unfrozen.check_room(train.model.backbone, self.arm, len(pack.runs))
        probes = {probe for run in pack.runs for probe in spec.arms[run.arm].probes if probe in EVIDENCE_PROBES}
        self.seen = {probe: self._evidence(evaluator.questions, probe) for probe in ["", *sorted(probes)]}
        self.inputs = Inputs(train.cache, self._evidence(train.questions))
        evidence = [each for each in (self.inputs.evidence, *self.seen.values()) if each]
        seeds = [run.seed for run in pack.runs]
        rates = [spec.arms[run.arm].train.learning_rate for run in pack.runs]
        self.runs = assemble(train.model, self.store, self.arm, seeds, spec.features, evidence)
        warmups = [True, False] if self.arm.traits.warmup_steps else [False]
        self.stages = [PackStage(self.runs, self.inputs, seeds, rates, warmup=warmup) for warmup in warmups]

    def _evidence(self, questions: Sequence[Question], probe: str = "") -> SubgraphTable | None:
        arms = [(self.order.spec.arms[run.arm], run.seed) for run in self.pack.runs]
        views = [View.of(arm, seed, probe if probe in arm.probes else "") for arm, seed in arms]
        return (
            SubgraphTable(self.store, views, questions, self.evaluator.model.backbone.device)
            if self.arm.layers
            else None
        )

    def run(self) -> None:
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
                state.restore(saved, stage)

    def _train_stages(self) -> None:
        for stage in self.stages:
            self.progress.announce(f"{'warming up' if stage.warmup else 'training'} {self.names}", self.pack.id)
            self._train(stage)
            if self.stopping():
                return
        if not self.arm.train.steps and not self.pack.checkpoint:
            self._checkpoint(self.stages[-1])  # the last checkpoint is also where a run's weights are kept

    def _train(self, stage: PackStage) -> None:
        ids, cache = [run.id for run in self.pack.runs], self.inputs.cache
        if not stage.warmup and costs.compiling_pays(self.arm, cache, len(ids)):
            stage.kernels = stage.kernels.compiled()
        dev = loop.DevScore("dev/accuracy", lambda: [self._accuracy(*each) for each in enumerate(self.pack.runs)])
        work = costs.of_step(self.arm, cache, len(ids), warmup=stage.warmup)
        loop.train(self.job, stage, ids, work, partial(self._checkpoint, stage), None if stage.warmup else dev)

    def _checkpoint(self, stage: PackStage) -> None:
        if self.order.checkpoints:
            path = checkpoints.write(Path(self.order.checkpoints), self.pack.id, state.of(stage))
            steps = (stage.done, 0) if stage.warmup else (self.arm.traits.warmup_steps, stage.done)
            self.emit(Checkpointed(self.pack.id, str(path), *steps))

    def _candidate(self, index: int) -> RunModel:
        cost = costs.of_question(self.arm, self.evaluator.held_out.unfilled)
        return RunModel(self.runs, index, self.progress.counter("score", cost))

    def _accuracy(self, index: int, run: Run) -> float:
        attempt = self.evaluator.attempt(self._candidate(index), self.seen[""], self.inputs.evidence)
        scores = self.evaluator.judge(attempt, run.seed)
        return fmean(correct(scores))

    def _score(self, index: int, run: Run, summary: dict[str, float]) -> None:
        evaluator, run_model, trained_on = self.evaluator, self._candidate(index), self.inputs.evidence
        own = evaluator.attempt(run_model, self.seen[""], trained_on)
        scores: dict[str, Predictions] = {"": evaluator.judge(own, run.seed)}
        for probe in self.order.spec.arms[run.arm].probes:
            seen = self.seen.get(probe, self.seen[""])
            if probe == "off":
                closed = self.plain.attempt(run_model) if self.arm.unfreeze else self.plain.untouched()
                scores[probe] = self.plain.judge(closed, run.seed)
            elif probe == "generated":
                scores[probe] = evaluator.generated(run_model, seen)
            elif seen and probe in NODE_PROBES:
                scores[probe] = evaluator.judge(evaluator.rival(probe, run_model, seen, own), run.seed)
            elif seen:
                answers = [one.answer for one in seen.seen[index]]
                scores[probe] = evaluator.judge(evaluator.attempt(run_model, seen, trained_on), run.seed, answers)
        self.emit(Finished(run.id, scores, evaluator.metrics(own) | summary))
