"""Questions, and what every task that makes them has in common."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from graphstore.errors import InputError
from graphstore.graph import Graph
from kernel.specs.settings import Settings
from kernel.specs.spec import Arm

Split = Literal["train", "dev", "test"]
LANGUAGE_MODEL = "language-model"


def framed(question: str) -> str:
    """A question in a user's own words, as a prompt."""
    return f"Question: {question}\nAnswer:"


class Question(NamedTuple):
    """One item. A mechanism is shown `text` alone; the rest is for labels, shortcuts and probes."""

    text: str
    options: list[str]
    answer: int  # the right one of `options`
    source: int  # the node that it asks about, and the unit of the statistics
    option_nodes: list[int]
    true_nodes: list[int]  # every retrieved node that would be a right answer
    path: list[int]  # the directed relations from the source to the answer
    hidden: list[int] = []  # noqa: RUF012  # two nodes whose edges retrieval must not see
    topics: list[int] = []  # noqa: RUF012  # nodes to start from, where a file gives them; else the text is linked
    free: bool = False  # the answer is generated, and `options` lists the accepted ones
    tags: list[str] = []  # noqa: RUF012  # to slice results by


class QuestionSet(NamedTuple):
    splits: dict[Split, list[Question]]
    summary: dict[str, Any]  # chance, coverage, and the shortcuts' scores on dev and test


class TooFewQuestions(InputError):
    def __init__(self, message: str, available: int) -> None:
        super().__init__(message)
        self.available = available


class Task(Settings):
    runner: ClassVar[str] = LANGUAGE_MODEL
    mechanism: ClassVar[str] = ""  # another runner has one mechanism, with these options
    arm_options: ClassVar[type[Settings]] = Settings
    metrics: ClassVar[tuple[str, ...]] = ("accuracy", "balanced_accuracy", "loss", "gate")  # for hypotheses
    answers_are_nodes: ClassVar[bool] = True
    has_paths: ClassVar[bool] = True  # so that a probe can edit them
    linear_probe: ClassVar[bool] = False  # scored by a probe on hidden states, and not at the output head

    kind: str
    seed: int = Field(default=0, ge=0)
    """Draws the questions and splits, which all arms and seeds share."""
    retrieved_nodes: int = Field(default=32, ge=2, le=256)
    """The most nodes that retrieval hands to a mechanism."""

    def graph_from(self, name: str, load: Callable[[str], Graph]) -> Graph:
        """The graph to freeze, given the spec's name for it."""
        return load(name)

    def trained_once(self, arm: Arm, seed: int) -> Hashable:
        """Under another runner, runs with the same key share one training. With None, a run shares nothing."""
        return None

    @abstractmethod
    def generate(self, graph: Graph) -> QuestionSet: ...
