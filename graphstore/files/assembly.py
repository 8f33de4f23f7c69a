"""This module joins the nodes and edges that the readers find into one graph. Text is never read as a number."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

from graphstore.errors import InputError, suggestion
from graphstore.files import labels
from graphstore.files.edges import Edges
from graphstore.files.inverses import inverses
from graphstore.files.names import Namer, mostly_ids, relation_names, spoken
from graphstore.files.options import Options, Progress
from graphstore.graph import Graph, GraphBuilder
from graphstore.records import SPLITS, Claim, Node, Relation

SOURCE = ("imported",)  # Whatever cites nothing else cites the import itself.
UNNAMED = "links to"
SPLIT_NAMES = {split: split for split in SPLITS} | {"dev": "valid", "val": "valid", "validation": "valid"}
SERIAL = re.compile(r"n?\d+")
HIERARCHIES = ("isa", "is a", "subclass of", "sub class of", "is a kind of", "hypernym")


class Assembly:
    def __init__(self, options: Options, progress: Progress) -> None:
        self.options, self.progress = options, progress
        self.alone = True  # This says whether one table or file is all that there is.
        self.notes: list[str] = []
        self.columns: dict[str, dict[str, str]] = {}  # This says what each table's columns were used as.
        self.column_names: set[str] = set()
        self.listed = GraphBuilder()  # It holds the nodes that files describe. An unknown name or kind is "".
        self.listed_ids: Counter[str] = Counter()  # This counts the ids in lists of nodes, as against edges' ends.
        self.relation_labels: dict[str, str] = {}
        self.label_files: list[labels.LabelFile] = []
        self.edges = Edges()
        self._listed_in: dict[str, str] = {}
        self._stage, self._done, self._total = "", 0, 1

    def begin(self, stage: str, total: int) -> None:
        self._stage, self._done, self._total = stage, 0, max(total, 1)
        self.advance(0)

    def advance(self, rows: int) -> None:
        self._done = min(self._done + rows, self._total)
        self.progress(self._stage, self._done, self._total)

    def finish(self) -> None:
        self.advance(self._total)

    def cited(self, citations: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({self.listed.source(each, each) for each in citations})) or SOURCE

    def list_node(self, key: str, name: str, table: str) -> None:
        """Record that a list of nodes has this key. Two lists that both count from 1 would merge unrelated nodes."""
        if self.listed_ids[key] and SERIAL.fullmatch(key):
            first_table, first_name = self._listed_in[key], self.listed.nodes[key].name
            if first_table != table and name and first_name and name != first_name:
                raise InputError(
                    f"The id {key!r} is {first_name!r} in {first_table}, and {name!r} in {table}. Give the nodes ids "
                    "that differ across the files, or import the files as separate graphs."
                )
        self.listed_ids[key] += 1
        self._listed_in[key] = table

    def add_triples(self, triples: Sequence[tuple[str, str, str]]) -> None:
        heads, relations, tails = ([triple[i] for triple in triples] for i in range(3))
        said = {relation: self.edges.statement(relation, Claim(sources=SOURCE)) for relation in set(relations)}
        self.edges.add(heads, [said[relation] for relation in relations], tails, parallel=False)

    def build(self) -> Graph:
        options = self.options
        for option, chosen in (("name_from", options.name_from), ("relation_from", options.relation_from)):
            if chosen and chosen not in self.column_names:
                offer = suggestion(chosen, {name for name in self.column_names if name[:1] not in "~-"})
                raise InputError(f"{options.spell(option, chosen)}: no column or attribute is {chosen!r}. {offer}")
        ends, numbers = self.edges.number_ends()
        ends = self._joined_by_name(ends)
        keys = sorted({*ends, *self.listed.nodes})
        places = np.fromiter(map(dict(zip(keys, count())).__getitem__, ends), np.int32, len(ends))
        edges, claims = self.edges.distinct(places[numbers])
        if repeats := self.edges.count - len(edges):
            self.notes.append(f"Edges that repeat an earlier one count once: {repeats:,}.")
        self.listed.source(*SOURCE, options.citation, licence=options.licence)
        sources = sorted(self.listed.sources.values())
        return Graph(self._nodes(keys), self._worded(), edges, claims, sources).ordered()

    def _joined_by_name(self, ends: list[str]) -> list[str]:
        """Edges may name their ends by what the table of nodes gives as names, and not by its ids."""
        nodes, ids = self.listed.nodes, self.listed_ids
        homonyms = Counter(nodes[key].name for key in ids)
        by_name = {nodes[key].name: key for key in ids if homonyms[nodes[key].name] == 1}
        if ids and sum(end in by_name for end in ends) > sum(end in ids for end in ends):
            for end in by_name.keys() & nodes.keys() - ids.keys():  # The edges describe their ends too.
                self.listed.node(**nodes.pop(end)._replace(key=by_name[end])._asdict())
            ends = [by_name.get(end, end) for end in ends]
        if again := ids.total() - len(ids):
            self.notes.append(f"Nodes that are listed again under the same id count once: {again:,}.")
        if ids and (unlisted := [end for end in ends if end not in ids]):
            self.notes.append(f"Nodes that only edges name were added: {len(unlisted):,}, such as {unlisted[0]!r}.")
        return ends

    def _labelled(self, file: labels.LabelFile, names: dict[str, str]) -> dict[str, labels.Label]:
        found = file.matching(names)
        self.columns[str(file.path)] = {"id": "relation id" if file.gives == labels.RELATIONS else "node id"}
        self.columns[str(file.path)]["label"] = file.gives
        if not found:
            self.notes.append(f"{file.path} was not used: none of its ids is in the graph, such as {min(names)!r}.")
        elif missing := len(names) - len(found):
            self.notes.append(f"{file.path} has no label for {missing:,} of the {len(names):,} ids.")
        return found

    def _nodes(self, keys: list[str]) -> list[Node]:
        listed = self.listed.nodes
        for file in (file for file in self.label_files if file.gives != labels.RELATIONS and keys):
            names = {key: (listed[key].name if key in listed else "") or key for key in keys}
            for key, (name, gloss, aliases) in self._labelled(file, names).items():
                node = listed.get(key) or Node(key, "", "", sources=SOURCE)
                if file.gives == labels.DESCRIPTIONS:
                    listed[key] = node._replace(description=name)
                else:
                    aliases = (*node.aliases, *aliases, *{node.name} - {key})
                    listed[key] = node._replace(name=name, description=gloss or node.description, aliases=aliases)
        namer = Namer([listed[key].name or key if key in listed else key for key in keys] if listed else keys)
        nodes = []
        for key in keys:
            if key in listed:
                node = listed[key]
                name, kind, aliases = namer(node.name or key)
                written = node.name if node.name != key else ""
                aliases = tuple(sorted({*node.aliases, *aliases, written} - {name, ""}))
                nodes.append(node._replace(name=name, kind=node.kind or kind or "node", aliases=aliases))
            else:
                name, kind, aliases = namer(key)
                nodes.append(Node(key, name, kind or "node", aliases=aliases, sources=SOURCE))
        self._note_names(nodes, keys)
        return nodes

    def _note_names(self, nodes: list[Node], keys: list[str]) -> None:
        if example := mostly_ids([node.name for node in nodes]):
            spell = self.options.spell
            self.notes.append(
                f"Most nodes are named by bare ids, such as {example!r}, which mean nothing to a language model. Give "
                f"{spell('labels', 'FILE')} with an id and a name on each line, or {spell('name_from', 'COLUMN')}."
            )
        twins = {twin: key for key in keys if not key.isascii() and (twin := unicodedata.normalize("NFKC", key)) != key}
        if twins and (twin := min(twins.keys() & keys, default="")):
            self.notes.append(f"{twins[twin]!a} and {twin!a} look alike, but are spelt differently and stay two nodes.")

    def _worded(self) -> list[Relation]:
        """Give the relations their names and inverses, now that all of them are known."""
        spell = self.options.spell
        written = {key: self.relation_labels.get(key, key) for key in self.edges.relations}
        for file in (file for file in self.label_files if file.gives == labels.RELATIONS and written):
            written |= {key: label.name for key, label in self._labelled(file, written).items()}
        names = relation_names(written)
        if UNNAMED in names:
            option = spell("relation_from", "COLUMN")
            self.notes.append(f"Edges with no relation got {UNNAMED!r}. If a column holds one, give {option}.")
        if example := mostly_ids(names.values()):
            self.notes.append(
                f"Most relations are named by bare ids, such as {example!r}. "
                f"Give {spell('relation_labels', 'FILE')} with an id and its words on each line."
            )
        known = {written[key]: name for key, name in names.items()} | names | {name: name for name in names.values()}
        for name in self.options.inverse.keys() - known.keys():
            raise InputError(f"An inverse is given for {name!r}, which is no relation. {suggestion(name, known)}")
        backwards = inverses(list(names.values()), {known[key]: words for key, words in self.options.inverse.items()})
        return [
            Relation(name, backwards[name], hierarchy=words in HIERARCHIES, contradiction=words == "contradicts")
            for name in names.values()
            for words in [spoken(name).lower()]
        ]
