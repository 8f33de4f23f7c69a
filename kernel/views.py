"""The evidence that a run sees for each question: retrieved, then corrupted by its control or its probe."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, default_rng

from graphstore.controls import CONTROLS, rewired
from graphstore.graph import Graph
from graphstore.linking import Linker
from graphstore.retrieval import Evidence, Retriever
from kernel.specs.spec import Arm
from kernel.tasks.questions import Question

ORACLE = "oracle"


class View(NamedTuple):
    control: str  # a control's name, or ORACLE
    seed: int
    probe: str = ""

    @classmethod
    def of(cls, arm: Arm, seed: int, probe: str = "") -> "View":
        return cls(ORACLE if arm.channel else arm.control, seed, probe)


class Seen(NamedTuple):
    evidence: Evidence
    answer: int  # the right option, given this evidence


Query = tuple[tuple[int, ...], tuple[int, ...]]  # the linked nodes, and the pair whose edges are hidden


class Viewer:
    def __init__(self, graph: Graph, limit: int) -> None:
        self.graph, self.limit = graph, limit
        self.linker, self.retriever = Linker(graph), Retriever(graph)
        self._intact: dict[Query, Evidence] = {}

    def see(self, view: View, questions: Sequence[Question]) -> list[Seen]:
        """A source's evidence depends on the view alone, not on the questions that it is asked with."""
        if view.control == ORACLE:
            told = [questions[-1], *questions[:-1]] if view.probe == "swapped" else questions
            return [Seen(_gold(other), own.answer) for other, own in zip(told, questions, strict=True)]
        control, retriever, retrieved = CONTROLS[view.control], self.retriever, self._intact
        if control.graph:
            retriever, retrieved = Retriever(control.graph(self.graph, default_rng(view.seed))), {}
        changes = [control.evidence, rewired if view.probe == "swapped" else None]
        shown: dict[Query, Evidence] = {}
        seen = []
        for index, question in enumerate(questions):
            query = linked, hidden = tuple(question.topics or self.linker.link(question.text)), tuple(question.hidden)
            if query not in retrieved:
                retrieved[query] = retriever.retrieve(linked, self.limit, hidden=hidden)
            if query not in shown:
                shown[query] = retrieved[query]
                for stream, change in enumerate(changes):
                    if change:
                        shown[query] = change(shown[query], default_rng([view.seed, stream, *linked]))
            if view.probe in ("edited", "distracted"):
                rng, on_path = default_rng([view.seed, index]), view.probe == "edited"
                seen.append(_moved(shown[query], question, len(self.graph.relations), rng, on_path=on_path))
            else:
                seen.append(Seen(shown[query], question.answer))
        return seen


def _moved(evidence: Evidence, question: Question, relations: int, rng: Generator, *, on_path: bool) -> Seen:
    """Point an edge at a wrong option: the path's last edge, and the label with it, or one that no path takes."""
    place = {node: i for i, node in enumerate(evidence.nodes.tolist())}
    others = [i for i, node in enumerate(question.option_nodes) if i != question.answer and node in place]
    gold = place.get(question.option_nodes[question.answer])
    if gold is None or not others:
        return Seen(evidence, question.answer)
    edges, frontier = evidence.edges.copy(), np.arange(evidence.linked)
    for relation in question.path:
        start, end = (0, 2) if relation < relations else (2, 0)
        taken = (edges[:, 1] == relation % relations) & np.isin(edges[:, start], frontier)
        frontier = edges[taken, end]
    other = int(rng.choice(others))
    if on_path:
        moved, answer = np.flatnonzero(taken & (edges[:, end] == gold)), other
    else:
        # Of another relation, so that it cannot complete a path.
        moved = rng.permutation(np.flatnonzero(~np.isin(edges[:, 1], np.mod(question.path, relations))))[:1]
        answer = question.answer
    edges[moved, end] = place[question.option_nodes[other]]
    return Seen(evidence._replace(edges=edges), answer if len(moved) else question.answer)


def _gold(question: Question) -> Evidence:
    node = np.array(question.option_nodes[question.answer :][:1], dtype=np.int64)
    node = node[node >= 0]
    return Evidence(node, len(node), np.ones(len(node)), np.zeros((0, 3), dtype=np.int64))
