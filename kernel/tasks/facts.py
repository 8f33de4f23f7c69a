"""One-hop factual questions, as in the original study.

Wrong options end the same relation elsewhere in the graph, so their kind gives nothing away. They are not
near the source, so relevance alone can answer: the shortcut "highest activation" shows how well.
"""

from graphstore.graph import Graph
from kernel.questions import Question
from kernel.tasks.generated import OPTIONS, Asker, Generated

DRAWS = 200  # edges of the relation from which the wrong options are taken


class FactQA(Generated):
    def ask(self, asker: Asker, source: int, *, answerable_only: bool) -> list[Question]:
        retrieved = set(asker.retriever.retrieve([source], self.retrieved_nodes).nodes.tolist())
        questions = []
        for relation, true in sorted(asker.walker.leaving(source).items()):
            right = asker.draw(asker.pool((true & retrieved if answerable_only else true) - {source}), 1, set())
            # Drawn by edge and not by node, so that a common answer is a common wrong option too.
            tails = asker.walker.tails(relation)
            taken = {asker.names[node] for node in (source, *true)}
            wrong: list[int] = []
            for node in tails[asker.rng.sample(range(len(tails)), min(DRAWS, len(tails)))].tolist():
                if len(wrong) < OPTIONS - 1:
                    wrong += asker.draw(asker.pool([node]), 1, taken)
            if right and len(wrong) == OPTIONS - 1:
                text = f'Question: "{asker.names[source]}" {asker.words[relation]} what?\nAnswer:'
                questions.append(asker.question(text, source, [relation], right[0], wrong, true & retrieved))
        return questions

    def advice(self, graph: Graph, available: int) -> str | None:
        needs = f"Each needs a relation that ends at {OPTIONS} or more nodes with short names: see task.longest_name."
        return None if available else needs
