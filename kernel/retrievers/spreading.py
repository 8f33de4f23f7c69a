"""The subgraph around the linked nodes, found by spreading activation. It does not read the rest of the question."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from pydantic import Field

from graphstore.evidence import Evidence, Query
from graphstore.graph import Graph
from graphstore.spreading import HOPS, SpreadingActivation
from kernel.retrievers.retriever import Retriever
from kernel.tasks.task import Task


class Spreading(Retriever):
    class Options(Retriever.Options):
        hops: int = Field(default=HOPS, ge=1, le=8)
        """How far activation spreads from the linked nodes. A task that asks for more hops raises the default."""

        @classmethod
        def from_task(cls, task: Task) -> dict[str, float]:
            return super().from_task(task) | {"hops": task.retrieval_hops}

    options: Options

    def __init__(self, graph: Graph, options: Options) -> None:
        super().__init__(graph, options)
        self._activation = SpreadingActivation(graph)
        self._found: dict[tuple[tuple[int, ...], tuple[int, ...]], Evidence] = {}

    def retrieve(self, queries: Sequence[Query]) -> list[Evidence]:
        limit, hops = self.options.retrieved_nodes, self.options.hops
        for linked, hidden in {(query.linked, query.hidden) for query in queries} - self._found.keys():
            self._found[linked, hidden] = self._activation.retrieve(linked, limit, hops=hops, hidden=hidden)
        return [self._found[query.linked, query.hidden] for query in queries]

    def rescored(self, evidence: Evidence, rng: Generator) -> Evidence:
        shuffled, count = super().rescored(evidence, rng), len(evidence.nodes)
        lit = self._activation.within(shuffled).retrieve(range(evidence.linked), count, hops=self.options.hops)
        activation = np.zeros(count)
        activation[lit.nodes] = lit.activation
        return shuffled._replace(activation=activation).ranked()
