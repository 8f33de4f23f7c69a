"""What a run's evidence depends on. Runs with equal views share their evidence."""

import json
from typing import NamedTuple

from graphstore.controls import INTACT
from graphstore.evidence import Evidence
from graphstore.graph import Graph
from graphstore.hashing import canonical_json
from kernel.evidence.controls import control_of
from kernel.questions import Question
from kernel.retrievers import retriever_of
from kernel.retrievers.retriever import LearnedRetriever, Retriever
from kernel.specs.spec import Arm
from kernel.usercode.parts import Part


class Retrieval(NamedTuple):
    """A retriever's name with its options, in a form that can be a key."""

    retriever: str | Part  # empty for a system that is handed the graph itself
    options: str  # as JSON

    @classmethod
    def of(cls, arm: Arm) -> Retrieval:
        return cls(arm.part("retriever"), canonical_json(arm.retrieval))

    @property
    def kind(self) -> type[Retriever]:
        return retriever_of(self.retriever)

    @property
    def reads_whole_graph(self) -> bool:
        return not self.retriever or self.kind.reads_whole_graph

    @property
    def finds_bridges(self) -> bool:
        return bool(self.retriever) and self.kind.finds_bridges

    @property
    def limit(self) -> int:
        return int(json.loads(self.options)["retrieved_nodes"])

    def on(self, graph: Graph) -> Retriever:
        return self.kind(graph, self.kind.Options.model_validate_json(self.options))


class View(NamedTuple):
    retrieval: Retrieval
    control: str | Part = INTACT
    seed: int = 0
    probe: str = ""
    oracle: bool = False  # it is shown the right answer's node, and nothing else
    edges: bool = True  # whether its reader has any use for the evidence's edges

    @classmethod
    def of(cls, arm: Arm, seed: int, probe: str = "") -> View:
        view = cls(Retrieval.of(arm), arm.part("control"), seed, probe, bool(arm.channel), arm.traits.reads_edges)
        return view if probe or view.learns or control_of(view.control).changes_anything else view._replace(seed=0)

    @property
    def learns(self) -> bool:
        """Whether a retriever must be trained for it first."""
        retrieves = bool(self.retrieval.retriever) and not self.oracle and not control_of(self.control).blind
        return retrieves and issubclass(self.retrieval.kind, LearnedRetriever)

    @property
    def needs_model(self) -> bool:
        """Whether retrieving for it loads torch."""
        return self.learns or self.retrieval.kind.reads_features

    def sought(self, question: Question) -> Question:
        """Return the part of a question that the view's retriever answers."""
        return question.to_bridge() if self.retrieval.finds_bridges else question

    @property
    def as_trained(self) -> View:
        """The view that its retriever is trained under, which arms and probes can share."""
        return View(self.retrieval, self.control, self.seed)


class Shown(NamedTuple):
    evidence: Evidence
    question: Question  # with the answer that is right given this evidence, which an edit moves
