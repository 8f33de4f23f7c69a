"""This module intersects the paths from a question's topics, to find the nodes that all its constraints allow."""

import heapq
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from graphstore.graph import Floats, Ints
from graphstore.paths.adjacency import among, distinct
from graphstore.paths.search import Path

MOST_TOPICS = 4
PATHS_A_TOPIC = 12  # that are tried against the other topics' paths
NEGLIGIBLE = 7.0  # nats below the best candidate


class Candidate(NamedTuple):
    paths: tuple[Path | None, ...]  # for each topic; None where it does not constrain the answer
    score: float
    ends: Ints | None  # None while no topic has constrained it


Merit = Callable[[Path | Candidate], float | tuple[int, float]]


def combine(paths: Sequence[Sequence[Path]], ignoring: Sequence[float], merit: Merit) -> list[Candidate]:
    """Intersect one path from each topic. `ignoring` is each topic's log-probability of constraining nothing."""
    if len(paths) == 1:
        return [Candidate((path,), path.score, path.ends) for path in paths[0]]
    candidates = [Candidate((), 0.0, None)]
    for own, ignored in zip(paths, ignoring, strict=True):
        longer = [Candidate((*each.paths, None), each.score + ignored, each.ends) for each in candidates]
        for path in heapq.nlargest(PATHS_A_TOPIC, own, key=merit):
            for before in candidates:
                ends = path.ends if before.ends is None else before.ends[among(before.ends, path.ends)]
                if len(ends):
                    longer.append(Candidate((*before.paths, path), before.score + path.score, ends))
        constrained = [each for each in longer if each.ends is not None]
        last = len(longer[0].paths) == len(paths)
        candidates = constrained if last else [longer[0], *heapq.nlargest(PATHS_A_TOPIC, constrained, key=merit)]
    return candidates


def node_probabilities(candidates: Sequence[Candidate]) -> tuple[Ints, Floats]:
    """Return the nodes that the candidates lead to, and the share of their probability that leads to each."""
    best = max(each.score for each in candidates)
    likely = [
        (each.ends, each.score) for each in candidates if each.score > best - NEGLIGIBLE and each.ends is not None
    ]
    weights = np.exp([score - best for _, score in likely])
    reached = np.concatenate([ends for ends, _ in likely])
    nodes = distinct(reached)
    shares = np.repeat(weights / weights.sum(), [len(ends) for ends, _ in likely])
    return nodes, np.bincount(nodes.searchsorted(reached), shares).astype(np.float64).round(9)


def _hits(reached: Path | Candidate, answers: Ints) -> int:
    assert reached.ends is not None
    return int(np.count_nonzero(among(answers, reached.ends)))


def f1_of(candidate: Candidate, answers: Ints) -> float:
    assert candidate.ends is not None
    return 2 * _hits(candidate, answers) / (len(answers) + len(candidate.ends))


def recall_then_score(reached: Path | Candidate, answers: Ints) -> tuple[int, float]:
    """A path is one of several constraints only if it allows every answer."""
    return _hits(reached, answers), reached.score
