"""Which relation joins two nodes? Every relation is an option, and retrieval never sees the asked edge."""

from collections import Counter

from graphstore.errors import InputError
from graphstore.graph import Graph
from kernel.questions import Question
from kernel.specs.spec import TaskTraits
from kernel.tasks.generated import MOST_PER_SOURCE, Asker, Generated
from kernel.tasks.task import QuestionSet

MOST_RELATIONS = 256


class RelationPrediction(Generated):
    answers_are_nodes = False
    has_paths = False

    def generate(self, graph: Graph) -> QuestionSet:
        if not 2 <= len(graph.relations) <= MOST_RELATIONS:
            raise InputError(
                f"A {self.kind} task needs 2 to {MOST_RELATIONS} relations, and the graph has "
                f'{len(graph.relations)}. Try kind = "fact-qa".'
            )
        return super().generate(graph)

    def ask(self, asker: Asker, source: int, *, answerable_only: bool) -> list[Question]:
        options = [relation.name for relation in asker.graph.relations]
        forward = [(r, t) for r, tails in asker.walker.leaving(source).items() if r < len(options) for t in tails]
        joined = Counter(tail for _, tail in forward)
        single = sorted((relation, tail) for relation, tail in forward if joined[tail] == 1 and tail != source)
        return [
            Question(
                f'Question: How is "{asker.names[source]}" related to "{asker.names[tail]}"?\nAnswer: It',
                options,
                relation,
                source,
                option_nodes=[],
                true_nodes=[],
                path=[],
                hidden=[source, tail],
            )
            for relation, tail in asker.rng.sample(single, min(len(single), MOST_PER_SOURCE))
            if asker.is_named_alone(tail)
        ]


class RelationProbe(RelationPrediction):
    """The same training, scored by a linear probe on the last hidden state."""

    linear_probe = True

    def traits(self, graph: str) -> TaskTraits:
        caveat = "A linear probe shows that the answer can be decoded, not that the model uses it."
        return super().traits(graph).model_copy(update={"caveat": caveat})
