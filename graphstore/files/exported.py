"""This module writes a graph for other tools, and reads such a file back whole.

GraphML and node-link JSON hold everything, so importing one gives the same hash. The bytes depend on the content alone.
"""

import csv
import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

import numpy as np

from graphstore.errors import InputError
from graphstore.files.delimited import FORMULA
from graphstore.files.networks import Network
from graphstore.graph import Graph, GraphBuilder
from graphstore.hashing import canonical_json
from graphstore.records import Claim, Node, Relation, Source
from graphstore.storage import disk

FORMATS = ("graphml", "json", "tsv")
MARK = "kg_format"
NESTED = {"aliases", "sources", "sides", "lenses", "attributes", "relations"}  # In GraphML these are JSON text.
NUMBERS = {MARK: "long", "relation_id": "long", "confidence": "double"}  # The rest are strings.
GRAPHML = "http://graphml.graphdrawing.org/xmlns"
NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")  # A parser would turn \r into \n.


def export(graph: Graph, path: Path, form: str | None = None, *, verbatim: bool = False) -> list[str]:
    """Write the file whole or not at all, and return notes on what it does not hold as it was."""
    form = form or path.suffix.lower().removeprefix(".")
    if form not in FORMATS:
        raise InputError(
            f"Cannot export as {form!r}. End the file's name in .graphml, .json or .tsv, or give --format."
        )
    try:
        with disk.replacing(path) as partial:
            if form == "tsv":
                return _write_tsv(graph, partial, verbatim)
            (_write_json if form == "json" else _write_graphml)(_as_network(graph), partial)
            return []
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _set_fields(record: NamedTuple) -> dict[str, Any]:
    defaults = record._field_defaults
    return {name: value for name, value in record._asdict().items() if value != defaults.get(name) and name != "key"}


def _as_network(graph: Graph) -> Network:
    claims, names = [_set_fields(claim) for claim in graph.claims], [r.name for r in graph.relations]
    # Two relations can share a name; an edge then also says which of them it has.
    relations = [{"relation": n} | ({"relation_id": i} if names.count(n) > 1 else {}) for i, n in enumerate(names)]
    keys = [node.key for node in graph.nodes]
    return Network(
        {
            MARK: 1,
            "relations": [relation._asdict() for relation in graph.relations],
            "sources": [source._asdict() for source in graph.sources],
        },
        ((node.key, _set_fields(node)) for node in graph.nodes),
        ((keys[h], keys[t], relations[r] | claims[c]) for h, r, t, c in zip(*graph.edges.T.tolist(), strict=True)),
    )


def _write_json(network: Network, path: Path) -> None:
    """Each node or edge has a line, so that two exports compare well in a diff."""
    lists = {
        "nodes": ({"id": key, **data} for key, data in network.nodes),
        "edges": ({"source": head, "target": tail, **data} for head, tail, data in network.edges),
    }
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(f'{{"directed":true,"multigraph":true,"graph":{canonical_json(network.about)}')
        for name, items in lists.items():
            file.write(f',\n"{name}":[')
            file.writelines(f"{',' * bool(i)}\n{canonical_json(item)}" for i, item in enumerate(items))
            file.write("\n]")
        file.write("}\n")


def _write_graphml(network: Network, path: Path) -> None:
    """Write line by line. networkx would first build the graph and its XML tree, in several times as long."""
    fields = {"edge": ("relation", "relation_id", *Claim._fields), "node": Node._fields[1:], "graph": network.about}
    ids = {field: f"d{i}" for i, field in enumerate((of, name) for of in fields for name in fields[of])}

    @lru_cache(maxsize=2**18)
    def escaped(text: str) -> str:
        if NOT_XML.search(text):
            raise InputError(f"GraphML cannot hold the control character in {text[:60]!r}. Export JSON instead.")
        return escape(text, {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})

    def data(of: str, values: Mapping[str, Any]) -> str:
        texts = {name: canonical_json(value) if name in NESTED else str(value) for name, value in values.items()}
        return "".join(f'<data key="{ids[of, name]}">{escaped(text)}</data>' for name, text in texts.items())

    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(f'<?xml version="1.0" encoding="utf-8"?>\n<graphml xmlns="{GRAPHML}">\n')
        file.writelines(
            f'<key id="{short}" for="{of}" attr.name="{name}" attr.type="{NUMBERS.get(name, "string")}"/>\n'
            for (of, name), short in ids.items()
        )
        file.write(f'<graph edgedefault="directed">{data("graph", network.about)}\n')
        file.writelines(f'<node id="{escaped(key)}">{data("node", values)}</node>\n' for key, values in network.nodes)
        file.writelines(
            f'<edge source="{escaped(head)}" target="{escaped(tail)}">{data("edge", values)}</edge>\n'
            for head, tail, values in network.edges
        )
        file.write("</graph>\n</graphml>\n")


def _write_tsv(graph: Graph, path: Path, verbatim: bool) -> list[str]:
    """Write bare triples of keys, as link-prediction tools read them."""
    labels = [node.key for node in graph.nodes] + [relation.name for relation in graph.relations]
    cells = [f"'{label}" if not verbatim and FORMULA.match(label) else label for label in labels]
    columns = (graph.triples + np.array([0, len(graph.nodes), 0])).T.tolist()
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = zip(*(map(cells.__getitem__, column) for column in columns), strict=True)
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(rows)
    notes = []
    if refuted := len(graph.edges) - len(graph.triples):
        notes.append(f"Refuted edges were left out, since a triple would state them as facts: {refuted:,}.")
    if cells != labels:
        notes.append("Labels that a spreadsheet would run as formulas start with '. --verbatim leaves that off.")
    return notes


def in_json(document: Any) -> Network | None:
    """Return the records of a JSON document that `export` wrote, or None for any other."""
    match document:
        case {"graph": dict(about), "nodes": list(nodes), "edges": list(edges)} if MARK in about:
            return Network(about, ((n["id"], n) for n in nodes), ((e["source"], e["target"], e) for e in edges))
    return None


def read_back(network: Network) -> Graph:
    """Return the graph in a file that `export` wrote. It may have been edited since, so every record is checked."""
    from pydantic import TypeAdapter

    if str(network.about[MARK]) != "1":
        raise ValueError(f"it has {MARK} {network.about[MARK]}, from a newer kg")

    def nested(data: Mapping[str, Any], wanted: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
        for name in wanted:
            if name in data:
                yield name, json.loads(data[name]) if name in NESTED and isinstance(data[name], str) else data[name]

    builder, as_node, as_claim = GraphBuilder(), TypeAdapter(Node), TypeAdapter(Claim)
    about = dict(nested(network.about, ("relations", "sources")))
    relations = TypeAdapter(list[Relation]).validate_python(about["relations"])
    by_name = {relation.name: relation for relation in relations}
    builder.sources = {source.key: source for source in TypeAdapter(list[Source]).validate_python(about["sources"])}
    for key, data in network.nodes:
        node = as_node.validate_python({"name": "", **dict(nested(data, Node._fields)), "key": key})
        builder.node(**node._asdict())
    for head, tail, data in network.edges:
        relation = relations[int(data["relation_id"])] if "relation_id" in data else by_name[data["relation"]]
        claim = as_claim.validate_python(dict(nested(data, Claim._fields)))
        builder.edge(head, relation, tail, **claim._asdict(), parallel=True)
    return builder.build()
