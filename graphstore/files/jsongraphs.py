"""This module finds nodes and edges in JSON, as networkx, D3, Cytoscape, Neo4j, KGX and LlamaIndex write it."""

from typing import Any

from graphstore.files import columns
from graphstore.files.assembly import Assembly
from graphstore.files.jsontext import Number
from graphstore.files.lists import read_table
from graphstore.files.networks import add_records, flattened
from graphstore.files.tables import listed, records_in, text

NODE_LISTS = ("nodes", "vertices", "entities")
EDGE_LISTS = ("edges", "links", "relationships", "rels", "relations", "triples", "triplets")
WRAPPERS = ("elements", "graph", "graphs", "data")
D3_ENDS = ("source", "target")
NODE_IDS = ("id", "_id", "key")


class NotAGraph(ValueError):
    def __init__(self) -> None:
        super().__init__('a graph is an object with the lists "nodes" and "edges", or an array of edges')


def add_json(name: str, document: Any, assembly: Assembly) -> None:
    match document:
        case {"graph_dict": dict(graph)}:  # LlamaIndex's simple store
            triples = [{"head": head, "relation": r, "tail": tail} for head in graph for r, tail in graph[head]]
            if not triples:
                raise NotAGraph
            read_table(listed(name, triples), assembly)
        case {"results": {"bindings": list(rows)}, "head": {"vars": list(names)}}:  # a SPARQL result
            records = [{each: row.get(each, {}).get("value") for each in names} for row in rows]
            read_table(listed(name, records), assembly)
        case [{"data": dict()}, *_]:  # Cytoscape's elements, in one array
            elements = [each["data"] for each in document]
            edges = [each for each in elements if {"source", "target"} <= each.keys()]
            nodes = [each for each in elements if not {"source", "target"} <= each.keys()]
            add_json(name, {"nodes": nodes, "edges": edges}, assembly)
        case dict() if edge_list := _first(document, EDGE_LISTS):
            _add_lists(name, document, edge_list, assembly)
        case dict() if "columns" not in document and (wrapped := _first(document, WRAPPERS)):
            inner = document[wrapped]
            add_json(name, inner[0] if wrapped == "graphs" and len(inner) == 1 else inner, assembly)
        case _:
            _add_array(name, document, assembly)


def _first(document: dict[str, Any], names: tuple[str, ...]) -> str | None:
    return next((name for name in names if isinstance(document.get(name), list | dict)), None)


def _add_array(name: str, document: Any, assembly: Assembly) -> None:
    records = list(map(flattened, records_in(document, columns.is_header)))
    if not records or not isinstance(records[0], dict | list):
        raise NotAGraph
    table = listed(name, records)
    plan = columns.plan(table.columns or ())
    is_array = isinstance(document, list) and (plan or assembly.alone)
    if not (is_array or (plan and (plan.edges or len(records) > 1)) or assembly.options.columns):
        raise NotAGraph
    read_table(table, assembly)


def _add_lists(name: str, document: dict[str, Any], edge_list: str, assembly: Assembly) -> None:
    found, edges = document.get(_first(document, NODE_LISTS) or "", []), document[edge_list]
    edges = [flattened(edge) for edge in (edges.values() if isinstance(edges, dict) else edges)]
    first = next(iter(edges), None)
    if isinstance(first, dict) and not assembly.options.columns and not columns.gives_edges(list(first)):
        raise ValueError("an edge has no " + " or ".join(f'"{end}"' for end in D3_ENDS if end not in first))
    if isinstance(found, dict):
        nodes = [{"~id": key, **flattened(node)} for key, node in found.items()]
    else:
        have_ids = any(not isinstance(node, dict) or not node.keys().isdisjoint(NODE_IDS) for node in found)
        nodes = _keyed([flattened(node) if isinstance(node, dict) else {"id": node} for node in found])
        edges = _by_key(edges, [node["~id"] for node in nodes], have_ids)
    if chunks := {node["~id"] for node in nodes if node.get("label") == "text_chunk"}:
        nodes, edges = _without_chunks(name, nodes, edges, chunks, assembly)
    add_records(name, nodes, edges, assembly)
    known = {edge_list, *NODE_LISTS, "triplets"}
    if unused := [key for key, value in document.items() if key not in known and isinstance(value, list) and value]:
        assembly.notes.append(f"{name}: these lists were not used: {', '.join(unused)}.")


def _keyed(nodes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A node with no id is known by its name if the names are distinct, and otherwise by its place in the list."""
    if field := next((each for each in NODE_IDS if any(each in node for node in nodes)), None):
        return [{"~id": text(node.pop(field, None)), **node} for node in nodes]
    names = [text(node.get("name")) for node in nodes]
    keys = names if len({*names} - {""}) == len(nodes) else map(str, range(len(nodes)))
    return [{"~id": key, **node} for key, node in zip(keys, nodes, strict=True)]


def _by_key(edges: list[Any], keys: list[str], have_ids: bool) -> list[Any]:
    """D3 gives an edge's ends as places in the list of nodes, unless they are the nodes' own ids."""
    if not keys or not all(isinstance(edge, dict) and edge.keys() >= {*D3_ENDS} for edge in edges):
        return edges
    known, places = set(keys), {str(i): key for i, key in enumerate(keys)}

    def written(end: Any) -> str:  # A writer that holds every number as a float puts 1.0 for 1.
        return end.removesuffix(".0") if isinstance(end, Number) and end not in known else text(end)

    ends = [edge[end] for edge in edges for end in D3_ENDS]
    distinct, are_numbers = set(map(written, ends)), all(isinstance(end, int | Number) for end in ends)
    if are_numbers and not have_ids and not distinct <= known:
        for end in sorted(distinct - places.keys()):
            raise ValueError(f"an edge ends at {end!r}, and the nodes' places in their list are 0 to {len(keys) - 1}")
    are_keys = 2 * len(distinct & known) > len(distinct) and (have_ids or not are_numbers)
    by_place = places if distinct <= places.keys() and not are_keys else {}
    return [edge | {end: by_place.get(key := written(edge[end]), key) for end in D3_ENDS} for edge in edges]


def _without_chunks(
    name: str, nodes: list[Any], edges: list[Any], chunks: set[str], assembly: Assembly
) -> tuple[list[Any], list[Any]]:
    """LlamaIndex stores the passages that it read as nodes, linked to each other and to their documents."""
    kept = [edge for edge in edges if chunks.isdisjoint((edge["source_id"], edge["target_id"]))]
    before, after = ({edge[end] for edge in each for end in ("source_id", "target_id")} for each in (edges, kept))
    dropped = chunks | (before - after)
    assembly.notes.append(
        f"{name}: text chunks and their documents are not entities, and were left out: "
        f"{len(dropped):,} nodes and {len(edges) - len(kept):,} edges."
    )
    return [node for node in nodes if node["~id"] not in dropped], kept
