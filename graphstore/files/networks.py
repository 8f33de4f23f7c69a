"""This module reads networkx's own graphs, and GML, edge list and SIF files.

Every such graph becomes a table of nodes and a table of edges, so that its attributes mean what columns do.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from graphstore.errors import InputError
from graphstore.files import columns, layouts
from graphstore.files.assembly import SOURCE, Assembly
from graphstore.files.delimited import SAMPLE
from graphstore.files.headers import Header
from graphstore.files.lists import read_table
from graphstore.files.options import Options
from graphstore.files.tables import Row, Table, listed, tabulate, text
from graphstore.files.text import opened, read_text

EDGE_LIST = re.compile(r"(.+?)([ \t,;|])(\{('.*)?\})[ \t,;]*")  # networkx writes an edge's data as a Python dict.

Record = Mapping[str, Any]


class Network(NamedTuple):
    about: Record
    nodes: Iterable[tuple[str, Record]]
    edges: Iterable[tuple[str, str, Record]]


def flattened(record: Any) -> Any:
    """Lift a record's nested properties up to it, and turn {"start": {"id": 1}} into {"start.id": 1}."""
    if not isinstance(record, dict):
        return record
    flat: dict[str, Any] = {}
    nested: dict[str, Any] = {}
    for name, value in record.items():
        if not isinstance(value, dict) or name in layouts.DRAWING:
            flat[str(name)] = value
        elif name in layouts.PROPERTIES:
            nested |= flattened(value)
        else:
            flat |= {f"{name}.{inner}": each for inner, each in flattened(value).items()}
    return flat | {f"properties.{name}" if name in flat else name: value for name, value in nested.items()}


def add_records(name: str, nodes: Iterable[Any], edges: Iterable[Any], assembly: Assembly) -> None:
    for what, records in (("node", nodes), ("edge", edges)):
        if flat := list(map(flattened, records)):
            read_table(listed(f"the {what}s of {name}", flat, what), assembly, parallel=isinstance(flat[0], dict))


def add_network(name: str, network: Network, assembly: Assembly) -> None:
    nodes = ({"~id": key, **data} for key, data in network.nodes)
    add_records(name, nodes, ({"~from": head, "~to": tail, **data} for head, tail, data in network.edges), assembly)


def from_networkx(graph: Any) -> Network:
    keys = {node: str(node) if isinstance(node, tuple) else text(node) for node in graph}
    first: dict[str, Any] = {}
    for node, key in keys.items():
        if (other := first.setdefault(key, node)) is not node:
            raise InputError(f"The nodes {other!r} and {node!r} are the same as text. Rename one of them.")
    if graph.is_multigraph():
        edges = ((head, tail, {"key": key, **data}) for head, tail, key, data in graph.edges(keys=True, data=True))
    else:
        edges = graph.edges(data=True)
    return Network(
        {},
        ((keys[node], data) for node, data in graph.nodes(data=True)),
        ((keys[head], keys[tail], data) for head, tail, data in edges),
    )


def read_gml(path: Path, options: Options) -> Network:
    """Mark the file as a directed multigraph first, or networkx would refuse parallel edges and turn others round."""
    import networkx as nx

    marked = re.sub(r"\bgraph\s*\[", "graph [ directed 1 multigraph 1 ", read_text(path, options), count=1)
    try:
        graph = nx.parse_gml(marked, label=None)  # type: ignore[call-overload]
    except nx.NetworkXException as error:
        raise ValueError(error) from error
    labels = {node: text(data.get("label", node)) for node, data in graph.nodes(data=True)}
    # Ids are only the writer's numbering, so labels make the better keys where they can.
    return from_networkx(nx.relabel_nodes(graph, labels) if len({*labels.values()} - {""}) == len(labels) else graph)


def _lines(path: Path, options: Options, comments: set[int]) -> Iterator[tuple[int, str]]:
    with opened(path, options) as file:
        for number, line in enumerate(file, 1):
            if (line := line.replace("\xa0", " ").strip("\ufeff \t\n")).startswith("# ") or line == "#":
                comments.add(number)
            elif line:
                yield number, line


def edge_list(path: Path, options: Options) -> Table | None:
    """Return the table in a file that networkx's write_edgelist wrote, or None for any other file."""
    comments: set[int] = set()
    found = [EDGE_LIST.fullmatch(line) for _, line in islice(_lines(path, options, comments), SAMPLE)]
    pairs = [each for each in found if each and len(_split(each)) == 2]
    if options.columns or not (
        2 * len(pairs) > len(found) or (found and all(each and each[2] == " " for each in found))
    ):
        return None

    def records() -> Iterator[tuple[int, Record]]:
        for number, line in _lines(path, options, comments):
            try:
                if not (parts := EDGE_LIST.fullmatch(line)):
                    raise ValueError
                head, tail = _split(parts)
                yield number, {"~from": head, "~to": tail, **_python_dict(parts[3])}
            except (ValueError, SyntaxError, RecursionError) as error:
                raise InputError(
                    f"{path}, line {number}: {line[:80]!r} is not two nodes and their edge's data. If names hold "
                    "spaces, write the file again with nx.write_edgelist(graph, path, delimiter='\\t')."
                ) from error

    return tabulate(str(path), records, "line", comments)


def _split(parts: re.Match[str]) -> list[str]:
    return parts[1].split(None if parts[2] == " " else parts[2])


@lru_cache(2**16)
def _python_dict(written: str) -> Record:
    """Nothing is run. numpy writes a number as np.float64(0.5), of which the number is kept."""
    data = ast.literal_eval(re.sub(r"\bnp\.\w+\(([^()]*)\)", r"\1", written))
    if not isinstance(data, dict):
        raise ValueError(written)
    return {str(name): value for name, value in data.items()}


def read_sif(path: Path, assembly: Assembly) -> None:
    """Each line of Cytoscape's format has a node, a relation and any number of tails, split by tabs if it has any."""
    comments: set[int] = set()
    lines = list(islice(_lines(path, assembly.options, comments), SAMPLE))
    delimiter = "\t" if any("\t" in line for _, line in lines) else None

    def split(line: str) -> list[str]:
        return [cell for cell in map(str.strip, line.split(delimiter)) if cell]

    start, first = (lines[0][0], split(lines[0][1])) if lines else (0, [])
    has_header = assembly.options.header
    if has_header is None:
        has_header = (
            len(first) == 3
            and columns.is_header(first)
            and all(split(each)[1:2] != first[1:2] for _, each in lines[1:])
        )
    alone: set[str] = set()

    def rows() -> Iterator[Row]:
        for number, line in _lines(path, assembly.options, comments):
            head, *rest = split(line)
            if len(rest) == 1:
                raise InputError(f"{path}, line {number}: {line[:80]!r} has no target. Add one, or remove the line.")
            if not rest:
                alone.add(head)
            for tail in rest[1:]:
                yield number, [head, rest[0], tail]

    header = Header(["head", "relation", "tail"], start + has_header, first if has_header else ())
    read_table(Table(str(path), rows, unit="line", comments=comments, holds_text=True), assembly, header=header)
    for key in alone:
        assembly.listed.node("", "", key=key, sources=SOURCE)
