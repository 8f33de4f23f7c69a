"""This module counts a graph's nodes, edges and other parts."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from graphstore.graph import Graph
from graphstore.records import DEBATED, REFUTED


def stats(graph: Graph) -> dict[str, Any]:
    """Return what `kg graph stats --json` prints. Edges include refuted ones, and not the derived inverses."""
    by_claim = np.bincount(graph.edges[:, 3], minlength=len(graph.claims)).tolist()
    by_relation = np.bincount(graph.edges[:, 1], minlength=len(graph.relations)).tolist()
    statuses = _totals(zip((claim.status for claim in graph.claims), by_claim, strict=True))
    node_statuses = Counter(node.status for node in graph.nodes)
    return {
        "hash": graph.hash,
        "nodes": len(graph.nodes),
        "edges": len(graph.edges),
        "relations": len(graph.relations),
        "sources": len(graph.sources),
        "regions": len({node.region for node in graph.nodes if node.region}),
        "clusters": len({(node.region, node.cluster) for node in graph.nodes if node.cluster}),
        "orphans": len(graph.nodes) - len(np.unique(graph.edges[:, [0, 2]])),
        "aliases": sum(len(node.aliases) for node in graph.nodes),
        "debated": statuses.get(DEBATED, 0) + node_statuses[DEBATED],
        "refuted": statuses.get(REFUTED, 0) + node_statuses[REFUTED],
        "contradictions": sum(n for r, n in zip(graph.relations, by_relation, strict=True) if r.contradiction),
        "lenses": graph.lenses,
        "nodes_by_half": _totals((node.half, 1) for node in graph.nodes),
        "nodes_by_kind": _totals((node.kind, 1) for node in graph.nodes),
        "edges_by_relation": _totals(zip((relation.name for relation in graph.relations), by_relation, strict=True)),
        "edges_by_split": _totals(zip((claim.split for claim in graph.claims), by_claim, strict=True)),
    }


def _totals(counts: Iterable[tuple[str, int]]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for name, count in counts:
        if name:
            totals[name] += count
    return dict(totals.most_common())
