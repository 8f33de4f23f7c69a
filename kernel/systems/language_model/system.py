from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

from graphstore.errors import InputError
from kernel.evidence.prompts import Prompting
from kernel.orders import Emit, Run, WorkOrder
from kernel.probes import PROBES
from kernel.questions import Question
from kernel.specs.spec import Arm, Spec
from kernel.systems.system import ArmDraft, FinishedRun, Forecast, Probes, System, TrainedRun

# Runs in one pack may differ in these.
FREE_IN_A_PACK: Any = {"control": True, "channel": True, "probes": True, "traits": True, "train": {"learning_rate"}}
EARLY = 0.13  # of the depth, where a write at the topic leaves the model most of its layers to look facts up


class LanguageModelSystem(System):
    runs_model = True

    def arm(self, draft: ArmDraft) -> Arm:
        from kernel.systems.language_model import arms

        return arms.resolved(draft)

    def fitted(self, arm: Arm, where: str, model: str, depth: int) -> Arm:
        adapted = arm.lora.layers if arm.lora else []
        for key, layers in (("layers", arm.layers), ("unfreeze", arm.unfreeze), ("lora.layers", adapted)):
            if max(layers, default=0) >= depth:
                raise InputError(f"{where}.{key} = {layers}, but {model} has only layers 0 to {depth - 1}.")
        usual = round(depth * EARLY) if arm.positions == "topic" else depth // 2
        layers = sorted(set(arm.layers)) or [usual] * arm.traits.injects
        unfreeze = sorted(set(range(depth) if arm.whole_model else arm.unfreeze))
        lora = arm.lora and arm.lora.model_copy(update={"layers": sorted(set(adapted or range(depth)))})
        return arm.model_copy(update={"layers": layers, "unfreeze": unfreeze, "lora": lora})

    def probes(self, spec: Spec, arm: str) -> Probes:
        from kernel.systems.language_model import arms

        return arms.probes(spec, arm)

    def lacking(self, spec: Spec, arm: str, held_out: Sequence[Question]) -> str | None:
        from kernel.systems.language_model import arms

        return arms.lacking(spec, arm, held_out)

    def metrics(self, spec: Spec, arm: str, probe: str) -> set[str]:
        found = super().metrics(spec, arm, probe)
        if probe:
            return found if PROBES[probe].has_loss else found - {"loss"}
        return found | {"gate"} if spec.arms[arm].traits.injects else found

    def pack_key(self, spec: Spec, run: Run) -> Hashable:
        """Runs train together when they read the same prompts and differ only in seed, evidence, probes and rate."""
        arm = spec.channel_of(run.arm)
        return (arm.model_dump_json(exclude=FREE_IN_A_PACK), Prompting.of(arm, run.seed)) if arm.packs else run

    def most_runs(self, arm: Arm) -> int:
        """Each run has its own copy of an unfrozen layer. The queue halves a pack that is still too large."""
        return max(1, super().most_runs(arm) // max(1, len(arm.unfreeze)))

    def forecast(self, spec: Spec, train: Sequence[Question], held_out: Sequence[Question]) -> Forecast:
        from kernel.systems.language_model import forecast

        return forecast.of(spec, train, held_out)

    def run(self, order: WorkOrder, emit: Emit, stopping: Callable[[], bool]) -> None:
        from kernel.engine import sweep

        sweep.run(order, emit, stopping)

    def load(self, run: FinishedRun, device: str) -> TrainedRun:
        from kernel.systems.language_model import trained

        return trained.load(run, device)

    def weights_of(self, checkpoint: Path, rows: Sequence[int], pack: int, folder: Path) -> Path:
        from kernel.engine import slicing

        return slicing.of_rows(checkpoint, rows, pack, folder)
