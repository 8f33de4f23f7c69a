"""What a question set gives away with no model at all, and what exact traversal scores on it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from graphstore.graph import Graph, Ints, with_inverses
from graphstore.retrieval import Evidence, Retriever
from kernel.tasks.questions import Question, Task

TRAVERSAL = "exact traversal"  # the ceiling, listed with the shortcuts but not one of them


def walks(evidence: Evidence, relations: int) -> Ints:
    """Every two-hop walk from the linked nodes, as rows of (first relation, last relation, end node)."""
    edges = with_inverses(evidence.edges, relations)
    first = edges[edges[:, 0] < evidence.linked]
    before, after = np.nonzero(first[:, 2, None] == edges[:, 0])
    return np.stack([first[before, 1], edges[after, 1], evidence.nodes[edges[after, 2]]], axis=1)


def shortcut_scores(
    graph: Graph, retriever: Retriever, train: list[Question], questions: list[Question], task: Task
) -> dict[str, float]:
    frequency = Counter(question.options[question.answer] for question in train)
    degree = np.diff(retriever.starts)
    credit: dict[str, float] = defaultdict(float)
    for question in questions:
        evidence = retriever.retrieve([question.source], task.retrieved_nodes)
        activation = dict(zip(evidence.nodes.tolist(), evidence.activation.tolist(), strict=True))
        first, last, end = walks(evidence, len(graph.relations)).T
        by_first, by_last = first == question.path[0], last == question.path[1]
        source, nodes = graph.nodes[question.source].name, question.option_nodes
        rankings: dict[str, Sequence[float]] = {
            "most frequent answer": [frequency[name] for name in question.options],
            "highest degree": degree[nodes].tolist(),
            "name overlap": [SequenceMatcher(None, source, name).ratio() for name in question.options],
            "highest activation": [activation.get(node, 0.0) for node in nodes],
            "first relation alone": np.isin(nodes, end[by_first]).tolist(),
            "last relation alone": np.isin(nodes, end[by_last]).tolist(),
            TRAVERSAL: np.isin(nodes, end[by_first & by_last]).tolist(),
        }
        for name, scores in rankings.items():
            best = max(scores)  # a tie earns what breaking it at random would
            credit[name] += (scores[question.answer] == best) / scores.count(best)
    return {name: total / len(questions) for name, total in credit.items()}
