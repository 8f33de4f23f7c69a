"""A heat map is a sweep's grid, read for one metric. The terminal, the app and the figures all draw this one form."""

import math
from typing import NamedTuple

from jobs.reports import grids, sentences, summaries
from jobs.reports.summary_types import ExperimentSummary, Grid, GridAxis, GridCell
from jobs.wording import counted, figure, printable
from kernel import metrics

MOST_MAPS = 6  # of one sweep
BEST, TRIPWIRE, NO_ARM, NO_SCORE = "★", "!", "no arm", "n/a"


class Scale(NamedTuple):
    """The values at the two ends of the shading."""

    worst: float
    best: float

    def heat(self, value: float) -> float:
        """Return 0 at the worst end and 1 at the best."""
        span = self.best - self.worst
        return min(max((value - self.worst) / span, 0), 1) if span else 0.5


class Tile(NamedTuple):
    text: str  # the mean, or why there is none
    sd: str = ""
    heat: float | None = None
    marks: str = ""


class HeatMap(NamedTuple):
    title: str
    rows: GridAxis
    columns: GridAxis
    tiles: list[list[Tile]]
    scale: Scale | None  # None until some arm has a score
    note: str

    def transposed(self) -> HeatMap:
        tiles = [list(column) for column in zip(*self.tiles, strict=True)]
        return self._replace(rows=self.columns, columns=self.rows, tiles=tiles)


def metrics_of(summary: ExperimentSummary) -> list[str]:
    """Return the metrics that there is a map of, with the default one first."""
    return [name for name in summaries.metrics_in_turn(summary) if of(summary, name)]


def headline(summary: ExperimentSummary) -> list[HeatMap]:
    """Return the maps of the default metric, and then of the other headline metrics."""
    wanted = summaries.headline_metrics(summary)
    return [each for name in summaries.metrics_in_turn(summary) if name in wanted for each in of(summary, name)]


def of(summary: ExperimentSummary, metric: str) -> list[HeatMap]:
    """All the maps of one metric share a scale, so that a sweep can be held against that of its control."""
    sweeps: dict[tuple[str, ...], list[Grid]] = {}
    for grid in summary["grids"]:
        sweeps.setdefault((grid["arm"], grid["rows"]["key"], grid["columns"]["key"], *grid["fixed"]), []).append(grid)
    scale, found = _scale(summary, metric), []
    for sweep in sweeps.values():
        measured = {name for grid in sweep for row in grid["cells"] for cell in row if cell for name in cell["mean"]}
        if metric in measured or (not measured and metric == summaries.lead_metric(summary)):
            shown = _most_telling(sweep, metric, scale)
            found += [_heat_map(summary, grid, metric, scale) for grid in shown]
            if more := len(sweep) - len(shown):
                left_out = f"This sweep has {counted(more, 'more map')}, with no better score, in `kg exp show --json`."
                found[-1] = found[-1]._replace(note=f"{found[-1].note} {left_out}".strip())
    return found


def _scale(summary: ExperimentSummary, metric: str) -> Scale | None:
    """Use the metric's own range where it has two ends, so that noise does not look like an effect."""
    means = [mean for grid in summary["grids"] for mean in grids.scores(grid, metric).values()]
    if not means:
        return None
    known = metrics.of(summary["spec"])[metric]
    low, high = known.range if all(map(math.isfinite, known.range)) else (min(means), max(means))
    return Scale(low, high) if known.higher_is_better else Scale(high, low)


def _most_telling(sweep: list[Grid], metric: str, scale: Scale | None) -> list[Grid]:
    """Keep the grids that have the best cells, in their own order."""
    tops = [max(map(scale.heat, grids.scores(grid, metric).values()), default=-1) if scale else 0 for grid in sweep]
    return [sweep[place] for place in sorted(sorted(range(len(sweep)), key=lambda place: -tops[place])[:MOST_MAPS])]


def _heat_map(summary: ExperimentSummary, grid: Grid, metric: str, scale: Scale | None) -> HeatMap:
    best, scored = set(grid["best"].get(metric, ())), grids.scores(grid, metric)
    is_tie = len(best) == len(scored) > 1
    tiles = [[_tile(cell, metric, scale, set() if is_tie else best) for cell in row] for row in grid["cells"]]
    rows, columns = _printable(grid["rows"]), _printable(grid["columns"])
    fixed = ", ".join(f"{key} = {label}" for key, label in grid["fixed"].items())
    name = sentences.title_of(summary, metric)
    title = f"{grid['arm']}: {summary['split']} {name} by {rows['key']} × {columns['key']}"
    title += f", with {fixed}" * bool(fixed)
    is_open = any(cell["state"] not in ("done", "diverged") for row in grid["cells"] for cell in row if cell)
    so_far = " so far" * is_open
    note = [f"Every score{so_far} is the same."] * is_tie + _explained_marks(rows, columns, tiles, so_far)
    return HeatMap(_one_line(title), rows, columns, tiles, scale, " ".join(note))


def _tile(cell: GridCell | None, metric: str, scale: Scale | None, best: set[str]) -> Tile:
    if cell is None:
        return Tile(NO_ARM)
    if cell["state"] != "done":
        return Tile(cell["state"])
    mean = cell["mean"].get(metric)
    if mean is None or scale is None or not math.isfinite(mean):
        return Tile(figure(mean) or NO_SCORE)
    marks = BEST * (cell["arm"] in best) + TRIPWIRE * bool(cell["tripwires"])
    return Tile(figure(mean), figure(cell["sd"].get(metric)), scale.heat(mean), marks)


def _explained_marks(rows: GridAxis, columns: GridAxis, tiles: list[list[Tile]], so_far: str) -> list[str]:
    places = [
        (f"{rows['key']} = {row}, {columns['key']} = {column}", tile)
        for row, line in zip(rows["labels"], tiles, strict=True)
        for column, tile in zip(columns["labels"], line, strict=True)
    ]
    said = []
    if best := [(place, tile) for place, tile in places if BEST in tile.marks]:
        place, tile = best[0]
        where = f"where {place}" if len(best) == 1 else f"in {len(best)} cells"
        said.append(f"{BEST} The best{so_far} is {tile.text}, {where}.")
    if any(TRIPWIRE in tile.marks for _, tile in places):
        said.append(f"{TRIPWIRE} marks an arm that set off a tripwire.")
    return said


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _printable(axis: GridAxis) -> GridAxis:
    return {"key": _one_line(axis["key"]), "labels": list(map(_one_line, axis["labels"]))}
