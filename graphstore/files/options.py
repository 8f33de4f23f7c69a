"""What a user can say about the files being imported, and how large those may be."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

FORMATS = {
    "table": (".tsv", ".csv", ".txt", ".tab", ".triples", ".edges", ".edgelist"),
    "graphml": (".graphml",),
    "gexf": (".gexf",),
    "gml": (".gml",),
    "json": (".json",),
    "sif": (".sif",),
    "obo": (".obo",),
    "turtle": (".ttl", ".nt"),
    "rdfxml": (".rdf", ".owl"),
    "trig": (".trig",),
    "nquads": (".nq",),
    "jsonld": (".jsonld",),
}
MAX_ROWS = 5_000_000
MAX_TABLE_BYTES = 500_000_000
MAX_OTHER_BYTES = 100_000_000  # these formats are parsed whole, into many times their size

Progress = Callable[[str, int, int], None]  # a stage, how much of it is done, and of how much


@dataclass(frozen=True)
class Options:
    """Each is the option of `kg graph import` with that name. Whatever is left out is read from the file."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    columns: tuple[str, ...] = ()
    quotes: bool | None = None
    labels: Path | None = None
    name_from: str | None = None
    relation_from: str | None = None
    inverse: Mapping[str, str] = field(default_factory=dict)
    citation: str = "The user's own files"  # not their names: equal content must have an equal hash
    licence: str = ""
