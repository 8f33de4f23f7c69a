"""The probes that edit the graph under a trained run.

"edited" points the last edges of a question's path at a wrong node, and the right answer moves with them. "distracted"
points an edge of another relation there, and the answer stays. A question that cannot be edited so is left as it is.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, default_rng

from graphstore.evidence import Evidence
from graphstore.graph import Graph, Ints
from graphstore.paths.adjacency import Adjacency, Route, among
from kernel.evidence.views import Shown
from kernel.questions import Question
from kernel.tasks import reach

EDITS_AT_ONCE = (128, 16, 4)  # in one copy of the graph; an edit that another one spoils is tried again among fewer


class _Edit(NamedTuple):
    routes: Sequence[Route]
    before: Ints  # the nodes that the routes led to
    rows: Ints  # of `Adjacency.edges`, which are to end at `target`
    target: int


class Editor:
    at_once: tuple[int, ...] = EDITS_AT_ONCE

    def __init__(self, graph: Graph, seed: int, *, on_path: bool) -> None:
        self.graph, self.seed, self.on_path, self.relations = graph, seed, on_path, len(graph.relations)

    def in_subgraphs(self, shown: Sequence[Shown]) -> list[Shown]:
        """Edit each question's retrieved subgraph."""
        return [self._in_subgraph(*each, default_rng([self.seed, index])) for index, each in enumerate(shown)]

    def _in_subgraph(self, evidence: Evidence, question: Question, rng: Generator) -> Shown:
        place = {node: i for i, node in enumerate(evidence.nodes.tolist())}
        others = [i for i, node in enumerate(question.option_nodes) if i != question.answer and node in place]
        gold = place.get(question.option_nodes[question.answer])
        if gold is None or not others:
            return Shown(evidence, question)
        edges, last = evidence.edges.copy(), evidence.edges_along(question.path, self.relations)[-1]
        end, other = 2 if question.path[-1] < self.relations else 0, int(rng.choice(others))
        if self.on_path:
            moved = last[edges[last, end] == gold]
            if len(moved):
                question = question._replace(answer=other, true_nodes=[question.option_nodes[other]])
        else:  # of another relation, so that it cannot complete a path
            moved = rng.permutation(np.flatnonzero(~np.isin(edges[:, 1], np.mod(question.path, self.relations))))[:1]
        edges[moved, end] = place[question.option_nodes[other]]
        return Shown(evidence._replace(edges=edges), question)

    def in_graph(
        self, shown: Sequence[Shown], retrieve: Callable[[Graph, list[Question]], list[Evidence]]
    ) -> list[Shown]:
        """Edit the whole graph, and retrieve again. Where a question's path is not known, the run's own is edited."""
        result = list(shown)
        for graph, took in self.edited_graphs(shown):
            for index, evidence in zip(took, retrieve(graph, list(took.values())), strict=True):
                result[index] = Shown(evidence, took[index])
        return result

    def edited_graphs(self, shown: Sequence[Shown]) -> Iterator[tuple[Graph, dict[int, Question]]]:
        """Yield copies of the graph, each with the questions that it was edited for, by their places in `shown`."""
        adjacency = Adjacency.of(self.graph)
        planned = (self._plan(adjacency, *each, default_rng([self.seed, index])) for index, each in enumerate(shown))
        waiting = [(index, edit) for index, edit in enumerate(planned) if edit]
        for at_once in self.at_once:
            groups, waiting = [waiting[start : start + at_once] for start in range(0, len(waiting), at_once)], []
            for group in groups:
                graph = self._applied(adjacency, [edit for _, edit in group])
                asked = {index: self._relabelled(graph, edit, shown[index].question) for index, edit in group}
                waiting += [(index, edit) for index, edit in group if asked[index] is None]
                if took := {index: question for index, question in asked.items() if question}:
                    yield graph, took

    def _plan(self, adjacency: Adjacency, evidence: Evidence, question: Question, rng: Generator) -> _Edit | None:
        routes = reach.stated_routes(question) or evidence.routes
        before = adjacency.common_ends(routes)
        right = np.array(question.true_nodes if question.free else [question.option_nodes[question.answer]])
        if not len(right) or not among(right, before).any():
            return None
        hops = [adjacency.follow(route) for route in routes]
        last = np.concatenate([each[-1] for each in hops])
        if question.free:
            pool = rng.choice(adjacency.tails_of(routes[0].relations[-1]), 32)
        else:
            pool = np.array(question.option_nodes)
        starts = np.array([node for route in routes for node in route.starts])
        if not len(pool := pool[(pool >= 0) & ~among(pool, before) & ~np.isin(pool, [*starts, *question.true_nodes])]):
            return None
        if self.on_path:
            rows = last[np.isin(adjacency.tails[last], before if question.free else right)]
            rows = rows[~np.isin(adjacency.tails[rows], starts)]
        else:
            rows = adjacency.leaving(adjacency.edges[last[:1], 0])[0]
            used = np.mod([relation for route in routes for relation in route.relations], self.relations)
            rows = rng.permutation(rows[~np.isin(adjacency.edges[rows, 1] % self.relations, used)])[:1]
        return _Edit(routes, before, rows, int(rng.choice(pool))) if len(rows) else None

    def _applied(self, adjacency: Adjacency, edits: list[_Edit]) -> Graph:
        triples = self.graph.triples.copy()
        for edit in reversed(edits):  # so that where two want the same edge, the first has it
            triples[adjacency.fact[edit.rows], np.where(adjacency.edges[edit.rows, 1] < self.relations, 2, 0)] = (
                edit.target
            )
        return self.graph.with_triples(triples)

    def _relabelled(self, graph: Graph, edit: _Edit, question: Question) -> Question | None:
        """Return the question as the edited graph answers it, or None if the edit did not have its effect."""
        after = Adjacency.of(graph).common_ends(edit.routes)
        if not self.on_path:
            return question if np.array_equal(after, edit.before) else None
        if question.free:
            if edit.target not in after or among(np.array(question.true_nodes), after).any():
                return None
            nodes = after.tolist()
            return question._replace(options=[graph.nodes[n].name for n in nodes], option_nodes=nodes, true_nodes=nodes)
        reached = np.flatnonzero(among(np.array(question.option_nodes), after)).tolist()
        moved = question.option_nodes.index(edit.target)
        return question._replace(answer=moved, true_nodes=after.tolist()) if reached == [moved] else None


class BridgeEditor(Editor):
    """The new bridge is that of another question which asks for the same kind of fact, so its answer is known."""

    at_once = (*EDITS_AT_ONCE, 1)  # Many questions go through each edge to a bridge.

    def edited_graphs(self, shown: Sequence[Shown]) -> Iterator[tuple[Graph, dict[int, Question]]]:
        self._alike: dict[str, dict[int, Question]] = defaultdict(dict)
        for _, question in shown:
            for bridge in question.bridges[:1]:
                self._alike[self._wording(question)][bridge] = question
        return super().edited_graphs(shown)

    def _wording(self, question: Question) -> str:
        return question.direct.replace(self.graph.nodes[question.bridges[0]].name, "", 1)

    def _plan(self, adjacency: Adjacency, evidence: Evidence, question: Question, rng: Generator) -> _Edit | None:
        if not question.bridges or not (edit := super()._plan(adjacency, evidence, question.to_bridge(), rng)):
            return None
        right, kind = set(_accepted(question)), self.graph.nodes[question.bridges[0]].kind
        others = [
            bridge
            for bridge, other in self._alike[self._wording(question)].items()
            if self.graph.nodes[bridge].kind == kind and bridge not in edit.before
            if right.isdisjoint(_accepted(other)) and (question.free or _accepted(other)[0] in question.options)
        ]
        return edit._replace(target=int(rng.choice(others))) if others else None

    def _relabelled(self, graph: Graph, edit: _Edit, question: Question) -> Question | None:
        if (moved := super()._relabelled(graph, edit, question.to_bridge())) is None or not self.on_path:
            return moved and question
        if moved.true_nodes != [edit.target]:
            return None
        other = self._alike[self._wording(question)][edit.target]
        question = question._replace(bridges=other.bridges, direct=other.direct)
        if question.free:
            return question._replace(
                options=other.options, option_nodes=other.option_nodes, true_nodes=other.true_nodes
            )
        return question._replace(answer=question.options.index(_accepted(other)[0]), true_nodes=other.true_nodes)


def _accepted(question: Question) -> list[str]:
    return question.options if question.free else [question.options[question.answer]]
