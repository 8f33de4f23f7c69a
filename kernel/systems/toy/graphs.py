"""This module draws random graphs with one two-hop query each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstore.errors import InputError
from graphstore.graph import Ints
from kernel.questions import Split
from kernel.tasks.toy import SIZES

NODES, RELATIONS, DENSITY = 12, 2, 0.12

Bools = NDArray[np.bool_]


class Graphs(NamedTuple):
    adjacency: Bools  # [graphs, relation, head, tail]
    source: Ints  # [graphs]
    query: Ints  # [graphs, 2] the first relation, then the second
    labels: Bools  # [graphs, nodes] every endpoint, which may be the source itself, or none

    def edges(self, index: int) -> Ints:
        """Return one graph's edges, as [e, 3] of (head, relation, tail)."""
        return np.argwhere(self.adjacency[index].transpose(1, 0, 2))


def draw(seed: int, split: Split) -> Graphs:
    rng, count = np.random.default_rng(seed * 10 + list(SIZES).index(split)), SIZES[split]
    adjacency = (rng.random((count, RELATIONS, NODES, NODES)) < DENSITY) & ~np.eye(NODES, dtype=bool)
    source, query = rng.integers(NODES, size=count), rng.integers(RELATIONS, size=(count, 2))
    each = np.arange(count)
    labels = (adjacency[each, query[:, 0], source][..., None] & adjacency[each, query[:, 1]]).any(1)
    return Graphs(adjacency, source, query, np.asarray(labels))


def check_unique(sets: list[Graphs]) -> None:
    drawn = [graph.tobytes() for graphs in sets for graph in graphs.adjacency]
    if len(set(drawn)) < len(drawn):
        raise InputError("Two of the toy's graphs are the same, so its splits could leak. Choose other seeds.")


def altered(graphs: Graphs, edges: str) -> Graphs:
    """Return the graphs with their edges reversed or removed, and their labels as they were."""
    forms = {"intact": graphs.adjacency, "reversed": graphs.adjacency.mT, "removed": np.zeros_like(graphs.adjacency)}
    return graphs._replace(adjacency=forms[edges])
