"""These functions word values for people to read, in the same way in the command and in the app."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from kernel.metrics import METRICS

MOST_NAMES = 5  # in a sentence
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Names come from graphs and specs, so their escape codes are shown and not obeyed."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 90:
        return f"about {max(1, round(seconds / 5)) * 5} s left"
    return f"about {seconds / 60:.0f} min left" if seconds < 5400 else f"about {seconds / 3600:.1f} h left"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def topic_entities(count: int) -> str:
    return counted(count, "topic entity", "topic entities")


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMES]) + (f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else "")


def metric_title(metric: str) -> str:
    return METRICS[metric].title if metric in METRICS else metric if ".py:" in metric else metric.replace("_", " ")


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this keeps the capitals of a name such as MRR, and leaves a file's name alone."""
    return text if ".py:" in text.partition(" ")[0] else text[:1].upper() + text[1:]


def wrapped(text: str, width: int, indent: str = "") -> str:
    return textwrap.fill(text, width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)


def aligned(rows: Iterable[Sequence[object]]) -> list[str]:
    """Return one line for each row, with its cells padded so that the columns line up in a terminal."""
    from rich.cells import cell_len, set_cell_size

    cells = [[" ".join(printable(cell).split()) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(set_cell_size, row, widths, strict=True)).rstrip() for row in cells]
