"""In these line charts, each column of dots spans all the values that fall in it, so no spike is lost.

They are drawn here, with numpy, because textual-plot draws dot by dot on the UI thread and joins a line across a NaN.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from textual.geometry import Region

from jobs.ledger.curves import Curve
from tui.drawing.canvas import Canvas, shortened
from tui.text import FAINT, MUTED, ArmStyle, line

Floats = NDArray[np.float64]
MARGIN = 7  # for the values' labels
NOT_FINITE = "×"
SMALLEST, LARGEST = 1e-300, 1e300  # so that a logarithm, and the distance between two values, are finite


class Line(NamedTuple):
    curve: Curve
    arm_style: ArmStyle


class Zoom(NamedTuple):
    """This is the range of steps that is shown, as shares of them all. At the right edge it follows a live run."""

    left: float = 0.0
    right: float = 1.0

    def scaled(self, factor: float, around: float) -> Zoom:
        """The point `around`, a share of the way across, stays where it is."""
        width = self.right - self.left
        new = min(max(width * factor, 2**-24), 1)
        return self._placed(self.left + (width - new) * around, new)

    def moved(self, widths: float) -> Zoom:
        width = self.right - self.left
        return self._placed(self.left + widths * width, width)

    @staticmethod
    def _placed(left: float, width: float) -> Zoom:
        left = min(max(left, 0), 1 - width)
        return Zoom(left, left + width)


def ticks(low: float, high: float, most: int) -> list[float]:
    """Return round numbers between the two, which are multiples of 1, 2 or 5 times a power of ten."""
    least = (high - low) / max(most, 1)
    power = 10.0 ** math.floor(math.log10(least))
    gap = power * next((times for times in (1, 2, 5) if times * power >= least), 10)
    return [count * gap for count in range(math.ceil(low / gap), math.floor(high / gap) + 1)]


def envelope(x: Floats, y: Floats, columns: int) -> tuple[Floats, Floats]:
    """Return a line's least and greatest height in each column, or NaN where it has none. `x` rises, in columns."""
    crossings = np.interp(np.arange(columns + 1), x, y, left=np.nan, right=np.nan)
    low, high = np.fmin(crossings[:-1], crossings[1:]), np.fmax(crossings[:-1], crossings[1:])
    bounds = np.searchsorted(x, np.arange(columns + 1))
    filled = np.flatnonzero(np.diff(bounds))
    if len(filled):
        low[filled] = np.fmin(low[filled], np.fmin.reduceat(y[: bounds[-1]], bounds[filled]))
        high[filled] = np.fmax(high[filled], np.fmax.reduceat(y[: bounds[-1]], bounds[filled]))
    return low, high


def plot_in(area: Region) -> Region:
    """Return the area that the title and the axes leave for the lines."""
    return area.shrink((1, 2, 2, MARGIN + 1))


def draw(canvas: Canvas, area: Region, title: str, lines: Sequence[Line], zoom: Zoom, *, log: bool) -> None:
    """Later lines lie on top. Each arm ends in its letter, and a cross marks where a line was not finite."""
    plot = plot_in(area)
    lines = [each for each in lines if len(each.curve.steps)]
    if plot.width < 4 or plot.height < 2 or not lines:
        return
    # Gates start at zero and may be negative, and a log scale would hide just that.
    log = log and not any((each.curve.values <= 0).any() for each in lines)
    canvas.write(plot.x, area.y, shortened(line(title).plain + " (log)" * log, plot.width), "bold")

    end = max(2, *(int(each.curve.steps[-1]) for each in lines))
    first, last = 1 + zoom.left * (end - 1), 1 + zoom.right * (end - 1)
    columns = 2 * plot.width
    spans, breaks = [], []
    for (steps, values), _ in lines:
        x = (steps - first) * ((columns - 1) / (last - first)) + 0.5
        finite = np.isfinite(values)
        y = values if finite.all() else np.where(finite, values, np.nan)
        span = np.clip(envelope(x, y, columns), SMALLEST if log else -LARGEST, LARGEST)
        spans.append(np.log10(span) if log else span)
        broken = x[~finite]
        breaks.append(broken[(broken >= 0) & (broken < columns)])

    bottom, top = _limits(np.concatenate(spans, axis=None))
    rows = np.arange(4 * plot.height)[:, None]
    ends = {}  # of each arm's last line
    for span, (_, arm_style) in zip(spans, lines, strict=True):
        lowest, highest = np.rint((top - span) / (top - bottom) * (len(rows) - 1))
        _thin(lowest, highest)
        canvas.dots(plot.x, plot.y, (rows >= highest) & (rows <= lowest), arm_style.colour)
        if len(drawn := np.flatnonzero(~np.isnan(lowest))):
            ends[arm_style] = int(drawn[-1]) // 2 + 1, int(lowest[drawn[-1]] + highest[drawn[-1]]) // 8
    for arm_style, (column, row) in reversed(ends.items()):
        _tag(canvas, plot, plot.x + column, plot.y + row, arm_style)
    for broken, (_, arm_style) in zip(breaks, lines, strict=True):
        for column in np.flatnonzero(np.bincount((broken // 2).astype(int))).tolist():
            canvas.write(plot.x + column, plot.y, NOT_FINITE, f"bold {arm_style.colour}")
    _value_axis(canvas, plot, bottom, top, log)
    _step_axis(canvas, plot, first, last)


def _limits(heights: Floats) -> tuple[float, float]:
    heights = heights[~np.isnan(heights)]
    bottom, top = (float(heights.min()), float(heights.max())) if len(heights) else (0, 1)
    if math.isclose(bottom, top, rel_tol=1e-9, abs_tol=1e-30):
        return bottom - (abs(bottom) or 1) / 2, top + (abs(top) or 1) / 2
    return bottom, top


def _thin(lowest: Floats, highest: Floats) -> None:
    """Where a slope passes from one column to the next, both hold the same row. The earlier one keeps it."""
    tall = (lowest > highest)[1:]
    rising, falling = tall & (lowest[1:] == highest[:-1]), tall & (highest[1:] == lowest[:-1])
    lowest[1:] -= rising
    highest[1:] += falling


def _tag(canvas: Canvas, plot: Region, x: int, y: int, arm_style: ArmStyle) -> None:
    """Write an arm's letter on the nearest free row, so that up to five arms that end together keep theirs."""
    for row in sorted(plot.line_range, key=lambda row: abs(row - y))[:5]:
        if canvas.has_room(x, row, arm_style.letter):
            canvas.write(x, row, arm_style.letter, f"bold {arm_style.colour}")
            return


def _value_axis(canvas: Canvas, plot: Region, bottom: float, top: float, log: bool) -> None:
    """Both ends are labelled, so the height of the tallest spike can be read off."""
    for y in plot.line_range:
        canvas.write(plot.x - 1, y, "│", FAINT)
    taken: set[int] = set()
    for height in (top, bottom, *ticks(bottom, top, plot.height // 2)):
        y = plot.y + round((top - height) / (top - bottom) * (4 * plot.height - 1)) // 4
        if not taken & {y - 1, y, y + 1}:
            taken.add(y)
            value = 10 ** min(height, 300) if log else height
            label = min((f"{value:.{digits}g}" for digits in (3, 2, 1)), key=lambda text: max(len(text), MARGIN))
            canvas.write(plot.x - 1 - MARGIN, y, label.rjust(MARGIN), MUTED)
            canvas.write(plot.x - 1, y, "┤", FAINT)


def _step_axis(canvas: Canvas, plot: Region, first: float, last: float) -> None:
    canvas.write(plot.x - 1, plot.bottom, "└" + "─" * plot.width, FAINT)
    for step in (math.floor(last), *ticks(first, last, plot.width // 7)):
        label = f" {step:,.0f} "
        x = plot.x + round((step - first) / (last - first) * (2 * plot.width - 1)) // 2
        start = min(x - len(label) // 2, plot.right + 2 - len(label))
        if step % 1 == 0 and step >= first and canvas.has_room(start, plot.bottom + 1, label):
            canvas.write(x, plot.bottom, "┬", FAINT)
            canvas.write(start, plot.bottom + 1, label, MUTED)
