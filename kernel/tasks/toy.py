"""The evidence toy as a task. Each seed draws graphs of its own, so a question here only holds a graph's place."""

from collections.abc import Callable, Hashable
from typing import Literal

from pydantic import Field

from graphstore.graph import Graph, GraphBuilder
from kernel.specs.settings import Settings
from kernel.specs.spec import Arm
from kernel.tasks.questions import Question, QuestionSet, Task


class ToyArm(Settings):
    edges: Literal["intact", "reversed", "removed"] = "intact"
    """What is done to the test graphs, with the weights and labels left as they are."""
    evidence: Literal["none", "empty", "induced", "bridge", "steiner"] = "none"
    """The edges that a reader is handed. With none, the ranker answers by the signs of its logits."""
    k: int = Field(default=3, ge=1, le=12)
    """How many of the ranker's top nodes are candidates."""
    reader: Literal["symbolic", "model"] = "symbolic"
    """Exact traversal of the evidence, or the backbone."""


class EvidenceToy(Task):
    runner = "toy"
    mechanism = "toy"
    arm_options = ToyArm
    metrics = ("micro_f1", "set_em")

    def graph_from(self, name: str, load: Callable[[str], Graph]) -> Graph:
        return GraphBuilder().build()

    def trained_once(self, arm: Arm, seed: int) -> Hashable:
        return seed, arm.train

    def generate(self, graph: Graph) -> QuestionSet:
        from kernel.runners.toy.graphs import SIZES  # which imports this package

        splits = {
            split: [
                Question(f"Each seed's {split} graph {i}", ["its set of endpoints"], 0, i, [], [], [], free=True)
                for i in range(count)
            ]
            for split, count in SIZES.items()
        }
        return QuestionSet(splits, {})
