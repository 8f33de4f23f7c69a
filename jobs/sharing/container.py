"""A shared file is a zip archive of JSON and safetensors files, so that reading it runs and unpickles nothing.

Each table is a file of JSON Lines, whose first line names the columns and whose other lines each hold a list of rows.
The archive's comment, which is its last bytes, is the SHA-256 of all that comes before.
"""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from graphstore.errors import InputError
from graphstore.storage import disk

FORMAT = 1
ABOUT, GRAPH, WEIGHTS = "about.json", "graph.json", "weights/"
# In an order that their references and triggers allow.
TABLES = (
    *("questions", "question_sets", "experiments", "packs", "runs"),
    *("scores", "results", "metrics", "tripwires", "verdicts", "notes", "tags"),
)
LARGEST_RECORD_BYTES = 4 * 10**9  # unpacked, without the weights
ROWS_AT_ONCE = 5000
MARK = b"kg experiment, sha256 "
COMMENT_BYTES = len(MARK) + 64


@contextmanager
def writing(path: Path) -> Iterator[zipfile.ZipFile]:
    """The file appears whole or not at all."""
    with disk.replacing(path) as partial:
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.comment = bytes(COMMENT_BYTES)
            yield archive
            _check_size(archive, "The experiment")
        with partial.open("r+b") as file:
            file.write(_comment_for(file))


def _comment_for(file: BinaryIO) -> bytes:
    """Read the file as far as its comment, and return what that must be."""
    digest, left = hashlib.sha256(), os.fstat(file.fileno()).st_size - COMMENT_BYTES
    while left > 0 and (piece := file.read(min(left, 1 << 20))):
        digest.update(piece)
        left -= len(piece)
    return MARK + digest.hexdigest().encode()


def _check_size(archive: zipfile.ZipFile, subject: str) -> None:
    # Weights are stored as they are, so only the other members can unpack to more than the file's size.
    size = sum(each.file_size for each in archive.infolist() if each.compress_type != zipfile.ZIP_STORED)
    if size > LARGEST_RECORD_BYTES:
        raise InputError(
            f"{subject} has {size / 1e9:,.1f} GB of records, and a shared file holds up to "
            f"{LARGEST_RECORD_BYTES // 10**9} GB. Send a `kg db backup` instead."
        )


@contextmanager
def reading(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name one that `kg exp share` wrote.")
    with path.open("rb") as file:
        start = file.read(64)
        file.seek(max(0, path.stat().st_size - COMMENT_BYTES))
        if not (comment := file.read()).startswith(MARK):
            if ABOUT.encode() in start:
                raise InputError(f"{path} was cut short or repacked: its checksum is gone. Ask for it again.")
            raise InputError(f"{path} is not a file that `kg exp share` wrote. For a graph, use `kg graph import`.")
        file.seek(0)
        if comment != _comment_for(file):
            raise InputError(f"{path} was changed or damaged: it does not match its checksum. Ask for it again.")
        with zipfile.ZipFile(file) as archive:
            _check_size(archive, str(path))
            yield archive


def write_lines(archive: zipfile.ZipFile, name: str, values: Iterable[object]) -> None:
    with archive.open(name, "w", force_zip64=True) as member:
        for value in values:
            member.write(json.dumps(value, separators=(",", ":")).encode() + b"\n")


def write_table(archive: zipfile.ZipFile, table: str, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    def lines() -> Iterator[object]:
        yield list(columns)
        left = map(list, rows)
        yield from iter(lambda: list(islice(left, ROWS_AT_ONCE)), [])

    write_lines(archive, f"{table}.jsonl", lines())


def read_table(archive: zipfile.ZipFile, table: str) -> tuple[list[str], Iterator[list[Any]]]:
    lines = map(json.loads, archive.open(f"{table}.jsonl"))
    return next(lines), (row for line in lines for row in line)
