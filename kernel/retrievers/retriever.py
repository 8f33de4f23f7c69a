"""What a retriever is given, and what it must give back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from pydantic import Field

from graphstore.evidence import Evidence, Query
from graphstore.graph import Graph
from kernel.specs.settings import Settings


class Retriever(ABC):
    """Turns questions and a graph into evidence. An arm's control has changed the graph before it gets here."""

    class Options(Settings):
        retrieved_nodes: int = Field(default=32, ge=2, le=256)
        """The most nodes in a question's evidence. The default is the task's."""

    def __init__(self, graph: Graph, options: Options) -> None:
        self.graph, self.options = graph, options

    @abstractmethod
    def retrieve(self, queries: Sequence[Query]) -> list[Evidence]:
        """Return each query's evidence, which must not depend on the other queries."""
