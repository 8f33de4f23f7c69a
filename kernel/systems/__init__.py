"""Systems answer questions, and each arm names one. A new system is one file and one line here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from kernel.metrics import own
from kernel.orders import Emit, Event, Finished, Pack, Progress, WorkOrder
from kernel.predictions import Choices, Generations, Predictions
from kernel.probes import PROBES
from kernel.questions import Question
from kernel.specs.spec import Spec
from kernel.systems.calibration.system import Calibration
from kernel.systems.external.python import PythonSystem
from kernel.systems.external.served import ServedModel
from kernel.systems.language_model.system import LanguageModelSystem
from kernel.systems.link_prediction.system import LinkPredictor
from kernel.systems.system import System
from kernel.systems.toy.system import Toy
from kernel.usercode.parts import is_reference

SYSTEMS: dict[str, System] = {
    "language-model": LanguageModelSystem(),
    "link-prediction": LinkPredictor(),
    "served": ServedModel(),
    "toy": Toy(),
    "calibration": Calibration(),
}
OWN_SYSTEM = PythonSystem()  # for every arm that names a user's function


def system_of(spec: Spec, arm: str) -> System:
    return OWN_SYSTEM if is_reference(name := spec.arms[arm].system) else SYSTEMS[name]


def shares(spec: Spec) -> dict[System, Spec]:
    """Return each of a spec's systems, with the spec cut down to its arms."""
    of_arm = {name: system_of(spec, name) for name in spec.arms}
    return {
        system: spec.model_copy(update={"arms": {k: arm for k, arm in spec.arms.items() if of_arm[k] is system}})
        for system in dict.fromkeys(of_arm.values())
    }


def with_own_scores(spec: Spec, probe: str, made: Predictions, questions: Sequence[Question]) -> Predictions:
    """Add what the user's own metrics give each answer. This runs their code."""
    if not spec.metrics or not isinstance(made, Choices | Generations) or (probe and PROBES[probe].moves_answers):
        return made
    ranges = {part: spec.metric(part.reference).range for part in spec.own_metrics()}
    return replace(made, own={part.reference: own.values(part, ends, made, questions) for part, ends in ranges.items()})


def run(order: WorkOrder, emit: Emit, stopping: Callable[[], bool] = lambda: False) -> None:
    """Hand each system its packs in turn."""
    by_system: dict[System, list[Pack]] = {}
    for pack in order.packs:
        by_system.setdefault(system_of(order.spec, pack.runs[0].arm), []).append(pack)

    def emit_share(number: int, event: Event) -> None:
        if isinstance(event, Progress) and len(by_system) > 1:
            left = event.seconds_left if number == len(by_system) - 1 else None
            event = replace(event, fraction=(number + event.fraction) / len(by_system), seconds_left=left)
        if isinstance(event, Finished):
            scored = {k: with_own_scores(order.spec, k, each, order.held_out) for k, each in event.predictions.items()}
            event = replace(event, predictions=scored)
        emit(event)

    for number, (system, packs) in enumerate(by_system.items()):
        if not stopping():
            system.run(replace(order, packs=packs), partial(emit_share, number), stopping)
