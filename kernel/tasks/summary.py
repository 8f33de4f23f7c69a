"""What every text task reports about its questions: linking, coverage, the ceiling, the hops and the shortcuts."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from graphstore.graph import Graph
from graphstore.paths.adjacency import Adjacency
from kernel.questions import UNANSWERABLE, Question, Split
from kernel.tasks import reach
from kernel.tasks.shortcuts import OF_A_SUBGRAPH, Shortcuts
from kernel.tasks.task import QuestionSet, Task

CEILING = "exact traversal"  # it is stored with the shortcuts, but is what a perfect reasoner scores
SHORTCUT_SAMPLE, PATH_SAMPLE = 2000, 200  # questions of a split, evenly spaced


def summarised(task: Task, whole: Graph, splits: dict[Split, list[Question]], **more: Any) -> QuestionSet:
    """Mark the held-out questions whose answer training never paired with their path, and measure the whole set.

    Coverage and hops are of the dev split, since a pilot is shown them.
    """
    graph = task.visible(whole)
    shortcuts, scores = Shortcuts(graph, splits["train"], task.retrieved_nodes, task.retrieval_hops), {}
    summary: dict[str, Any] = {"linked": fmean(question.entity >= 0 for each in splits.values() for question in each)}
    for split in ("test", "dev"):
        questions = splits[split] = [q._replace(unseen=shortcuts.is_unseen(q)) for q in splits[split]]
        sample, totals = _spaced(questions, SHORTCUT_SAMPLE), Counter[str]()
        for question in sample:
            totals.update(shortcuts.credits(question))
        # Where there is only one relation, the nearest node is the end of the path, and is no shortcut.
        left_out = OF_A_SUBGRAPH if len(graph.relations) == 1 else ()
        scores[split] = {name: total / len(sample) for name, total in totals.items() if name not in left_out}
        if all(question.bridges for question in sample) and 2 * sum(q.goes_on for q in sample) > len(
            sample
        ):  # The graph's part ends there, so it sets no ceiling.
            bridged = [question.to_bridge() for question in _spaced(questions, PATH_SAMPLE)]
            summary["hops"] = _by_best_path(graph, bridged)[1]
        elif any(question.true_nodes for question in sample):
            scores[split][CEILING], summary["hops"] = _by_best_path(graph, _spaced(questions, PATH_SAMPLE))
            summary["coverage"] = fmean(np.isin(_right(q), shortcuts.evidence(q).nodes).any() for q in sample)
    if hidden := len(whole.triples) - len(Task.visible(task, whole).triples):
        summary["hidden_edges"] = hidden
    if not splits["test"][0].free:
        summary["chance"] = fmean(1 / len(question.options) for question in splits["test"])
    return QuestionSet(splits, summary | {"shortcuts": scores} | more)


def _spaced(questions: Sequence[Question], most: int) -> Sequence[Question]:
    return questions[:: -(-len(questions) // most)]


def _right(question: Question) -> list[int]:
    return question.true_nodes if question.free else [question.option_nodes[question.answer]]


def _by_best_path(graph: Graph, questions: Sequence[Question]) -> tuple[float, dict[str, float]]:
    """Return the score of following each question's best path, and the share of the paths with each number of hops."""
    adjacency, chances, hops = Adjacency.of(graph), [], Counter[int]()
    for question, routes in zip(questions, reach.routes_of(graph, questions), strict=True):
        chance = reach.chance_of(question, adjacency.common_ends(routes), np.array(_right(question)))
        chances.append(1 if UNANSWERABLE in question.tags else chance)
        hops.update([max(len(route.relations) for route in routes)] if routes else [])
    return fmean(chances), {str(count): share / len(questions) for count, share in sorted(hops.items())}
