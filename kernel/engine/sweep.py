"""A work order from start to finish: for each model, read the questions once, then one pack after another."""

from collections import defaultdict
from collections.abc import Callable

from kernel.engine import costs, hardware
from kernel.engine.pack import needs_of
from kernel.engine.progress import Estimator
from kernel.engine.reading import Reader, Reading
from kernel.engine.scoring.exam import UNTOUCHED, Exam
from kernel.engine.training import Shared, Training
from kernel.orders import Emit, Finished, Pack, Started, WorkOrder
from kernel.prompts import Prompting
from kernel.specs.spec import EVIDENCE_PROBES, Arm, Backbone
from kernel.tasks import task_of
from kernel.views import Viewer

PLAIN = Prompting()


def run(order: WorkOrder, emit: Emit, stopping: Callable[[], bool] = lambda: False) -> None:
    """Carry out the order. Once `stopping()` is true, checkpoint and return."""
    hardware.prepare_process()
    viewer = Viewer(order.graph, order.spec.task["retrieved_nodes"])
    shared = Shared(order, viewer, Estimator(emit), emit, stopping)
    by_model: dict[Backbone, list[Pack]] = defaultdict(list)
    for pack in order.packs:
        by_model[order.spec.backbone_of(pack.runs[0].arm)].append(pack)
    begun, total = 0, sum(len(pack.runs) for pack in order.packs)
    for backbone, packs in by_model.items():
        begun += sum(len(pack.runs) for pack in packs)
        shared.progress.unplanned = total / begun - 1  # a model's work is known only once it is loaded
        if not stopping():
            Sweep(shared, backbone, packs).carry_out()


class Sweep:
    """The packs that share a model."""

    def __init__(self, shared: Shared, backbone: Backbone, packs: list[Pack]) -> None:
        self.shared, self.spec, self.packs = shared, shared.order.spec, packs
        shared.progress.announce("loading the model")
        device = hardware.choose_device(shared.order.device)
        self.reader = Reader(backbone, device)
        shared.emit(Started(self.reader.environment))

        arms: dict[Prompting, list[Arm]] = defaultdict(list)
        for pack in packs:
            for prompting in self._promptings(pack):
                arms[prompting].append(self._arm(pack))
        self.train: dict[Prompting, Reading] = {}
        self.exams: dict[Prompting, Exam] = {}
        for prompting, each in arms.items():
            self._read(prompting, each)
        for pack in packs:
            self._plan(pack)

    def _arm(self, pack: Pack) -> Arm:
        return self.spec.channel_of(pack.runs[0].arm)

    def _promptings(self, pack: Pack) -> list[Prompting]:
        """The pack's own, then the one for its graph path closed."""
        own = Prompting.of(self._arm(pack), pack.runs[0].seed)
        return [own, PLAIN if self._arm(pack).trains else own]

    def _read(self, prompting: Prompting, arms: list[Arm]) -> None:
        order, viewer, progress, *_ = self.shared
        probed, depth = task_of(self.spec.task).linear_probe, self.reader.backbone.depth
        trained = [arm for arm in arms if arm.trains] + [UNTOUCHED] * probed
        if trained:
            needs = needs_of(trained, depth)
            self.train[prompting] = Reading.of(
                self.reader, viewer, prompting, order.train, needs, progress, every_option=False
            )
        needs = needs_of([*arms, UNTOUCHED], depth)
        held_out = Reading.of(self.reader, viewer, prompting, order.held_out, needs, progress, every_option=True)
        self.exams[prompting] = Exam(order.graph, held_out, self.train[prompting] if probed else None)

    def _plan(self, pack: Pack) -> None:
        arm, own, planned = self._arm(pack), self._promptings(pack)[0], self.shared.progress.planned
        if not arm.trains:
            return
        for warmup, steps in ((True, arm.warmup_steps), (False, arm.train.steps)):
            if steps:
                kind, cost = costs.of_step(arm, self.train[own].unfilled, len(pack.runs), warmup=warmup)
                planned[kind] += steps * cost
        held_out, again = self.exams[own].held_out, {*EVIDENCE_PROBES, *["off"] * bool(arm.unfreeze)}
        for run in pack.runs:
            passes = 1 + self.shared.order.progress_checks + len(again & set(self.spec.arms[run.arm].probes))
            planned["score"] += passes * len(held_out.questions) * costs.of_question(arm, held_out.unfilled)

    def training(self, pack: Pack) -> Training:
        own, closed = self._promptings(pack)
        return Training(self.shared, pack, self.train[own], self.exams[own], self.exams[closed])

    def carry_out(self) -> None:
        for number, pack in enumerate(self.packs, 1):
            if self.shared.stopping():
                return
            if self._arm(pack).trains:
                self.training(pack).carry_out()
            else:
                self._score_untrained(pack)
            for prompting in self.exams.keys() - {p for later in self.packs[number:] for p in self._promptings(later)}:
                del self.exams[prompting]
                self.train.pop(prompting, None)

    def _score_untrained(self, pack: Pack) -> None:
        self.shared.progress.announce(f"scoring {pack.runs[0].arm}", pack.id)
        exam = self.exams[self._promptings(pack)[0]]
        attempt = exam.untouched()
        for run in pack.runs:
            self.shared.emit(Finished(run.id, {"": exam.judge(attempt, run.seed)}, exam.metrics(attempt)))
