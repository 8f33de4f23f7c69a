"""What a question set gives away with no model at all, and what exact traversal scores on it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from graphstore.evidence import Evidence
from graphstore.graph import Graph
from graphstore.spreading import SpreadingActivation
from kernel.questions import Question, Split
from kernel.tasks.walking import Walker

TRAVERSAL = "exact traversal"  # the ceiling, listed with the shortcuts but not one of them

Rankings = dict[str, Sequence[float]]


def shortcut_scores(
    graph: Graph, retriever: SpreadingActivation, splits: dict[Split, list[Question]], limit: int
) -> dict[Split, dict[str, float]]:
    """Each shortcut's accuracy on dev and on test."""

    def kinds(question: Question) -> tuple[str, ...]:
        return tuple(graph.nodes[node].kind for node in question.hidden)

    frequency = Counter(question.options[question.answer] for question in splits["train"])
    by_kinds = Counter((kinds(question), question.options[question.answer]) for question in splits["train"])
    degree = np.bincount(graph.triples[:, [0, 2]].ravel(), minlength=len(graph.nodes))
    scores: dict[Split, dict[str, float]] = {"dev": defaultdict(float), "test": defaultdict(float)}
    for split, credit in scores.items():
        for question in splits[split]:
            rankings: Rankings = {"most frequent answer": [frequency[name] for name in question.options]}
            if question.hidden:
                rankings["kinds of the two nodes"] = [by_kinds[kinds(question), name] for name in question.options]
            if question.option_nodes:
                rankings["highest degree"] = [degree[node] if node >= 0 else 0 for node in question.option_nodes]
            if question.option_nodes and question.entity >= 0:
                rankings |= _around(graph, retriever.retrieve([question.entity], limit), question)
            for name, ranking in rankings.items():
                best = max(ranking)  # a tie earns what breaking it at random would
                credit[name] += bool(ranking[question.answer] == best) / ranking.count(best)
    return {split: {name: total / len(splits[split]) for name, total in scores[split].items()} for split in scores}


def _around(graph: Graph, evidence: Evidence, question: Question) -> Rankings:
    source, path, options = question.entity, tuple(question.path), question.option_nodes
    activation = dict(zip(evidence.nodes.tolist(), evidence.activation.tolist(), strict=True))
    rankings: Rankings = {
        "name overlap": [SequenceMatcher(None, graph.nodes[source].name, name).ratio() for name in question.options],
        "highest activation": [activation.get(node, 0.0) for node in options],
    }
    if not path:
        return rankings
    parts = {TRAVERSAL: slice(None)}
    if len(path) > 1:
        parts |= {"first relation alone": slice(1), "last relation alone": slice(-1, None)}
    if len(path) > 2:
        parts |= {"all but the last relation": slice(-1), "all but the first relation": slice(1, None)}
    ends = Walker.within(evidence, len(graph.relations)).paths(source, len(path))
    for name, part in parts.items():
        reached = set().union(*(nodes for other, nodes in ends.items() if other[part] == path[part]))
        rankings[name] = [node in reached for node in options]
    return rankings
