"""The evidence toy as a task. Each seed draws graphs of its own, so a question here only holds a graph's place."""

from collections.abc import Callable
from typing import Any, ClassVar

from graphstore.graph import Graph, GraphBuilder
from kernel.questions import Question, Split
from kernel.specs.spec import TaskTraits
from kernel.tasks.task import QuestionSet, Task

SIZES: dict[Split, int] = {"train": 256, "dev": 64, "test": 128}  # graphs for each seed


class EvidenceToy(Task):
    form = "toy-graphs"
    starter: ClassVar[dict[str, Any]] = {
        "train": {"steps": 500, "learning_rate": 0.03},
        "arms": {"bridge": {"evidence": "bridge"}, "induced": {"evidence": "induced"}},
        "hypotheses": {
            "H1": {"claim": "Keeping the bridges helps", "arm": "bridge", "versus": "induced", "metric": "micro_f1"}
        },
    }

    def graph_from(self, name: str, load: Callable[[str], Graph]) -> Graph:
        return GraphBuilder().build()

    def traits(self, graph: str) -> TaskTraits:
        return TaskTraits(questions="the evidence toy's random graphs", makes_graph=True)

    def generate(self, graph: Graph) -> QuestionSet:
        splits = {
            split: [
                Question(f"Each seed's {split} graph {i}", ["its set of endpoints"], 0, i, [], [], [], free=True)
                for i in range(count)
            ]
            for split, count in SIZES.items()
        }
        return QuestionSet(splits, {})
