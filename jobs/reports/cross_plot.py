"""This module draws a table of many experiments as a plot, with one series for each row."""

import textwrap

import matplotlib
from matplotlib.figure import Figure

from graphstore.errors import InputError
from jobs.reports import cross_table, figures
from jobs.reports.cross_table import CrossTable
from jobs.wording import metric_title, printable

MARKERS = "osD^vP"
GROUP_WIDTH = 0.6  # the share of a column's place over which its points are spread
LINE_WIDTH = 125  # characters of the caption


def draw(table: CrossTable, format_: str) -> bytes:
    """Training sizes lie on a log axis, joined by lines. Graphs and models have no order, so no line joins them."""
    scored = [(cell, cell["mean"]) for cell in table["cells"] if cell["state"] == "done" and cell["mean"] is not None]
    if not scored:
        raise InputError(f"No arm of these experiments has a finished score for {table['metric']} to draw.")
    sizes = {cell["column"]: cell["training_size"] for cell in table["cells"]}
    by_size = table["by"] == "training-size" and all(sizes.values())
    places = sizes if by_size else {column: place for place, column in enumerate(table["columns"])}
    said = " ".join([f"{cross_table.caption(table)}.", *(note.removeprefix("* ") for note in table["notes"])])
    caption = textwrap.wrap(printable(said), LINE_WIDTH)
    with matplotlib.rc_context(figures.STYLE):
        height = max(2.8, 0.2 * len(table["rows"])) + 0.13 * len(caption)
        figure = Figure((figures.WIDTH, height), layout="constrained")
        axes = figure.subplots()
        for index, row in enumerate(table["rows"]):
            shift = 0 if by_size else GROUP_WIDTH * ((index + 0.5) / len(table["rows"]) - 0.5)
            points = sorted((places[c["column"]] + shift, mean, c["sd"] or 0) for c, mean in scored if c["row"] == row)
            if points:
                colour, dashes = figures.line_style(index)
                x, y, sd = zip(*points, strict=True)
                marker, line = MARKERS[index % len(MARKERS)], dashes if by_size else ""
                label = textwrap.fill(printable(row), figures.LABEL_WIDTH)
                axes.errorbar(x, y, sd, color=colour, linestyle=line, marker=marker, ms=4, lw=1, capsize=2, label=label)
        if by_size:
            axes.set_xscale("log")
            axes.minorticks_off()
            axes.set_xticks(list(sizes.values()), [f"{size:,}" for size in sizes.values()])
        else:
            width = max(8, 60 // len(places))
            axes.set_xticks(list(places.values()), [textwrap.fill(printable(column), width) for column in places])
            axes.set_xlim(-0.5, len(places) - 0.5)
        axes.set(xlabel="training questions" if by_size else cross_table.axis_title(table["by"]))
        axes.set(ylabel=printable(metric_title(table["metric"])))
        figure.legend(loc="outside right upper", frameon=False)
        figure.supxlabel("\n".join(caption), x=0.01, ha="left", fontsize=7)
        return figures.saved(figure, format_)
