from collections.abc import Callable, Hashable, Mapping
from typing import Any

from kernel.evidence import policies
from kernel.metrics import METRICS
from kernel.orders import Emit, Run, WorkOrder
from kernel.predictions import NodeSets
from kernel.specs.spec import Arm, ArmTraits, Spec
from kernel.systems.system import ArmDraft, System
from kernel.systems.toy.options import ToyOptions
from kernel.tasks.toy import EvidenceToy


class Toy(System):
    form = EvidenceToy.form
    mechanism = "toy"
    makes = NodeSets
    Options = ToyOptions

    def arm(self, draft: ArmDraft) -> Arm:
        arm = super().arm(draft)
        policies.check_installed(arm.options["evidence"], draft.where)
        return arm

    def traits(self, options: ToyOptions) -> ArmTraits:
        return ArmTraits(uses_model=options.reader == "model", trains=True, supervision="which nodes are answers")

    def metrics(self, spec: Spec, arm: str, probe: str) -> set[str]:
        """The seeds share no questions, so a mean over questions has no interval here."""
        return {name for name in super().metrics(spec, arm, probe) if METRICS[name].per_run}

    def pack_key(self, spec: Spec, run: Run) -> Hashable:
        return run.seed, spec.arms[run.arm].train  # these arms share one trained ranker

    def needs_device(self, arm: Arm) -> bool:
        return arm.traits.uses_model

    def run(self, order: WorkOrder, emit: Emit, stopping: Callable[[], bool]) -> None:
        from kernel.systems.toy import runner

        runner.run(order, emit, stopping)

    def artifacts(
        self, spec: Spec, recorded: Mapping[str, Any], curve: Callable[[int, str], list[float]]
    ) -> dict[str, bytes]:
        from kernel.systems.toy import artifacts

        if len({arm.train for arm in spec.arms.values()}) > 1:
            return {}  # the files hold one ranker for each seed
        arms = {name: {"options": arm.options, **recorded[name]} for name, arm in spec.arms.items()}
        runs = recorded[next(iter(arms))]["runs"]
        return artifacts.files(
            arms, {r["seed"]: {name: curve(r["id"], name) for name in ("loss", "dev/loss")} for r in runs}
        )
