"""The Sweep page shows one experiment's grid of arms and seeds, and its curves as they grow."""

from typing import Any, ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Offset

from graphstore.storage.database import Database
from jobs.ledger import curves
from jobs.queueing import queue
from jobs.reports import summaries
from jobs.reports.summary_types import ExperimentSummary, RunSummary
from jobs.wording import figure, metric_title, time_left
from tui.content import alerts
from tui.content.speed import Position, SpeedMeter, position
from tui.drawing import chart, sweep_charts
from tui.drawing.series import CurveCache
from tui.drawing.sweep_charts import ChartPage, View
from tui.pages.heat_map import HeatMapPage
from tui.pages.page import NOTHING_CHOSEN, Page
from tui.text import ACCENT, BAD, FAINT, MUTED, ArmStyle, arm_styles, bar, joined, line, plain, set_title, stacked, word
from tui.widgets.devices import Devices
from tui.widgets.label import Label
from tui.widgets.picture import Picture
from tui.widgets.table import Table

SMOOTHINGS = [1, 5, 20, 100, 1000]
SEEDS = ["mean", "all", "one"]


class State(NamedTuple):
    summary: ExperimentSummary
    reached: dict[int, dict[str, int]]
    alerts: list[Text]


def _read(db: Database, experiment: str) -> State:
    summary = summaries.show(db, experiment)
    reached = {run["id"]: curves.last_steps(db, run["id"]) for _, run in summaries.runs_of(summary)}
    return State(summary, reached, alerts.current(db, summary))


class SweepPage(Page):
    TAB = "sweep"
    GUIDE = (
        "Each arm has one colour and one letter. The arm under the cursor is drawn on top. A column of dots spans "
        "every value that falls in it, so spikes show at any zoom, and × marks a value that is not finite. "
        "The wheel zooms, dragging pans, and a double click enlarges a chart."
    )
    AUTO_FOCUS = "#grid"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "turn(1)", "Charts", tooltip="Next page of charts"),
        Binding("C", "turn(-1)", "Previous page of charts", show=False),
        Binding("f", "single", "Full", tooltip="One chart at a time, or several"),
        Binding("m", "seeds", "Seeds", tooltip="Mean of the seeds, all seeds, or the seed under the cursor"),
        Binding("space", "hide", "Hide or show the arm under the cursor", show=False),
        Binding("l", "log", "Log", tooltip="Log scale, for charts whose values are all positive"),
        Binding("s", "smooth", "Smooth", tooltip="Smooth over more steps"),
        Binding("plus,equals_sign", "zoom(0.5)", "Zoom", tooltip="Zoom in"),
        Binding("minus", "zoom(2)", "Zoom out", show=False),
        Binding("comma", "pan(-0.25)", "Pan left", show=False),
        Binding("full_stop", "pan(0.25)", "Pan right", show=False),
        Binding("0", "reset", "Reset", tooltip="Show every step and arm again"),
        Binding("h", "heat_map", "Show the heat maps of its two-way sweeps", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.heading, self.activity = Label(classes="line"), Label(classes="padded progress")
        self.alerts = Label(classes="line")
        self.grid, self.charts = Table("grid", by_cell=True), Picture("charts")
        self.charts.add_class("panel")
        self.devices = Devices(when_idle=False)
        self.view, self.drawn = View(), ChartPage([], {}, [], 1)
        self._curves, self._speed = CurveCache(), SpeedMeter()
        self._summary: ExperimentSummary | None = None

    def body(self) -> ComposeResult:
        yield from (self.heading, self.activity, self.devices, self.alerts, self.grid, self.charts)

    async def load(self) -> None:
        if self.app.experiment is None:
            self.heading.show(plain(NOTHING_CHOSEN))
            return
        state = await self.app.store.call(_read, self.app.experiment)
        summary = state.summary
        if self._summary and self._summary["id"] != summary["id"]:
            self.view = View(log=self.view.log, smoothing=self.view.smoothing)
        self._summary = summary
        self._show_heading(summary)
        self.alerts.show(self._alerts(state.alerts))
        self.devices.busy = summary["state"] == "running"
        self._show_grid(state)

        seeds = summary["spec"]["seeds"]
        seed = seeds[min(max(self.grid.column - 1, 0), len(seeds) - 1)]
        view = self.view = self.view._replace(front=self.grid.selected or "", seed=seed)
        if size := self.charts.size:
            draw = sweep_charts.draw
            self.drawn = await self.app.store.call(draw, self._curves, summary, state.reached, view, size)
            self.charts.show(self.drawn.strips)
            set_title(self.charts, _caption(self.view, self.drawn))

    def _alerts(self, found: list[Text]) -> Text:
        most = max(2, self.size.height // 10)
        if len(found) > most:
            found = [*found[: most - 1], line(f"⚠ and {len(found) - most + 1} more: see Results (3)", MUTED)]
        return stacked(found)

    def _show_heading(self, summary: ExperimentSummary) -> None:
        """What the job is doing, or why it failed, goes on lines of its own, so that it is never cut short."""
        job, parts, detail = summary["job"], [line(summary["id"], "bold"), word(summary["state"])], Text()
        if summary["grids"]:  # At 80 columns, the bar of keys has no room for this one.
            parts.append(line("h", f"bold {ACCENT}") + line(" Heat map"))
        if job and job["state"] in queue.OPEN:
            parts.append(bar(job["fraction"], 24 if self.wide else 8) + f" {job['fraction']:.0%}")
            detail = joined([time_left(job["seconds_left"]), line(job["activity"] or "", MUTED)])
        elif job and job["state"] == "failed":
            detail = line(job["cause"], BAD)
        else:
            parts.append(line(summary["title"], MUTED))
        self.heading.show(joined(parts))
        self.activity.show(detail)

    def _show_grid(self, state: State) -> None:
        summary = state.summary
        spec, metric = summary["spec"], summaries.lead_metric(summary)
        runs = {arm: summary["arms"][arm]["runs"] for arm in spec["arms"]}
        at = {run["id"]: position(spec["arms"][a], state.reached[run["id"]]) for a in runs for run in runs[a]}
        running = [run["id"] for each in runs.values() for run in each if run["state"] == "running"]
        speeds = self._speed.observe({run: at[run] for run in running})
        rows = {}
        for arm, arm_style in arm_styles(runs).items():
            speed = max((speeds.get(run["id"], 0) for run in runs[arm]), default=0)
            rows[arm] = [
                line(f"{arm_style.letter} {arm}", f"strike {FAINT}" if arm in self.view.hidden else arm_style.colour),
                *(self._cell(run, at[run["id"]], metric, arm_style) for run in runs[arm]),
                line(f"{speed:,.{speed < 100:d}f} steps/s", MUTED)
                if speed
                else line(figure(summary["arms"][arm]["mean"].get(metric)), "bold"),
            ]
        self.grid.show(["arm", *(f"seed {seed}" for seed in spec["seeds"]), f"mean {metric_title(metric)}"], rows)

    def _cell(self, run: RunSummary, at: Position, metric: str, arm_style: ArmStyle) -> Text:
        if run["state"] == "done":
            return line(figure(run["metrics"].get(metric)) or "done")
        if run["state"] == "diverged" or not at.step:
            return word(run["state"])
        running = run["state"] == "running"
        share = at.step / max(at.steps, at.step)
        progress = bar(share, 16 if self.wide else 4, arm_style.colour if running else MUTED)
        stage = "warm" if at.warming_up else ""
        count = f"{at.step:,}/{at.steps:,}" if self.wide else f"{share:.0%}"
        return joined([progress, count, line(stage, MUTED)] if running else [count, word(run["state"])], " ")

    def _change(self, **changes: Any) -> None:
        self.view = self.view._replace(**changes)
        set_title(self.charts, _caption(self.view, self.drawn))
        self.reload()

    def on_table_moved(self) -> None:
        self.reload()

    def action_turn(self, pages: int) -> None:
        self._change(page=self.view.page + pages)

    def action_single(self, name: str | None = None) -> None:
        if name := name or next(iter(self.drawn.areas), None):
            self._change(single=not self.view.single, page=0 if self.view.single else self.drawn.names.index(name))

    def action_seeds(self) -> None:
        self._change(seeds=SEEDS[(SEEDS.index(self.view.seeds) + 1) % len(SEEDS)])

    def action_hide(self) -> None:
        if arm := self.grid.selected:
            self._change(hidden=self.view.hidden ^ {arm})

    def action_log(self) -> None:
        self._change(log=not self.view.log)

    def action_smooth(self) -> None:
        self._change(smoothing=SMOOTHINGS[(SMOOTHINGS.index(self.view.smoothing) + 1) % len(SMOOTHINGS)])

    def action_zoom(self, factor: float) -> None:
        """Zoom towards the newest steps while they are in view."""
        self._change(zoom=self.view.zoom.scaled(factor, 1 if self.view.zoom.right == 1 else 0.5))

    def action_pan(self, widths: float) -> None:
        self._change(zoom=self.view.zoom.moved(widths))

    def action_heat_map(self) -> None:
        self.app.push_screen(HeatMapPage(self.TAB))

    def action_reset(self) -> None:
        self._change(zoom=chart.Zoom(), hidden=frozenset())

    def _chart_at(self, at: Offset) -> str | None:
        return next((name for name, area in self.drawn.areas.items() if area.contains_point(at)), None)

    def on_picture_scrolled(self, event: Picture.Scrolled) -> None:
        if name := self._chart_at(event.at):
            plot = chart.plot_in(self.drawn.areas[name])
            around = min(max((event.at.x - plot.x) / max(plot.width - 1, 1), 0), 1)
            self._change(zoom=self.view.zoom.scaled(0.8 if event.inwards else 1.25, around))

    def on_picture_dragged(self, event: Picture.Dragged) -> None:
        if area := next(iter(self.drawn.areas.values()), None):
            self.action_pan(-event.by.x / max(chart.plot_in(area).width, 1))

    def on_picture_clicked(self, event: Picture.Clicked) -> None:
        if event.twice:
            self.action_single(self._chart_at(event.at))


def _caption(view: View, drawn: ChartPage) -> str:
    pages = max(1, -(-len(drawn.names) // drawn.per_page))
    width = view.zoom.right - view.zoom.left
    parts = [
        {"mean": "mean of seeds", "all": "every seed", "one": f"seed {view.seed}"}[view.seeds],
        "log scale" * view.log,
        f"smoothed over {view.smoothing} steps" if view.smoothing > 1 else "",
        f"zoom ×{1 / width:,.{width > 0.1:d}f}" if width < 1 else "",
        f"charts {view.page % pages + 1}/{pages}" if pages > 1 else "",
    ]
    return " · ".join(filter(None, parts))
