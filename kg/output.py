"""Plain text for terminals and pipes. Nothing is ever read as markup."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

from jobs.numbers import valid_json
from jobs.wording import printable


def say(text: str) -> None:
    """Progress and advice, on stderr."""
    print(printable(text), file=sys.stderr, flush=True)


def show(text: object = "") -> None:
    """Data, on stdout."""
    print(printable(text), flush=True)


def show_json(value: object) -> None:
    print(valid_json(value, indent=2))


def show_paragraph(text: str, indent: str = "") -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    show(textwrap.fill(text, width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len, set_cell_size

    cells = [[" ".join(printable(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(set_cell_size, row, widths)).rstrip())
