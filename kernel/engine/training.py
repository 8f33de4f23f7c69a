"""One pack from its first weights to its runs' scores, with checkpoints on the way."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

import torch
from torch import Tensor

from graphstore.controls import INTACT
from graphstore.graph import Graph
from kernel.engine import costs, name_states, state, unfrozen
from kernel.engine.encoding import EncodedSplit, LanguageModel
from kernel.engine.frozen.trees import Places
from kernel.engine.pack import Inputs, PackedRuns
from kernel.engine.scoring.evaluator import Evaluator
from kernel.engine.scoring.passes import RunModel
from kernel.engine.scoring.runs import Prompted, RunScorer
from kernel.engine.stepping import PackStage
from kernel.engine.subgraphs import NodeTable, SubgraphTable
from kernel.evidence import audit, teaching
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown, View
from kernel.mechanisms import mechanism_of
from kernel.mechanisms.mechanism import Setting
from kernel.orders import Pack
from kernel.predictions import correct
from kernel.probes import EVIDENCE_PROBES
from kernel.questions import Question
from kernel.specs.spec import Arm, Features
from kernel.training import loop
from kernel.training.loop import Job

SENSITIVITY_SAMPLE = 48


def assemble(
    model: LanguageModel,
    graph: Graph,
    arm: Arm,
    seeds: Sequence[int],
    features: Features,
    evidence: Sequence[SubgraphTable],
) -> PackedRuns:
    """Untrained runs that know the names and features of the nodes in `evidence`."""
    backbone, mechanism = model.backbone, mechanism_of(arm)
    if mechanism is None:
        return PackedRuns(backbone, arm, seeds)
    table = NodeTable(graph, evidence, model.tokenizer, features if mechanism.reads_features else None, backbone.device)
    sizes = len(graph.nodes), len(graph.relations), table.features.shape[1]
    return PackedRuns(
        backbone, arm, seeds, (Setting(backbone.width, *sizes, model.token_vectors, lambda: model.token_codes), table)
    )


class Training:
    def __init__(
        self,
        job: Job,
        store: EvidenceStore,
        work: costs.Costs,
        pack: Pack,
        train: EncodedSplit,
        held_out: Prompted,
        plain: Evaluator,
        save: Callable[[dict[str, Tensor], int, int], None],
    ) -> None:
        """`plain` has the bare questions, for when the graph path is closed. `save` takes the tensors and the steps."""
        self.job, self.store, self.costs, self.pack, self.plain, self.save = job, store, work, pack, plain, save
        self.spec, self.held_out, self.device = job.order.spec, held_out, train.model.backbone.device
        self.arm, self.model = self.spec.channel_of(pack.runs[0].arm), train.model
        self.names = ", ".join(dict.fromkeys(run.arm for run in pack.runs))
        job.progress.announce(f"retrieving for {self.names}", pack.id)
        if not pack.checkpoint:
            unfrozen.check_room(train.model.backbone, self.arm, len(pack.runs))
        probes = {probe for run in pack.runs for probe in self.spec.arms[run.arm].probes if probe in EVIDENCE_PROBES}
        self.tables = {p: self._table(store.see, held_out.evaluator.questions, p) for p in ["", *sorted(probes)]}
        trained_on = self._table(partial(teaching.see, store), train.questions)
        self.inputs = Inputs(train.cache, trained_on)
        tables = [each for each in (trained_on, *self.tables.values()) if each]
        seeds = [run.seed for run in pack.runs]
        rates = [self.spec.arms[run.arm].train.learning_rate for run in pack.runs]
        self.runs = assemble(train.model, store.graph, self.arm, seeds, self.spec.features, tables)
        warmups = [True, False] if self.arm.traits.own_warmup_steps else [False]
        self.stages = [PackStage(self.runs, self.inputs, seeds, rates, warmup=warmup) for warmup in warmups]

    def _table(
        self, see: Callable[[View, Sequence[Question]], list[Shown]], questions: Sequence[Question], probe: str = ""
    ) -> SubgraphTable | None:
        if not self.arm.traits.injects:
            return None
        arms = [(self.spec.arms[run.arm], run.seed) for run in self.pack.runs]
        views = [View.of(arm, seed, probe if probe in arm.probes else "") for arm, seed in arms]
        return self._table_of({view: see(view, questions) for view in dict.fromkeys(views)}, views)

    def _table_of(self, shown: dict[View, list[Shown]], views: Sequence[View]) -> SubgraphTable:
        states = [name_states.of(self.model, self.arm, self.store.graph, each) for each in shown.values()]
        return SubgraphTable(self.store, shown, views, states)

    def run(self, saved: dict[str, Tensor]) -> None:
        """`saved` is the pack's checkpoint, and may be empty."""
        if not self._take_steps(saved):
            return
        summaries = [self.stages[-1].summary(index) for index in range(len(self.pack.runs))]
        self.stages = []  # the optimiser's memory is better spent on scoring
        self.job.progress.announce(f"scoring {self.names}", self.pack.id)
        for index, summary in enumerate(summaries):
            if self.job.stopping():
                return
            finished = self._scorer(index).trained(self._model(index), self.tables, self.inputs.evidence, self.plain)
            summary["parameters"] += finished.metrics.get("parameters", 0)
            self.job.emit(replace(finished, metrics=finished.metrics | summary | self._edge_sensitivity(index)))

    def _take_steps(self, saved: dict[str, Tensor]) -> bool:
        """Return whether every stage ended, which a stop prevents."""
        for stage in self.stages if state.has_steps(saved) else ():
            state.restore(saved, stage)
        for stage in self.stages:
            self.job.progress.announce(f"{'warming up' if stage.warmup else 'training'} {self.names}", self.pack.id)
            self._train(stage)
            if self.job.stopping():
                return False
        if not self.arm.train.steps:
            self._checkpoint(self.stages[-1])  # the last checkpoint is also where a run's weights are kept
        return True

    def _train(self, stage: PackStage) -> None:
        ids = [run.id for run in self.pack.runs]
        if not stage.warmup and stage.done == 0 < stage.steps:
            stage.choose_first_gates()
        compiles = not stage.warmup and not self.runs.backbone.is_plain
        if compiles and costs.compiling_pays(self.arm, self.costs, self.device, len(ids)):
            stage.kernels = stage.kernels.compiled()
        dev = loop.DevScore("dev/accuracy", lambda: list(map(self._accuracy, range(len(ids)))))
        work = self.costs.of_step(self.arm, len(ids), warmup=stage.warmup)
        loop.train(self.job, stage, ids, work, partial(self._checkpoint, stage), None if stage.warmup else dev)

    def _checkpoint(self, stage: PackStage) -> None:
        self.save(
            state.of(stage), *((stage.done, 0) if stage.warmup else (self.arm.traits.own_warmup_steps, stage.done))
        )

    def _model(self, index: int) -> RunModel:
        return RunModel(self.runs, index, self.job.progress.counter("score", self.costs.of_scoring(self.arm)))

    def _scorer(self, index: int) -> RunScorer:
        run = self.pack.runs[index]
        return RunScorer(self.store, self.spec.arms[run.arm], run, self.held_out)

    @torch.no_grad()
    def _edge_sensitivity(self, index: int) -> dict[str, float]:
        """Measure on training questions whether the mechanism's signal depends at all on where the edges lead."""
        arm, (cache, evidence) = self.spec.arms[self.pack.runs[index].arm], self.inputs
        if (
            not (evidence and arm.traits.injects_graph and arm.traits.reads_edges)
            or arm.channel
            or arm.control != INTACT
        ):
            return {}
        shown, view = evidence.shown[index][:SENSITIVITY_SAMPLE], View.of(arm, 0)
        if not (swapped := audit.with_edges_swapped(shown)):
            return {}
        model, items = self._model(index), torch.arange(len(shown), device=self.device)[None]
        places, signals = Places(*(part[items] for part in cache.places)), []
        for each in (shown, swapped):
            subgraphs = self._table_of({view: each}, [view]).take(slice(1), items)
            output = self.runs.run_mechanism(model.weights, cache, places, subgraphs, places.read())
            read = [output["signal"], output["prompt_signal"], output.get("node_scores", items).clamp(-30, 30)]
            signals.append([part.double().cpu().numpy() for part in read])
        return {"edge_sensitivity": max(map(audit.sensitivity, *signals, strict=True))}

    def _accuracy(self, index: int) -> float:
        return fmean(correct(self._scorer(index).own(self._model(index), self.tables[""], self.inputs.evidence)[1]))
