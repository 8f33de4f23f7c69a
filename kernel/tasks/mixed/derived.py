"""What a graph holds besides its edges, written out as edges: attributes, definitions and ancestors.

A question about any of them is then a path like another, and every control corrupts them as it does the rest.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from graphstore.files.names import spoken
from graphstore.graph import Graph, Ints
from graphstore.paths.adjacency import Adjacency, distinct
from graphstore.records import Claim, Node, Relation
from kernel.questions import UNKNOWN, UNKNOWN_KEY

VALUE = "value"  # the kind of the nodes that are added
DEFINITION = Relation("has the definition", "is the definition of", tails=(VALUE,))
ANCESTOR = Relation("has the ancestor", "has the descendant")
FEWEST_NODES = 10  # with an attribute, for it to be asked about
LONGEST_VALUE = 120  # characters
MOST_EDGES = 2_000_000  # of each of the three kinds

_DERIVED: WeakKeyDictionary[Graph, Graph] = WeakKeyDictionary()


def is_attribute(relation: Relation) -> bool:
    return relation.tails == (VALUE,) and relation != DEFINITION


def with_derived(graph: Graph) -> Graph:
    """The graph's own nodes and relations keep their numbers. Its last node is the answer "unknown"."""
    if graph not in _DERIVED:
        nodes, relations, parts = list(graph.nodes), list(graph.relations), [graph.edges]
        taken = set(graph.wordings)
        for relation, pairs in [*_values(graph, nodes), *_ancestors(graph)]:
            if taken.isdisjoint(relation[:2]):
                parts.append(np.insert(pairs, [1, 2], [len(relations), len(graph.claims)], axis=1))
                relations.append(relation)
        nodes.append(Node(UNKNOWN_KEY, UNKNOWN, VALUE))
        edges, claims = np.concatenate(parts), [*graph.claims, Claim()]
        _DERIVED[graph] = replace(graph, nodes=nodes, relations=relations, edges=edges, claims=claims)
    return _DERIVED[graph]


def _values(graph: Graph, nodes: list[Node]) -> Iterator[tuple[Relation, Ints]]:
    """Add a node for each value to `nodes`, and yield each attribute with its pairs of node and value."""
    by_key: dict[str, dict[int, str]] = defaultdict(dict)
    for index, node in enumerate(graph.nodes):
        definition = re.split(r"(?<=[a-z)]{2})\. ", node.description)[0].rstrip(".")
        for key, value in [*node.attributes.items(), ("", definition)]:
            if 0 < len(value := " ".join(value.split())) <= LONGEST_VALUE and value != node.name:
                by_key[key][index] = value
    room = MOST_EDGES
    for key, values in sorted(by_key.items()):
        if FEWEST_NODES <= len(values) <= room and len(set(values.values())) > 1:
            place = {value: len(nodes) + number for number, value in enumerate(dict.fromkeys(values.values()))}
            nodes += map(partial(_value_node, key), place)
            name, room = spoken(key).lower(), room - len(values)
            relation = Relation(f"has the {name}", f"is the {name} of", tails=(VALUE,)) if key else DEFINITION
            yield relation, np.array([(index, place[value]) for index, value in values.items()], dtype=np.int64)


def _value_node(key: str, value: str) -> Node:
    return Node(f"{VALUE}:{key}:{value}", value, VALUE)


def _ancestors(graph: Graph) -> Iterator[tuple[Relation, Ints]]:
    """Yield the closure of the largest hierarchy, if that says more than its edges do."""
    counts = np.bincount(graph.triples[:, 1], minlength=len(graph.relations))
    hierarchies = [index for index, relation in enumerate(graph.relations) if relation.hierarchy]
    if not hierarchies:
        return
    edges, count = graph.triples[graph.triples[:, 1] == max(hierarchies, key=counts.__getitem__)], len(graph.nodes)
    parents = Adjacency(edges * [1, 0, 1], count, 1)
    known = new = distinct(edges[:, 0] * count + edges[:, 2])
    while len(new) and len(known) <= MOST_EDGES:
        rows, owner = parents.leaving(new % count)
        up = parents.edges[rows, 1] == 0
        new = np.setdiff1d(new[owner[up]] // count * count + parents.tails[rows[up]], known)
        known = np.union1d(known, new)
    if len(edges) * 1.2 < len(known) <= MOST_EDGES:
        yield ANCESTOR, np.column_stack(np.divmod(known, count))
