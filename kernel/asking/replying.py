"""From a typed question to its evidence, and from what a system made of that to the reply."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphstore.errors import InputError
from graphstore.evidence import Abstention, Evidence
from graphstore.graph import Graph
from graphstore.linking import MARKED, Words, folded
from graphstore.paths.adjacency import Adjacency, distinct
from graphstore.spelling import Speller
from kernel.asking.renumbering import Renumbering
from kernel.asking.reply import Reply
from kernel.asking.support import Citing, Way
from kernel.evidence import explaining
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import View
from kernel.questions import UNKNOWN, UNKNOWN_KEY, Question
from kernel.retrievers.retriever import Retriever, TextEncoder
from kernel.specs.spec import Features
from kernel.tasks.task import Task

SHOWN_RELATIONS = 12


class Outcome(NamedTuple):
    """What a system made of one question."""

    answer: str
    without_graph: str
    names: Sequence[str]  # its answers, unless its evidence proposes some
    evidence: Evidence | None = None
    view: View | None = None  # that the evidence is from
    hops: list[list[float]] | None = None  # a mechanism's weight for each relation at each hop
    abstention: Abstention | None = None


class _TypedStore(EvidenceStore):
    """Any typed question may have no answer, whatever the task's had. Each retriever is restored only once."""

    def __init__(self, graph: Graph, encoder: TextEncoder | None, features: Features) -> None:
        super().__init__(graph, encoder, features)
        self.abstains, self._restored = True, dict[View, Retriever]()

    def retriever(self, view: View, graph: Graph | None = None) -> Retriever:
        if graph:
            return super().retriever(view, graph)
        if view.as_trained not in self._restored:
            self._restored[view.as_trained] = super().retriever(view)
        return self._restored[view.as_trained]


def checked(text: str) -> str:
    if not text.strip():
        raise InputError("The question is empty.")
    return text.encode(errors="replace").decode()  # A tokenizer refuses half of a character.


class Replier:
    def __init__(
        self, task: Task, trained: Graph, other: Graph | None, features: Features, encoder: TextEncoder | None = None
    ) -> None:
        """Questions are answered from the snapshot `other`, or else from the one that the run was `trained` on."""
        self.renumbering = Renumbering(task.visible(trained), task.visible(other or trained))
        self.graph = self.renumbering.graph
        self.store: EvidenceStore = _TypedStore(self.graph, encoder, features)
        self.frame: Collection[Words] = ()  # names that the training questions use as ordinary words
        self._citing = Citing(other or trained, self.graph)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self.store.linker)

    def passage(self, text: str, continuation: str = "?") -> Question:
        """Link any text."""
        found = self.store.linker.mentions(text, self.frame)
        mentions = [(start, end, list(nodes)) for start, end, nodes in found if not self._is_unknown(nodes[0])]
        return Question(text, [continuation], 0, -1, [], [], [], mentions=mentions, is_linked=True)

    def _is_unknown(self, node: int) -> bool:
        return self.graph.nodes[node].key == UNKNOWN_KEY

    def question(self, text: str) -> Question:
        """A question whose quoted name is no node links nothing, or it would be answered for some other word in it."""
        question = self.passage(text)._replace(free=True)
        return question._replace(mentions=[]) if self._unknown_names(question) else question

    def _unknown_names(self, question: Question) -> list[tuple[int, int]]:
        """Quotes and brackets can also stand around a relation, or inside a longer name."""
        wordings = [f" {folded(wording)} " for wording in self.graph.wordings]

        def is_known(start: int, end: int) -> bool:
            marked = f" {folded(question.text[start:end]).replace(',', ' ')} "
            inside = any(first <= start and end <= last for first, last, _ in question.mentions)
            return inside or any(wording in marked for wording in wordings)

        spans = (each.span(each.lastindex or 0) for each in MARKED.finditer(question.text))
        return [span for span in spans if not is_known(*span)]

    def reply(self, typed: str, question: Question, outcome: Outcome, has_answer: Callable[[str], bool]) -> Reply:
        """`has_answer` says whether the run would answer another wording, which is how a suggestion is tried out."""
        abstention, nodes = outcome.abstention, self.graph.nodes
        suggestions = self._suggestions(question, abstention, has_answer)
        abstention = Abstention("node") if abstention and suggestions else abstention
        ways = {} if abstention else self._ways(outcome)
        support, sources = self._citing.support(ways)
        said = [step for way in ways.get(outcome.answer, []) for step in way]
        return {
            "question": typed,
            "answers": list(ways),
            "abstained": abstention is not None,
            "lacks": abstention.lacks if abstention else None,
            "reason": self._reason(question, abstention) if abstention else "",
            "suggestions": suggestions,
            "support": support,
            "sources": sources,
            "answer": UNKNOWN if abstention else outcome.answer,
            "answer_without_graph": outcome.without_graph,
            "linked": [nodes[node].name for node in self.store.query(question).linked],
            "ranked_by": "activation",
            "nodes": [],
            "path": [[nodes[h].name, self._citing.wordings[r], nodes[t].name] for h, r, t in said],
        }

    def _ways(self, outcome: Outcome) -> dict[str, list[Way]]:
        """Return each answer with a way to it from each topic. The one that the model said comes first."""
        evidence, nodes = outcome.evidence, self.graph.nodes
        ways: dict[str, list[Way]] = {}
        if evidence and outcome.view and evidence.routes and evidence.answers is not None:
            adjacency = Adjacency.of(self.store.graph_of(outcome.view))
            if outcome.view.retrieval.finds_bridges:  # The graph goes only as far as the bridge.
                return {outcome.answer: [adjacency.ways(route, evidence.answers[:1])[0] for route in evidence.routes]}
            along = zip(*(adjacency.ways(route, evidence.answers) for route in evidence.routes), strict=True)
            for node, each in zip(evidence.answers.tolist(), along, strict=True):
                if all(each):  # Other nodes were reached only by a less likely reading of the question.
                    ways.setdefault(nodes[node].name, list(each))
        elif evidence:
            seen, hops = [nodes[node].name for node in evidence.nodes.tolist()], outcome.hops
            proposed = outcome.names if evidence.answers is None else [nodes[n].name for n in evidence.answers.tolist()]
            for name in proposed:
                ways[name] = [explaining.path_to(self.graph, evidence, seen.index(name), hops)] if name in seen else []
        else:
            ways = {name: [] for name in outcome.names}
        return dict(sorted(ways.items(), key=lambda pair: pair[0] != outcome.answer))

    def _suggestions(
        self, question: Question, abstention: Abstention | None, has_answer: Callable[[str], bool]
    ) -> list[str]:
        text = question.text
        found = self._speller.misspellings(text, self._unknown_names(self.passage(text)))
        if not question.mentions:
            return found[0].names if found else []
        for start, end, names, _ in found[:1]:
            if abstention:  # An ordinary word may have been linked in place of the misspelt name.
                return names if has_answer(f'{text[:start]}"{names[0]}"{text[end:]}') else []
            if any(start <= first and last <= end for first, last, _ in question.mentions):
                return names  # It was answered for a part of what may be a longer name.
        return []

    def _reason(self, question: Question, abstention: Abstention) -> str:
        nodes, wordings = self.graph.nodes, self._citing.wordings
        if abstention.lacks == "node":
            quoted = [question.text[slice(*span)] for span in self._unknown_names(self.passage(question.text))]
            return f"The graph has no node {f'called {quoted[0]!r}' if quoted else 'that the question asks about'}."
        if abstention.lacks == "path":
            paths = (
                nodes[route.starts[0]].name + "".join(f" —{wordings[r]}→ ?" for r in route.relations)
                for route in abstention.routes
            )
            return f"The graph has no path for {' together with '.join(paths) or 'this question'}."
        topic, adjacency = question.mentions[0][2], Adjacency.of(self.graph)
        own = distinct(adjacency.edges[adjacency.leaving(np.array(topic))[0], 1]).tolist()
        listed = ", ".join([*(wordings[r] for r in own[:SHOWN_RELATIONS]), *["…"] * (len(own) > SHOWN_RELATIONS)])
        offer = f"The relations of {nodes[topic[0]].name} are: {listed}." if own else ""
        return f"The question matches none of the graph's relations. {offer}".strip()
