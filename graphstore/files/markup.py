"""This module reads GraphML and GEXF, in any namespace or none.

Values stay text, and edges keep the direction that is written.
"""

from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring
from xml.parsers import expat

from graphstore.files.layouts import WORDS
from graphstore.files.networks import Network, Record
from graphstore.files.options import Options
from graphstore.files.text import read_bytes, read_text

MOST_EXPANSION = 20  # Entities may make a file this many times as long. Ontologies use them for their prefixes.


class _NoEntities(Exception):
    """This ends a check early, since a file that declares no entity cannot grow."""


def xml_data(path: Path, options: Options) -> tuple[str, bytes | str]:
    """Return the name of a file's root element, and its content. Entities that expand out of proportion are refused."""
    data = read_text(path, options).lstrip() if options.encoding else read_bytes(path).lstrip()
    parser, room = expat.ParserCreate(), MOST_EXPANSION * len(data)
    entities: list[str] = []
    tags: list[str] = []

    def spend(text: str) -> None:
        nonlocal room
        if (room := room - len(text)) < 0:
            raise ValueError("each entity that it declares expands into more, far beyond the size of the file")

    def start(tag: str, attributes: dict[str, str]) -> None:
        if not tags:
            tags.append(tag.rpartition(":")[2])
        if not entities:
            raise _NoEntities
        spend(tag + "".join(attributes.values()))

    parser.EntityDeclHandler = lambda name, *_: entities.append(name)
    parser.StartElementHandler, parser.CharacterDataHandler = start, spend
    try:
        with suppress(_NoEntities):
            parser.Parse(data, True)
    except expat.ExpatError as error:
        raise ValueError(error) from error
    return tags[0], data


def read_markup(path: Path, tag: str, options: Options) -> Network:
    """`tag` is "graphml" or "gexf"."""
    found, data = xml_data(path, options)
    if found != tag:
        raise ValueError(f"it starts with <{found}>, not <{tag}>")
    root = fromstring(data)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if len(graphs := root.findall("graph")) != 1:
        raise ValueError(f"it holds {len(graphs)} graphs, not one")
    return _graphml(root, graphs[0], options) if tag == "graphml" else _gexf(graphs[0])


def _graphml(root: Element, graph: Element, options: Options) -> Network:
    if graph.find(".//hyperedge") is not None:
        raise ValueError("it has hyperedges, and an edge here joins only two nodes")
    keys = list(root.iter("key"))
    names = {key.get("id"): key.get("attr.name") or key.get("id", "") for key in keys}
    defaults = {
        tag: {
            names[key.get("id")]: key.findtext("default")
            for key in keys
            if key.get("for", "all") in (tag, "all") and key.findtext("default")
        }
        for tag in ("graph", "node", "edge")
    }

    def values(element: Element) -> Record:
        # APOC writes labels as XML attributes, and does not always declare the keys that it uses.
        found = {name: value for name, value in element.items() if name in ("label", "labels")}
        for data in element.iterfind("data"):
            if not len(data):
                found[names.get(key := data.get("key", ""), key)] = data.text or ""
            elif labels := [
                each.text for each in data.iterfind(".//*") if each.tag in ("NodeLabel", "EdgeLabel", "Label.Text")
            ]:
                found.setdefault("label", next((label for label in labels if label and label.strip()), ""))  # yEd
        return defaults[element.tag] | found

    edges = [(edge.attrib["source"], edge.attrib["target"], edge) for edge in graph.iter("edge")]
    # networkx writes a multigraph's keys, which are often its relations, as the edges' ids.
    keyed = options.relation_from in ("key", "id") or all(
        WORDS.fullmatch(key := edge.get("id", "")) and not (head in key and tail in key) for head, tail, edge in edges
    )
    key_name = "id" if options.relation_from == "id" else "key"
    return Network(
        values(graph),
        ((node.attrib["id"], values(node)) for node in graph.iter("node")),
        ((head, tail, {**({key_name: edge.get("id")} if keyed else {}), **values(edge)}) for head, tail, edge in edges),
    )


def _gexf(graph: Element) -> Network:
    declared = {
        tag: [each for group in graph.iter("attributes") if group.get("class", "node") == tag for each in group]
        for tag in ("node", "edge")
    }
    titles = {tag: {each.get("id"): each.get("title") for each in declared[tag]} for tag in declared}
    defaults = {
        tag: {each.get("title", ""): each.findtext("default") for each in declared[tag] if each.findtext("default")}
        for tag in declared
    }
    renamed = {"kind": "edge kind", "networkx_key": "key"}

    def values(element: Element) -> Record:
        found = {
            renamed.get(name, name): value for name, value in element.items() if name not in ("id", "source", "target")
        }
        for each in element.iterfind("attvalues/attvalue"):
            key = each.get("for") or each.get("id", "")
            title = titles[element.tag].get(key) or key
            found["key" if title == "networkx_key" else title] = each.get("value", "")
        return defaults[element.tag] | found

    return Network(
        {},
        ((node.attrib["id"], values(node)) for node in graph.iter("node")),
        ((edge.attrib["source"], edge.attrib["target"], values(edge)) for edge in graph.iter("edge")),
    )
