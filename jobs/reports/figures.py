"""This module draws the forest plot and the training curves, with matplotlib and in plain text."""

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
from jobs.reports import hypotheses, summaries
from jobs.reports.hypotheses import Estimate
from jobs.reports.summary_types import ExperimentSummary, HypothesisSummary
from jobs.wording import metric_title
from kernel import metrics
from kernel.metrics import MAIN, METRICS

# Okabe and Ito's colours, which colour-blind readers can tell apart.
ARM_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
ARM_DASHES: Any = ("-", "--", ":", "-.")
VERDICT_COLOURS = {"supported": "#007A59", "refuted": "#C24F00", "inconclusive": "#0072B2", "invalid": "#777777"}
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # a name with two dollar signs is no formula
    "svg.hashsalt": "kg",  # the same results give the same file
}
WIDTH = 7.0  # inches
MOST_POINTS = 300  # of a curve
LABEL_WIDTH, VERDICT_WIDTH = 36, 26  # characters
TEXT_WIDTH = 41
BARS = "▁▂▃▄▅▆▇█"

Forest = dict[str, tuple[HypothesisSummary, Estimate]]  # the hypotheses on one axis, by name
Curve = list[tuple[float, float]]
Panels = dict[str, dict[str, list[Curve]]]  # by kind of curve, then by arm


def plotted(summary: ExperimentSummary) -> list[Forest]:
    """Return the comparisons that have a difference to show. Metrics that have the same range share an axis."""
    by_scale: dict[tuple[float, float], Forest] = defaultdict(dict)
    for name, each in summary["hypotheses"].items():
        if each["versus"] and (found := hypotheses.estimate(each)):
            by_scale[metrics.of(summary["spec"])[each["metric"]].range][name] = each, found
    return list(by_scale.values())


def _range(group: Forest) -> tuple[float, float]:
    marks = [x for each, found in group.values() for x in (0, *found, *hypotheses.margins(each))]
    low, high = min(filter(math.isfinite, marks)), max(filter(math.isfinite, marks))
    room = 0.05 * (high - low) or 0.05
    return low - room, high + room


def _labels(group: Forest) -> list[str]:
    return [f"{name}: {hypotheses.formula(each)}" for name, (each, _) in group.items()]


def forest(groups: list[Forest], format_: str) -> bytes:
    heights = [len(group) for group in groups]
    with matplotlib.rc_context(STYLE):
        figure = Figure((WIDTH, 0.6 * len(groups) + 0.42 * sum(heights)), layout="constrained")
        panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
        for axes, group in zip(panels, groups, strict=True):
            _draw_forest(axes, group)
        return saved(figure, format_)


def _draw_forest(axes: Axes, group: Forest) -> None:
    left, right = _range(group)
    axes.axvline(0, color="#444444", linewidth=0.8)
    for row, (each, found) in enumerate(group.values()):
        colour = VERDICT_COLOURS[hypotheses.tone(each)]
        axes.vlines(hypotheses.margins(each), row - 0.32, row + 0.32, color="#888888", linestyle=":", linewidth=1.2)
        axes.plot(np.clip([found.low, found.high], left, right), [row, row], color=colour, linewidth=2)
        axes.plot(found.difference, row, "o", color=colour, markerfacecolor=colour if each["primary"] else "w")
        verdict = textwrap.fill(each["headline"], VERDICT_WIDTH)
        axes.text(1.02, row, verdict, color=colour, va="center", transform=axes.get_yaxis_transform())
    labels = [textwrap.fill(label, LABEL_WIDTH) for label in _labels(group)]
    titles = " or ".join(dict.fromkeys(metric_title(each["metric"]) for each, _ in group.values()))
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlim=(left, right), ylim=(len(labels) - 0.5, -0.5), xlabel=f"advantage of the first arm in {titles}")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def forest_text(group: Forest) -> str:
    left, right = _range(group)

    def place(value: float) -> int:
        return round((min(max(value, left), right) - left) / (right - left) * (TEXT_WIDTH - 1))

    rows, width = [], max(map(len, labels := _labels(group)))
    for label, (each, found) in zip(labels, group.values(), strict=True):
        marks = dict.fromkeys(range(place(found.low), place(found.high) + 1), "─")
        marks |= dict.fromkeys(map(place, hypotheses.margins(each)), ":")
        marks |= {place(0): "│", place(found.difference): "●" if each["primary"] else "○"}
        line = "".join(marks.get(column, " ") for column in range(TEXT_WIDTH))
        rows.append(f"{label:<{width}}  {line}  {found.difference:+.3f} {each['headline']}")
    return "\n".join([*rows, f"{'':<{width}}  {'0':>{place(0) + 1}}"])


def read_panels(db: Database, summary: ExperimentSummary) -> Panels:
    """Read each run's curves of a metric, such as the gate of every layer, and a pilot's main score on dev."""
    panels: Panels = {title: defaultdict(list) for title in (*METRICS, f"dev/{MAIN}")}
    largest = dict.fromkeys(panels, 0.0)
    for arm, run in sorted(summaries.runs_of(summary), key=lambda pair: pair[1]["state"] == "diverged"):
        for name in curves.names(db, run["id"]):
            if (title := name if name in panels else name.partition("/")[0]) in panels:
                curve = _thinned(np.column_stack(curves.arrays(db, run["id"], name)), MOST_POINTS)
                if run["state"] != "diverged":
                    largest[title] = max([largest[title], *(abs(y) for _, y in curve if math.isfinite(y))])
                # A run on its way to infinity leaves the plot, rather than flatten every other curve.
                limit = 2 * largest[title] or math.inf
                panels[title][arm].append([(x, y if abs(y) <= limit else math.nan) for x, y in curve])
    return {title.replace("/", " "): panel for title, panel in panels.items() if panel}


def _thinned(curve: Curve | Floats, most: int) -> Curve:
    """Take means over equal stretches. A mean that is not finite stays so, and shows as a gap."""
    with np.errstate(invalid="ignore"):
        return [tuple(part.mean(0)) for part in np.array_split(np.array(curve), min(most, len(curve)))]


def line_style(index: int) -> tuple[str, Any]:
    """Return the colour and dashes of one of many series."""
    return ARM_COLOURS[index % len(ARM_COLOURS)], ARM_DASHES[index // len(ARM_COLOURS) % len(ARM_DASHES)]


def training(panels: Panels, format_: str) -> bytes:
    arms = list(dict.fromkeys(arm for panel in panels.values() for arm in panel))
    styles = {arm: line_style(index) for index, arm in enumerate(arms)}
    columns = max(1, min(4, len(arms), 90 // (max(map(len, arms)) + 8)))
    with matplotlib.rc_context(STYLE):
        figure = Figure((WIDTH, 2.5 + 0.2 * math.ceil(len(arms) / columns)), layout="constrained")
        for axes, (title, panel) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
            for arm, (colour, dashes) in styles.items():
                for curve in panel.get(arm, ()):
                    marker = "." if len(curve) < 10 else ""
                    axes.plot(*zip(*curve, strict=True), color=colour, linestyle=dashes, linewidth=0.9, marker=marker)
            axes.set(xlabel="step", ylabel=title)
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        handles = [Line2D([], [], color=colour, linestyle=dashes) for colour, dashes in styles.values()]
        figure.legend(handles, arms, loc="outside lower center", ncols=columns, frameon=False)
        return saved(figure, format_)


def training_text(panels: Panels) -> str:
    """Draw a line for each arm, averaged over its seeds, on one scale for each kind of curve."""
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


def saved(figure: Figure, format_: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=format_, metadata={"CreationDate" if format_ == "pdf" else "Date": None})
    return file.getvalue()
