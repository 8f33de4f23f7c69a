"""The trainer's whole interface: a self-contained work order goes in, and events come out. Both are JSON."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from graphstore.graph import Graph
from kernel.failures import Failed
from kernel.specs.spec import Spec
from kernel.tasks.questions import Question


class Run(NamedTuple):
    id: int
    arm: str
    seed: int


class Pack(NamedTuple):
    id: int
    runs: list[Run]
    checkpoint: str | None = None  # the file to resume from


@dataclass(frozen=True)
class WorkOrder:
    spec: Spec
    graph: Graph
    train: list[Question]
    held_out: list[Question]  # the test split, or the dev split for a pilot
    packs: list[Pack]
    progress_checks: int = 0  # how often in a run to log "dev/accuracy"; only ever for a pilot
    device: str = "auto"  # or "cpu", "cuda", "cuda:1"
    checkpoints: str | None = None  # the folder to write them to
    checkpoint_seconds: float = 60.0

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"spec": self.spec.model_dump(), "graph": self.graph.to_json()})

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        data = json.loads(text)
        data["spec"], data["graph"] = Spec.model_validate(data["spec"]), Graph.from_json(data["graph"])
        for split in ("train", "held_out"):
            data[split] = [Question(*question) for question in data[split]]
        data["packs"] = [Pack(id_, [Run(*run) for run in runs], saved) for id_, runs, saved in data["packs"]]
        return cls(**data)


@dataclass(frozen=True)
class Started:
    environment: dict[str, Any]  # code, libraries, device and precision


@dataclass(frozen=True)
class Progress:
    activity: str
    pack: int | None  # the one at work
    fraction: float  # of the whole order
    seconds_left: float | None


@dataclass(frozen=True)
class Metrics:
    """Consecutive steps of a pack's runs. Steps count from 1; names under "warmup/" have their own count."""

    runs: list[int]
    names: list[str]
    first_step: int
    values: list[list[list[float]]]  # [run][name][step]


@dataclass(frozen=True)
class Checkpointed:
    """Every metric up to these steps has been emitted, and none after them."""

    pack: int
    path: str
    warmup_step: int
    step: int


@dataclass(frozen=True)
class Scores:
    """One run on the held-out questions. Lists have one entry per question."""

    options: list[list[float]]  # each option's log-likelihood, or its node's score for "alone"
    answers: list[int]  # the right option, which "edited" moves
    choices: list[int]  # -1 where the scores are not finite
    losses: list[float] | None  # per token of the right answer
    texts: list[str] | None = None  # generated answers; each then has one option, and the choice 0 is a hit


@dataclass(frozen=True)
class Finished:
    run: int
    scores: dict[str, Scores]  # by probe; "" is the run itself
    metrics: dict[str, float] = field(default_factory=dict)  # those that are not means over questions


Event = Started | Progress | Metrics | Checkpointed | Finished | Failed
Emit = Callable[[Event], None]
_EVENTS = {kind.__name__: kind for kind in Event.__args__}


def encode(event: Event) -> str:
    return json.dumps([type(event).__name__, event], default=vars)


def decode(line: str | bytes) -> Event:
    kind, data = json.loads(line)
    if kind == "Finished":
        data["scores"] = {probe: Scores(**scores) for probe, scores in data["scores"].items()}
    event: Event = _EVENTS[kind](**data)
    return event
