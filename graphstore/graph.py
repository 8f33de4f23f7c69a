"""A graph in memory: immutable, and in one canonical order, so that equal content has an equal hash."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from graphstore.hashing import content_hash

Ints = NDArray[np.int64]


class Node(NamedTuple):
    key: str  # unique in its graph
    name: str  # what a question calls it
    kind: str = "node"
    description: str = ""


class Relation(NamedTuple):
    name: str  # read as "HEAD name TAIL"
    inverse: str  # read as "TAIL inverse HEAD"


@dataclass(frozen=True, eq=False)
class Graph:
    nodes: list[Node]
    relations: list[Relation]
    triples: Ints  # [edges, 3] of (head, relation, tail), without inverses

    @cached_property
    def hash(self) -> str:
        return content_hash(self.to_json())

    @property
    def wordings(self) -> list[str]:
        """The words for each directed relation. Relation r's inverse is r + len(relations)."""
        return [r.name for r in self.relations] + [r.inverse for r in self.relations]

    def with_triples(self, triples: Ints) -> Self:
        return replace(self, triples=triples)

    def to_json(self) -> dict[str, Any]:
        return {"nodes": self.nodes, "relations": self.relations, "triples": self.triples.tolist()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(
            [Node(*node) for node in data["nodes"]],
            [Relation(*relation) for relation in data["relations"]],
            np.array(data["triples"], dtype=np.int64).reshape(-1, 3),
        )


def with_inverses(triples: Ints, relations: int) -> Ints:
    return np.concatenate([triples, triples[:, ::-1] + [0, relations, 0]])


class GraphBuilder:
    """Collects nodes and edges in any order. Repeats count once."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.edges: set[tuple[str, Relation, str]] = set()

    def node(self, kind: str, name: str, description: str = "") -> str:
        """Add a node and return its key."""
        key = f"{kind}:{name}"
        if description or key not in self.nodes:
            self.nodes[key] = Node(key, name, kind, description)
        return key

    def edge(self, head: str, relation: Relation, tail: str) -> None:
        self.edges.add((head, relation, tail))

    def build(self) -> Graph:
        nodes = sorted(self.nodes.values())
        relations = sorted({relation for _, relation, _ in self.edges})
        node_at = {node.key: i for i, node in enumerate(nodes)}
        relation_at = {relation: i for i, relation in enumerate(relations)}
        triples = sorted((node_at[h], relation_at[r], node_at[t]) for h, r, t in self.edges)
        return Graph(nodes, relations, np.array(triples, dtype=np.int64).reshape(-1, 3))
