"""Ordinary retrieval-augmented generation: each fact is a sentence, and the nearest to the question are retrieved."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from graphstore.evidence import Evidence, Query
from kernel.questions import unframed
from kernel.retrievers.retriever import Retriever
from kernel.tasks.task import Task

if TYPE_CHECKING:
    from torch import Tensor

SCORES_AT_ONCE = 2**24


class Dense(Retriever):
    reads_whole_graph = reads_features = True

    class Options(Retriever.Options):
        @classmethod
        def from_task(cls, task: Task) -> dict[str, float]:
            return {"retrieved_nodes": 2 * task.retrieved_nodes}  # a fact may bring two new ones

    @cached_property
    def _facts(self) -> Tensor:
        nodes, words = self.graph.nodes, self.graph.wordings
        return self.embed([f"{nodes[h].name} {words[r]} {nodes[t].name}." for h, r, t in self.graph.triples.tolist()])

    def retrieve(self, queries: Sequence[Query]) -> list[Evidence]:
        asked, found = self.embed([unframed(query.text) for query in queries], as_queries=True), list[list[int]]()
        most = min(len(self._facts), self.options.retrieved_nodes)
        for some in asked.split(max(1, SCORES_AT_ONCE // len(self._facts))):
            found += (some @ self._facts.T).topk(most).indices.tolist()
        return [
            self.of_facts(query, self.graph.triples[rows].tolist()) for query, rows in zip(queries, found, strict=True)
        ]
