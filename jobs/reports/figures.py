"""The forest plot and the curves, for matplotlib and for plain text."""

import io
import math
import textwrap
from collections import defaultdict
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from graphstore.graph import Floats
from graphstore.storage.database import Database
from jobs.ledger import curves
from jobs.reports import tables
from jobs.reports.summaries import Summary
from kernel.metrics import METRICS

# Okabe and Ito's colours, which colour-blind readers can tell apart.
ARM_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
ARM_DASHES: Any = ("-", "--", ":", "-.")
VERDICT_COLOURS = {"supported": "#007A59", "refuted": "#C24F00", "inconclusive": "#0072B2", "invalid": "#777777"}
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "kg",  # the same results give the same file
}
WIDTH = 7.0  # inches
MOST_POINTS = 300  # of a curve
LABEL_WIDTH = 36  # characters
TEXT_WIDTH = 41
BARS = "▁▂▃▄▅▆▇█"

Forest = dict[str, Summary]  # hypotheses on one axis
Curve = list[tuple[float, float]]
Panels = dict[str, dict[str, list[Curve]]]  # by kind of curve, then by arm


def plotted(summary: Summary) -> list[Forest]:
    """The comparisons that have a difference to show: those of accuracy, and on a scale of their own, of loss."""
    by_scale: dict[tuple[float, float], Forest] = defaultdict(dict)
    for name, each in summary["hypotheses"].items():
        if each["versus"] and tables.measured(each):
            by_scale[METRICS[each["metric"]].range][name] = each
    return list(by_scale.values())


def _range(hypotheses: Forest) -> tuple[float, float]:
    marks = [x for h in hypotheses.values() for x in (0, h["difference"], *h["interval"], *tables.margins(h))]
    low, high = min(filter(math.isfinite, marks)), max(filter(math.isfinite, marks))
    room = 0.05 * (high - low) or 0.05
    return low - room, high + room


def forest(groups: list[Forest], format_: str) -> bytes:
    heights = [len(hypotheses) for hypotheses in groups]
    with matplotlib.rc_context(STYLE):
        figure = Figure((WIDTH, 0.6 * len(groups) + 0.42 * sum(heights)), layout="constrained")
        panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
        for axes, hypotheses in zip(panels, groups, strict=True):
            _draw_forest(axes, hypotheses)
        return _saved(figure, format_)


def _draw_forest(axes: Axes, hypotheses: Forest) -> None:
    left, right = _range(hypotheses)
    axes.axvline(0, color="#444444", linewidth=0.8)
    for row, each in enumerate(hypotheses.values()):
        colour = VERDICT_COLOURS[each["verdict"]]
        axes.vlines(tables.margins(each), row - 0.32, row + 0.32, color="#888888", linestyle=":", linewidth=1.2)
        axes.plot(np.clip(each["interval"], left, right), [row, row], color=colour, linewidth=2)
        axes.plot(each["difference"], row, "o", color=colour, markerfacecolor=colour if each["primary"] else "w")
        axes.text(1.02, row, each["verdict"], color=colour, va="center", transform=axes.get_yaxis_transform())
    labels = [textwrap.fill(f"{name}: {tables.test_of(each)}", LABEL_WIDTH) for name, each in hypotheses.items()]
    metrics = " or ".join(dict.fromkeys(tables.words(each["metric"]) for each in hypotheses.values()))
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlim=(left, right), ylim=(len(labels) - 0.5, -0.5), xlabel=f"advantage of the first arm in {metrics}")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def forest_text(hypotheses: Forest) -> str:
    left, right = _range(hypotheses)

    def place(value: float) -> int:
        return round((min(max(value, left), right) - left) / (right - left) * (TEXT_WIDTH - 1))

    rows, width = [], max(map(len, hypotheses))
    for name, each in hypotheses.items():
        low, high = map(place, each["interval"])
        marks = dict.fromkeys(range(low, high + 1), "─") | dict.fromkeys(map(place, tables.margins(each)), ":")
        marks |= {place(0): "│", place(each["difference"]): "●" if each["primary"] else "○"}
        line = "".join(marks.get(column, " ") for column in range(TEXT_WIDTH))
        rows.append(f"{name:<{width}}  {line}  {each['difference']:+.3f} {each['verdict']}")
    return "\n".join([*rows, f"{'':<{width}}  {'0':>{place(0) + 1}}"])


def read_panels(db: Database, summary: Summary) -> Panels:
    """Each run's loss and gates, and a pilot's dev accuracy."""
    panels: Panels = {title: defaultdict(list) for title in ("loss", "gate", "dev/accuracy")}
    largest = dict.fromkeys(panels, 0.0)
    for arm, run in sorted(tables.runs_of(summary), key=lambda pair: pair[1]["state"] == "diverged"):
        for name in curves.names(db, run["id"]):
            if (title := "gate" if name.startswith("gate/") else name) in panels:
                curve = _thinned(np.column_stack(curves.arrays(db, run["id"], name)), MOST_POINTS)
                if run["state"] != "diverged":
                    largest[title] = max([largest[title], *(abs(y) for _, y in curve if math.isfinite(y))])
                # A run on its way to infinity leaves the plot, rather than flatten every other curve.
                limit = 2 * largest[title] or math.inf
                panels[title][arm].append([(x, y if abs(y) <= limit else math.nan) for x, y in curve])
    return {title.replace("/", " "): panel for title, panel in panels.items() if panel}


def _thinned(curve: Curve | Floats, most: int) -> Curve:
    """Means over equal stretches. One that is not finite stays so, and shows as a gap."""
    with np.errstate(invalid="ignore"):
        return [tuple(part.mean(0)) for part in np.array_split(np.array(curve), min(most, len(curve)))]


def training(panels: Panels, format_: str) -> bytes:
    arms = list(dict.fromkeys(arm for panel in panels.values() for arm in panel))
    looks = {
        arm: (ARM_COLOURS[i % len(ARM_COLOURS)], ARM_DASHES[i // len(ARM_COLOURS) % len(ARM_DASHES)])
        for i, arm in enumerate(arms)
    }
    columns = max(1, min(4, len(arms), 90 // (max(map(len, arms)) + 8)))
    with matplotlib.rc_context(STYLE):
        figure = Figure((WIDTH, 2.5 + 0.2 * math.ceil(len(arms) / columns)), layout="constrained")
        for axes, (title, panel) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
            for arm, (colour, dashes) in looks.items():
                for curve in panel.get(arm, ()):
                    marker = "." if len(curve) < 10 else ""
                    axes.plot(*zip(*curve, strict=True), color=colour, linestyle=dashes, linewidth=0.9, marker=marker)
            axes.set(xlabel="step", ylabel=title)
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        handles = [Line2D([], [], color=colour, linestyle=dashes) for colour, dashes in looks.values()]
        figure.legend(handles, arms, loc="outside lower center", ncols=columns, frameon=False)
        return _saved(figure, format_)


def training_text(panels: Panels) -> str:
    """A line for each arm, averaged over its seeds, on one scale for each kind of curve."""
    rows = []
    for title, panel in panels.items():
        means = {}
        for arm, each in panel.items():
            longest = [_thinned(curve, TEXT_WIDTH) for curve in each if len(curve) == max(map(len, each))]
            means[arm] = [
                sum(float(value) for _, value in points) / len(points) for points in zip(*longest, strict=True)
            ]
        finite = [value for values in means.values() for value in values if math.isfinite(value)] or [0]
        low, span, width = min(finite), max(finite) - min(finite) or 1, max(map(len, means))
        rows.append(title)
        for arm, values in means.items():
            bars = "".join(BARS[round((v - low) / span * (len(BARS) - 1))] if math.isfinite(v) else "×" for v in values)
            rows.append(f"  {arm:<{width}}  {bars}  {values[0]:.3f} → {values[-1]:.3f}")
    return "\n".join(rows)


def _saved(figure: Figure, format_: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=format_, metadata={"CreationDate" if format_ == "pdf" else "Date": None})
    return file.getvalue()
