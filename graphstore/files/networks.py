"""GraphML, GEXF, GML, node-link JSON and SIF.

networkx parses the first three. Each is first marked as a directed multigraph of text, since networkx would
otherwise merge parallel edges, turn undirected ones round, and read "007" as 7.
"""

import io
import json
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from graphstore.errors import InputError
from graphstore.files.assembly import Assembly
from graphstore.files.options import Dialect
from graphstore.files.text import read_text

DRAWING = {"x", "y", "shape_type", "viz", "graphics", "LabelGraphics", "networkx_key"}  # not knowledge


class Network(NamedTuple):
    about: Mapping[str, Any]
    nodes: Iterable[tuple[str, Mapping[str, Any]]]
    edges: Iterable[tuple[str, str, Mapping[str, Any]]]


def _root(path: Path, encoding: str | None, tag: str) -> ElementTree.Element:
    root = ElementTree.fromstring(
        read_text(path, Dialect(encoding=encoding)).lstrip() if encoding else path.read_bytes().lstrip()
    )
    if root.tag.rpartition("}")[2] != tag:
        raise ValueError(f"it starts with <{root.tag.rpartition('}')[2]}>, not <{tag}>")
    if len(graphs := root.findall("{*}graph")) != 1:
        raise ValueError(f"it holds {len(graphs)} graphs, not one")
    return root


def _graphml(path: Path, encoding: str | None) -> Network:
    import networkx as nx

    root = _root(path, encoding, "graphml")
    [graph] = root.findall("{*}graph")
    for node in graph.findall(".//{*}node"):
        node.attrib.pop("yfiles.foldertype", None)
        for group in node.findall("{*}graph"):
            graph.extend(child for child in group if child.tag.endswith(("node", "edge")))
            node.remove(group)
    graph.set("edgedefault", "directed")
    for key in root.findall("{*}key"):
        key.set("attr.type", "string")
        key.set("attr.name", key.get("attr.name") or key.get("id", ""))
    for number, edge in enumerate(graph.findall("{*}edge")):
        edge.set("id", str(number))
        edge.attrib.pop("directed", None)
    for element in root.iter():
        element.tag = element.tag if "}" in element.tag else f"{{{nx.GraphMLReader.NS_GRAPHML}}}{element.tag}"
    reader: Any = nx.GraphMLReader(force_multigraph=True)  # its steps take our tree; its entry points only text
    return _network(reader.make_graph(graph, *reader.find_graphml_keys(root)))


def _gexf(path: Path, encoding: str | None) -> Network:
    import networkx as nx

    root = _root(path, encoding, "gexf")
    root.findall("{*}graph")[0].set("defaultedgetype", "directed")
    for attribute in root.findall(".//{*}attribute"):
        attribute.set("type", "string")
    for number, edge in enumerate(root.findall(".//{*}edge")):
        edge.set("id", str(number))
        edge.attrib.pop("type", None)
        if kind := edge.get("kind"):
            edge.set("label", kind)
    return _network(nx.read_gexf(io.BytesIO(ElementTree.tostring(root))))


def _gml(path: Path, encoding: str | None) -> Network:
    import networkx as nx

    text = re.sub(
        r"\bgraph\s*\[", "graph [ directed 1 multigraph 1 ", read_text(path, Dialect(encoding=encoding)), count=1
    )
    read = nx.parse_gml(text, label=None)  # type: ignore[call-overload]
    labels = {node: str(data.get("label", node)) for node, data in read.nodes(data=True)}
    # Ids are only the writer's numbering, so labels make the better keys where they can.
    return _network(nx.relabel_nodes(read, labels) if len(set(labels.values())) == len(labels) else read)


def _network(read: Any) -> Network:
    node_default, edge_default = (read.graph.get(f"{kind}_default", {}) for kind in ("node", "edge"))
    return Network(
        read.graph,
        ((str(key), node_default | data) for key, data in read.nodes(data=True)),
        ((str(head), str(tail), edge_default | data) for head, tail, data in read.edges(data=True)),
    )


def _json(path: Path, encoding: str | None) -> Network:
    data = json.loads(read_text(path, Dialect(encoding=encoding)), parse_int=str, parse_float=str)
    edges = data.get("edges", data.get("links")) if isinstance(data, dict) else None
    if not (isinstance(edges, list) and isinstance(data.get("nodes"), list)):
        raise ValueError('node-link JSON is an object with the lists "nodes" and "edges" (or "links")')
    keys = [_key(node.pop("id") if "id" in node else node.get("name", i)) for i, node in enumerate(data["nodes"])]
    # D3's older files give an edge's ends as places in the list of nodes.
    place = {} if any(key.isdigit() for key in keys) else {str(i): key for i, key in enumerate(keys)}

    def end(edge: dict[str, Any], name: str) -> str:
        if not (key := _key(edge.pop(name, None))):
            raise ValueError(f'an edge has no "{name}"')
        return place.get(key, key)

    return Network(
        dict(data.get("graph") or {}),
        zip(keys, data["nodes"], strict=True),
        ((end(e, "source"), end(e, "target"), {k: v for k, v in e.items() if k != "key"}) for e in edges),
    )


PARSERS: dict[str, Callable[[Path, str | None], Network]] = {
    "graphml": _graphml,
    "gexf": _gexf,
    "gml": _gml,
    "json": _json,
}


def parse(path: Path, form: str, encoding: str | None) -> Network:
    with warnings.catch_warnings(action="ignore"):  # of ports and other drawing details
        return PARSERS[form](path, encoding)


def _key(value: Any) -> str:
    return value if isinstance(value, str) else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "|".join(map(_text, value))
    return value.strip() if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def add_network(network: Network, assembly: Assembly) -> None:
    def written(data: Mapping[str, Any]) -> dict[str, str]:
        return {name: _text(value) for name, value in data.items() if name not in DRAWING}

    for key, data in network.nodes:
        assembly.node(key, written(data))
    for head, tail, data in network.edges:
        assembly.edge(head, written(data), tail)


def read_sif(path: Path, assembly: Assembly) -> None:
    """Cytoscape's format: a node, a relation and any number of targets, split by tabs if the file has any."""
    lines = [line.strip() for line in read_text(path, assembly.options).split("\n")]
    delimiter = "\t" if any("\t" in line for line in lines) else None
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in line.split(delimiter) if cell.strip()]
        if len(cells) == 2:
            raise InputError(f"{path}, line {number}: {line[:80]!r} has no target. Mend or remove the line.")
        for key in cells[:1] + cells[2:]:
            if key not in assembly.builder.nodes:
                assembly.node(key, {})
        for tail in cells[2:]:
            assembly.triple(cells[0], cells[1], tail)
