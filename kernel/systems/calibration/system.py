from collections.abc import Callable
from typing import Any

from graphstore.controls import INTACT, offered
from kernel.orders import Emit, WorkOrder
from kernel.retrievers import DEFAULT_RETRIEVER
from kernel.specs.settings import Settings, choice
from kernel.specs.spec import Arm, ArmTraits
from kernel.systems.calibration.rules import RULES
from kernel.systems.system import ArmDraft, System


class Calibration(System):
    mechanism = "rule"

    class Options(Settings):
        rule: str
        """constant, lookup-table, relation-types, degree, activation, node-order, name-overlap, retrieved or
        every-trick, which are impostors; or follower or follower-with-activation, which are honest."""
        control: str = INTACT
        """How the graph is corrupted first."""

    def arm(self, draft: ArmDraft) -> Arm:
        keys = {key: value for key, value in draft.keys.items() if key not in ("retriever", "retrieval", "traits")}
        arm, task = super().arm(draft._replace(keys=keys)), draft.task
        choice(arm.options["rule"], RULES, f"{draft.where}.rule")
        parts = {
            "control": choice(arm.options["control"], offered(), f"{draft.where}.control"),
            "options": {"rule": arm.options["rule"]},
            "retriever": DEFAULT_RETRIEVER,
            "retrieval": {"retrieved_nodes": task.retrieved_nodes, "hops": task.retrieval_hops},
        }
        return arm.model_copy(update=parts)

    def traits(self, options: Any) -> ArmTraits:
        return ArmTraits(reads_graph=True, supervision="which nodes are answers")

    def needs_device(self, arm: Arm) -> bool:
        return False

    def run(self, order: WorkOrder, emit: Emit, stopping: Callable[[], bool]) -> None:
        from kernel.systems.calibration import runner

        runner.run(order, emit, stopping)
