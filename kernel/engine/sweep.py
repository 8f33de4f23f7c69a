"""A work order from start to finish: for each model, one pack after another, sharing all the work that they can."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path

from torch import Tensor

from graphstore.hashing import content_hash
from kernel.engine import costs, state
from kernel.engine.answering import answering_for
from kernel.engine.encoding import EncodedSplit, LanguageModel
from kernel.engine.frozen.cache import Needs
from kernel.engine.pack import needs_of, trains_in_model
from kernel.engine.retriever_training import RetrieverTraining, views_of
from kernel.engine.scoring import judging
from kernel.engine.scoring.evaluator import UNTOUCHED, Evaluator, Outputs
from kernel.engine.scoring.runs import Prompted, RunScorer
from kernel.engine.taught import taught
from kernel.engine.text_encoder import FrozenEncoder
from kernel.engine.training import Training
from kernel.evidence.prompts import Prompting
from kernel.evidence.store import EvidenceStore
from kernel.orders import Checkpointed, Emit, Pack, WorkOrder
from kernel.predictions import correct
from kernel.questions import Question
from kernel.specs.spec import Arm, Backbone
from kernel.tasks import task_of
from kernel.training import checkpoints, hardware
from kernel.training.loop import Job


def run(order: WorkOrder, emit: Emit, stopping: Callable[[], bool] = lambda: False) -> None:
    """Carry out the order. Once `stopping()` is true, save a checkpoint and return."""
    hardware.prepare_process()
    job = Job.of(order, emit, stopping)
    by_model: dict[Backbone, list[Pack]] = defaultdict(list)
    for pack in order.packs:
        by_model[order.spec.backbone_of(pack.runs[0].arm)].append(pack)
    begun, total = 0, sum(len(pack.runs) for pack in order.packs)
    for backbone, packs in by_model.items():
        begun += sum(len(pack.runs) for pack in packs)
        job.progress.unplanned = total / begun - 1  # a model's work is known only once it is loaded
        if not stopping():
            Sweep(job, backbone, packs).run()


class Sweep:
    """The packs that share a model."""

    def __init__(self, job: Job, backbone: Backbone, packs: list[Pack]) -> None:
        order = job.order
        self.job, self.spec, self.packs, self.task = job, order.spec, packs, task_of(order.spec.task)
        job.progress.announce("loading the model")
        self.model = LanguageModel(backbone, hardware.choose_device(order.device))
        job.emit(self.model.started)
        self.store = EvidenceStore(self.task.visible(order.graph), FrozenEncoder(self.model), self.spec.features)
        self.retrievers = RetrieverTraining(job, self.store)
        self.answering = answering_for(self.task, self.store.graph, order.train, self.model.tokenizer)
        self.costs = costs.Costs.of(self.model.backbone, self.model.tokenizer, order.held_out)
        self._train: dict[Prompting, dict[int, EncodedSplit]] = defaultdict(dict)  # by its number of questions
        self._held_out: dict[Prompting, Prompted] = {}
        # By the prompts, since searches that were trained at different seeds often find the same evidence.
        self._untouched: dict[str, dict[bool, Outputs]] = defaultdict(dict)
        self._readers: dict[Prompting, list[Arm]] = defaultdict(list)
        for pack in packs:
            for prompting in dict.fromkeys(self._promptings(pack)):
                self._readers[prompting].append(self._arm(pack))
        self._plan()

    def _arm(self, pack: Pack) -> Arm:
        return self.spec.channel_of(pack.runs[0].arm)

    def _promptings(self, pack: Pack) -> list[Prompting]:
        """Return the pack's own way of prompting, then the one for its graph path closed."""
        own = Prompting.of(self._arm(pack), pack.runs[0].seed).given(self.job.order.held_out)
        return [own, own.without_graph() if self._arm(pack).traits.injects else own]

    def _training_needs(self, prompting: Prompting) -> Needs | None:
        arms = [*filter(trains_in_model, self._readers[prompting]), *[UNTOUCHED] * self.task.linear_probe]
        return needs_of(arms, self.model.backbone.depth) if arms else None

    def _taught(self, arm: Arm) -> Sequence[Question]:
        return taught(arm, self.job.order.train, self.store.graph)

    def _plan(self) -> None:
        order, planned = self.job.order, self.job.progress.planned
        for prompting in self._readers:
            planned["cache"] += len(order.held_out) * self.costs.of_reading(
                prompting, self.model.backbone.depth, every_option=True
            )
            if needs := self._training_needs(prompting):
                count = sum({len(self._taught(arm)) for arm in self._readers[prompting] if trains_in_model(arm)})
                planned["cache"] += count * self.costs.of_reading(prompting, needs.layers, every_option=False)
        views = {
            self.retrievers.work_of(view): pack.runs[row].arm
            for pack in self.packs
            for row, view in views_of(self.spec, pack).items()
        }
        for arm in map(self.spec.arms.__getitem__, views.values()):
            planned["retriever"] += arm.traits.warmup_steps * costs.of_retriever_step(arm)
        for pack in (pack for pack in self.packs if trains_in_model(self._arm(pack))):
            arm = self._arm(pack)
            for warmup, steps in ((True, arm.traits.own_warmup_steps), (False, arm.train.steps)):
                kind, cost = self.costs.of_step(arm, len(pack.runs), warmup=warmup)
                planned[kind] += steps * cost
            passes = sum(costs.passes(self.spec.arms[run.arm]) + order.progress_checks for run in pack.runs)
            planned["score"] += passes * len(order.held_out) * self.costs.of_scoring(arm)

    def _training_split(self, prompting: Prompting, questions: Sequence[Question]) -> EncodedSplit:
        if (count := len(questions)) not in self._train[prompting]:
            needs = self._training_needs(prompting)
            assert needs is not None
            prompts, _ = prompting.prompts(self.store, questions, self.job.order.train)
            cost = count * self.costs.of_reading(prompting, needs.layers, every_option=False)
            self._train[prompting][count] = EncodedSplit(
                self.model, prompts, questions, needs, prompting.soft_tokens, self.job.progress, cost
            )
        return self._train[prompting][count]

    def _prompted(self, prompting: Prompting) -> Prompted:
        if prompting not in self._held_out:
            order, arms, depth = self.job.order, self._readers[prompting], self.model.backbone.depth
            prompts, shown = prompting.prompts(self.store, order.held_out, order.train, self.model.fits)
            generates = order.held_out[0].free or any("generated" in arm.probes for arm in self.spec.arms.values())
            evaluator = Evaluator(
                self.model,
                prompts,
                order.held_out,
                needs_of([*arms, UNTOUCHED], depth, generates=generates),
                self.answering,
                soft_tokens=prompting.soft_tokens,
                probe_on=self._training_split(prompting, order.train) if self.task.linear_probe else None,
                reused=any(map(trains_in_model, arms)),
                advance=self.job.progress.counter("cache", self.costs.of_reading(prompting, depth, every_option=True)),
                untouched=None
                if self.task.linear_probe
                else self._untouched[content_hash([prompts, prompting.soft_tokens])],
            )
            self._held_out[prompting] = Prompted(evaluator, shown, self._known)
        return self._held_out[prompting]

    @cached_property
    def _known(self) -> dict[str, bool]:
        """Say which of the held-out questions' direct forms the untouched model answers rightly."""
        order = self.job.order
        if not all(question.direct for question in order.held_out):
            return {}
        questions = list({question.direct: question for question in order.held_out}.values())
        prompts, _ = Prompting(examples=None, direct="all").prompts(self.store, questions, order.train, self.model.fits)
        needs = needs_of([UNTOUCHED], self.model.backbone.depth, generates=questions[0].free)
        evaluator = Evaluator(self.model, prompts, questions, needs, self.answering)
        with self.job.progress.aside("finding what the model knows"):
            hits = correct(judging.judged(self.store, evaluator.untouched(), evaluator, None, seed=0))
        return {question.direct: hit for question, hit in zip(questions, hits, strict=True)}

    def training(self, pack: Pack) -> Training:
        own, closed = self._promptings(pack)
        train = self._training_split(own, self._taught(self._arm(pack)))
        splits = train, self._prompted(own), self._prompted(closed).evaluator
        return Training(self.job, self.store, self.costs, pack, *splits, partial(self._checkpoint, pack))

    def run(self) -> None:
        for number, pack in enumerate(self.packs, 1):
            saved = checkpoints.load(Path(pack.checkpoint)) if pack.checkpoint else {}
            if self.job.stopping() or not self.retrievers.train(pack, saved, partial(self._checkpoint, pack)):
                return
            if views_of(self.spec, pack) and not state.has_steps(saved):
                self._checkpoint(pack)
            if trains_in_model(self._arm(pack)):
                self.training(pack).run(saved)
            else:
                self._score_untrained(pack)
            for prompting in self._held_out.keys() - {
                p for later in self.packs[number:] for p in self._promptings(later)
            }:
                del self._held_out[prompting]
                self._train.pop(prompting, None)

    def _checkpoint(
        self, pack: Pack, tensors: dict[str, Tensor] | None = None, warmup_step: int = 0, step: int = 0
    ) -> None:
        if folder := self.job.order.checkpoints:
            path = checkpoints.write(Path(folder), pack.id, self.retrievers.state(pack) | (tensors or {}))
            if (views := views_of(self.spec, pack)) and self.retrievers.is_complete(pack):
                warmup_step = max(warmup_step, self.spec.arms[pack.runs[min(views)].arm].traits.warmup_steps)
            self.job.emit(Checkpointed(pack.id, str(path), warmup_step, step))

    def _score_untrained(self, pack: Pack) -> None:
        self.job.progress.announce(f"scoring {pack.runs[0].arm}", pack.id)
        prompted = self._prompted(self._promptings(pack)[0])
        for run in pack.runs:
            self.job.emit(RunScorer(self.store, self.spec.arms[run.arm], run, prompted).untrained())
