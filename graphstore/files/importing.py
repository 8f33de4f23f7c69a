"""From the paths that a user names to a graph. Nothing is stored here, so a failed import changes nothing."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphstore.errors import InputError, suggestion
from graphstore.files import exported, networks
from graphstore.files import options as limits
from graphstore.files.assembly import SPLIT_NAMES, Assembly
from graphstore.files.delimited import DELIMITERS
from graphstore.files.lists import Table, read_table
from graphstore.files.obo import read_obo
from graphstore.files.options import FORMATS, Options, Progress
from graphstore.files.text import read_text
from graphstore.graph import Graph

LABEL_FILES = ("entity2text", "entity2textlong", "relation2text")  # as KG-BERT and its successors name them
NEO4J_HEADER = re.compile(r"(.+)[-_.]header", re.IGNORECASE)
SUFFIXES = {
    suffix: form
    for form, suffixes in FORMATS.items()
    for suffix in suffixes
    if form not in ("parquet", "workbook", "jsonl")
}


class Imported(NamedTuple):
    graph: Graph
    notes: list[str]  # what was assumed or left out


def read_graph(paths: Sequence[Path], options: Options | None = None, progress: Progress | None = None) -> Imported:
    """Read files, or folders of them, into one graph."""
    assembly = Assembly(options or Options(), progress or (lambda stage, done, total: None))
    _check(assembly.options)
    try:
        files = [file for path in paths for file in (_folder(path, assembly) if path.is_dir() else [path])]
        graph = _read(list(dict.fromkeys(files)), assembly)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    named = ", ".join(map(str, paths))
    if not len(graph.edges):
        fix = " It was read as a list of nodes: name the file of edges too, or give --columns." * bool(graph.nodes)
        raise InputError(f"There are no edges in {named}.{fix}")
    try:
        _ = graph.hash
    except UnicodeEncodeError as error:
        raise InputError(f"{named} has half a character, {error.object[error.start]!a}. Remove it.") from error
    return Imported(graph, assembly.notes + _leaks(graph))


def _check(options: Options) -> None:
    if options.format and options.format not in {*FORMATS, "tsv", "csv"}:
        raise InputError(f"--format: there is no {options.format!r}. {suggestion(options.format, FORMATS)}")
    if options.delimiter and not re.fullmatch(r'[^"\r\n]', DELIMITERS.get(options.delimiter, options.delimiter)):
        raise InputError("--delimiter is one character, or tab, comma, semicolon, pipe or space.")
    try:
        "a".encode(options.encoding or "utf-8")
    except LookupError as error:
        raise InputError(f"--encoding: there is no {options.encoding!r}. Try utf-8, utf-16 or cp1252.") from error


def _folder(folder: Path, assembly: Assembly) -> list[Path]:
    """A benchmark's splits and label files; else node and edge CSVs; else files of any other format."""
    files = sorted(f for f in folder.iterdir() if f.is_file() and f.suffix.lower() in SUFFIXES and f.name[0] != ".")
    tables = [file for file in files if SUFFIXES[file.suffix.lower()] == "table"]
    if splits := [file for file in tables if file.stem.lower() in SPLIT_NAMES]:
        chosen = splits + [file for file in tables if file.stem in LABEL_FILES]
        if chosen == splits and not assembly.options.labels and (above := folder.parent / "entity2text.txt").exists():
            assembly.notes.append(f"Nodes are named by their ids. For words, add --labels {above}")
    else:
        chosen = [f for f in tables if f.suffix.lower() != ".txt"] or [f for f in files if f not in tables]
    if not chosen:
        inner = ", ".join(sorted(child.name for child in folder.iterdir() if child.is_dir()))
        raise InputError(
            f"{folder} holds no train, valid or test file and no graph file. "
            + (f"Name one of its folders: {inner}." if inner else "Name the file itself.")
        )
    if unread := [file.name for file in files if file not in chosen and file.suffix.lower() != ".txt"]:
        assembly.notes.append(f"Left out of {folder}: {', '.join(unread)}.")
    return chosen


def _format(path: Path, options: Options) -> str:
    path.stat()
    if options.format:
        return SUFFIXES.get(f".{options.format}", options.format)
    if path.suffix and path.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"Cannot tell the format of {path} from its name. Unpack an archive, save a workbook as CSV, "
            f"or give --format, one of: {', '.join(FORMATS)}."
        )
    return SUFFIXES.get(path.suffix.lower(), "table")


def _count_lines(forms: dict[Path, str]) -> dict[Path, int]:
    """Refuses what is too large before any of it is parsed."""
    advice = "Import a part of it, such as the relations that your questions need."
    for path in forms:
        if not path.is_file():
            raise InputError(f"{path} is not a regular file. Importing reads it twice, so save it to one first.")
    for what, limit in (("tables", limits.MAX_TABLE_BYTES), ("other formats", limits.MAX_OTHER_BYTES)):
        size = sum(path.stat().st_size for path, form in forms.items() if (form == "table") == (what == "tables"))
        if size > limit:
            raise InputError(
                f"That is {size / 1e6:,.0f} MB, and the limit for {what} is {limit / 1e6:,.0f} MB. {advice}"
            )
    lines = {}
    for path in (path for path, form in forms.items() if form in ("table", "sif")):
        with path.open("rb") as file:
            blocks = iter(lambda: file.read(1 << 22), b"")
            lines[path] = sum(block.count(b"\n") or block.count(b"\r") for block in blocks)
    if (rows := sum(lines.values())) > limits.MAX_ROWS + len(lines):  # each may have a header
        raise InputError(f"That is {rows:,} rows, and the limit is {limits.MAX_ROWS:,}. {advice}")
    return lines


def _read(files: list[Path], assembly: Assembly) -> Graph:
    options = assembly.options
    forms = {path: _format(path, options) for path in files}
    lines, assembly.alone = _count_lines(forms), len(files) == 1
    headers = {found[1]: path for path in files if not assembly.alone and (found := NEO4J_HEADER.fullmatch(path.stem))}
    whole = None
    for path, form in forms.items():
        assembly.progress(path.name, 0, lines.get(path, 1))
        if form != "table":
            whole = _read_document(path, form, assembly)
        elif path.stem in LABEL_FILES and not assembly.alone:
            _read_labels(path, path.stem, assembly)
        elif path not in headers.values():
            split = "" if assembly.alone else SPLIT_NAMES.get(path.stem.lower(), "")
            stem = max((stem for stem in headers if path.stem.startswith(stem)), key=len, default=None)
            header = Table(headers[stem], options) if stem else None
            read_table(Table(path, options, header), assembly, lines[path], split, header)
        assembly.progress(path.name, 1, 1)
    if whole:
        return whole
    if options.labels:
        _read_labels(options.labels, "entity2text", assembly)
    assembly.progress("Sorting", 0, 1)
    graph = assembly.build()
    assembly.progress("Sorting", 1, 1)
    return graph


def _read_document(path: Path, form: str, assembly: Assembly) -> Graph | None:
    """Add a file that is not a table. One that kg exported is a whole graph already, and is returned."""
    from networkx import NetworkXException

    try:
        if form in networks.PARSERS:
            network = networks.parse(path, form, assembly.options.encoding)
            if exported.MARK not in network.about:
                networks.add_network(network, assembly)
            elif assembly.alone:
                return exported.read_back(network)
            else:
                raise InputError(f"{path} is a whole graph that kg exported. Import it alone.")
        elif form == "sif":
            networks.read_sif(path, assembly)
        elif form == "obo":
            read_obo(path, assembly)
        else:
            from graphstore.files.rdf import read_rdf

            read_rdf(path, form, assembly)
    except (
        ValueError,
        SyntaxError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        NetworkXException,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())[:300]
        raise InputError(f"Cannot read {path} as {form}: {cause.rstrip('.')}. Mend it, or give --format.") from error
    return None


def _read_labels(path: Path, role: str, assembly: Assembly) -> None:
    labels = {}
    for number, line in enumerate(read_text(path, assembly.options).split("\n"), 1):
        key, tab, text = line.partition("\t")
        if line.strip() and not tab:
            raise InputError(f"{path}, line {number}: a label file has an id, a tab and the label on each line.")
        if text.strip():
            labels[key.strip()] = text.strip()
    if role == "relation2text":
        assembly.relation_labels |= labels
    elif role == "entity2textlong":
        assembly.descriptions |= labels
    elif sum(", " in text for text in labels.values()) > 0.95 * len(labels) > 20:  # WordNet's "word, gloss"
        assembly.names |= {key: text.partition(", ")[0] for key, text in labels.items()}
        assembly.descriptions |= {key: text.partition(", ")[2] for key, text in labels.items()}
    else:
        assembly.names |= labels


def _leaks(graph: Graph) -> list[str]:
    train, held_out = graph.in_split("train"), graph.in_split("valid") | graph.in_split("test")
    if not held_out.any():
        return []
    codes = np.ravel_multi_index(tuple(graph.triples.T), graph.triples.max(axis=0) + 1)
    leaked = int(np.isin(codes[held_out], codes[train]).sum())
    return [f"Valid or test triples that are also in train: {leaked:,}."] if leaked else []
