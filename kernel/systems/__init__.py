"""Systems answer questions, and each arm names one. A new system is one file and one line here."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from kernel.orders import Emit, Event, Pack, Progress, WorkOrder
from kernel.specs.spec import Spec
from kernel.systems.calibration.system import Calibration
from kernel.systems.language_model.system import LanguageModelSystem
from kernel.systems.link_prediction.system import LinkPredictor
from kernel.systems.system import System
from kernel.systems.toy.system import Toy

SYSTEMS: dict[str, System] = {
    "language-model": LanguageModelSystem(),
    "link-prediction": LinkPredictor(),
    "toy": Toy(),
    "calibration": Calibration(),
}


def system_of(spec: Spec, arm: str) -> System:
    return SYSTEMS[spec.arms[arm].system]


def shares(spec: Spec) -> dict[System, Spec]:
    """Return each of a spec's systems, with the spec cut down to its arms."""
    return {
        system: spec.model_copy(update={"arms": {k: arm for k, arm in spec.arms.items() if arm.system == name}})
        for name, system in SYSTEMS.items()
        if any(arm.system == name for arm in spec.arms.values())
    }


def run(order: WorkOrder, emit: Emit, stopping: Callable[[], bool] = lambda: False) -> None:
    """Hand each system its packs in turn."""
    by_system: dict[System, list[Pack]] = {}
    for pack in order.packs:
        by_system.setdefault(system_of(order.spec, pack.runs[0].arm), []).append(pack)

    def emit_share(number: int, event: Event) -> None:
        if isinstance(event, Progress) and len(by_system) > 1:
            left = event.seconds_left if number == len(by_system) - 1 else None
            event = replace(event, fraction=(number + event.fraction) / len(by_system), seconds_left=left)
        emit(event)

    for number, (system, packs) in enumerate(by_system.items()):
        if not stopping():
            system.run(replace(order, packs=packs), partial(emit_share, number), stopping)
