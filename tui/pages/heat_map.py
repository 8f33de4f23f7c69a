"""This page shows an experiment's two-way sweeps as heat maps, which fill in as its runs finish."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from graphstore.storage.database import Database
from jobs.reports import heat_maps, summaries
from tui.drawing import heat_map
from tui.pages.page import NOTHING_CHOSEN, PANEL_FRAME, Page
from tui.text import plain, set_title
from tui.widgets.label import Label, Panel

NO_SWEEP = (
    "This experiment has no two-way sweep to draw. An arm makes one with two keys, such as "
    "sweep = { layers = [[2], [15]], learning_rate = [0.001, 0.01] }."
)


class HeatMapPage(Page):
    GUIDE = (
        "Each cell is one arm of a sweep over two keys, with its mean over the seeds and, if there is room, its SD. "
        "A lighter cell is better, whichever way the metric runs. The best cell is picked after the fact, so it is "
        "no verdict."
    )
    AUTO_FOCUS = "Panel"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,h", "app.pop_screen", "Back", tooltip="Back to the page before"),
        Binding("m", "metric(1)", "Metric", tooltip="Show the next metric"),
        Binding("M", "metric(-1)", "Show the previous metric", show=False),
    ]

    def __init__(self, tab: str) -> None:
        super().__init__()
        self.TAB = tab  # that of the page which opened it
        self.text = Label()
        self.panel = Panel("", self.text)
        self.turn = 0

    def body(self) -> ComposeResult:
        yield self.panel

    async def load(self) -> None:
        if self.app.experiment is None:
            self.text.show(plain(NOTHING_CHOSEN))
            return
        width = self.size.width - PANEL_FRAME
        title, text = await self.app.store.call(_drawn, self.app.experiment, self.turn, width, self.app.no_color)
        set_title(self.panel, title)
        self.text.show(text)

    def action_metric(self, step: int) -> None:
        self.turn += step
        self.reload()


def _drawn(db: Database, experiment: str, turn: int, width: int, no_colour: bool) -> tuple[str, Text]:
    summary = summaries.show(db, experiment)
    if not (metrics := heat_maps.metrics_of(summary)):
        return experiment, plain(NO_SWEEP)
    place = turn % len(metrics)
    title = f"{experiment} · {summary['state']} · metric {place + 1}/{len(metrics)}"
    return title, heat_map.draw(heat_maps.of(summary, metrics[place]), width, no_colour=no_colour)
