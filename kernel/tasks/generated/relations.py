"""Which relation joins two nodes? Every relation is an option, and retrieval never sees the asked edge."""

from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any, ClassVar

from graphstore.errors import InputError
from graphstore.graph import Graph
from kernel.questions import Question, Split
from kernel.specs.spec import TaskTraits
from kernel.tasks.generated.task import Asker, Generated

MOST_RELATIONS = 256


class RelationPrediction(Generated):
    answers_are_nodes = False
    has_paths = False
    starter: ClassVar[dict[str, Any]] = {
        "arms": {
            "base": {"mechanism": "none"},
            "pooled": {"mechanism": "pooled"},
            "pooled-rewired": {"like": "pooled", "control": "rewired"},
        },
        "hypotheses": {
            "H1": {
                "claim": "The real graph beats a rewired one",
                "arm": "pooled",
                "versus": "pooled-rewired",
                "metric": "balanced_accuracy",  # relations are very unequal in number
            }
        },
    }

    def drawn(self, graph: Graph) -> dict[Split, list[Question]]:
        if not 2 <= len(graph.relations) <= MOST_RELATIONS:
            raise InputError(
                f"A {self.kind} task needs 2 to {MOST_RELATIONS} relations, and the graph has "
                f'{len(graph.relations)}. Try kind = "fact-qa".'
            )
        return super().drawn(graph)

    def ask(self, asker: Asker, entity: int, split: Split, rng: Random) -> Iterator[Question]:
        options, adjacency = [relation.name for relation in asker.graph.relations], asker.adjacency
        leaving = adjacency.edges[adjacency.starts[entity] : adjacency.starts[entity + 1], 1:].tolist()
        forward = sorted({(relation, tail) for relation, tail in leaving if relation < len(options)})
        joined = Counter(tail for _, tail in forward)
        for relation, tail in rng.sample(forward, len(forward)):
            if joined[tail] == 1 and tail != entity and asker.is_named_alone(tail):
                text = f'Question: How is "{asker.names[entity]}" related to "{asker.names[tail]}"?\nAnswer: It'
                mentions = [asker.mention(text, entity), asker.mention(text, tail)]
                yield Question(text, options, relation, entity, [], [], [], hidden=[entity, tail], mentions=mentions)


class RelationProbe(RelationPrediction):
    """The same training, scored by a linear probe on the last hidden state."""

    linear_probe = True

    def traits(self, graph: str) -> TaskTraits:
        caveat = "A linear probe shows that the answer can be decoded, not that the model uses it."
        return super().traits(graph).model_copy(update={"caveat": caveat})
