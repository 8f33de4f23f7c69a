"""Controls: seeded ways to corrupt a graph. Inverse edges are derived afterwards, so they leak nothing."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

from graphstore.graph import Graph, Ints
from graphstore.retrieval import Evidence


class Control(NamedTuple):
    """A transform of the whole graph before retrieval, or of each question's evidence after it."""

    graph: Callable[[Graph, Generator], Graph] | None = None
    evidence: Callable[[Evidence, Generator], Evidence] | None = None


def _shuffled(triples: Ints, columns: list[int], rng: Generator) -> Ints:
    result = triples.copy()
    for column in columns:
        result[:, column] = rng.permutation(triples[:, column])
    return result


def randomized(graph: Graph, rng: Generator) -> Graph:
    """Deal the edges' tails out again. Every node keeps its in- and out-degree."""
    return graph.with_triples(_shuffled(graph.triples, [2], rng))


def rewired(evidence: Evidence, rng: Generator) -> Evidence:
    """Keep the retrieved nodes and their degrees, and deal both ends of every edge out again.

    Swapping ends within a relation would not do: most of a neighbourhood is stars, which that leaves whole.
    """
    return evidence._replace(edges=_shuffled(evidence.edges, [0, 2], rng))


def shuffled_types(graph: Graph, rng: Generator) -> Graph:
    """Keep the topology and how common each relation is, and deal the relations out again."""
    return graph.with_triples(_shuffled(graph.triples, [1], rng))


def random_types(graph: Graph, rng: Generator) -> Graph:
    """Keep the topology, and draw each edge's relation uniformly."""
    triples = graph.triples.copy()
    triples[:, 1] = rng.integers(len(graph.relations), size=len(triples))
    return graph.with_triples(triples)


def no_graph(evidence: Evidence, rng: Generator) -> Evidence:
    return Evidence(evidence.nodes[:0], 0, evidence.activation[:0], evidence.edges[:0])


CONTROLS = {
    "none": Control(),
    "randomized": Control(graph=randomized),
    "rewired": Control(evidence=rewired),
    "shuffled-types": Control(graph=shuffled_types),
    "random-types": Control(graph=random_types),
    "no-graph": Control(evidence=no_graph),
}
