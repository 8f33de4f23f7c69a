"""Link prediction, to check the core's propagation against published work. No language model takes part.

Each held-out edge is asked in both directions, and its answer ranked among all entities, leaving out the
other true answers. Ties take their mean rank.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from graphstore.errors import InputError
from graphstore.graph import Graph, GraphBuilder, Ints, with_inverses
from kernel.questions import Question, Split
from kernel.specs.spec import TaskTraits
from kernel.tasks.task import QuestionSet, Task

UNSEEN = "unseen"  # the region of the second graph's nodes


class LinkPrediction(Task):
    form = "links"
    starter: ClassVar[dict[str, Any]] = {
        "train": {"steps": 1500, "batch_size": 32, "learning_rate": 0.005, "schedule": "linear"},
        "arms": {"paths": {"hops": 3}, "one-hop": {"hops": 1}},
        "hypotheses": {
            "H1": {"claim": "Longer paths beat direct edges", "arm": "paths", "versus": "one-hop", "metric": "mrr"}
        },
    }

    test_graph: str = ""
    """For the inductive setting: a second graph, of other entities, whose test edges are asked over its train edges."""

    def graph_from(self, name: str, load: Callable[[str], Graph]) -> Graph:
        """Both graphs are frozen as one, side by side."""
        if not self.test_graph:
            return load(name)
        first, second, both = load(name), load(self.test_graph), GraphBuilder()
        for relation in sorted({r.name for r in second.relations} - {r.name for r in first.relations}):
            raise InputError(f"task.test_graph has the relation {relation!r}, which {name} gives no way to learn.")
        relations = {relation.name: relation for relation in first.relations}
        for graph, region in ((first, "seen"), (second, UNSEEN)):
            keys = [both.node(n.kind, n.name, key=f"{region}/{n.key}", region=region) for n in graph.nodes]
            for head, relation_at, tail, claim in graph.facts.tolist():
                both.edge(
                    keys[head],
                    relations[graph.relations[relation_at].name],
                    keys[tail],
                    split=graph.claims[claim].split,
                )
        return both.build()

    def traits(self, graph: str) -> TaskTraits:
        return super().traits(graph).model_copy(update={"makes_graph": bool(self.test_graph)})

    def generate(self, graph: Graph) -> QuestionSet:
        unseen = np.array([node.region == UNSEEN for node in graph.nodes])[graph.triples[:, 0]]
        sides = {"train": ~unseen, "valid": ~unseen, "test": unseen == bool(self.test_graph)}
        edges = {name: graph.triples[graph.in_split(name) & side] for name, side in sides.items()}
        if missing := [name for name, each in edges.items() if not len(each)]:
            raise InputError(
                f"Link prediction needs a graph with splits, and this one has no {missing[0]} edges. "
                "Import a folder that holds train, valid and test files."
            )
        # Training reads its edges from the graph itself.
        held_out: dict[Split, Ints] = {"train": edges["train"][:0], "dev": edges["valid"], "test": edges["test"]}
        return QuestionSet({split: _asked(graph, each) for split, each in held_out.items()}, {})


def _asked(graph: Graph, triples: Ints) -> list[Question]:
    nodes, words = graph.nodes, graph.wordings
    return [
        Question(f'"{nodes[h].name}" {words[r]} what?', [nodes[t].name], 0, h, [t], [], [r], free=True)
        for h, r, t in with_inverses(triples, len(graph.relations)).tolist()
    ]
