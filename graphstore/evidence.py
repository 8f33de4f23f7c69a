"""These types describe what a retriever is asked, and what it hands on."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from graphstore.graph import Floats, Ints
from graphstore.paths.adjacency import Adjacency, Route


class Mention(NamedTuple):
    """A mention is a name in a question, and the nodes that have it.

    A topic that the text does not name has an empty span.
    """

    start: int
    end: int
    nodes: Sequence[int]


class Query(NamedTuple):
    """A query holds all that a retriever may know of a question. It is never told which answer is right."""

    text: str
    mentions: Sequence[Mention]
    hidden: tuple[int, ...] = ()  # nodes whose edges to each other must not be used, since they are the answer
    options: tuple[int, ...] = ()  # when more nodes tie than the evidence can hold, these are kept first
    may_be_unanswerable: bool = False  # so that a retriever which is unsure should propose nothing

    @property
    def linked(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(node for mention in self.mentions for node in mention.nodes))

    def about(self, name: str) -> str:
        """Return the text with this name in place of its first topic's, or before it all if it spells out none."""
        start, end, _ = next((each for each in self.mentions if each.end), (0, 0, ()))
        return self.text[:start] + name + self.text[end:] if end else f"{name}\n{self.text}"


class Abstention(NamedTuple):
    """This says why a retriever proposes no answer: the graph has no such "node", "relation" or "path"."""

    lacks: Literal["node", "relation", "path"]
    routes: Sequence[Route] = ()  # what the question seemed to ask for, which leads nowhere


class Evidence(NamedTuple):
    """Evidence is a small subgraph for one question."""

    nodes: Ints  # [n] the graph's numbers for the nodes, with the linked ones first
    linked: int  # how many of them the question named
    activation: Floats  # [n] how relevant the retriever finds each node
    edges: Ints  # [e, 3] of (head, relation, tail), with ends that index `nodes`; inverses are left out
    answers: Ints | None = None  # from a retriever that proposes answers: all of them, the best first
    routes: Sequence[Route] = ()  # and the path to them from each topic
    chosen: bool = False  # the edges were picked for the question, the best first, and need no evidence policy
    abstention: Abstention | None = None

    @classmethod
    def of_nodes(cls, nodes: Ints) -> Evidence:
        """Make evidence of linked nodes alone, with no edges."""
        return cls(nodes, len(nodes), np.ones(len(nodes)), np.zeros((0, 3), dtype=np.int64))

    @property
    def top(self) -> int | None:
        """This is the first answer, or the first node of evidence that proposes none."""
        return next(iter((self.nodes if self.answers is None else self.answers).tolist()), None)

    def ranked(self) -> Evidence:
        """Put the nodes that are not linked in order of activation."""
        order = np.append(
            np.arange(self.linked), self.linked + np.argsort(-self.activation[self.linked :], kind="stable")
        )
        edges = self.edges.copy()
        edges[:, [0, 2]] = np.argsort(order)[edges[:, [0, 2]]]
        return self._replace(
            nodes=self.nodes[order], activation=self.activation[order], edges=edges[np.lexsort(edges.T[::-1])]
        )

    def edges_along(self, path: Sequence[int], relations: int) -> list[Ints]:
        """Return, for each hop, the rows of `edges` that a path of directed relations takes from the linked nodes."""
        adjacency = Adjacency(self.edges, len(self.nodes), relations)
        return [np.sort(adjacency.fact[rows]) for rows in adjacency.follow(Route(range(self.linked), path))]

    def common_ends(self, routes: Sequence[Route], relations: int) -> Ints:
        """Return the graph's nodes that all the routes lead to, by the evidence's edges alone."""
        inside = [route._replace(starts=np.flatnonzero(np.isin(self.nodes, route.starts)).tolist()) for route in routes]
        return self.nodes[Adjacency(self.edges, len(self.nodes), relations).common_ends(inside)]
