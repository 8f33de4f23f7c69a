"""What each run is shown: its control changes the graph, its retriever reads that, and a probe may edit the result."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import default_rng

from graphstore.controls import INTACT, STRUCTURAL_NULL
from graphstore.evidence import Evidence, Mention, Query
from graphstore.graph import Graph, Ints
from graphstore.linking import Linker
from graphstore.paths.adjacency import Adjacency, Route
from kernel.evidence import edits
from kernel.evidence.controls import control_of
from kernel.evidence.views import Shown, View
from kernel.questions import MOST_TRUE_NODES, UNKNOWN_KEY, Question
from kernel.retrievers.retriever import LearnedRetriever, Retriever, TextEncoder
from kernel.specs.spec import Features
from kernel.usercode.parts import Part

if TYPE_CHECKING:
    from torch import Tensor

GRAPHS_KEPT = 4  # changed copies of the graph, each with its indexes


class EvidenceStore:
    def __init__(self, graph: Graph, encoder: TextEncoder | None = None, features: Features | None = None) -> None:
        """A learned retriever needs the `encoder` and its weights in `learned`, and a dense one the `features`."""
        self.graph, self.encoder, self.features = graph, encoder, features
        self.abstains = UNKNOWN_KEY in (node.key for node in graph.nodes[-1:])  # its task has unanswerable questions
        self.learned: dict[View, dict[str, Tensor]] = {}
        self._changed = lru_cache(GRAPHS_KEPT)(self._change)
        self._retrievers = lru_cache(GRAPHS_KEPT)(lambda retrieval, graph: retrieval.on(graph))

    @cached_property
    def linker(self) -> Linker:
        return Linker(self.graph)

    def query(self, question: Question) -> Query:
        mentions = [Mention(*each) for each in question.mentions]
        if not mentions and question.topics:
            mentions = [Mention(0, 0, question.topics)]
        options = () if question.free else tuple(node for node in question.option_nodes if node >= 0)
        return Query(
            question.text,
            mentions if mentions or question.is_linked else self.linker.mentions(question.text),
            tuple(question.hidden),
            options,
            self.abstains,
        )

    def true_nodes(self, question: Question) -> Ints:
        """Return every node that is a right answer, sorted. A question lists only so many."""
        if len(question.true_nodes) < MOST_TRUE_NODES or not question.path:
            return np.array(question.true_nodes, dtype=np.int64)
        ends = Adjacency.of(self.graph).ends(Route([question.entity], question.path))
        return np.setdiff1d(ends, [question.entity], assume_unique=True)

    def graph_of(self, view: View) -> Graph:
        """Return the graph that the view's retriever reads."""
        graph = self.graph
        for stream, control in enumerate(_controls(view)):
            if control_of(control).graph and not _changes_evidence(control, view):
                graph = self._changed(graph, control, view.seed, stream)
        return graph

    @staticmethod
    def _change(graph: Graph, control: str | Part, seed: int, stream: int) -> Graph:
        change = control_of(control).graph
        assert change is not None
        return change(graph, default_rng([seed, stream] if stream else seed))

    def retriever(self, view: View, graph: Graph | None = None) -> Retriever:
        """Return the view's retriever, trained if it learns, on its own graph or on another."""
        retriever: Retriever = (
            view.retrieval.on(graph) if graph else self._retrievers(view.retrieval, self.graph_of(view))
        )
        retriever.embed = self.embed
        if isinstance(retriever, LearnedRetriever) and view.as_trained in self.learned:
            assert self.encoder is not None
            retriever.restore(self.encoder, self.learned[view.as_trained])
        return retriever

    def embed(self, texts: Sequence[str], *, as_queries: bool = False) -> Tensor:
        from kernel import embedding
        from kernel.training import hardware

        assert self.features is not None
        device = self.encoder.device if self.encoder else hardware.choose_device("cpu")
        if as_queries:
            return embedding.embed(self.features, texts, device, as_queries=True)
        return embedding.embed_many(self.features, texts, device)

    def see(self, view: View, questions: Sequence[Question]) -> list[Shown]:
        if view.oracle:
            told = [questions[-1], *questions[:-1]] if view.probe == "swapped" else questions
            return [Shown(_gold(view.sought(other)), own) for other, own in zip(told, questions, strict=True)]
        queries = list(map(self.query, questions))
        if control_of(view.control).blind:
            found = [Evidence.of_nodes(np.array(query.linked, dtype=np.int64)) for query in queries]
        else:
            retriever = self.retriever(view)
            found = retriever.retrieve(queries) if view.edges else retriever.retrieve_nodes(queries)
        for stream, control in enumerate(_controls(view)):
            if _changes_evidence(control, view):
                found = self._changed_evidence(view, control, stream, queries, found)
        shown = list(map(Shown, found, questions, strict=True))
        if view.probe not in ("edited", "distracted") or control_of(view.control).blind:
            return shown
        kind = edits.BridgeEditor if view.retrieval.finds_bridges else edits.Editor
        editor = kind(self.graph_of(view), view.seed, on_path=view.probe == "edited")
        if not view.retrieval.reads_whole_graph:
            return editor.in_subgraphs(shown)
        return editor.in_graph(
            shown, lambda graph, some: self.retriever(view, graph).retrieve(list(map(self.query, some)))
        )

    def _changed_evidence(
        self, view: View, name: str | Part, stream: int, queries: list[Query], found: list[Evidence]
    ) -> list[Evidence]:
        """A topic's evidence is changed in the same way for every question that shares it."""
        control, changed = control_of(name), {}
        assert control.evidence is not None
        rescored = self.retriever(view).rescored if control.rescores else None
        for query, evidence in zip(queries, found, strict=True):
            if id(evidence) not in changed:
                rng = default_rng([view.seed, stream, *query.linked])
                new = control.evidence(evidence, rng)
                changed[id(evidence)] = rescored(new, rng) if rescored else new
        return [changed[id(evidence)] for evidence in found]


def _controls(view: View) -> tuple[str | Part, str]:
    return view.control, STRUCTURAL_NULL if view.probe == "swapped" else INTACT


def _changes_evidence(name: str | Part, view: View) -> bool:
    """A control that has both forms changes a retrieved subgraph, but the whole graph under a search of all of it."""
    control = control_of(name)
    return control.evidence is not None and not (control.graph and view.retrieval.reads_whole_graph)


def _gold(question: Question) -> Evidence:
    node = np.array(question.option_nodes[question.answer :][:1], dtype=np.int64)
    return Evidence.of_nodes(node[node >= 0])
