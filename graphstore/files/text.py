"""Opening a user's text file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from graphstore.errors import InputError


@contextmanager
def opened(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """UTF-8, or what the byte-order mark says, unless the user names an encoding."""
    with path.open("rb") as raw:
        encoding = encoding or json.detect_encoding(raw.read(4))
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding, such as --encoding cp1252 for a file from Excel."
        ) from error


def read_text(path: Path, encoding: str | None) -> str:
    with opened(path, encoding) as file:
        return file.read()
