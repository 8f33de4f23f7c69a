"""This module finds what differs between two snapshots.

Nodes are matched by key, and edges by their ends and their relation's name.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from graphstore.graph import Graph, Ints
from graphstore.records import Claim


class Changes(NamedTuple):
    added: list[Any]  # keys; for edges, (head, relation, tail)
    removed: list[Any]
    changed: list[tuple[Any, list[str]]]  # each with the fields that differ


def diff(old: Graph, new: Graph) -> dict[str, Changes]:
    return {
        "nodes": _compare({n.key: n for n in old.nodes}, {n.key: n for n in new.nodes}),
        "edges": _compare_edges(old, new),
        "relations": _compare({r.name: r for r in old.relations}, {r.name: r for r in new.relations}),
        "sources": _compare({s.key: s for s in old.sources}, {s.key: s for s in new.sources}),
    }


def _fields(old: Any, new: Any) -> list[str]:
    return [field for field, a, b in zip(old._fields, old, new, strict=True) if a != b]


def _compare(old: Mapping[str, Any], new: Mapping[str, Any]) -> Changes:
    return Changes(
        [key for key in new if key not in old],
        [key for key in old if key not in new],
        [(key, _fields(was, new[key])) for key, was in old.items() if new.get(key, was) != was],
    )


def _compare_edges(old: Graph, new: Graph) -> Changes:
    keys = sorted(old.index | new.index)
    names = sorted({relation.name for relation in old.relations + new.relations})
    claims = list(dict.fromkeys(old.claims + new.claims))

    def shared(values: list[Any], among: list[Any]) -> Ints:
        place = {value: i for i, value in enumerate(among)}
        return np.array([place[value] for value in values], dtype=np.int64)

    def counted(graph: Graph) -> Counter[tuple[int, ...]]:
        nodes, relations = shared(list(graph.index), keys), shared([r.name for r in graph.relations], names)
        tables = (nodes, relations, nodes, shared(graph.claims, claims))
        columns = (table[column].tolist() for table, column in zip(tables, graph.edges.T, strict=True))
        return Counter(zip(*columns, strict=True))

    before, after = counted(old), counted(new)
    gone: dict[tuple[str, str, str], list[Claim]] = {}
    for head, relation, tail, claim in (before - after).elements():
        gone.setdefault((keys[head], names[relation], keys[tail]), []).append(claims[claim])
    changes = Changes([], [], [])
    for head, relation, tail, claim in (after - before).elements():
        triple = (keys[head], names[relation], keys[tail])
        if gone.get(triple):
            changes.changed.append((triple, _fields(gone[triple].pop(), claims[claim])))
        else:
            changes.added.append(triple)
    changes.removed.extend(triple for triple, left in gone.items() for _ in left)
    return changes
