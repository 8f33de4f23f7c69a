"""This module draws heat maps with matplotlib, in colours whose lightness alone gives their order."""

import math
import textwrap
from collections.abc import Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jobs.reports import figures
from jobs.reports.heat_maps import HeatMap

COLOURS, EMPTY = "viridis", "#e8ebed"
DARK_TEXT_FROM = 0.5  # the heat at which black is easier to read on those colours than white
CELL_WIDTH, CELL_HEIGHT = 0.62, 0.36  # inches, at least
MARGIN_WIDTH, MARGIN_HEIGHT = 2.0, 1.2  # inches
MOST_INCHES = 24  # of a map's cells, across or down. A map that would need more has only its colours
TITLE_WIDTH, ROW_LABEL_WIDTH, CHARACTERS_AN_INCH = 80, 24, 13


def draw(maps: Sequence[HeatMap], format_: str, *, with_notes: bool = False) -> bytes:
    """Draw the maps one above another. `with_notes` is for a figure that will have no caption."""
    across = max(min(CELL_WIDTH * len(each.columns["labels"]), MOST_INCHES) for each in maps)
    heights = [min(CELL_HEIGHT * len(each.tiles), MOST_INCHES) + MARGIN_HEIGHT + 0.3 * with_notes for each in maps]
    width = max(figures.WIDTH, across + MARGIN_WIDTH)
    with matplotlib.rc_context(figures.STYLE):
        figure = Figure((width, sum(heights)), layout="constrained")
        panels = figure.subfigures(len(maps), squeeze=False, height_ratios=heights)[:, 0]
        for panel, each in zip(panels, maps, strict=True):
            _draw(panel.subplots(), each, width - MARGIN_WIDTH)
            if with_notes and each.note:
                panel.supxlabel(textwrap.fill(each.note, 125), x=0.01, ha="left", fontsize=7)
        return figures.saved(figure, format_)


def _draw(axes: Axes, heat_map: HeatMap, inches: float) -> None:
    rows, columns, scale = heat_map.rows["labels"], heat_map.columns["labels"], heat_map.scale
    heat = [[math.nan if tile.heat is None else tile.heat for tile in row] for row in heat_map.tiles]
    colours = matplotlib.colormaps[COLOURS].with_extremes(bad=EMPTY)
    mesh = axes.pcolormesh(heat, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    if max(CELL_WIDTH * len(columns), CELL_HEIGHT * len(rows)) <= MOST_INCHES:
        _write_values(axes, heat_map)
    room = max(int(CHARACTERS_AN_INCH * inches / len(columns)), 7)
    axes.set_xticks([x + 0.5 for x in range(len(columns))], [textwrap.fill(each, room) for each in columns])
    axes.set_yticks([y + 0.5 for y in range(len(rows))], [textwrap.fill(each, ROW_LABEL_WIDTH) for each in rows])
    axes.set(xlabel=heat_map.columns["key"], ylabel=heat_map.rows["key"], ylim=(len(rows), 0))
    axes.set_title(textwrap.fill(heat_map.title, TITLE_WIDTH), loc="left", fontsize=9)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if scale:
        ticks = [0, 0.5, 1]
        bar = axes.figure.colorbar(mesh, ax=axes, pad=0.02, fraction=0.04, aspect=max(8, 3 * len(rows)))
        bar.set_ticks(ticks, labels=[f"{scale.worst + at * (scale.best - scale.worst):.4g}" for at in ticks])
        bar.outline.set_visible(False)


def _write_values(axes: Axes, heat_map: HeatMap) -> None:
    for y, row in enumerate(heat_map.tiles):
        for x, tile in enumerate(row):
            colour = "white" if tile.heat is not None and tile.heat < DARK_TEXT_FROM else "black"
            lines = [(f"{tile.text} {tile.marks}".strip(), 0.38 if tile.sd else 0.52, 8)]
            for text, down, size in lines + [(f"±{tile.sd}", 0.76, 6)] * bool(tile.sd):
                axes.text(x + 0.5, y + down, text, color=colour, size=size, ha="center", va="center", in_layout=False)
