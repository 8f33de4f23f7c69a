"""A forest plot shows each hypothesis's difference and interval, against zero and its margin."""

import math
from collections.abc import Iterable

from rich.text import Text

from jobs.reports import hypotheses
from jobs.reports.summary_types import HypothesisSummary
from tui.text import FAINT, MUTED, STYLE_OF_WORD, line, stacked

KEY = "├─●─┤ interval  ┊ margin  → better"
NARROWEST = 36  # a plot with its labels beside it


def extent(stated: Iterable[HypothesisSummary]) -> tuple[float, float]:
    """Return a scale that holds all their intervals and margins."""
    values = [0.0, *(value for each in stated for value in (*(each["interval"] or ()), *hypotheses.margins(each)))]
    finite = list(filter(math.isfinite, values))
    return min(finite), max(finite) if max(finite) > min(finite) else 1


def draw(stated: dict[str, HypothesisSummary], scale: tuple[float, float], width: int) -> Text:
    labels = {name: line(f"{name}: {hypotheses.formula(each)}  ") for name, each in stated.items()}
    indent = max(label.cell_len for label in labels.values())
    if width - indent < NARROWEST:
        indent = 0
    columns = max(width - indent, 8)

    def place(value: float) -> int:
        return round(min(max((value - scale[0]) / (scale[1] - scale[0]), 0), 1) * (columns - 1))

    rows = []
    for name, each in stated.items():
        cells = [(" ", "")] * columns
        style = STYLE_OF_WORD.get(hypotheses.tone(each), "")
        if found := hypotheses.estimate(each):
            low, high = place(found.low), place(found.high)
            cells[low : high + 1] = [("─", style)] * (high + 1 - low)
        for mark, value in [*(("┊", margin) for margin in hypotheses.margins(each)), ("│", 0)]:
            cells[place(value)] = (mark, MUTED)
        if found:
            cells[low], cells[high], cells[place(found.difference)] = ("├", style), ("┤", style), ("●", style)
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
