"""What every task has in common. A task makes questions and splits them, and knows nothing of who answers."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from graphstore.errors import InputError
from graphstore.graph import Graph
from kernel.questions import Question, Split
from kernel.specs.settings import Settings
from kernel.specs.spec import TaskTraits

TEXT = "text"  # the form of questions that are sentences, and whose answers are names


class QuestionSet(NamedTuple):
    splits: dict[Split, list[Question]]
    summary: dict[str, Any]  # chance, coverage, and the shortcuts' scores on dev and test


class TooFewQuestions(InputError):
    def __init__(self, message: str, available: int) -> None:
        super().__init__(message)
        self.available = available


class Task(Settings):
    form: ClassVar[str] = TEXT  # each system says which form of question it answers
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

    def traits(self, graph: str) -> TaskTraits:
        """Describe the task, given the spec's name for its graph."""
        return TaskTraits(questions=f"{self.kind} questions from the graph {graph}")

    @abstractmethod
    def generate(self, graph: Graph) -> QuestionSet: ...
