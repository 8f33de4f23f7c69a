"""What every task has in common. A task makes questions and splits them, and knows nothing of who answers."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self
from weakref import WeakKeyDictionary

from pydantic import Field

from graphstore.errors import InputError
from graphstore.graph import Graph
from graphstore.spreading import HOPS
from kernel.questions import Question, Split
from kernel.specs.settings import Settings
from kernel.specs.spec import Features, TaskTraits

TEXT = "text"  # the form of questions that are sentences, and whose answers are names
NAMES_SHARE = 0.98
BRIDGE_STARTER: dict[str, Any] = {  # for questions that the model has to finish
    "arms": {"bridge": {"mechanism": "bridge"}, "bridge-rewired": {"like": "bridge", "control": "rewired"}},
    "hypotheses": {"H1": {"claim": "The real graph beats a rewired one", "arm": "bridge", "versus": "bridge-rewired"}},
}
_VISIBLE: WeakKeyDictionary[Graph, Graph | None] = WeakKeyDictionary()  # so that each is indexed once


class QuestionSet(NamedTuple):
    splits: dict[Split, list[Question]]
    summary: dict[str, Any]  # chance, coverage, and the shortcuts' scores on dev and test


class TooFewQuestions(InputError):
    def __init__(self, finding: str, advice: str | None, train: int, held_out: int) -> None:
        """Without `advice`, asking for the `train` and `held_out` questions that the graph gives is the remedy."""
        super().__init__(f"{finding} {advice or 'Lower task.train_items and task.eval_items, or use a larger graph.'}")
        self.finding, self.advice, self.train, self.held_out = finding, advice, train, held_out


class Task(Settings):
    form: ClassVar[str] = TEXT  # each system says which form of question it answers
    answers_are_nodes: ClassVar[bool] = True
    has_paths: ClassVar[bool] = True  # so that a probe can edit them
    graph_is_incidental: ClassVar[bool] = False  # another graph of its making asks about the same things
    linear_probe: ClassVar[bool] = False  # scored by a probe on hidden states, and not at the output head
    starter: ClassVar[dict[str, Any]] = {  # the tables that a new spec for this task begins with
        "arms": {
            "base": {"mechanism": "none"},
            "core": {"mechanism": "core"},
            "core-rewired": {"like": "core", "control": "rewired"},
            "oracle": {"mechanism": "oracle", "channel": "core"},
        },
        "hypotheses": {"H1": {"claim": "The real graph beats a rewired one", "arm": "core", "versus": "core-rewired"}},
    }

    kind: str
    seed: int = Field(default=0, ge=0)
    """Draws the questions and splits, which all arms and seeds share."""
    retrieved_nodes: int = Field(default=32, ge=2, le=256)
    """The most nodes that retrieval hands to a mechanism, unless its arm says otherwise."""
    decoding: Literal["auto", "names", "open"] = "auto"
    """Whether free answers are held to the graph's names. "auto" holds them where 98% of training answers are nodes."""
    held_out_edges: Literal["hidden", "visible"] = "hidden"
    """Whether questions and retrieval may use the edges that an imported benchmark keeps for validation and testing."""

    @property
    def path_hops(self) -> int:
        """The most hops that its questions are known to take."""
        return 1

    @property
    def labels_paths(self) -> bool:
        """Whether training questions come with their paths, as labels."""
        return False

    @property
    def trains_on_stand_ins(self) -> bool:
        """Whether training sees only questions that were written in place of those that it is scored on."""
        return False

    @property
    def retrieval_hops(self) -> int:
        """How far a subgraph is retrieved, unless an arm says otherwise."""
        return max(HOPS, self.path_hops)

    def own_starter(self, graph: Graph) -> dict[str, Any]:
        """Return the `starter` that suits this task's own questions."""
        return self.starter

    def with_embedder(self, pinned: Callable[[], Features]) -> Self:
        """Take the spec's sentence embedder, if writing the questions needs it."""
        return self

    def holds_to_names(self, train: Sequence[Question]) -> bool:
        if self.decoding != "auto":
            return self.decoding == "names"
        return sum(bool(question.true_nodes) for question in train) >= NAMES_SHARE * len(train)

    def identity_of(self, question: Question, entity: Hashable) -> Hashable:
        """Return what a question has in common with those that tell as much. `entity` stands for its topic's name."""
        return self.kind, entity

    def visible(self, graph: Graph) -> Graph:
        """Return the graph that questions are drawn from and that retrievers read."""
        if self.held_out_edges == "visible":
            return graph
        if graph not in _VISIBLE:
            hidden = graph.in_split("valid") | graph.in_split("test")
            _VISIBLE[graph] = graph.keeping(~hidden) if hidden.any() else None
        return _VISIBLE[graph] or graph

    def graph_from(self, name: str, load: Callable[[str], Graph]) -> Graph:
        """The graph to freeze, given the spec's name for it."""
        return load(name)

    def traits(self, graph: str) -> TaskTraits:
        """Describe the task, given the spec's name for its graph."""
        return TaskTraits(questions=f"{self.kind} questions from the graph {graph}")

    @abstractmethod
    def generate(self, graph: Graph) -> QuestionSet: ...
