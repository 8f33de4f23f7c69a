import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual.geometry import Offset, Region, Size

from jobs.ledger import curves
from jobs.ledger.curves import Curve
from tui.drawing import branches, chart, forest, series, sweep_charts
from tui.drawing.branches import Branch, TreeNode
from tui.drawing.canvas import Canvas
from tui.drawing.chart import Line, Zoom
from tui.text import ArmStyle

AREA = Region(0, 0, 60, 14)
PLOT = chart.plot_in(AREA)
WHOLE = Zoom()


def curve(values):
    return Curve(np.arange(1, len(values) + 1), np.array(values, float))


def drawn(*each, zoom=WHOLE, log=False):
    canvas = Canvas(*AREA.size)
    chart.draw(canvas, AREA, "loss", [Line(curve(v), ArmStyle("A", "red")) for v in each], zoom, log=log)
    return [strip.text for strip in canvas.strips()]


@given(st.integers(0, 99_999), st.sampled_from([50.0, -50.0]))
def test_a_spike_of_one_step_in_100_000_reaches_the_edge_at_its_own_column(step, height):
    values = np.random.default_rng(0).random(100_000)
    values[step] = height
    row = drawn(values)[PLOT.y if height > 0 else PLOT.bottom - 1]
    assert row[: PLOT.x - 1].strip() == f"{height:g}"
    lit = [x for x, cell in enumerate(row[PLOT.x : PLOT.right]) if cell != " "]
    assert lit
    assert all(abs(x + 0.5 - step / 99_999 * PLOT.width) < 1.5 for x in lit)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.lists(st.floats(), max_size=30), max_size=3), st.floats(0, 1), st.floats(0, 1), st.booleans())
def test_any_values_draw_at_any_zoom(each, factor, around, log):
    smooth = [series.smoothed(curve(values), 5).values for values in each]
    rows = drawn(*each, *smooth, zoom=WHOLE.scaled(factor, around), log=log)
    assert [len(row) for row in rows] == [AREA.width] * AREA.height


def test_a_line_breaks_where_it_is_not_finite_and_a_cross_marks_the_place():
    rows = [row[PLOT.x : PLOT.right] for row in drawn([3, 2, math.nan, 2, 1])[PLOT.y : PLOT.bottom]]
    middle = rows[0].index("×")
    assert abs(middle - PLOT.width / 2) <= 1
    assert not "".join(row[middle - 5 : middle + 5] for row in rows[1:]).strip()


def test_a_log_scale_is_refused_by_a_chart_that_would_lose_points_to_it():
    assert drawn([1, 10, 100], log=True)[0].split() == ["loss", "(log)"]
    assert drawn([0, -1, 100], log=True) == drawn([0, -1, 100])


@given(st.lists(st.floats(0, 10) | st.sampled_from([math.nan, 1e30]), max_size=40), st.integers(1, 9))
def test_smoothing_is_the_mean_of_the_last_finite_points_even_after_a_huge_spike(values, window):
    recent = [
        [v for v in values[: i + 1] if v == v][-window:] if values[i] == values[i] else [] for i in range(len(values))
    ]
    expected = [sum(last) / len(last) if last else math.nan for last in recent]
    assert series.smoothed(curve(values), window).values.tolist() == pytest.approx(expected, nan_ok=True)


def test_the_mean_takes_the_seeds_that_reached_a_step_and_keeps_a_nan():
    assert series.mean([curve([1, math.nan, 5]), curve([3, 1])]).values.tolist() == pytest.approx(
        [2, math.nan, 5], nan_ok=True
    )
    sparse = series.mean([Curve(np.array([2, 8]), np.array([1.0, 2.0])), Curve(np.array([8]), np.array([4.0]))])
    assert (sparse.steps.tolist(), sparse.values.tolist()) == ([2, 8], [1, 3])


def test_a_followed_curve_grows_and_goes_back_with_its_run(db, running):
    followed, key = series.CurveCache(), (running["core"][0], "loss")

    def after_recording(first_step, *values):
        curves.append(db, key[:1], key[1:], first_step, [[list(values)]])
        return followed.refresh(db, [key])[key].values.tolist()

    assert after_recording(1, 5.0, 4.0) == [5, 4]
    assert after_recording(3, 3.0) == [5, 4, 3]
    curves.rewind(db, key[0], 0, 1)
    assert after_recording(2, 9.0, 8.0, 7.0) == [5, 9, 8, 7]
    curves.rewind(db, key[0], 0, 2)
    assert after_recording(3) == [5, 9]
    drawn = []
    for step in range(3, 12):
        assert after_recording(step, float(step)) == [5, 9, *range(3, step + 1)]
        drawn.append(followed.refresh(db, [key])[key])
    assert drawn[0].steps.tolist() == [1, 2, 3]
    assert np.shares_memory(drawn[-1].values, drawn[-2].values) or np.shares_memory(drawn[-2].values, drawn[-3].values)


def test_charts_come_loss_first_and_gates_by_layer():
    ordered = ["loss", "gate/2", "gate/10", "dev/accuracy", "warmup/node_loss", "grad_norm"]
    assert sweep_charts.in_order(set(ordered)) == ordered


@given(st.lists(st.tuples(st.integers(-5, 12), st.text("a界é\u0301🙂", max_size=6))))
def test_wide_characters_never_change_a_rows_width_however_they_overlap(writes):
    canvas = Canvas(10, 1)
    for x, text in writes:
        canvas.write(x, 0, text)
    assert cell_len(canvas.strips()[0].text) == 10


def test_edges_read_from_left_to_right_on_both_sides():
    def branch(relation, *names):
        return Branch(relation, "", [TreeNode(name, "") for name in names])

    root = TreeNode("libc", "", branches=[branch("provides", "c"), branch("suggests", "locales", "doc")])
    marks = branches.lay_out(root, [branch("needs", "apt", "git")])
    assert [strip.text.rstrip() for strip in branches.draw(marks, Offset(-17, -1), Size(50, 3))] == [
        "                       ┌ provides ─▶ c",
        " apt ─┬ needs ─▶ libc ─┴ suggests ┬▶ locales",
        " git ─┘                           └▶ doc",
    ]


def test_the_forest_plot_puts_the_interval_zero_and_the_margin_in_their_places():
    stated = {"arm": "a", "versus": "b", "test": "not-worse", "margin": 0.2, "caveat": None}
    hypotheses = {
        "H1": stated | {"verdict": "supported", "difference": 0.4, "interval": [0.2, 0.8]},
        "H2": stated | {"verdict": "invalid", "difference": math.nan, "interval": [math.nan, math.nan]},
        "H3": stated | {"verdict": None, "difference": None, "interval": None},
    }
    rows = forest.draw(hypotheses, forest.extent(hypotheses.values()), 11).plain.splitlines()
    assert [row.rstrip() for row in rows[1:6:2]] == ["┊ │ ├─●───┤", "┊ │", "┊ │"]
