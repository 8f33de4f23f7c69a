"""This module runs a beam search over relation paths, for many questions at once.

A state is a sequence of directed relations from a topic, with every node that it leads to. Each hop extends the most
probable states by the relations that really leave their nodes, so the cost follows the edges that are visited and not
the size of the graph.

- Every node in a state also records whether it can be reached without passing through the topic again. One search
  therefore gives both forms of a path: as it is, and barred from returning to the topic.
- A hop of one path visits at most MOST_EDGES edges. Past that, it goes on with the first MOST_EDGES of them. An
  improbable path gets only a share of that allowance, and is dropped if it needs more.
- In training the answers are known, and the search also looks two hops back from them, to prefer the states that lead
  there. It never does so when it answers a question.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstore.graph import Ints
from graphstore.paths.adjacency import Adjacency, among, distinct, ranges

Scores = NDArray[np.float32]
Flags = NDArray[np.bool_]

MOST_EDGES = 200_000
ORDINARY_EDGES = 6_000  # that one hop from one topic may spend, in all, on paths that are not probable
LIKELY = 0.2  # a path with this share of the probability is never dropped for its size
HOPELESS = 14.0  # nats below the best finished path, from where no continuation could matter
ANCHORS = 3  # answers that the search looks back from
LOOK_BACK_EDGES = 6_000
DETOUR = 2.5  # nats that each further hop to an answer costs a state, in training


class PathScores(NamedTuple):
    """These log-probabilities do not depend on the graph. There are W topics, H hops and R directed relations."""

    lengths: Scores  # [W, H + 1] of the number of hops; 0 means that the topic does not constrain the answer
    relations: Scores  # [W, H, H, R] of the relation at each hop (third axis), given the number of hops (second)
    barred: Scores  # [W, 2] of the path as it is, and barred from its topic


class Path(NamedTuple):
    relations: tuple[int, ...]
    barred: bool
    score: float  # its log-probability
    ends: Ints  # sorted


class _States(NamedTuple):
    topic: Ints  # [S]
    relations: Ints  # [S, hops so far]
    scores: Scores  # [S, H] the log-probability so far, for each number of hops in all
    state: Ints  # [E] each reached node's state, sorted
    node: Ints  # [E]
    clear: Flags  # [E] whether it was reached without passing through the topic


class PathSearch:
    def __init__(self, adjacency: Adjacency) -> None:
        self.adjacency, self.nodes, self.relations = adjacency, adjacency.nodes, 2 * adjacency.relations
        # A group is the edges of one relation that leave one node.
        self._first_edge = np.append(np.flatnonzero(np.diff(adjacency.groups, prepend=-1)), len(adjacency.groups))
        heads, self._relation = np.divmod(adjacency.groups[self._first_edge[:-1]], max(self.relations, 1))
        self._first_group, self._size = np.searchsorted(heads, np.arange(self.nodes + 1)), np.diff(self._first_edge)
        self._degree = np.diff(adjacency.starts)

    def paths(
        self, topics: Sequence[Ints], scores: PathScores, beam: int, answers: Sequence[Ints] | None = None
    ) -> list[list[Path]]:
        """Return the paths that were found from each topic, which is a set of nodes.

        With each topic's `answers`, only paths that may reach one are returned.
        """
        hops, count = scores.relations.shape[1], len(topics)
        starts = distinct(self._keys(topics))
        state, node = np.divmod(starts, self.nodes)
        states = _States(
            np.arange(count),
            np.zeros((count, 0), np.int64),
            scores.lengths[:, 1:],
            state,
            node,
            np.ones(len(node), bool),
        )
        guides = None if answers is None else self._look_back(answers)
        found: list[list[Path]] = [[] for _ in topics]
        best = np.full(count, -np.inf, np.float32)
        for hop in range(hops):
            states, wanted = self._extend(states, scores, beam, starts, best - HOPELESS, guides)
            finished = states.scores[:, hop]
            if guides is None:
                np.maximum.at(best, states.topic, finished)
            self._collect(states, finished, wanted, scores.barred, found)
        return found

    def _keys(self, node_sets: Sequence[Ints]) -> Ints:
        return np.concatenate([index * self.nodes + nodes for index, nodes in enumerate(node_sets)])

    def _look_back(self, answers: Sequence[Ints]) -> list[Ints]:
        """Return the (topic, node, relation) steps that arrive at an answer, and those that arrive next to one."""
        targets = self._keys([each[np.argsort(self._degree[each], kind="stable")[:ANCHORS]] for each in answers])
        guides = []
        for allowance in (MOST_EDGES, LOOK_BACK_EDGES):
            topic, node = np.divmod(targets, self.nodes)
            order = np.lexsort((self._degree[node], topic))
            order = order[_running_totals(topic[order], self._degree[node[order]]) <= allowance]
            rows, which = self.adjacency.leaving(node[order])
            before = topic[order][which] * self.nodes + self.adjacency.tails[rows]
            backwards = (self.adjacency.edges[rows, 1] + self.relations // 2) % self.relations
            guides.append(distinct(before * self.relations + backwards))
            targets = distinct(before)
        return guides

    def _extend(
        self, states: _States, scores: PathScores, beam: int, starts: Ints, least: Scores, guides: list[Ints] | None
    ) -> tuple[_States, Flags]:
        """Take one hop. Also say which of the new states are worth returning as finished paths."""
        hop, hops = states.relations.shape[1], states.scores.shape[1]
        groups, entry = ranges(self._first_group[states.node], self._first_group[states.node + 1])
        step = states.state[entry] * self.relations + self._relation[groups]
        edges = np.bincount(step, self._size[groups], len(states.topic) * self.relations)
        steps = np.flatnonzero(edges)
        parent, relation = np.divmod(steps, self.relations)
        topic, edges = states.topic[parent], edges[steps]
        totals = states.scores[parent] + scores.relations[topic, :, hop, relation]
        likelihood: Scores = np.asarray(np.logaddexp.reduce(totals[:, hop:], axis=1))

        priority: NDArray[Any] = np.where(likelihood >= least[topic], likelihood, -np.inf)
        distance = np.zeros(len(steps), np.int64)
        if guides is not None:
            distance = self._distances(states, guides)[steps]
            priority = np.where(distance < hops - hop, priority - DETOUR * distance - np.log(edges) / 2, -np.inf)
        kept = _choose(topic, priority, likelihood, edges, beam, ORDINARY_EDGES if hop else MOST_EDGES)

        child_of = np.full(len(states.topic) * self.relations, -1)
        child_of[steps[kept]] = np.arange(len(kept))
        taken = np.flatnonzero(child_of[step] >= 0)
        child, groups, clear = child_of[step[taken]], groups[taken], states.clear[entry[taken]]
        sizes = self._size[groups]
        if len(kept) and edges[kept].max() > MOST_EDGES:
            order = np.argsort(child, kind="stable")
            sizes[order] -= (_running_totals(child[order], sizes[order]) - MOST_EDGES).clip(0, sizes[order])
        rows, which = ranges(self._first_edge[groups], self._first_edge[groups] + sizes)
        # The lowest bit sorts a node's clear route first, and that is the one that is kept.
        reached = np.sort((child * self.nodes * 2 + ~clear)[which] + self.adjacency.tails[rows] * 2)
        reached = reached[np.diff(reached >> 1, prepend=-1) > 0]
        state, node = np.divmod(reached >> 1, self.nodes)
        clear = (reached & 1 == 0) & ~among(topic[kept][state] * self.nodes + node, starts)
        relations = np.column_stack([states.relations[parent[kept]], relation[kept]])
        return _States(topic[kept], relations, totals[kept], state, node, clear), distance[kept] == 0

    def _distances(self, states: _States, guides: list[Ints]) -> Ints:
        """For each state and relation, return how many hops an answer is after that step: 0, 1, or 2 if unknown."""
        distance = np.full(len(states.topic) * self.relations, len(guides))
        keys = (states.topic[states.state] * self.nodes + states.node) * self.relations
        for further, guide in reversed(list(enumerate(guides))):
            rows, entry = ranges(guide.searchsorted(keys), guide.searchsorted(keys + self.relations))
            distance[states.state[entry] * self.relations + guide[rows] % self.relations] = further
        return distance

    @staticmethod
    def _collect(states: _States, finished: Scores, wanted: Flags, barred: Scores, found: list[list[Path]]) -> None:
        bounds = np.searchsorted(states.state, np.arange(len(states.topic) + 1)).tolist()
        blocked = np.bincount(states.state, ~states.clear, len(states.topic)).tolist()
        both = (finished[:, None] + barred[states.topic]).tolist()
        topics, relations = states.topic.tolist(), states.relations.tolist()
        for index in np.flatnonzero(wanted).tolist():
            rows, path, paths = slice(bounds[index], bounds[index + 1]), tuple(relations[index]), found[topics[index]]
            ends = states.node[rows]
            paths.append(Path(path, False, both[index][0], ends))
            if blocked[index] < len(ends):
                paths.append(Path(path, True, both[index][1], ends[states.clear[rows]] if blocked[index] else ends))


def _choose(
    topic: Ints, priority: Scores, likelihood: Scores, edges: NDArray[np.number], beam: int, allowance: int
) -> Ints:
    """Return each topic's `beam` best steps, among those that their probability or the allowance pays for."""
    order = np.lexsort((-priority, topic))
    order = order[priority[order] > -np.inf]
    topic, likelihood, edges = topic[order], likelihood[order], edges[order]
    top = np.full(topic.max(initial=0) + 1, -np.inf)
    np.maximum.at(top, topic, likelihood)
    share = np.exp(likelihood - top[topic])
    share /= np.bincount(topic, share)[topic]
    earned = (share >= LIKELY) | (edges <= share**2 * MOST_EDGES)
    modest = ~earned & (edges <= allowance / 2)
    affordable = earned | (modest & (_running_totals(topic, edges * modest) <= allowance))
    order, topic = order[affordable], topic[affordable]
    return np.asarray(order[_running_totals(topic, np.ones(len(order))) <= beam])


def _running_totals(groups: Ints, values: NDArray[np.number]) -> NDArray[np.number]:
    """Return cumulative sums that start again with each group. `groups` is sorted."""
    totals = np.cumsum(values)
    return np.asarray(totals - (totals - values)[np.searchsorted(groups, groups)])
