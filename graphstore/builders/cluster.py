"""This module writes one cluster of the canonical graph.

All that it adds gets the cluster's place, and cites its source.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from graphstore.graph import GraphBuilder, Relation


@dataclass(frozen=True)
class Cluster:
    builder: GraphBuilder
    half: str
    region: str
    name: str
    source: str

    def node(self, kind: str, name: str, description: str = "", *, sources: Iterable[str] = (), **details: Any) -> str:
        details |= {"half": self.half, "region": self.region, "cluster": self.name}
        return self.builder.node(kind, name, description, sources=[self.source, *sources], **details)

    def edge(self, head: str, relation: Relation, tail: str, *, sources: Iterable[str] = (), **details: Any) -> None:
        self.builder.edge(head, relation, tail, sources=[self.source, *sources], **details)
