"""Writes small files and imports them."""

from pathlib import Path

from graphstore.files.importing import read_graph
from graphstore.files.options import Options

DATA = Path(__file__).parents[4] / "shared/data"
CASES = Path(__file__).parent / "cases"
TRIPLES = [
    ("007", "works for", "MI6, London"),
    ("NA", "knows", "007"),
    ("Zoë", "knows", "null"),
    ("null", "knows", "NA"),
]
TSV = "".join("\t".join(triple) + "\n" for triple in TRIPLES)
CSV = TSV.replace("MI6, London", '"MI6, London"').replace("\t", ",")
CHAIN = "".join(f"n{i}\tnext\tn{i + 1}\n" for i in range(30))


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def read(files, **options):
    write(files)
    return read_graph([Path(name) for name in files], Options(**options))


def triples(graph):
    return sorted((edge.head.name, edge.relation.name, edge.tail.name) for edge in graph.each_edge())
