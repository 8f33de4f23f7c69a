"""This module turns a graph into the networkx graph that a user's own code is given, and back again."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from graphstore.errors import InputError, suggestion
from graphstore.graph import Graph, row_order
from graphstore.records import STATUSES, Claim, Node, frozen

if TYPE_CHECKING:
    import networkx as nx


class Networkx:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        counts = Counter(node.name for node in graph.nodes)
        # A node is keyed by its name, unless that is another node's name or key too.
        self.keys = [
            node.name if counts[node.name] == 1 and graph.index.get(node.name, i) == i else node.key
            for i, node in enumerate(graph.nodes)
        ]
        self.relations: dict[str, list[int]] = {}  # two can share a name
        for index, relation in enumerate(graph.relations):
            self.relations.setdefault(relation.name, []).append(index)

    @cached_property
    def index(self) -> dict[Hashable, int]:
        return {key: i for i, key in enumerate(self.keys)}

    def make(self) -> nx.MultiDiGraph[str]:
        """Return a new copy, which its holder may change. It has no refuted edges, and no inverse ones."""
        import networkx as nx

        graph, keys = self.graph, self.keys
        made: nx.MultiDiGraph[str] = nx.MultiDiGraph(inverses={r.name: r.inverse for r in reversed(graph.relations)})
        made.add_nodes_from(zip(keys, map(_node_data, graph.nodes), strict=True))
        claims = list(map(_edge_data, graph.claims))
        relations = [
            {"relation": r.name} | ({"relation_id": i} if len(self.relations[r.name]) > 1 else {})
            for i, r in enumerate(graph.relations)
        ]
        # They are sorted, so that their order does not show which of them a control or a probe has moved.
        for head, relation, tail, claim in graph.facts[row_order(graph.facts)].tolist():
            data = made.edges[keys[head], keys[tail], made.add_edge(keys[head], keys[tail])]
            data.update(claims[claim] | relations[relation])
        return made

    def with_edges_of(self, changed: nx.DiGraph[Any]) -> Graph:
        """Return the graph with another's edges. A node that the other lacks stays, unconnected, so indices hold."""
        for key, data in changed.nodes(data=True):
            if key not in self.index:
                raise InputError(f"it has the new node {key!r}, and only edges can be changed")
            if data and data != _node_data(self.graph.nodes[self.index[key]]):
                raise InputError(f"it has other attributes for the node {key!r}, and only edges can be changed")
        claims: dict[Claim, int] = {}
        rows = [
            (self.index[head], self._relation(data), self.index[tail], claims.setdefault(_claim(data), len(claims)))
            for head, tail, data in changed.edges(data=True)
        ]
        edges = np.array(rows, dtype=np.int64).reshape(-1, 4)
        return replace(self.graph, edges=edges[row_order(edges)], claims=list(claims))

    def _relation(self, data: Mapping[str, Any]) -> int:
        if not isinstance(name := data.get("relation"), str):
            raise InputError("one of its edges has no `relation`")
        if name not in self.relations:
            raise InputError(f"it has the unknown relation {name!r}. {suggestion(name, self.relations)}".rstrip("."))
        return data["relation_id"] if data.get("relation_id") in self.relations[name] else self.relations[name][0]


def _node_data(node: Node) -> dict[str, Any]:
    always = {"key": node.key, "name": node.name, "kind": node.kind, "description": node.description}
    if_set = {"half": node.half, "region": node.region, "cluster": node.cluster, "lenses": dict(node.lenses)}
    return {**node.attributes, **always, "aliases": list(node.aliases), **{k: v for k, v in if_set.items() if v}}


def _edge_data(claim: Claim) -> dict[str, Any]:
    return {**claim.attributes, "confidence": claim.confidence, "status": claim.status}


def _claim(data: Mapping[str, Any]) -> Claim:
    plain = Claim()
    confidence, status = data.get("confidence", plain.confidence), data.get("status", plain.status)
    if not isinstance(confidence, int | float | np.number) or not 0 <= confidence <= 1 or status not in STATUSES:
        raise InputError(
            f"an edge has the confidence {confidence!r} and the status {status!r}. A confidence is from 0 to 1, and a "
            f"status is one of {', '.join(STATUSES)}"
        )
    own = {"relation", "relation_id", "confidence", "status"}
    return Claim(float(confidence), status, attributes=frozen({k: str(v) for k, v in data.items() if k not in own}))
