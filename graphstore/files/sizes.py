"""This module refuses an input that is too large, before any of it is parsed. Bytes are counted after decompression."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

from graphstore.errors import InputError
from graphstore.files import options as limits
from graphstore.files.tables import parquet_file
from graphstore.files.text import opened_bytes, uncompressed

BLOCK = 1 << 24
ADVICE = "Import a part of it, such as the relations that your questions need."


def count_rows(forms: Mapping[Path, str]) -> dict[Path, int]:
    """Return about how many rows each file has, given the format of each."""
    rows, sizes = dict.fromkeys(forms, 0), {"tables": 0, "other formats": 0}

    def add(path: Path, size: int, lines: int) -> None:
        streamed = forms[path] in limits.TABLE_FORMATS and forms[path] != "workbook"
        what, limit = ("tables", limits.MAX_TABLE_BYTES) if streamed else ("other formats", limits.MAX_OTHER_BYTES)
        sizes[what] += size
        rows[path] += lines * streamed
        if sizes[what] > limit:
            raise InputError(f"{path} takes the input past the limit for {what}, {limit / 1e6:,.0f} MB. {ADVICE}")
        check_rows(sum(rows.values()) - len(rows), str(path))  # Each file may have a header.

    for path, form in forms.items():
        if not path.is_file():
            raise InputError(f"{path} is not a regular file. Importing reads it twice, so save it to one first.")
        if form == "workbook" and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as parts:
                add(path, sum(part.file_size for part in parts.infolist()), 0)
        elif form == "parquet":
            about = parquet_file(path).metadata
            add(path, sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)), about.num_rows)
        else:
            compressed = path != uncompressed(path)
            add(path, 0 if compressed else path.stat().st_size, 0)
            with opened_bytes(path) as file:
                while block := file.read(BLOCK):
                    lines = block.count(b"\n") or block.count(b"\r")
                    if not lines and len(block) == BLOCK and form in limits.TABLE_FORMATS:
                        raise InputError(f"{path} has a line over the limit of {BLOCK // 10**6} MB, so it is no table.")
                    add(path, len(block) * compressed, lines)
    return rows


def check_rows(rows: int, name: str) -> None:
    if rows > limits.MAX_ROWS:
        raise InputError(f"{name} takes the input past the limit of {limits.MAX_ROWS:,} rows. {ADVICE}")
