"""These records are what a graph is made of. Every record is immutable, hashable and plain JSON."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

ESTABLISHED, DEBATED, REFUTED = STATUSES = ("established", "debated", "refuted")  # in order of doubt
FOR, AGAINST, MIXED = STANCES = ("for", "against", "mixed")
MACHINE, COGNITION = HALVES = ("machine", "cognition")
SPLITS = ("train", "valid", "test")


class Frozen[Value](dict[str, Value]):
    """This is a small mapping inside a record. Never change one: records share them."""

    __slots__ = ()

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


EMPTY: Frozen[Any] = Frozen()


def frozen[Value](mapping: Mapping[str, Value]) -> Frozen[Value]:
    return Frozen(sorted(mapping.items())) if mapping else EMPTY


class Source(NamedTuple):
    """A source is a citation: a work, a data set or a file. Nodes and edges cite it by its key."""

    key: str
    citation: str = ""
    url: str = ""
    doi: str = ""
    licence: str = ""
    credit: str = ""


class Side(NamedTuple):
    """A side is one piece of evidence in a debate."""

    stance: str  # one of STANCES
    sources: tuple[str, ...]
    note: str = ""


def _sides(data: Sequence[Any]) -> tuple[Side, ...]:
    return tuple(Side(stance, tuple(sources), note) for stance, sources, note in data) if data else ()


class Node(NamedTuple):
    key: str  # unique in its graph
    name: str  # what a question calls it
    kind: str = "node"
    description: str = ""
    half: str = ""  # one of HALVES, in the canonical graph
    region: str = ""
    cluster: str = ""  # a part of its region
    status: str = ESTABLISHED
    aliases: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    sides: tuple[Side, ...] = ()  # when the node is itself a debated claim
    lenses: Mapping[str, float] = EMPTY  # how much it matters under each lens, from 0 to 1
    attributes: Mapping[str, str] = EMPTY

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> Self:
        *texts, aliases, sources, sides, lenses, attributes = data
        return cls._make([*texts, tuple(aliases), tuple(sources), _sides(sides), frozen(lenses), frozen(attributes)])


class Relation(NamedTuple):
    name: str  # read as "HEAD name TAIL"
    inverse: str  # read as "TAIL inverse HEAD"
    heads: tuple[str, ...] = ()  # the kinds of node that it may leave; empty means any
    tails: tuple[str, ...] = ()
    hierarchy: bool = False  # its edges must form no cycle
    contradiction: bool = False  # its ends cannot both hold, so each damps the other in retrieval

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> Self:
        name, inverse, heads, tails, hierarchy, contradiction = data
        return cls(name, inverse, tuple(heads), tuple(tails), bool(hierarchy), bool(contradiction))


CONTRADICTS = Relation("contradicts", "is contradicted by", contradiction=True)


class Claim(NamedTuple):
    """A claim is what is known of an edge besides its ends and relation. Edges with equal claims share one."""

    confidence: float = 1.0
    status: str = ESTABLISHED
    split: str = ""  # one of SPLITS, in an imported benchmark
    sources: tuple[str, ...] = ()
    sides: tuple[Side, ...] = ()
    attributes: Mapping[str, str] = EMPTY

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> Self:
        confidence, status, split, sources, sides, attributes = data
        return cls(float(confidence), status, split, tuple(sources), _sides(sides), frozen(attributes))


class Edge(NamedTuple):
    """This is one row of `Graph.edges`, with its numbers looked up."""

    head: Node
    relation: Relation
    tail: Node
    claim: Claim
