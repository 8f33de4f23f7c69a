"""The evidence that a run sees for each question: retrieved, then corrupted by its control or its probe."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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


class Viewer:
    def __init__(self, graph: Graph, limit: int) -> None:
        self.graph, self.limit = graph, limit
        self.linker, self.retriever = Linker(graph), Retriever(graph)
        self._intact: dict[tuple[int, ...], Evidence] = {}

    def see(self, view: View, questions: Sequence[Question]) -> list[Seen]:
        """A source's evidence depends on the view alone, not on the questions that it is asked with."""
        if view.control == ORACLE:
            return [Seen(_gold(question), question.answer) for question in questions]
        control, retriever, retrieved = CONTROLS[view.control], self.retriever, self._intact
        if control.graph:
            retriever, retrieved = Retriever(control.graph(self.graph, np.random.default_rng(view.seed))), {}
        shown: dict[tuple[int, ...], Evidence] = {}
        seen = []
        for index, question in enumerate(questions):
            linked = tuple(self.linker.link(question.text))
            if linked not in retrieved:
                retrieved[linked] = retriever.retrieve(linked, self.limit)
            if linked not in shown:
                shown[linked] = retrieved[linked]
                for stream, change in enumerate([control.evidence, rewired if view.probe == "swapped" else None]):
                    if change:
                        shown[linked] = change(shown[linked], np.random.default_rng([view.seed, stream, *linked]))
            if view.probe == "edited":
                seen.append(self._edited(shown[linked], question, np.random.default_rng([view.seed, index])))
            else:
                seen.append(Seen(shown[linked], question.answer))
        return seen

    def _edited(self, evidence: Evidence, question: Question, rng: np.random.Generator) -> Seen:
        """Move the path's last edge from the right option to a wrong one, and the label with it."""
        relations = len(self.graph.relations)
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
        answer = int(rng.choice(others))
        edges[taken & (edges[:, end] == gold), end] = place[question.option_nodes[answer]]
        return Seen(evidence._replace(edges=edges), answer)


def _gold(question: Question) -> Evidence:
    node = np.array([question.option_nodes[question.answer]])
    return Evidence(node, 1, np.ones(1), np.zeros((0, 3), dtype=np.int64))
