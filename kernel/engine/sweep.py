"""A work order from start to finish: for each model, read the questions once, then one pack after another."""

from collections import defaultdict
from collections.abc import Callable

from kernel.engine import costs
from kernel.engine.encoding import EncodedSplit, LanguageModel
from kernel.engine.pack import needs_of
from kernel.engine.scoring.evaluator import UNTOUCHED, Evaluator
from kernel.engine.training import Training
from kernel.evidence.prompts import Prompting
from kernel.evidence.views import EvidenceStore
from kernel.orders import Emit, Finished, Pack, WorkOrder
from kernel.probes import EVIDENCE_PROBES
from kernel.specs.spec import Arm, Backbone
from kernel.tasks import task_of
from kernel.training import hardware
from kernel.training.loop import Job

PLAIN = Prompting()


def run(order: WorkOrder, emit: Emit, stopping: Callable[[], bool] = lambda: False) -> None:
    """Carry out the order. Once `stopping()` is true, checkpoint and return."""
    hardware.prepare_process()
    job, store = Job.of(order, emit, stopping), EvidenceStore(order.graph)
    by_model: dict[Backbone, list[Pack]] = defaultdict(list)
    for pack in order.packs:
        by_model[order.spec.backbone_of(pack.runs[0].arm)].append(pack)
    begun, total = 0, sum(len(pack.runs) for pack in order.packs)
    for backbone, packs in by_model.items():
        begun += sum(len(pack.runs) for pack in packs)
        job.progress.unplanned = total / begun - 1  # a model's work is known only once it is loaded
        if not stopping():
            Sweep(job, store, backbone, packs).run()


class Sweep:
    """The packs that share a model."""

    def __init__(self, job: Job, store: EvidenceStore, backbone: Backbone, packs: list[Pack]) -> None:
        self.job, self.store, self.spec, self.packs = job, store, job.order.spec, packs
        job.progress.announce("loading the model")
        device = hardware.choose_device(job.order.device)
        self.model = LanguageModel(backbone, device)
        job.emit(self.model.started)

        arms: dict[Prompting, list[Arm]] = defaultdict(list)
        for pack in packs:
            for prompting in self._promptings(pack):
                arms[prompting].append(self._arm(pack))
        self.train: dict[Prompting, EncodedSplit] = {}
        self.evaluators: dict[Prompting, Evaluator] = {}
        for prompting, each in arms.items():
            self._read(prompting, each)
        for pack in packs:
            self._plan(pack)

    def _arm(self, pack: Pack) -> Arm:
        return self.spec.channel_of(pack.runs[0].arm)

    def _promptings(self, pack: Pack) -> list[Prompting]:
        """The pack's own, then the one for its graph path closed."""
        own = Prompting.of(self._arm(pack), pack.runs[0].seed)
        return [own, PLAIN if self._arm(pack).traits.trains else own]

    def _read(self, prompting: Prompting, arms: list[Arm]) -> None:
        order, store, progress = self.job.order, self.store, self.job.progress
        probed, depth = task_of(self.spec.task).linear_probe, self.model.backbone.depth
        trained = [arm for arm in arms if arm.traits.trains] + [UNTOUCHED] * probed
        if trained:
            needs = needs_of(trained, depth)
            self.train[prompting] = EncodedSplit.of(
                self.model, store, prompting, order.train, needs, progress, every_option=False
            )
        needs = needs_of([*arms, UNTOUCHED], depth)
        held_out = EncodedSplit.of(self.model, store, prompting, order.held_out, needs, progress, every_option=True)
        self.evaluators[prompting] = Evaluator(order.graph, held_out, self.train[prompting] if probed else None)

    def _plan(self, pack: Pack) -> None:
        arm, own, planned = self._arm(pack), self._promptings(pack)[0], self.job.progress.planned
        if not arm.traits.trains:
            return
        for warmup, steps in ((True, arm.traits.warmup_steps), (False, arm.train.steps)):
            if steps:
                kind, cost = costs.of_step(arm, self.train[own].unfilled, len(pack.runs), warmup=warmup)
                planned[kind] += steps * cost
        held_out, again = self.evaluators[own].held_out, {*EVIDENCE_PROBES, *["off"] * bool(arm.unfreeze)}
        for run in pack.runs:
            passes = 1 + self.job.order.progress_checks + len(again & set(self.spec.arms[run.arm].probes))
            planned["score"] += passes * len(held_out.questions) * costs.of_question(arm, held_out.unfilled)

    def training(self, pack: Pack) -> Training:
        own, closed = self._promptings(pack)
        return Training(self.job, self.store, pack, self.train[own], self.evaluators[own], self.evaluators[closed])

    def run(self) -> None:
        for number, pack in enumerate(self.packs, 1):
            if self.job.stopping():
                return
            if self._arm(pack).traits.trains:
                self.training(pack).run()
            else:
                self._score_untrained(pack)
            for prompting in self.evaluators.keys() - {
                p for later in self.packs[number:] for p in self._promptings(later)
            }:
                del self.evaluators[prompting]
                self.train.pop(prompting, None)

    def _score_untrained(self, pack: Pack) -> None:
        self.job.progress.announce(f"scoring {pack.runs[0].arm}", pack.id)
        evaluator = self.evaluators[self._promptings(pack)[0]]
        attempt = evaluator.untouched()
        for run in pack.runs:
            self.job.emit(Finished(run.id, {"": evaluator.judge(attempt, run.seed)}, evaluator.metrics(attempt)))
