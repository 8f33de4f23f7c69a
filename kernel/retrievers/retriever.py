"""What a retriever is given, and what it must give back."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from pydantic import Field

from graphstore.evidence import Evidence, Query
from graphstore.graph import Floats, Graph, Ints
from kernel.specs.settings import Settings

if TYPE_CHECKING:
    import torch
    from torch import Tensor

    from kernel.tasks.task import Task
    from kernel.training.modules import ModuleStage


class Embed(Protocol):
    """The spec's sentence embedder."""

    def __call__(self, texts: Sequence[str], *, as_queries: bool = False) -> Tensor: ...


class Retriever(ABC):
    """Turns questions and a graph into evidence. An arm's control has changed the graph before it gets here."""

    proposes_answers: ClassVar[bool] = False
    """Whether its evidence has `answers`, and each node's activation is the probability that it is one."""
    finds_bridges: ClassVar[bool] = False
    """Whether those are the bridges that the model goes on from, and not the questions' own answers."""
    reads_whole_graph: ClassVar[bool] = False
    """Whether it picks edges by the question, anywhere in the graph. `rewired` then rewires all of that."""
    reads_features: ClassVar[bool] = False
    """Whether it needs `embed`."""

    embed: Embed

    class Options(Settings):
        retrieved_nodes: int = Field(default=32, ge=2, le=256)
        """The most nodes in a question's evidence. The default is the task's."""

        @classmethod
        def from_task(cls, task: Task) -> dict[str, float]:
            """Return the defaults that follow from the task."""
            return {"retrieved_nodes": task.retrieved_nodes}

    def __init__(self, graph: Graph, options: Options) -> None:
        self.graph, self.options = graph, options

    @abstractmethod
    def retrieve(self, queries: Sequence[Query]) -> list[Evidence]:
        """Return each query's evidence, which must not depend on the other queries."""

    def retrieve_nodes(self, queries: Sequence[Query]) -> list[Evidence]:
        """The same, for a reader that has no use for edges. A retriever may then leave them out."""
        return self.retrieve(queries)

    def of_facts(self, query: Query, facts: Iterable[Sequence[int]]) -> Evidence:
        """Make evidence of the graph's triples, the best first, keeping those that may be used and whose nodes fit."""
        linked, edges = query.linked[: self.options.retrieved_nodes // 2], []
        place = {node: index for index, node in enumerate(linked)}
        for head, relation, tail in facts:
            is_hidden = head in query.hidden and tail in query.hidden
            if not is_hidden and len(place.keys() | {head, tail}) <= self.options.retrieved_nodes:
                edges.append([place.setdefault(head, len(place)), relation, place.setdefault(tail, len(place))])
        nodes, triples = np.array(list(place), dtype=np.int64), np.array(edges, dtype=np.int64).reshape(-1, 3)
        return Evidence(nodes, len(linked), 1 / (1 + np.arange(len(nodes))), triples, chosen=True)

    def rescored(self, evidence: Evidence, rng: Generator) -> Evidence:
        """Rank the nodes of evidence whose edges a control has changed, keeping nothing that the old edges gave."""
        return (
            evidence._replace(activation=rng.random(len(evidence.nodes)))
            .ranked()
            ._replace(activation=np.ones(len(evidence.nodes)))
        )


class TokenStates(NamedTuple):
    embeddings: Tensor  # [T, D]
    hidden: Tensor  # [T, D] entering the middle layer


class TextEncoder(Protocol):
    """The arm's frozen language model, as a reader of texts."""

    device: torch.device

    def encode(self, texts: Iterable[str]) -> Mapping[str, TokenStates]: ...

    def likelihoods(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """Return the log-probability of each pair's answer after its prompt."""


class Example(NamedTuple):
    """A training question, with its labels."""

    query: Query
    answers: Ints
    paths: Sequence[Sequence[int]] = ()  # from each topic, where the task gives them; an empty one asks for nothing
    said: str = ""  # the answer in words


class LearnedRetriever(Retriever):
    """A retriever that each run trains on its own graph, before its other steps."""

    class Options(Retriever.Options):
        warmup_steps: int = Field(default=400, ge=0, le=10_000_000)
        """Steps that train the retriever alone, on the training answers."""
        warmup_batch_size: int = Field(default=32, ge=1, le=4096)
        """Questions in each of those steps."""

    @abstractmethod
    def stage(self, encoder: TextEncoder, examples: Sequence[Example], seed: int) -> ModuleStage:
        """Return the steps that train it. Its `module` then holds the weights that `restore` takes."""

    @abstractmethod
    def restore(self, encoder: TextEncoder, weights: dict[str, Tensor]) -> None: ...
