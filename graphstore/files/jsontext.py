"""This module parses JSON and JSON Lines, whichever a file holds. A decimal number stays the text that the file has."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from graphstore.errors import InputError
from graphstore.files.options import Dialect
from graphstore.files.text import opened, read_text


class Number(str):
    """This is a decimal number as the file writes it, so that 1.50 is not turned into 1.5."""


DECODER = json.JSONDecoder(parse_float=Number)
LONGEST_LINE = 10_000_000
SPACE = re.compile(r"\s*")


def is_json_lines(path: Path, dialect: Dialect) -> bool:
    """Tell whether a whole value on the first line is followed by more. Neo4j names such a file `.json`."""
    with opened(path, dialect) as file:
        lines = list(islice(filter(str.strip, iter(lambda: file.readline(LONGEST_LINE), "")), 2))
    try:
        return len(lines) == 2 and isinstance(DECODER.decode(lines[0]), dict | list)
    except ValueError, RecursionError:
        return False


def json_lines(path: Path, dialect: Dialect) -> Iterator[tuple[int, Any]]:
    """Yield each line's number and value."""
    with opened(path, dialect) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    value = DECODER.decode(line)
                except (ValueError, RecursionError) as error:
                    raise _refusal(path, number, error) from error
                yield number, value


def json_document(path: Path, dialect: Dialect) -> Any:
    """Return the file's value. Several values in a row, as jq writes them, are returned as a list."""
    text, values, end = read_text(path, dialect), [], 0
    try:
        while (space := SPACE.match(text, end)) and space.end() < len(text):
            value, end = DECODER.raw_decode(text, space.end())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise _refusal(path, getattr(error, "lineno", 1), error) from error
    return values[0] if len(values) == 1 else values


def _refusal(path: Path, line: int, error: Exception) -> InputError:
    cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    return InputError(f"{path}, line {line} is not JSON ({cause}). Correct it there, or write the file again.")
