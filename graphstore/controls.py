"""Controls are seeded ways to corrupt a graph. Inverse edges are derived afterwards, so they leak nothing."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from graphstore.errors import InputError
from graphstore.evidence import Evidence
from graphstore.graph import Graph, Ints
from graphstore.paths.rewiring import swap_tails
from graphstore.records import COGNITION, EMPTY, MACHINE


class Control(NamedTuple):
    """A control is a change to the whole graph before retrieval, or to each question's evidence after it.

    One that has both changes the evidence of a retriever that hands on a subgraph, and the graph of one that searches.
    """

    description: str
    graph: Callable[[Graph, Generator], Graph] | None = None
    evidence: Callable[[Evidence, Generator], Evidence] | None = None
    corrupts: bool = False  # it makes the graph false, where others only remove; the tripwire side-channel needs one
    rescores: bool = False  # it changes the evidence's edges, so the retriever must rank the nodes again
    blind: bool = False  # it shows nothing of the graph, so no retriever runs
    retired: bool = False  # only experiments that an earlier release froze may have it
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
    """Shuffle the edges' tails. Every node keeps its in- and out-degree."""
    return graph.with_triples(_shuffled(graph.triples, [2], rng))


def rewired_graph(graph: Graph, rng: Generator) -> Graph:
    return graph.with_triples(swap_tails(graph.triples, rng))


def rewired_evidence(evidence: Evidence, rng: Generator) -> Evidence:
    return evidence._replace(edges=swap_tails(evidence.edges, rng))


def shuffled_ends(evidence: Evidence, rng: Generator) -> Evidence:
    return evidence._replace(edges=_shuffled(evidence.edges, [0, 2], rng))


def shuffled_types(graph: Graph, rng: Generator) -> Graph:
    """Keep the topology and how common each relation is, and shuffle the relations."""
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
    """Show one and the same node for every question that names any, so that the channel is open and can train."""
    return Evidence.of_nodes(np.zeros(min(evidence.linked, 1), dtype=np.int64))


def closed(evidence: Evidence, rng: Generator) -> Evidence:
    return Evidence.of_nodes(evidence.nodes[:0])


def _needs_halves(graph: Graph) -> str | None:
    return None if any(node.half for node in graph.nodes) else "a graph with two halves, such as the canonical one"


def _needs_lenses(graph: Graph) -> str | None:
    return None if graph.lenses else "a graph with lens weights, such as the canonical one"


INTACT, STRUCTURAL_NULL = "none", "rewired"
CONTROLS = {
    INTACT: Control("The graph as it is."),
    "randomized": Control("The tails of all edges are shuffled.", graph=randomized, corrupts=True),
    STRUCTURAL_NULL: Control(
        "Edges of one relation swap their tails, so that every node keeps its relations and their counts.",
        graph=rewired_graph,
        evidence=rewired_evidence,
        corrupts=True,
        rescores=True,
    ),
    "shuffled-types": Control("The edges' relations are shuffled.", graph=shuffled_types, corrupts=True),
    "random-types": Control("Each edge's relation is drawn uniformly.", graph=random_types, corrupts=True),
    "cognition-only": Control(
        "Only the cognition half keeps its edges.", graph=partial(only_half, COGNITION), needs=_needs_halves
    ),
    "machine-only": Control(
        "Only the machine half keeps its edges.", graph=partial(only_half, MACHINE), needs=_needs_halves
    ),
    "no-lenses": Control("The lens weights are removed.", graph=no_lenses, needs=_needs_lenses),
    "no-graph": Control(
        "The arm trains as usual, on the same blank evidence for every question.", evidence=no_graph, blind=True
    ),
    "shuffled-ends": Control("What `rewired` was under method 1.", evidence=shuffled_ends, corrupts=True, retired=True),
    "closed": Control("What `no-graph` was under method 1.", evidence=closed, blind=True, retired=True),
}


def offered() -> dict[str, Control]:
    """Return the controls that a new spec may name."""
    return {name: control for name, control in CONTROLS.items() if not control.retired}


def check_applies(control: str, graph: Graph) -> None:
    """Refuse a control that needs what the graph lacks, since it would change nothing or remove everything."""
    if lacking := CONTROLS[control].needs(graph):
        raise InputError(f"The control {control!r} needs {lacking}.")
