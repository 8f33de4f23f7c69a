"""Builders turn what is on a machine into a graph. They only read."""

from pathlib import Path
from typing import NamedTuple

from graphstore.builders import dpkg, python
from graphstore.errors import InputError
from graphstore.graph import Graph, GraphBuilder


class Built(NamedTuple):
    graph: Graph
    notes: list[str]  # what the machine lacks, and what stands in for it


def build_canonical(root: Path = Path("/")) -> Built:
    builder = GraphBuilder()
    notes = []
    if (root / dpkg.STATUS).is_file():
        dpkg.add_packages(builder, root)
    elif root == Path("/"):
        python.add_packages(builder)
        notes.append("This machine has no dpkg, so the graph maps the installed Python packages and their files.")
    else:
        raise InputError(f"{root} has no {dpkg.STATUS}. Give --root the top of a Debian or Ubuntu file system.")
    return Built(builder.build(), notes)
