"""These functions print plain text for terminals and pipes. Nothing is ever read as markup."""

import shutil
import sys
from collections.abc import Iterable, Sequence

from jobs.numbers import valid_json
from jobs.wording import aligned, printable, wrapped


def say(text: str) -> None:
    """Print progress or advice on stderr."""
    print(printable(text), file=sys.stderr, flush=True)


def show(text: object = "") -> None:
    """Print data on stdout."""
    print(printable(text), flush=True)


def show_json(value: object) -> None:
    print(valid_json(value, indent=2))


def paragraph_width() -> int:
    return min(shutil.get_terminal_size().columns, 100)


def show_paragraph(text: str, indent: str = "") -> None:
    show(wrapped(text, paragraph_width(), indent))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n".join(aligned([header, *rows])))
