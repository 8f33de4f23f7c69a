"""This module reads the files that a user names into a graph.

Nothing is stored here, so a failed import changes nothing.
"""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphstore.errors import InputError, suggestion
from graphstore.files import columns, documents, folders, headers, labels, networks
from graphstore.files.archives import unpacked, visible
from graphstore.files.assembly import Assembly
from graphstore.files.headers import Header
from graphstore.files.jsongraphs import NotAGraph
from graphstore.files.jsontext import is_json_lines
from graphstore.files.lists import read_table
from graphstore.files.objects import add_object
from graphstore.files.options import FORMATS, TABLE_FORMATS, Options, Progress
from graphstore.files.sizes import count_rows
from graphstore.files.tables import open_tables, with_headers
from graphstore.files.text import format_of
from graphstore.graph import Graph

NEO4J_HEADER = re.compile(r"(.+)[-_.]header", re.IGNORECASE)
OPENKE_COLUMNS = ["head", "tail", "relation"]
LISTED = 30  # A note names this many files at most.


class Imported(NamedTuple):
    graph: Graph
    notes: list[str]  # These say what was assumed or left out.
    columns: dict[str, dict[str, str]]  # This says what each column of each table was used as.


def read_graph(inputs: Sequence[object], options: Options | None = None, progress: Progress | None = None) -> Imported:
    """Read paths of files, folders and archives, or networkx graphs and data frames, into one graph."""
    options = options or Options()
    if options.format and not format_of(Path(), options):
        raise InputError(f"{options.spell('format', options.format)} is unknown. {suggestion(options.format, FORMATS)}")
    assembly = Assembly(options, progress or (lambda stage, done, total: None))
    paths = [each for each in inputs if isinstance(each, Path)]
    named = ", ".join(map(str, paths)) or "what was given"
    with ExitStack() as stack:
        found = [stack.enter_context(unpacked(path)) for path in paths]
        try:
            assembly.alone = len(inputs) == 1
            for number, each in enumerate(inputs, 1):
                if not isinstance(each, Path):
                    add_object(each, "" if assembly.alone else f" {number}", assembly)
            graph = _read_paths(found, assembly) or _built(assembly)
            _ = graph.hash
        except UnicodeEncodeError as error:
            raise InputError(f"{named} has half a character, {error.object[error.start]!a}. Remove it.") from error
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    if not len(graph.edges):
        option = options.spell("columns", "head,relation,tail")
        fix = f" It was read as a list of nodes. Name the file of edges too, or give {option}." * bool(graph.nodes)
        raise InputError(f"There are no edges in {named}.{fix}")

    def as_named(text: str) -> str:  # An archive was read from a temporary folder.
        for path, inside in zip(paths, found, strict=True):
            text = text.replace(str(inside), str(path))
        return text

    used = {as_named(table): uses for table, uses in assembly.columns.items()}
    return Imported(graph, [*map(as_named, assembly.notes), *_refuted(graph), *_leaks(graph)], used)


def _built(assembly: Assembly) -> Graph:
    options = assembly.options
    for path, gives in ((options.labels, labels.NAMES), (options.relation_labels, labels.RELATIONS)):
        if path:
            assembly.label_files.append(labels.read_labels(path, gives, options))
    assembly.begin("Sorting", 1)
    graph = assembly.build()
    assembly.finish()
    return graph


def _read_paths(paths: list[Path], assembly: Assembly) -> Graph | None:
    choices = {path: folders.choose(path) for path in paths if path.is_dir()}
    files = [file for path in paths for file in (choices[path].files if path in choices else [path])]
    files += [beside for file in files if folders.is_openke(file) for beside in folders.openke_labels(file)]
    fallback = [file for choice in choices.values() for file in choice.fallback]
    only_input, optional = assembly.alone, {*files, *fallback} - {*paths}
    assembly.alone = only_input and len({*files}) == 1
    whole, read = _read_files(list(dict.fromkeys(files)), optional, assembly)
    if not assembly.edges.count and not whole and fallback:
        assembly.alone = only_input and not files and len(fallback) == 1
        whole, more = _read_files(fallback, optional, assembly)
        read += more
    for folder in choices:
        if unread := [child.name + "/" * child.is_dir() for child in visible(folder) if child not in read]:
            others = f" and {len(unread) - LISTED:,} more" * (len(unread) > LISTED)
            assembly.notes.append(f"{folder}: these were not read: {', '.join(unread[:LISTED])}{others}.")
        above = folder.parent / "entity2text.txt"
        if not (assembly.label_files or assembly.options.labels) and above.exists():
            assembly.notes.append(f"To name the nodes with words, give {assembly.options.spell('labels', str(above))}")
    return whole


def _format(path: Path, optional: bool, options: Options) -> str | None:
    """A file that the user did not name is `optional`, and has no format unless it holds a graph."""
    path.stat()
    form = format_of(path, options)
    if form == "json" and is_json_lines(path, options):
        return "jsonl"
    if form == "xml":
        count_rows({path: form})
        form = documents.xml_format(path, options)
    if not form and not optional:
        raise InputError(
            f"Cannot tell the format of {path}. Give {options.spell('format', 'FORMAT')}, "
            f"with one of: {', '.join(each for each in FORMATS if each != 'xml')}."
        )
    return form


def _read_files(files: list[Path], optional: set[Path], assembly: Assembly) -> tuple[Graph | None, list[Path]]:
    """Return the whole graph if kg exported it, and the files that were used."""
    options = assembly.options
    forms = {path: form for path in files if (form := _format(path, path in optional, options))}
    rows, used, whole = count_rows(forms), list(forms), None
    if not assembly.alone:
        for name, gives in labels.LABEL_FILES.items():
            for path in [path for path in forms if folders.stem(path) == name]:
                assembly.label_files.append(labels.read_labels(path, gives, options))
                del forms[path]
    header_files = {
        found[1]: path for path in forms if not assembly.alone and (found := NEO4J_HEADER.fullmatch(folders.stem(path)))
    }
    for path, form in forms.items():
        if form in documents.RDF_FORMATS or path in header_files.values():
            continue
        assembly.begin(path.name, rows[path])
        if form == "sif":
            networks.read_sif(path, assembly)
        elif form in TABLE_FORMATS:
            start = max((start for start in header_files if path.name.startswith(start)), key=len, default="")
            split = folders.split_of(folders.stem(path)) if len(forms) > 1 else ""
            _read_tables(path, header_files.get(start), split, assembly)
        else:
            try:
                whole = documents.read_document(path, form, assembly)
            except InputError as error:
                if path not in optional or not isinstance(error.__cause__, NotAGraph):
                    raise
                used.remove(path)
        assembly.finish()
    if rdf := {path: form for path, form in forms.items() if form in documents.RDF_FORMATS}:
        documents.read_rdf_files(rdf, assembly)
    return whole, used


def _read_tables(path: Path, header_file: Path | None, split: str, assembly: Assembly) -> None:
    """Neo4j keeps a table's header in a file of its own."""
    options, header = assembly.options, None
    if header_file:
        for table in open_tables(header_file, options, columns.is_header):
            header = next((Header(cells, 0, cells) for _, cells in headers.sample(table)), None)
            options = replace(options, delimiter=table.delimiter)
    if format_of(path, options) == "table" and (edges := networks.edge_list(path, options)):
        tables = [edges]
    else:
        tables = open_tables(path, options, columns.is_header, networks.flattened)
    splits = [table for table in tables if folders.split_of(table.sheet)] if len(tables) > 1 else []
    chosen = with_headers(tables, columns.is_header) + splits
    if not any(map(headers.lists_edges, chosen)) and not splits:  # The edges may be on a sheet with no header.
        chosen += [table for table in tables if table not in chosen][:1]
    if unused := [table.sheet for table in tables if table not in chosen]:
        option = options.spell("sheet", "NAME")
        assembly.notes.append(f"{path}: these sheets were not read: {', '.join(unused)}. To read one, give {option}.")
    assembly.alone &= len(chosen) == 1
    for table in (table for table in tables if table in chosen):
        if folders.is_openke(path) and not options.columns:
            header = headers.below_a_count(table, OPENKE_COLUMNS)
        read_table(table, assembly, split=folders.split_of(table.sheet) if table in splits else split, header=header)


def _refuted(graph: Graph) -> list[str]:
    count = len(graph.edges) - len(graph.facts)
    return [f"Edges that are negated or refuted are stored, but never used as facts: {count:,}."] if count else []


def _leaks(graph: Graph) -> list[str]:
    if not any(claim.split in ("valid", "test") for claim in graph.claims):
        return []
    train, held_out = graph.in_split("train"), graph.in_split("valid") | graph.in_split("test")
    codes = np.ravel_multi_index(tuple(graph.triples.T), graph.triples.max(axis=0, initial=0) + 1)
    leaked = int(np.isin(codes[held_out], codes[train]).sum())
    return [f"Valid or test triples that are also in train: {leaked:,}."] if leaked else []
