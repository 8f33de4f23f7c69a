"""A forest plot: each hypothesis's difference and interval, against zero and its margin."""

import math
from collections.abc import Iterable

from rich.text import Text

from jobs.reports import tables
from jobs.reports.summaries import Summary
from tui.text import FAINT, MUTED, STYLE_OF_WORD, line, stacked

KEY = "├─●─┤ interval  ┊ margin  → better"
NARROWEST = 36  # a plot with its labels beside it


def extent(hypotheses: Iterable[Summary]) -> tuple[float, float]:
    """A scale that holds them all."""
    values = [0.0, *(value for each in hypotheses for value in (*(each["interval"] or ()), *tables.margins(each)))]
    finite = list(filter(math.isfinite, values))
    return min(finite), max(finite) if max(finite) > min(finite) else 1


def draw(hypotheses: dict[str, Summary], scale: tuple[float, float], width: int) -> Text:
    labels = {name: line(f"{name}: {tables.test_of(each)}  ") for name, each in hypotheses.items()}
    indent = max(label.cell_len for label in labels.values())
    if width - indent < NARROWEST:
        indent = 0
    columns = max(width - indent, 8)

    def place(value: float) -> int:
        return round(min(max((value - scale[0]) / (scale[1] - scale[0]), 0), 1) * (columns - 1))

    rows = []
    for name, each in hypotheses.items():
        cells = [(" ", "")] * columns
        style = STYLE_OF_WORD.get(each["verdict"], "")
        known = each["verdict"] and not any(map(math.isnan, [each["difference"], *each["interval"]]))
        if known:
            low, high = map(place, each["interval"])
            cells[low : high + 1] = [("─", style)] * (high + 1 - low)
        for mark, value in [*(("┊", margin) for margin in tables.margins(each)), ("│", 0)]:
            cells[place(value)] = (mark, MUTED)
        if known:
            cells[low], cells[high], cells[place(each["difference"])] = ("├", style), ("┤", style), ("●", style)
        plot = Text.assemble(*cells)
        rows += [labels[name] + " " * (indent - labels[name].cell_len) + plot] if indent else [labels[name], plot]
    axis, numbers = ["─"] * columns, [" "] * columns
    for value in (0, *scale):
        text = f"{value:+.2f}" if value else "0"
        start = min(max(place(value) - len(text) // 2, 0), columns - len(text))
        if not "".join(numbers[max(start - 1, 0) : start + len(text) + 1]).strip():
            axis[place(value)], numbers[start : start + len(text)] = "┴", text
    pad = " " * indent
    return stacked([*rows, line(pad + "".join(axis), FAINT), line(pad + "".join(numbers), MUTED), line(KEY, MUTED)])
