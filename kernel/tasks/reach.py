"""The path behind a question. Where the task does not know it, it is the shortest that best explains the answers."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from graphstore.graph import Graph, Ints
from graphstore.paths.adjacency import Adjacency, Route
from graphstore.paths.candidates import MOST_TOPICS, Candidate, combine, f1_of, recall_then_score
from graphstore.paths.search import PathScores, PathSearch
from kernel.questions import UNANSWERABLE, Question

MOST_HOPS = 4
BEAM = 48
TOLERANCE = 0.95  # a shorter path wins if its F1 is this near to the best


def stated_routes(question: Question) -> list[Route]:
    """Return the paths that the task itself knows to lead to the answer."""
    if UNANSWERABLE in question.tags:
        return []
    labelled = [
        Route(nodes, path, True) for (_, _, nodes), path in zip(question.mentions, question.paths, strict=False)
    ]
    return [Route([question.entity], question.path)] if question.path else labelled


def routes_of(graph: Graph, questions: Sequence[Question], *, certain: bool = False) -> list[Sequence[Route]]:
    """Return each question's path from each of its topics. There is none if no path of up to four hops was found.

    If it must be `certain`, there is also none where another path is as short and explains the answers as well.
    """
    known: list[Sequence[Route]] = list(map(stated_routes, questions))
    unknown = [
        i for i, q in enumerate(questions) if not (q.path or q.paths or q.hidden) and _topics(q) and q.true_nodes
    ]
    if not unknown or not graph.relations:
        return known
    search, relations = PathSearch(Adjacency.of(graph)), 2 * len(graph.relations)
    for index in unknown:
        topics, answers = _topics(questions[index]), np.array(questions[index].true_nodes)
        count = len(topics)
        scores = PathScores(
            np.zeros((count, MOST_HOPS + 1), np.float32),
            np.broadcast_to(np.float32(-1), (count, MOST_HOPS, MOST_HOPS, relations)),
            np.zeros((count, 2), np.float32),
        )
        paths = search.paths(topics, scores, BEAM, [answers] * count)
        found = combine(paths, [0.0] * count, partial(recall_then_score, answers=answers))
        known[index] = _shortest_of_the_best(found, topics, answers, certain)
    return known


def _topics(question: Question) -> list[Ints]:
    topics = [nodes for _, _, nodes in question.mentions[:MOST_TOPICS]] or [question.topics] * bool(question.topics)
    return [np.array(nodes, dtype=np.int64) for nodes in topics]


def _shortest_of_the_best(candidates: list[Candidate], topics: list[Ints], answers: Ints, certain: bool) -> list[Route]:
    quality = [f1_of(candidate, answers) for candidate in candidates]
    if not (best := max(quality, default=0)):
        return []
    good = [each for each, f1 in zip(candidates, quality, strict=True) if f1 >= TOLERANCE * best]
    chosen = max(good, key=lambda each: each.score)
    tied = {tuple(path and tuple(path.relations) for path in each.paths) for each in good if each.score == chosen.score}
    if certain and len(tied) > 1:
        return []
    pairs = zip(topics, chosen.paths, strict=True)
    return [Route(nodes.tolist(), path.relations, path.barred) for nodes, path in pairs if path]


def chance_of(question: Question, ends: Ints, right: Ints) -> float:
    """Return the chance that a node drawn from `ends` is right. Among options, only those are drawn."""
    if not question.free:
        ends = ends[np.isin(ends, question.option_nodes)]
    elif len(ends) > 1:
        ends = ends[ends != question.entity]
    return float(np.isin(ends, right).sum() / max(len(ends), 1))
