"""This module makes seeded random graphs of three shapes, on which a design can be calibrated.

A spec names them like any graph.
"""

from collections.abc import Callable
from functools import partial
from random import Random

from graphstore.graph import Graph, GraphBuilder
from graphstore.records import Relation

RELATIONS = [
    Relation("supplies", "is supplied by"),
    Relation("owns", "is owned by"),
    Relation("advises", "is advised by"),
    Relation("funds", "is funded by"),
]
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def random_graph(nodes: int, edges_a_relation: float, hubs: int = 0, seed: int = 0) -> Graph:
    """Each node has about so many edges of each relation. With `hubs`, all edges end at that many nodes."""
    rng, builder = Random(seed), GraphBuilder()
    names = list(dict.fromkeys("".join(rng.choices(SYLLABLES, k=3)).title() for _ in range(2 * nodes)))[:nodes]
    keys = [builder.node("firm", name) for name in names]
    for key in keys:
        for relation in RELATIONS:
            for end in rng.sample(keys[: hubs or nodes], int(edges_a_relation + rng.random())):
                if end != key:
                    builder.edge(key, relation, end)
    return builder.build()


SYNTHETIC: dict[str, Callable[[], Graph]] = {
    "synthetic-sparse": partial(random_graph, 2500, 0.6),
    "synthetic-dense": partial(random_graph, 900, 2),
    "synthetic-star": partial(random_graph, 2500, 1, hubs=24),
}
