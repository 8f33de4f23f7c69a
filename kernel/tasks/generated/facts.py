"""One-hop factual questions, as in the original study.

Wrong options end the same relation elsewhere in the graph, so their kind gives nothing away. They are not near the
topic entity, so relevance alone can answer, and the shortcut "highest activation" shows how well.
"""

from collections.abc import Sequence
from random import Random

from graphstore.graph import Graph
from kernel.questions import Split
from kernel.tasks.generated.paths import OPTIONS, Draws, PathQuestions, Pool
from kernel.tasks.generated.task import Asker
from kernel.tasks.shortcuts import ACTIVATION, TOUCHED, USUAL_ACTIVATION


class FactQA(PathQuestions):
    unbalanced = frozenset({ACTIVATION, USUAL_ACTIVATION, TOUCHED})

    def worded(self, asker: Asker, entity: int, path: Sequence[int], split: Split, rng: Random) -> str:
        return f'Question: "{asker.names[entity]}" {asker.words[path[0]]} what?\nAnswer:'

    def pools(self, draws: Draws) -> list[tuple[Pool, int]]:
        return [(draws.same_relation_elsewhere, OPTIONS), (draws.any_end_of_the_relation, OPTIONS)]

    def advice(self, graph: Graph, available: int) -> str | None:
        needs = f"Each needs a relation that ends at {OPTIONS} or more nodes whose names are within task.longest_name."
        return None if available else needs
