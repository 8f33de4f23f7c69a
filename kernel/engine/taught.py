"""Which training questions go through the model."""

from collections.abc import Sequence
from random import Random

from graphstore.graph import Graph
from kernel.questions import Question
from kernel.specs.spec import Arm


def taught_count(arm: Arm, available: int) -> int:
    """A retriever that learns has had all the questions, so the steps that follow it need only those they can show."""
    is_cut = arm.traits.warmup_steps > 0 and not arm.traits.own_warmup_steps and not arm.text
    return min(available, max(1, arm.train.steps) * arm.train.batch_size) if is_cut else available


def taught(arm: Arm, train: Sequence[Question], graph: Graph) -> Sequence[Question]:
    """Return the training questions that go through the model."""
    if arm.lora and arm.lora.memorise:
        return [*train, *_as_statements(graph, arm.train.steps * arm.train.batch_size)]
    count = taught_count(arm, len(train))
    return Random(0).sample(train, count) if count < len(train) else train


def _as_statements(graph: Graph, most: int) -> list[Question]:
    """Turn edges into sentences for the model to finish."""
    rows, nodes = Random(0).sample(range(len(graph.triples)), min(most, len(graph.triples))), graph.nodes
    return [
        Question(
            f"{nodes[head].name} {graph.relations[relation].name}", [nodes[tail].name], 0, head, [tail], [tail], []
        )
        for head, relation, tail in graph.triples[rows].tolist()
    ]
