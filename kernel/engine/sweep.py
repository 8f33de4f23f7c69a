"""A work order from start to finish: load, cache, then train and score one pack after another."""

import time
from collections.abc import Callable, Sequence
from operator import eq
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor

from kernel import models
from kernel.engine import checkpoints, hardware, scoring
from kernel.engine.backbone import Backbone
from kernel.engine.cache import Cache
from kernel.engine.evidence import Exhibits, NodeTable
from kernel.engine.pack import Material, PackedRuns, first_layer, has_live_prompt, needs_of
from kernel.engine.progress import Estimator
from kernel.engine.stepping import Stage
from kernel.engine.trees import Item
from kernel.mechanisms import MECHANISMS
from kernel.mechanisms.mechanism import Setting
from kernel.orders import Checkpointed, Emit, Finished, Metrics, Pack, Run, Scores, Started, WorkOrder
from kernel.specs.spec import Arm
from kernel.tasks.questions import Question
from kernel.views import ORACLE, View, Viewer

COMPILE_ABOVE = 3e15  # operations in a pack's training, from which compiling repays its half minute
WARMUP_COST = 5e7  # a question in a warm-up step takes about as long as this many operations in the model


def run(order: WorkOrder, emit: Emit, stopping: Callable[[], bool] = lambda: False) -> None:
    """Carry out the order. Once `stopping()` is true, checkpoint and return."""
    sweep = Sweep(order, emit, stopping)
    sweep.prepare()
    for pack in order.packs:
        if stopping():
            return
        sweep.carry_out(pack)


class Sweep:
    def __init__(self, order: WorkOrder, emit: Emit, stopping: Callable[[], bool] = lambda: False) -> None:
        self.order, self.spec, self.emit, self.stopping = order, order.spec, emit, stopping
        self.progress = Estimator(emit)
        self.progress.announce("loading the model")
        hardware.make_deterministic()
        hardware.keep_freed_memory()
        self.device = hardware.choose_device(order.device)
        precision = self.spec.backbone.precision
        if precision == "auto":
            precision = hardware.best_precision(self.device)
        emit(Started(hardware.describe(self.device, precision)))
        self.backbone = Backbone(models.load_model(self.spec.backbone, hardware.DTYPES[precision]), self.device)
        self.tokenizer = models.Tokenizer(self.spec.backbone)
        self.viewer = Viewer(order.graph, self.spec.task["retrieved_nodes"])
        self.token_vectors = self.backbone.token_vectors()

        depth = self.backbone.depth
        needs = needs_of([self.arm_of(pack) for pack in order.packs if self.arm_of(pack).trains], depth)
        self.train = Cache(self.backbone, self._items(order.train, every_option=False), needs)
        self.held_out = Cache(
            self.backbone,
            self._items(order.held_out, every_option=True),
            needs._replace(hidden={*needs.hidden, depth}),
        )
        self.lengths = (self.held_out.forest.places.option_tokens >= 0).sum(-1)
        self._layer_cost = 2 * sum(weight.numel() for weight in self.backbone.layers[0].parameters())

    def arm_of(self, pack: Pack) -> Arm:
        return self.spec.channel_of(pack.runs[0].arm)

    def _items(self, questions: Sequence[Question], *, every_option: bool) -> list[Item]:
        options = [q.options if every_option else [q.options[q.answer]] for q in questions]
        names = list({name: None for each in options for name in each})
        spelt = dict(zip(names, self.tokenizer.answers(names), strict=True))
        prompts = self.tokenizer.prompts([question.text for question in questions])
        return [Item(prompt, [spelt[name] for name in each]) for prompt, each in zip(prompts, options, strict=True)]

    def _cost(self, arm: Arm, cache: Cache) -> float:
        """Operations in the forward pass of an average question."""
        slots = cache.slot_counts.float().mean().item()
        live = slots + has_live_prompt(arm) * cache.prefix_lengths.float().mean().item()
        layers = self.backbone.depth - first_layer(arm, self.backbone.depth)
        return float(live * layers * self._layer_cost + slots * 2 * self.backbone.head.weight.numel())

    def _passes(self, run: Run) -> list[str]:
        """The probes that need a pass through the model, after the run's own."""
        arm = self.spec.arms[run.arm]
        return ["", *(p for p in arm.probes if p in ("swapped", "edited") or (p == "off" and arm.unfreeze))]

    def prepare(self) -> None:
        planned = self.progress.planned
        for pack in self.order.packs:
            if (arm := self.arm_of(pack)).trains:
                questions = len(pack.runs) * arm.train.batch_size * arm.train.steps
                planned["train"] += 2 * questions * self._cost(arm, self.train)
                warmup = arm.options.get("warmup_steps", 0) * arm.options.get("warmup_batch_size", 0)
                planned["warmup"] += len(pack.runs) * warmup * WARMUP_COST
                passes = sum(len(self._passes(run)) + self.order.progress_checks for run in pack.runs)
                planned["score"] += passes * len(self.order.held_out) * self._cost(arm, self.held_out)
        caches = [cache for cache in (self.train, self.held_out) if cache.needs.hidden]
        planned["cache"] = sum(len(cache.tokens) * cache.needs.layers * self._layer_cost for cache in caches)
        self.progress.announce("reading the questions once for all runs")
        for cache in caches:
            cache.fill(self.progress.counter("cache", cache.needs.layers * self._layer_cost))
        self.base = scoring.score_base(self.held_out)

    def _exhibits(self, pack: Pack, questions: Sequence[Question], probe: str = "") -> Exhibits:
        arms = [self.spec.arms[run.arm] for run in pack.runs]
        views = [
            View(ORACLE if arm.channel else arm.control, run.seed, probe if probe in arm.probes else "")
            for run, arm in zip(pack.runs, arms, strict=True)
        ]
        return Exhibits(self.viewer, views, questions, self.device)

    def assemble(self, pack: Pack) -> tuple[PackedRuns, list[Stage], dict[str, Material]]:
        """The pack's untrained runs, their stages, and the held-out questions by probe."""
        arm, graph = self.arm_of(pack), self.order.graph
        train = Material(self.train, self._exhibits(pack, self.order.train))
        probes = dict.fromkeys(probe for run in pack.runs for probe in self._passes(run) if probe != "off")
        held_out = {p: Material(self.held_out, self._exhibits(pack, self.order.held_out, p)) for p in probes}
        reads_features = arm.mechanism in MECHANISMS and MECHANISMS[arm.mechanism].reads_features
        exhibits = [material.exhibits for material in (train, *held_out.values())]
        table = NodeTable(graph, exhibits, self.tokenizer, self.spec.features if reads_features else None, self.device)
        setting = Setting(
            self.backbone.width,
            len(graph.nodes),
            len(graph.relations),
            table.features.shape[1],
            self.token_vectors,
        )
        seeds = [run.seed for run in pack.runs]
        rates = [self.spec.arms[run.arm].train.learning_rate for run in pack.runs]
        runs = PackedRuns(self.backbone, arm, seeds, setting, table)
        warmups = [True, False] if arm.options.get("warmup_steps") else [False]
        return runs, [Stage(runs, train, seeds, rates, warmup=warmup) for warmup in warmups], held_out

    def carry_out(self, pack: Pack) -> None:
        answers = [question.answer for question in self.order.held_out]
        if not self.arm_of(pack).trains:
            for run in pack.runs:
                self.emit(Finished(run.id, {"": scoring.judge(self.base, answers, self.lengths, run.seed)}))
            return
        names = ", ".join(dict.fromkeys(run.arm for run in pack.runs))
        self.progress.announce(f"retrieving for {names}", pack.id)
        runs, stages, held_out = self.assemble(pack)
        if pack.checkpoint:
            saved = checkpoints.load(Path(pack.checkpoint))
            for stage in stages:
                checkpoints.restore(saved, stage)
        for stage in stages:
            self.progress.announce(f"{'warming up' if stage.warmup else 'training'} {names}", pack.id)
            self._train(pack, stage, held_out[""])
            if self.stopping():
                return
        self.progress.announce(f"scoring {names}", pack.id)
        for index, run in enumerate(pack.runs):
            scores, metrics = self._score(runs, index, run, held_out)
            self.emit(Finished(run.id, scores, metrics | stages[-1].summary(index)))

    def _train(self, pack: Pack, stage: Stage, held_out: Material) -> None:
        arm, ids = self.arm_of(pack), [run.id for run in pack.runs]
        kind, each = ("warmup", WARMUP_COST) if stage.warmup else ("train", 2 * self._cost(arm, self.train))
        cost = each * len(ids) * stage.schedule.shape[2]
        self.progress.planned[kind] -= stage.done * cost
        advance = self.progress.counter(kind, cost)
        if self.device.type == "cuda" and not stage.warmup and stage.steps * cost > COMPILE_ABOVE:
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
                accuracies = [[[self._accuracy(stage.pack, i, run, held_out)]] for i, run in enumerate(pack.runs)]
                self.emit(Metrics(ids, ["dev/accuracy"], stage.done, accuracies))
            if stage.done == stage.steps or self.stopping() or time.monotonic() >= due:
                self._checkpoint(pack, stage)
                due = time.monotonic() + self.order.checkpoint_seconds
        stage.release()

    def _checkpoint(self, pack: Pack, stage: Stage) -> None:
        if self.order.checkpoints:
            path = checkpoints.save(Path(self.order.checkpoints), pack.id, stage)
            steps = (stage.done, 0) if stage.warmup else (stage.pack.arm.options.get("warmup_steps", 0), stage.done)
            self.emit(Checkpointed(pack.id, str(path), *steps))

    def _accuracy(self, runs: PackedRuns, index: int, run: Run, held_out: Material) -> float:
        advance = self.progress.counter("score", self._cost(runs.arm, self.held_out))
        options = scoring.score_run(runs, index, held_out, advance).options
        scores = scoring.judge(options, [question.answer for question in self.order.held_out], None, run.seed)
        return fmean(map(eq, scores.choices, scores.answers))

    def _score(
        self, runs: PackedRuns, index: int, run: Run, held_out: dict[str, Material]
    ) -> tuple[dict[str, Scores], dict[str, float]]:
        advance = self.progress.counter("score", self._cost(runs.arm, self.held_out))
        answers = [question.answer for question in self.order.held_out]
        scores, metrics = {}, {}
        if "off" in self.spec.arms[run.arm].probes:
            scores["off"] = scoring.judge(self.base, answers, self.lengths, run.seed)
        for probe in self._passes(run):
            material = held_out.get(probe, held_out[""])
            seen = material.exhibits.seen[index]
            scored = scoring.score_run(runs, index, material, advance, graph=probe != "off")
            scores[probe] = scoring.judge(scored.options, [one.answer for one in seen], self.lengths, run.seed)
            if probe:
                continue
            if "alone" in self.spec.arms[run.arm].probes:
                nodes = material.exhibits.stored.nodes[material.exhibits.view_of_run[index]].cpu()
                options = scoring.by_option(scored.findings["node_scores"], nodes, self.order.held_out)
                scores["alone"] = scoring.judge(options, answers, None, run.seed)
            if "vector" in scored.findings:
                metrics["vector_spread"] = _spread(scored.findings["vector"])
        return scores, metrics


def _spread(vectors: Tensor) -> float:
    """How much of the graph vector's size differs between questions: 0 when it is the same for all."""
    return float(torch.dist(vectors, vectors.mean(0)) / vectors.norm().clamp(min=1e-12))
