"""A graph in memory is immutable and has one canonical order, so that equal content has an equal hash.

Edges are one integer array. `triples` leaves the refuted ones out, so nothing that reads it can take them for facts.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from itertools import chain
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from graphstore.hashing import canonical_json
from graphstore.records import (
    EMPTY,
    ESTABLISHED,
    REFUTED,
    STATUSES,
    Claim,
    Edge,
    Node,
    Relation,
    Side,
    Source,
    frozen,
)

__all__ = ["Claim", "Edge", "Graph", "GraphBuilder", "Ints", "Node", "Relation", "Side", "Source", "with_inverses"]

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
PIECE = 10_000  # This many records are hashed at a time.


@dataclass(frozen=True, eq=False)
class Graph:
    nodes: list[Node]
    relations: list[Relation]
    edges: Ints  # [edges, 4] of (head, relation, tail, claim), refuted ones too, without inverses
    claims: list[Claim]
    sources: list[Source]

    @cached_property
    def hash(self) -> str:
        """This is `content_hash` of the five parts. It is fed in pieces, since a large graph's JSON takes gigabytes."""
        edges = sha256(np.ascontiguousarray(self.edges, dtype="<i8").reshape(-1).data).hexdigest()
        pieces = chain(
            *("[", _in_pieces(self.nodes), ",", _in_pieces(self.relations), [f',"{edges}",']),
            *(_in_pieces(self.claims), ",", _in_pieces(self.sources), "]"),
        )
        digest = sha256()
        for piece in pieces:
            digest.update(piece.encode())
        return digest.hexdigest()

    @cached_property
    def facts(self) -> Ints:
        """These are the rows of `edges` that are not refuted."""
        standing = np.array([claim.status != REFUTED for claim in self.claims], dtype=bool)
        return self.edges.compress(standing[self.edges[:, 3]], axis=0)

    @cached_property
    def triples(self) -> Ints:
        """Each row is the head, relation and tail of one of `facts`."""
        return np.ascontiguousarray(self.facts[:, :3])

    @property
    def confidence(self) -> Floats:
        """This has a value for each row of `triples`."""
        return np.array([claim.confidence for claim in self.claims], dtype=np.float64)[self.facts[:, 3]]

    def in_split(self, split: str) -> NDArray[np.bool_]:
        """Return which rows of `triples` an import put in "train", "valid" or "test"."""
        return np.array([claim.split == split for claim in self.claims], dtype=np.bool_).take(self.facts[:, 3])

    @property
    def wordings(self) -> list[str]:
        """These are the words for each directed relation. Relation r's inverse is r + len(relations)."""
        return [r.name for r in self.relations] + [r.inverse for r in self.relations]

    @cached_property
    def lenses(self) -> list[str]:
        return sorted({lens for node in self.nodes for lens in node.lenses})

    @cached_property
    def index(self) -> dict[str, int]:
        """This gives each node's place, by its key."""
        return {node.key: i for i, node in enumerate(self.nodes)}

    def each_edge(self, rows: Ints | None = None) -> Iterator[Edge]:
        """Yield all of `edges`, or these rows taken from it, with their records looked up."""
        for head, relation, tail, claim in zip(*(self.edges if rows is None else rows).T.tolist(), strict=True):
            yield Edge(self.nodes[head], self.relations[relation], self.nodes[tail], self.claims[claim])

    def ordered(self) -> Self:
        """Return the graph with its relations, claims and edges in canonical order."""
        relations, claims, edges = self.relations, self.claims, self.edges.copy()
        relation_order = sorted(range(len(relations)), key=relations.__getitem__)
        keys = [(*claim[:-1], *chain.from_iterable(claim.attributes.items())) for claim in claims]
        claim_order = sorted(range(len(claims)), key=keys.__getitem__)
        edges[:, 1] = np.argsort(relation_order)[edges[:, 1]]
        edges[:, 3] = np.argsort(claim_order)[edges[:, 3]]
        return replace(
            self,
            relations=[relations[i] for i in relation_order],
            edges=edges.take(row_order(edges), axis=0),
            claims=[claims[i] for i in claim_order],
        )

    def keeping(self, rows: NDArray[np.bool_] | Ints) -> Self:
        """Return the same nodes and relations, with only these rows of `triples`."""
        return replace(self, edges=self.facts[rows])

    def with_triples(self, triples: Ints) -> Self:
        """Put these in place of `triples`: row for row, keeping the claims, or else as plain facts."""
        if len(triples) == len(self.facts):
            return replace(self, edges=np.column_stack([triples, self.facts[:, 3]]))
        return replace(self, edges=np.pad(triples, ((0, 0), (0, 1))), claims=[Claim()])

    def to_json(self) -> dict[str, Any]:
        return {
            "nodes": self.nodes,
            "relations": self.relations,
            "edges": self.edges.T.tolist(),
            "claims": self.claims,
            "sources": self.sources,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            [Node.from_json(node) for node in data["nodes"]],
            [Relation.from_json(relation) for relation in data["relations"]],
            np.ascontiguousarray(np.asarray(data["edges"], dtype=np.int64).reshape(4, -1).T),
            [Claim.from_json(claim) for claim in data["claims"]],
            [Source(*source) for source in data["sources"]],
        )


def _in_pieces(records: Sequence[object]) -> Iterator[str]:
    yield "["
    for start in range(0, len(records), PIECE):
        yield "," * bool(start) + canonical_json(records[start : start + PIECE])[1:-1]
    yield "]"


def row_order(rows: NDArray[np.integer[Any]]) -> NDArray[np.intp]:
    """Return the order that sorts rows of numbers from 0 up. Rows packed into one number sort several times faster."""
    sizes = [int(most) + 1 for most in rows.max(axis=0, initial=0)]
    if prod(sizes) >= 2**63:
        return np.asarray(np.lexsort(rows.T[::-1]), np.int64)
    return np.argsort(np.ravel_multi_index(tuple(rows.T), sizes))


def with_inverses(triples: Ints, relations: int) -> Ints:
    return np.concatenate([triples, triples[:, ::-1] + [0, relations, 0]])


class GraphBuilder:
    """This class collects nodes and edges in any order, on top of an existing graph if given one.

    A node added twice is merged. An edge added twice counts once, with the sources of both; one that differs
    in anything but its sources is a parallel edge.
    """

    def __init__(self, start: Graph | None = None) -> None:
        self.nodes: dict[str, Node] = {}
        self.sources: dict[str, Source] = {}
        # (head, relation, tail, its claim without sources, which copy of it) -> its sources
        self.edges: dict[tuple[str, Relation, str, Claim, int], tuple[str, ...]] = {}
        self._copies: dict[tuple[str, Relation, str, Claim], int] = {}
        if start:
            self.nodes = {node.key: node for node in start.nodes}
            self.sources = {source.key: source for source in start.sources}
            for head, relation, tail, claim in start.each_edge():
                self._add_edge(head.key, relation, tail.key, claim._replace(sources=()), claim.sources, parallel=True)

    def source(self, key: str, citation: str = "", **details: str) -> str:
        """Add a source, with any of url, doi, licence and credit, and return its key."""
        source = Source(key, citation, **details)
        self.sources[key] = Source._make(map(_fuller, source, self.sources.get(key, source), strict=True))
        return key

    def node(
        self,
        kind: str,
        name: str,
        description: str = "",
        *,
        key: str | None = None,
        half: str = "",
        region: str = "",
        cluster: str = "",
        status: str = ESTABLISHED,
        aliases: Iterable[str] = (),
        sources: Iterable[str] = (),
        sides: Iterable[Side] = (),
        lenses: Mapping[str, float] = EMPTY,
        attributes: Mapping[str, str] = EMPTY,
    ) -> str:
        """Add a node and return its key, which is "KIND:NAME" unless given."""
        key = f"{kind}:{name}" if key is None else key
        node = Node(
            *(key, name, kind, description, half, region, cluster, _checked(status)),
            aliases=_ordered({*aliases} - {name}),
            sources=_ordered(sources),
            sides=_ordered_sides(sides),
            lenses=frozen({lens: _share(weight, "lens weight") for lens, weight in lenses.items()}),
            attributes=frozen(attributes),
        )
        self.nodes[key] = _merged(self.nodes[key], node) if key in self.nodes else node
        return key

    def edge(
        self,
        head: str,
        relation: Relation,
        tail: str,
        *,
        confidence: float = 1.0,
        status: str = ESTABLISHED,
        split: str = "",
        sources: Iterable[str] = (),
        sides: Iterable[Side] = (),
        attributes: Mapping[str, str] = EMPTY,
        parallel: bool = False,
    ) -> None:
        """Add an edge between two keys. With `parallel`, it is kept even beside an equal one."""
        claim = Claim(
            _share(confidence, "confidence"), _checked(status), split, (), _ordered_sides(sides), frozen(attributes)
        )
        self._add_edge(head, relation, tail, claim, _ordered(sources), parallel=parallel)

    def _add_edge(
        self, head: str, relation: Relation, tail: str, claim: Claim, sources: tuple[str, ...], *, parallel: bool
    ) -> None:
        """The sources come apart from `claim`, since edges that differ only in them are one edge."""
        key = (head, relation, tail, claim, 0)
        if (known := self.edges.get(key)) is None:
            self.edges[key] = sources
        elif parallel:
            copy = self._copies[key[:4]] = self._copies.get(key[:4], 0) + 1
            self.edges[head, relation, tail, claim, copy] = sources
        else:
            self.edges[key] = _ordered(known + sources)

    def build(self) -> Graph:
        nodes = [self.nodes[key] for key in sorted(self.nodes)]
        node_at = {node.key: i for i, node in enumerate(nodes)}
        # Numbered as met, in one pass, and renumbered in canonical order afterwards.
        met_relations: dict[Relation, int] = {}
        met_claims: dict[tuple[Claim, tuple[str, ...]], int] = {}
        rows = (
            (
                node_at[head],
                met_relations.setdefault(relation, len(met_relations)),
                node_at[tail],
                met_claims.setdefault((claim, sources), len(met_claims)),
            )
            for (head, relation, tail, claim, _), sources in self.edges.items()
        )
        try:
            edges = np.fromiter(chain.from_iterable(rows), dtype=np.int64).reshape(-1, 4)
        except KeyError as error:
            raise ValueError(f"An edge ends at {error}, which is no node's key.") from error
        claims = [Claim(c.confidence, c.status, c.split, sources, c.sides, c.attributes) for c, sources in met_claims]
        return Graph(nodes, list(met_relations), edges, claims, sorted(self.sources.values())).ordered()


def _merged(a: Node, b: Node) -> Node:
    """This is symmetric, so that the order of insertion cannot show."""
    key, name, kind, description, half, region, cluster = map(_fuller, a[:7], b[:7], strict=True)
    return Node(
        *(key, name, kind, description, half, region, cluster, max(a.status, b.status, key=STATUSES.index)),
        aliases=_ordered({*a.aliases, *b.aliases, a.name, b.name} - {name}),
        sources=_ordered(a.sources + b.sources),
        sides=_ordered(a.sides + b.sides),
        lenses=frozen({k: max(a.lenses.get(k, 0.0), b.lenses.get(k, 0.0)) for k in {*a.lenses, *b.lenses}}),
        attributes=frozen(
            {k: _fuller(a.attributes.get(k, ""), b.attributes.get(k, "")) for k in {*a.attributes, *b.attributes}}
        ),
    )


def _fuller(a: str, b: str) -> str:
    return a if (len(a), a) > (len(b), b) else b


def _ordered[Item: (str, Side)](items: Iterable[Item]) -> tuple[Item, ...]:
    if isinstance(items, str):
        raise TypeError(f"Give a list, not the one string {items!r}.")
    return tuple(sorted(set(items))) if items else ()


def _ordered_sides(sides: Iterable[Side]) -> tuple[Side, ...]:
    return _ordered([side._replace(sources=_ordered(side.sources)) for side in sides])


def _checked(status: str) -> str:
    if status not in STATUSES:
        raise ValueError(f"a status is one of {', '.join(STATUSES)}, not {status!r}")
    return status


def _share(value: float, what: str) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"a {what} is from 0 to 1, not {value}")
    return abs(float(value))  # -0.0 would hash differently
