"""This module draws a sweep's curves as a page of charts, one for each metric, with the arms overlaid."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from textual.geometry import Region, Size
from textual.strip import Strip

from graphstore.storage.database import Database
from jobs.reports.summary_types import ExperimentSummary
from kernel.metrics import METRICS
from tui.drawing import chart, series
from tui.drawing.canvas import Canvas
from tui.drawing.chart import Line, Zoom
from tui.text import MUTED, arm_styles

SMALLEST = Size(38, 18)  # a chart, when there are several
MOST_ACROSS, MOST_DOWN = 3, 2


class View(NamedTuple):
    seeds: str = "mean"  # or "all", or "one"
    seed: int = 0  # that one
    front: str = ""  # the arm that is drawn on top
    hidden: frozenset[str] = frozenset()
    log: bool = False
    smoothing: int = 1
    zoom: Zoom = Zoom()
    page: int = 0
    single: bool = False


class ChartPage(NamedTuple):
    strips: list[Strip]
    areas: dict[str, Region]  # by metric
    names: list[str]  # on this page and the others
    per_page: int


def in_order(names: set[str]) -> list[str]:
    """Put the curves of each metric first, then those whose names end in one, such as dev/loss, and then the rest."""

    def place(name: str) -> tuple[int, str]:
        family, metrics = name.partition("/")[0], tuple(METRICS)
        rank = metrics.index(family) if family in metrics else len(metrics) + (not name.endswith(metrics))
        return rank, re.sub(r"\d+", lambda number: number[0].zfill(9), name)

    return sorted(names, key=place)


def draw(
    db: Database,
    cache: series.CurveCache,
    summary: ExperimentSummary,
    reached: Mapping[int, Mapping[str, int]],
    view: View,
    size: Size,
) -> ChartPage:
    """`reached` has the last step of each curve, by run."""
    canvas = Canvas(*size)
    names = in_order({name for of_run in reached.values() for name in of_run})
    across = max(1, min(size.width // SMALLEST.width, MOST_ACROSS))
    per_page = 1 if view.single else across * max(1, min(size.height // SMALLEST.height, MOST_DOWN))
    start = view.page % max(1, -(-len(names) // per_page)) * per_page
    areas = _tiled(names[start : start + per_page], size, across)

    styles = arm_styles(summary["spec"]["arms"])
    runs = {
        arm: [run["id"] for run in summary["arms"][arm]["runs"] if view.seeds != "one" or run["seed"] == view.seed]
        for arm in sorted(styles, key=lambda arm: arm == view.front)
        if arm not in view.hidden
    }
    curves = cache.refresh(db, ((run, n) for ids in runs.values() for run in ids for n in reached[run] if n in areas))
    for name, area in areas.items():
        lines = []
        for arm, ids in runs.items():
            seeds = [curves[run, name] for run in ids if (run, name) in curves]
            shown = [series.mean(seeds)] if view.seeds == "mean" and len(seeds) > 1 else seeds
            lines += [Line(series.smoothed(curve, view.smoothing), styles[arm]) for curve in shown]
        chart.draw(canvas, area, name, lines, view.zoom, log=view.log)
    if not names:
        canvas.write(1, 1, "No curves yet. They appear with the first training step.", MUTED)
    return ChartPage(canvas.strips(), areas, names, per_page)


def _tiled(names: Sequence[str], size: Size, most_across: int) -> dict[str, Region]:
    down = max(1, -(-len(names) // most_across))
    across = max(1, -(-len(names) // down))
    height, areas = size.height // down, {}
    for row in range(down):
        in_row = names[row * across : (row + 1) * across]
        for place, name in enumerate(in_row):
            width = size.width // len(in_row)
            areas[name] = Region(place * width, row * height, width, height)
    return areas
