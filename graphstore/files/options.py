"""This module defines what a user can say about the files being read, and how large those files may be."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from graphstore.errors import InputError, suggestion

FORMATS = {
    "table": (".tsv", ".csv", ".txt", ".tab", ".triples", ".edges", ".edgelist"),
    "parquet": (".parquet", ".pq"),
    "workbook": (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"),
    "jsonl": (".jsonl", ".ndjson"),
    "graphml": (".graphml",),
    "gexf": (".gexf",),
    "xml": (".xml",),  # Its root element says whether it is GraphML, GEXF or RDF.
    "gml": (".gml",),
    "json": (".json", ".cyjs"),
    "sif": (".sif",),
    "obo": (".obo",),
    "turtle": (".ttl", ".nt", ".n3"),
    "rdfxml": (".rdf", ".owl"),
    "trig": (".trig",),
    "nquads": (".nq",),
    "jsonld": (".jsonld",),
}
FORMAT_OF = {ending: form for form, endings in FORMATS.items() for ending in endings}
TABLE_FORMATS = ("table", "parquet", "workbook", "jsonl", "sif")
MAX_ROWS = 25_000_000  # This leaves room for twenty million edges and a table of their nodes.
MAX_TABLE_BYTES = 5_000_000_000
MAX_OTHER_BYTES = 300_000_000  # These formats are parsed whole, into many times their size.

Progress = Callable[[str, int, int], None]  # It is given a stage, how much of it is done, and of how much.
Spelling = Callable[[str, str | bool], str]  # It is given an option and a value, and returns what a user would type.


def as_flag(option: str, value: str | bool) -> str:
    """Spell an option for the command line, as in `--encoding cp1252` or `--no-quotes`."""
    flag = option.replace("_", "-")
    return f"--{flag} {value}" if isinstance(value, str) else f"--{'' if value else 'no-'}{flag}"


def as_keyword(option: str, value: str | bool) -> str:
    """Spell an option for a Python call, as in `encoding='cp1252'`."""
    return f"{option}={value!r}"


@dataclass(frozen=True)
class Dialect:
    """This says how a table file is written. Whatever is left out is read from the file."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quotes: bool | None = None
    sheet: str | None = None
    comments: bool = True  # Whether a line of delimited text that starts with "# " is skipped.
    spell: Spelling = as_flag  # How an error message writes the option that would fix it.


@dataclass(frozen=True)
class Options(Dialect):
    """These are the other options of `kg graph import`, under the same names."""

    header: bool | None = None
    columns: tuple[str, ...] = ()
    labels: Path | None = None
    relation_labels: Path | None = None
    name_from: str | None = None
    relation_from: str | None = None
    inverse: Mapping[str, str] = field(default_factory=dict)
    citation: str = "The user's own files"  # File names are not used, since equal content must have an equal hash.
    licence: str = ""


def from_keywords(given: Mapping[str, Any]) -> Options:
    """Return the options of a Python call, in which a path may be text, and columns a list or one text."""
    known = {each.name for each in fields(Options)} - {"spell", "comments"}
    for name in given.keys() - known:
        raise InputError(f"An import has no option {name!r}. {suggestion(name, known)}")
    columns = given.get("columns") or ()
    converted: dict[str, Any] = {name: Path(given[name]) for name in ("labels", "relation_labels") if given.get(name)}
    converted["columns"] = tuple(map(str.strip, columns.split(",") if isinstance(columns, str) else columns))
    return Options(**{**given, **converted}, spell=as_keyword)
