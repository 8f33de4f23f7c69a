"""The evidence that a run sees for each question: retrieved, then corrupted by its control or its probe."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, default_rng

from graphstore.controls import CONTROLS, INTACT, rewired
from graphstore.evidence import Evidence, Query
from graphstore.graph import Graph
from graphstore.hashing import canonical_json
from graphstore.linking import Linker
from kernel.questions import Question
from kernel.retrievers import RETRIEVERS
from kernel.retrievers.retriever import Retriever
from kernel.specs.spec import Arm


class Retrieval(NamedTuple):
    """A retriever's name with its options, in a form that can be a key."""

    retriever: str
    options: str  # as JSON

    @classmethod
    def of(cls, arm: Arm) -> "Retrieval":
        return cls(arm.retriever, canonical_json(arm.retrieval))

    @property
    def limit(self) -> int:
        return int(json.loads(self.options)["retrieved_nodes"])

    def on(self, graph: Graph) -> Retriever:
        kind = RETRIEVERS[self.retriever]
        return kind(graph, kind.Options.model_validate_json(self.options))


class View(NamedTuple):
    """All that a run's evidence depends on. Runs with equal views share their evidence."""

    retrieval: Retrieval
    control: str = INTACT
    seed: int = 0
    probe: str = ""
    oracle: bool = False  # it is shown the right answer's node, and nothing else

    @classmethod
    def of(cls, arm: Arm, seed: int, probe: str = "") -> "View":
        seeded = probe or CONTROLS[arm.control].changes_anything
        return cls(Retrieval.of(arm), arm.control, seed if seeded else 0, probe, bool(arm.channel))


class Shown(NamedTuple):
    evidence: Evidence
    answer: int  # the right option, given this evidence


class EvidenceStore:
    """One graph, with the retrievers that have been set up on it."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.linker = graph, Linker(graph)
        self._intact: dict[Retrieval, Retriever] = {}

    def query(self, question: Question) -> Query:
        return Query(question.text, tuple(question.topics or self.linker.link(question.text)), tuple(question.hidden))

    def retriever(self, view: View) -> Retriever:
        if change := CONTROLS[view.control].graph:
            return view.retrieval.on(change(self.graph, default_rng(view.seed)))
        if view.retrieval not in self._intact:
            self._intact[view.retrieval] = view.retrieval.on(self.graph)
        return self._intact[view.retrieval]

    def see(self, view: View, questions: Sequence[Question]) -> list[Shown]:
        if view.oracle:
            told = [questions[-1], *questions[:-1]] if view.probe == "swapped" else questions
            return [Shown(_gold(other), own.answer) for other, own in zip(told, questions, strict=True)]
        queries = list(map(self.query, questions))
        changes = [CONTROLS[view.control].evidence, rewired if view.probe == "swapped" else None]
        shown = []
        for index, evidence in enumerate(self.retriever(view).retrieve(queries)):
            for stream, change in enumerate(changes):
                if change:
                    evidence = change(evidence, default_rng([view.seed, stream, *queries[index].linked]))
            if view.probe in ("edited", "distracted"):
                rng, on_path = default_rng([view.seed, index]), view.probe == "edited"
                shown.append(_moved(evidence, questions[index], len(self.graph.relations), rng, on_path=on_path))
            else:
                shown.append(Shown(evidence, questions[index].answer))
        return shown


def _moved(evidence: Evidence, question: Question, relations: int, rng: Generator, *, on_path: bool) -> Shown:
    """Point an edge at a wrong option: the path's last edge, and the label with it, or one that no path takes."""
    place = {node: i for i, node in enumerate(evidence.nodes.tolist())}
    others = [i for i, node in enumerate(question.option_nodes) if i != question.answer and node in place]
    gold = place.get(question.option_nodes[question.answer])
    if gold is None or not others:
        return Shown(evidence, question.answer)
    edges, last = evidence.edges.copy(), evidence.edges_along(question.path, relations)[-1]
    end = 2 if question.path[-1] < relations else 0
    other = int(rng.choice(others))
    if on_path:
        moved, answer = last[edges[last, end] == gold], other
    else:
        # Of another relation, so that it cannot complete a path.
        moved = rng.permutation(np.flatnonzero(~np.isin(edges[:, 1], np.mod(question.path, relations))))[:1]
        answer = question.answer
    edges[moved, end] = place[question.option_nodes[other]]
    return Shown(evidence._replace(edges=edges), answer if len(moved) else question.answer)


def _gold(question: Question) -> Evidence:
    node = np.array(question.option_nodes[question.answer :][:1], dtype=np.int64)
    return Evidence.of_nodes(node[node >= 0])
