"""What a system says about itself. A system is anything that answers questions.

Declarations are read by the worker and by commands, so a system imports torch only inside the methods that need it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

from graphstore.controls import INTACT, offered
from graphstore.errors import InputError
from graphstore.graph import Graph
from kernel.asking.reply import Reply
from kernel.metrics import METRICS
from kernel.orders import Emit, Run, WorkOrder
from kernel.predictions import Choices, Generations, NodeSets, Predictions, Ranks, Row
from kernel.probes import PROBES
from kernel.questions import Question
from kernel.specs.settings import Settings, choice, parse
from kernel.specs.spec import Arm, ArmTraits, Spec, Train
from kernel.specs.specfiles import Written
from kernel.tasks.task import TEXT, Task
from kernel.usercode import loading
from kernel.usercode.parts import Code, Part, is_reference, part_named

SHARED_KEYS = ("system", "like", "sweep", *Train.model_fields)  # that an arm of any system takes


class ArmDraft(NamedTuple):
    """An arm as written, once `like` and `sweep` have been applied and its training settings taken out."""

    where: str  # its place in the spec, for messages
    system: str
    keys: Written
    train: Train
    task: Task
    others: Mapping[str, Written]  # the keys of every arm, by name
    code: Mapping[str, Code]  # the user's own, by file

    def part(self, key: str, value: object, known: Collection[str]) -> str | Part:
        """Check that a key's value is one of the `known` names, or else return the user's own part that it names."""
        if is_reference(value):
            return part_named(value, self.code)
        if isinstance(value, str) and value.endswith(".py"):
            raise InputError(f'{self.where}.{key} = {value!r} names only a file. Write "{value}:NAME".')
        return choice(value, known, f"{self.where}.{key}")

    def check_control(self) -> None:
        if isinstance(control := self.part("control", self.keys.get("control", INTACT), offered()), Part):
            loading.check_call(control, ("graph", "seed"), {}, f"{self.where}.control")


class Probes(NamedTuple):
    always: frozenset[str] = frozenset()
    possible: frozenset[str] = frozenset()


class Forecast(NamedTuple):
    seconds: float
    memory_bytes: int  # at least
    cache_bytes: int  # on top of that, but it goes to disk when memory is short
    free_bytes: int
    device: str
    precision: str
    engines: dict[str, str]  # by model: whether it takes the fast path or the plain one, and why


class FinishedRun(NamedTuple):
    """What the ledger keeps of a run, from which its system can load it."""

    spec: Spec
    graph: Graph
    train: Sequence[Question]
    arm: str
    seed: int
    weights: tuple[Path, int] | None  # its pack's last checkpoint and its row there, if it trained
    other_graph: Graph | None = None  # to answer from, in place of the one that it was trained on


class TrainedRun(Protocol):
    """A finished run, loaded to answer questions that are typed in."""

    notices: list[str]  # what to know before asking it

    def ask(self, text: str) -> Reply: ...

    def perplexity(self, passages: Sequence[str]) -> dict[str, dict[str, float]]: ...


class System(ABC):
    form: ClassVar[str] = TEXT  # of the questions that it answers
    mechanism: ClassVar[str] = ""  # what tables show for its arms, unless each arm chooses one
    makes: ClassVar[type[Generations | Ranks | NodeSets]] = Generations
    """The type of its answers to questions without options. It answers those with options as `Choices`."""

    runs_model: ClassVar[bool] = False
    """Whether it runs a language model itself, so that it can give a loss, and say what that model knows."""
    repeatable: ClassVar[bool] = True
    """Whether all that decides its answers is frozen, so that one experiment may reuse another's runs."""

    Options: ClassVar[type[Settings]] = Settings  # the keys that its arms take
    also_takes: ClassVar[str] = "Its arms take only `like`, `sweep`, the keys of `[train]`, and these:"  # for the docs

    def arm(self, draft: ArmDraft) -> Arm:
        """Check an arm's keys, and fill in every default."""
        keys = dict(draft.keys)
        choice(keys.pop("mechanism", self.mechanism), [self.mechanism], f"{draft.where}.mechanism")
        options = parse(self.Options, keys, draft.where, also_known=SHARED_KEYS)
        traits = self.traits(options)
        return Arm(mechanism=self.mechanism, train=draft.train, options=options.model_dump(), traits=traits)

    def traits(self, options: Any) -> ArmTraits:
        return ArmTraits()

    def fitted(self, arm: Arm, where: str, model: str, depth: int) -> Arm:
        """Check an arm that uses a language model against that model's number of layers."""
        return arm

    def probes(self, spec: Spec, arm: str) -> Probes:
        return Probes()

    def lacking(self, spec: Spec, arm: str, held_out: Sequence[Question]) -> str | None:
        """Say why an arm cannot be scored on these questions, in words that follow its name, or return None."""
        return None

    def metrics(self, spec: Spec, arm: str, probe: str) -> set[str]:
        """Return the metrics that a hypothesis may judge this arm or probe by."""
        made = {self.makes, *[Choices] * (self.form == TEXT)}
        own = spec.metrics if self.form == TEXT and not (probe and PROBES[probe].moves_answers) else []
        usable = {name: each for name, each in METRICS.items() if self.runs_model or not each.needs_model}
        return {*own, *(name for name, metric in usable.items() if made & set(metric.reads))}

    def predictions(self, rows: Sequence[Row]) -> Predictions:
        """Read a run's predictions back from the database."""
        return (Choices if rows[0].text is None else self.makes).from_rows(rows)

    def pack_key(self, spec: Spec, run: Run) -> Hashable:
        """Runs with equal keys train together, in one pack. By default each run is alone."""
        return run

    def most_runs(self, arm: Arm) -> int:
        """Return the most runs in one pack."""
        return 16

    def needs_device(self, arm: Arm) -> bool:
        """Say whether the arm must have a GPU, or the CPU's cores, to itself."""
        return True

    def cost(self, arm: Arm) -> float:
        """Return about how much training one run is, to spread packs over devices. It is 0 if nothing trains."""
        return max(1, arm.train.steps) * arm.train.batch_size * arm.traits.trains

    def forecast(self, spec: Spec, train: Sequence[Question], held_out: Sequence[Question]) -> Forecast | None:
        """Estimate the time and memory of the spec, which holds only this system's arms, or refuse what cannot run."""
        return None

    @abstractmethod
    def run(self, order: WorkOrder, emit: Emit, stopping: Callable[[], bool]) -> None:
        """Train and score the order's packs. Once `stopping()` is true, save a checkpoint and return."""

    def load(self, run: FinishedRun, device: str) -> TrainedRun:
        system = run.spec.arms[run.arm].system
        raise InputError(f"{run.arm} is an arm of the system {system}, which has no language model to ask.")

    def weights_of(self, checkpoint: Path, rows: Sequence[int], pack: int, folder: Path) -> Path:
        """Write a pack's last checkpoint with only these rows. Only a system whose runs share one is ever asked."""
        raise NotImplementedError

    def artifacts(
        self, spec: Spec, recorded: Mapping[str, Any], curve: Callable[[int, str], list[float]]
    ) -> dict[str, bytes]:
        """Return files of its own for a finished experiment's export, given each arm's results and any run's curves."""
        return {}
