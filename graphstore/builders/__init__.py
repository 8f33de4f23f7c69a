"""This package builds the canonical graph from a machine's own files, and from the cognition files in data/."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from graphstore.graph import Graph


class Built(NamedTuple):
    graph: Graph
    notes: list[str]  # what was lacking or left out, and what stands in for it


def is_canonical(graph: Graph) -> bool:
    return any(node.half for node in graph.nodes)


def build_canonical(root: Path = Path("/")) -> Built:
    """This only reads the machine. The same machine gives the same hash."""
    from graphstore.builders import editorial, machine, names
    from graphstore.graph import GraphBuilder

    builder = GraphBuilder()
    notes = machine.add_machine(builder, root)
    editorial.add_editorial(builder)
    names.drop_ambiguous_aliases(builder)
    return Built(builder.build(), notes)
