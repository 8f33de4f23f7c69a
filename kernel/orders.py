"""The trainer's whole interface: a self-contained work order goes in, and events come out. Both are JSON."""

import json
import platform
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PlainSerializer, PlainValidator, TypeAdapter

from graphstore.graph import Graph
from kernel import provenance
from kernel.failures import Failed
from kernel.predictions import Predictions
from kernel.questions import Question
from kernel.specs.spec import Spec


class Run(NamedTuple):
    id: int
    arm: str
    seed: int


class Pack(NamedTuple):
    id: int
    runs: list[Run]
    checkpoint: str | None = None  # the file to resume from


class Response(NamedTuple):
    """What a system outside kg replied to one request."""

    answer: str | list[str]
    run: int = 0  # the one that asked first, and so paid for it
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cut_short: bool = False  # it reached its limit of tokens


_Graph = Annotated[Graph, PlainValidator(Graph.from_json), PlainSerializer(Graph.to_json)]


@dataclass(frozen=True)
class WorkOrder:
    spec: Spec
    graph: _Graph
    train: list[Question]
    held_out: list[Question]  # the test split, or the dev split for a pilot
    packs: list[Pack]
    progress_checks: int = 0  # how often in a run to log "dev/accuracy"; only ever for a pilot
    device: str = "auto"  # or "cpu", "cuda", "cuda:1"
    checkpoints: str | None = None  # the folder to write them to
    checkpoint_seconds: float = 60.0
    responses: dict[str, Response] = field(default_factory=dict)  # from earlier attempts, by their request's hash
    consented: list[str] = field(default_factory=list)  # the hashes of its code and endpoints, which were allowed

    def to_json(self) -> str:
        return _adapter(WorkOrder).dump_json(self).decode()

    @staticmethod
    def from_json(text: str | bytes) -> WorkOrder:
        order: WorkOrder = _adapter(WorkOrder).validate_json(text)
        return order


@dataclass(frozen=True)
class Started:
    environment: dict[str, Any]  # code, libraries, device and precision

    @classmethod
    def on(cls, device: str, precision: str, libraries: Iterable[str] = ()) -> Started:
        """Describe where the next runs finish, with the versions of kg, Python and the libraries that are named."""
        versions = {"python": platform.python_version()} | {name: version(name) for name in libraries}
        return cls({"device": device, "precision": precision, "code": provenance.code_version(), "libraries": versions})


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
class Responded:
    """These must be kept, so that no later attempt asks for them again. With none, it says that requests are out."""

    responses: dict[str, Response]


@dataclass(frozen=True)
class Finished:
    run: int
    predictions: dict[str, Annotated[Predictions, Field(discriminator="kind")]]  # by probe; "" is the run itself
    metrics: dict[str, float] = field(default_factory=dict)  # those that are not means over questions


Event = Started | Progress | Metrics | Checkpointed | Responded | Finished | Failed
Emit = Callable[[Event], None]
_EVENTS = {kind.__name__: kind for kind in Event.__args__}


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def encode(event: Event) -> str:
    return json.dumps([type(event).__name__, event], default=vars)


def decode(line: str | bytes) -> Event:
    kind, data = json.loads(line)
    event: Event = _adapter(_EVENTS[kind]).validate_python(data)
    return event
