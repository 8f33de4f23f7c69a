"""From the nodes and edges that readers find to one graph. Text is kept as written: nothing is read as a number."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from graphstore.errors import InputError, suggestion
from graphstore.files import fields
from graphstore.files.inverses import inverses, spoken
from graphstore.files.options import Options, Progress
from graphstore.graph import Graph, GraphBuilder
from graphstore.records import ESTABLISHED, SPLITS, STATUSES, Claim, Node, Relation, frozen

SOURCE = ("imported",)
UNNAMED = "links to"
DIRECTIONS = ("directed", "undirected", "mixed")  # Gephi's Type column
SPLIT_NAMES = {split: split for split in SPLITS} | {"dev": "valid", "val": "valid", "validation": "valid"}
HIERARCHIES = ("isa", "is a", "subclass of", "is a kind of", "hypernym")


class Said(NamedTuple):
    """What a row says of its edge, besides the ends."""

    relation: Relation
    claim: Claim
    sources: tuple[str, ...]

    def with_attributes(self, more: Mapping[str, str]) -> "Said":
        relation, (confidence, status, split, _, _, own), sources = self
        return Said(
            relation, Claim(confidence, status, split, (), (), frozen({**own, **more}) if own else more), sources
        )


class Assembly:
    def __init__(self, options: Options, progress: Progress) -> None:
        self.options, self.progress = options, progress
        self.builder = GraphBuilder()
        self.notes: list[str] = []
        self.keys: dict[str, str] = {}  # every edge end, so that a million edges share their strings
        self.names: dict[str, str] = {}  # by key, from label files
        self.descriptions: dict[str, str] = {}
        self.relation_labels: dict[str, str] = {}
        self.edges_read = 0
        self.alone = True  # whether one file is all there is
        self._met: set[str] = set()  # the names of all columns and attributes
        # Until `build` has seen every relation, one stands for itself and has no inverse.
        self.relation = cache(lambda name: Relation(name or UNNAMED, ""))
        self._roles = cache(self._find_roles)

    def _find_roles(self, names: tuple[str, ...], of_edges: bool) -> dict[str, list[int]]:
        self._met.update(map(fields.bare, names))
        roles = fields.candidates(names, fields.EDGE_ROLES if of_edges else fields.NODE_ROLES)
        role, chosen = ("relation", self.options.relation_from) if of_edges else ("name", self.options.name_from)
        if chosen:
            roles[role] = [i for i, name in enumerate(names) if fields.bare(name) == chosen]
        return roles

    def with_roles(self, names: tuple[str, ...]) -> list[int]:
        """The positions of an edge table's columns that may be more than attributes."""
        return sorted({i for positions in self._roles(names, True).values() for i in positions})

    def _taker(self, names: tuple[str, ...], values: list[str], of_edges: bool) -> Callable[..., str]:
        """A function that takes a role's first fitting value out of `values`."""
        roles = self._roles(names, of_edges)

        def take(role: str, fits: Callable[[str], bool] = bool) -> str:
            for i in roles.get(role, ()):
                if values[i] and fits(value := values[i]):
                    values[i] = ""
                    return value
            return ""

        return take

    def _cited(self, text: str) -> tuple[str, ...]:
        return tuple(sorted({self.builder.source(part, part) for part in _parts(text)})) if text else SOURCE

    def node(self, key: str, written: Mapping[str, str], aliases: Sequence[str] = (), unnamed: str = "") -> None:
        names, values = tuple(written), list(written.values())
        take = self._taker(names, values, False)
        name = " ".join(take("name").split()) or unnamed or key
        self.builder.node(
            take("kind") or "node",
            name,
            take("description"),
            key=key,
            region=take("region"),
            cluster=take("cluster"),
            aliases=[*aliases, *_parts(take("aliases"))],
            sources=self._cited(take("sources")),
            attributes=_attributes(names, values),
        )

    def said(self, names: tuple[str, ...], written: Sequence[str], split: str = "") -> Said:
        """Raises ValueError for a confidence that is not one."""
        values = list(written)
        take = self._taker(names, values, True)
        relation = take("relation", lambda value: value.lower() not in DIRECTIONS or len(values) == 1)
        take("relation", lambda value: value.lower() in DIRECTIONS)
        take("id")
        confidence = _confidence(take("confidence"))
        status = take("status", lambda value: value.lower() in STATUSES).lower() or ESTABLISHED
        split = SPLIT_NAMES.get(take("split", lambda value: value.lower() in SPLIT_NAMES).lower(), split)
        sources = self._cited(take("sources"))
        claim = Claim(confidence, status, split, (), (), _attributes(names, values))
        return Said(self.relation(relation), claim, sources)

    def add(self, head: str, said: Said, tail: str, parallel: bool = False) -> None:
        share = self.keys.setdefault
        self.builder.add_edge(
            share(head, head), said.relation, share(tail, tail), said.claim, said.sources, parallel=parallel
        )
        self.edges_read += 1

    def edge(self, head: str, written: Mapping[str, str], tail: str) -> None:
        """An edge from a format in which each is a thing of its own, so that equal ones are parallel."""
        self.add(head, self.said(tuple(written), list(written.values())), tail, parallel=True)

    def triple(self, head: str, relation: str, tail: str) -> None:
        self.add(head, Said(self.relation(relation), Claim(), SOURCE), tail)

    def build(self) -> Graph:
        options, nodes = self.options, self.builder.nodes
        for option, chosen in (("--name-from", options.name_from), ("--relation-from", options.relation_from)):
            if chosen and chosen not in self._met:
                raise InputError(f"{option}: no column or attribute is {chosen!r}. {suggestion(chosen, self._met)}")
        if repeats := self.edges_read - len(self.builder.edges):
            self.notes.append(f"Edges that repeat an earlier one count once: {repeats:,}.")
        unlisted = [key for key in self.keys if key not in nodes]
        if nodes and unlisted:
            self.notes.append(f"Nodes that only edges name were added: {len(unlisted):,}, such as {unlisted[0]!r}.")
        nodes.update((key, Node(key, key, sources=SOURCE)) for key in unlisted)
        self._note_look_alikes()
        for key in nodes.keys() & {*self.names, *self.descriptions}:
            node = nodes[key]
            name, description = self.names.get(key, node.name), self.descriptions.get(key, node.description)
            nodes[key] = node._replace(name=name, description=description)
        self.builder.source(*SOURCE, options.citation, licence=options.licence)
        return self._worded(self.builder.build())

    def _note_look_alikes(self) -> None:
        for key in self.builder.nodes:
            if not key.isascii() and (twin := unicodedata.normalize("NFKC", key)) != key and twin in self.builder.nodes:
                self.notes.append(f"{key!a} and {twin!a} look alike, but are spelt differently and stay two nodes.")
                return

    def _worded(self, graph: Graph) -> Graph:
        """Give the relations their labels and inverses, now that all are known."""
        names = {r.name: self.relation_labels.get(r.name, r.name) for r in graph.relations}
        if len(set(names.values())) < len(names):  # a shared label must not merge two relations
            labels = list(names.values())
            names = {key: f"{label} ({key})" if labels.count(label) > 1 else label for key, label in names.items()}
        if UNNAMED in names:
            self.notes.append(f"Edges with no relation got {UNNAMED!r}. --relation-from names a column that holds one.")
        known = {*names, *names.values()}
        for name in self.options.inverse.keys() - known:
            raise InputError(f"--inverse: no relation is {name!r}. {suggestion(name, known)}")
        given = {names.get(key, key): words for key, words in self.options.inverse.items()}
        backwards = inverses(list(names.values()), given)
        relations = [
            Relation(
                name,
                backwards[name],
                hierarchy=spoken(name) in HIERARCHIES,
                contradiction=spoken(name) == "contradicts",
            )
            for name in names.values()
        ]
        return replace(graph, relations=relations).ordered()


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.split("|" if "|" in text else ";") if part.strip()]


def _attributes(names: Sequence[str], values: Sequence[str]) -> Mapping[str, str]:
    return frozen({fields.bare(name): value for name, value in zip(names, values, strict=True) if value})


def _confidence(text: str) -> float:
    """A comma is a decimal one: nothing from 0 to 1 has thousands."""
    try:
        number = float(text.removesuffix("%").replace(",", ".") or 1)
    except ValueError:
        number = -1
    value = round(number / 100, 12) if text.endswith("%") else number
    if not 0 <= value <= 1:
        raise ValueError(f"the confidence {text!r} is not from 0 to 1. Scale it, or give that column another name")
    return abs(value)
