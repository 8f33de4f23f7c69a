"""Controls: seeded ways to corrupt a graph. Inverse edges are derived afterwards, so they leak nothing."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from graphstore.errors import InputError
from graphstore.evidence import Evidence
from graphstore.graph import Graph, Ints
from graphstore.records import COGNITION, EMPTY, MACHINE


class Control(NamedTuple):
    """A change to the whole graph before retrieval, or to each question's evidence after it."""

    description: str
    graph: Callable[[Graph, Generator], Graph] | None = None
    evidence: Callable[[Evidence, Generator], Evidence] | None = None
    corrupts: bool = False  # it makes the graph false, where others only remove; the side-channel check needs one
    needs: Callable[[Graph], str | None] = lambda graph: None  # what this graph lacks for it to apply, in words

    @property
    def changes_anything(self) -> bool:
        return bool(self.graph or self.evidence)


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


def only_half(half: str, graph: Graph, rng: Generator) -> Graph:
    """Keep the edges with both ends in one half. The other nodes stay, unconnected, so that indices hold."""
    inside = np.array([node.half == half for node in graph.nodes], dtype=bool)
    return graph.keeping(inside[graph.triples[:, 0]] & inside[graph.triples[:, 2]])


def no_lenses(graph: Graph, rng: Generator) -> Graph:
    return replace(graph, nodes=[node._replace(lenses=EMPTY) if node.lenses else node for node in graph.nodes])


def no_graph(evidence: Evidence, rng: Generator) -> Evidence:
    return Evidence(evidence.nodes[:0], 0, evidence.activation[:0], evidence.edges[:0])


def _needs_halves(graph: Graph) -> str | None:
    return None if any(node.half for node in graph.nodes) else "a graph with two halves, such as the canonical one"


def _needs_lenses(graph: Graph) -> str | None:
    return None if graph.lenses else "a graph with lens weights, such as the canonical one"


INTACT = "none"
CONTROLS = {
    INTACT: Control("The graph as it is."),
    "randomized": Control("The tails of all edges are dealt out again.", graph=randomized, corrupts=True),
    "rewired": Control("The edges among the retrieved nodes are dealt out again.", evidence=rewired, corrupts=True),
    "shuffled-types": Control("The edges' relations are dealt out again.", graph=shuffled_types, corrupts=True),
    "random-types": Control("Each edge's relation is drawn uniformly.", graph=random_types, corrupts=True),
    "cognition-only": Control(
        "Only the cognition half keeps its edges.", graph=partial(only_half, COGNITION), needs=_needs_halves
    ),
    "machine-only": Control(
        "Only the machine half keeps its edges.", graph=partial(only_half, MACHINE), needs=_needs_halves
    ),
    "no-lenses": Control("The lens weights are removed.", graph=no_lenses, needs=_needs_lenses),
    "no-graph": Control("Nothing is retrieved.", evidence=no_graph),
}


def check_applies(control: str, graph: Graph) -> None:
    """Refuse a control that needs what the graph lacks, since it would change nothing or remove everything."""
    if lacking := CONTROLS[control].needs(graph):
        raise InputError(f"The control {control!r} needs {lacking}.")
