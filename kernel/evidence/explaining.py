"""The path in a question's evidence that leads to an answer."""

from collections.abc import Sequence

from graphstore.evidence import Evidence
from graphstore.graph import Graph, with_inverses
from graphstore.paths.adjacency import Step

MOST_HOPS = 4


def path_to(graph: Graph, evidence: Evidence, end: int, hops: Sequence[Sequence[float]] | None = None) -> list[Step]:
    """Return the strongest way to the evidence's node `end`, or else a shortest one.

    `hops` has a mechanism's weight for each directed relation, and then for staying put, at each hop.
    """
    relations, nodes = len(graph.relations), evidence.nodes.tolist()
    edges = with_inverses(evidence.edges, relations).tolist()
    best: dict[int, tuple[float, list[Step]]] = dict.fromkeys(range(evidence.linked), (1.0, []))
    for weight in hops or [[0.5] * 2 * relations + [1.0]] * MOST_HOPS:
        before, best = best, {node: (amount * weight[-1], path) for node, (amount, path) in best.items()}
        for head, relation, tail in edges:
            if head in before and (amount := before[head][0] * weight[relation]) > best.get(tail, (0.0, []))[0]:
                best[tail] = amount, [*before[head][1], (nodes[head], relation, nodes[tail])]
    return best.get(end, (0.0, []))[1]
