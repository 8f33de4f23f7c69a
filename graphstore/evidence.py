"""What a retriever is asked, and what it hands on."""

from typing import NamedTuple

import numpy as np

from graphstore.adjacency import Adjacency
from graphstore.graph import Floats, Ints


class Query(NamedTuple):
    """All that a retriever may know of a question. The answer is not in it."""

    text: str
    linked: tuple[int, ...]  # the nodes that the question names
    hidden: tuple[int, ...] = ()  # nodes whose edges to each other must not be used, since they are the answer


class Evidence(NamedTuple):
    """A small subgraph for one question."""

    nodes: Ints  # [n] the graph's numbers for the nodes, with the linked ones first
    linked: int  # how many of them the question named
    activation: Floats  # [n] how relevant the retriever finds each node
    edges: Ints  # [e, 3] of (head, relation, tail), with ends that index `nodes`; inverses are left out

    @classmethod
    def of_nodes(cls, nodes: Ints) -> "Evidence":
        """Make evidence of linked nodes alone, with no edges."""
        return cls(nodes, len(nodes), np.ones(len(nodes)), np.zeros((0, 3), dtype=np.int64))

    def edges_along(self, path: list[int], relations: int) -> list[Ints]:
        """Return, for each hop, the rows of `edges` that a path of directed relations takes from the linked nodes."""
        adjacency = Adjacency(self.edges, len(self.nodes), relations)
        return [np.sort(adjacency.fact[rows]) for rows in adjacency.follow(np.arange(self.linked), path)]
