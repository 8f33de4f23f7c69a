"""This module opens a user's file, which may be compressed, as bytes or as text."""

import io
import json
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from graphstore.errors import InputError
from graphstore.files.options import FORMAT_OF, FORMATS, Dialect

COMPRESSED = (".gz", ".gzip", ".bz2", ".xz", ".zst")


def uncompressed(path: Path) -> Path:
    """Return the name that the file had before it was compressed."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def format_of(path: Path, dialect: Dialect) -> str | None:
    """Return the format that the user names, or else the one that the file's ending stands for."""
    by_ending = FORMAT_OF.get(uncompressed(path).suffix.lower() or ".txt")
    if not dialect.format or (dialect.format == "table" and by_ending in ("parquet", "workbook")):
        return by_ending
    return dialect.format if dialect.format in FORMATS else FORMAT_OF.get(f".{dialect.format}")


@contextmanager
def opened_bytes(path: Path) -> Iterator[BinaryIO]:
    from xopen import xopen

    try:
        with xopen(path, "rb", threads=0) as file:
            yield file
    except Exception as error:
        # Each decompressor has its own kinds of error, and xopen chooses among several libraries.
        damaged = isinstance(error, EOFError | OSError | zlib.error | lzma.LZMAError) and not getattr(error, "errno", 0)
        if damaged or type(error).__name__ in ("IsalError", "ZstdError", "error"):
            raise InputError(f"{path} is damaged or cut short ({error}). Download or write it again.") from error
        if isinstance(error, OSError):
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        raise


def read_bytes(path: Path) -> bytes:
    with opened_bytes(path) as file:
        return file.read()


@contextmanager
def opened(path: Path, dialect: Dialect) -> Iterator[TextIO]:
    """Read UTF-8, or what the byte-order mark says, unless the user names an encoding."""
    with opened_bytes(path) as raw:
        encoding = dialect.encoding or json.detect_encoding(raw.read(4))
    try:
        "a".encode(encoding)
    except LookupError as error:
        raise InputError(f"{dialect.spell('encoding', encoding)} is unknown. Try utf-8, utf-16 or cp1252.") from error
    try:
        with opened_bytes(path) as raw:
            yield io.TextIOWrapper(raw, encoding=encoding)
    except UnicodeError as error:
        fix = dialect.spell("encoding", "cp1252")
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding, such as {fix} for a file from Excel."
        ) from error


def read_text(path: Path, dialect: Dialect) -> str:
    with opened(path, dialect) as file:
        return file.read()
