"""This page shows many experiments in one table, as `kg exp table` does."""

from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from graphstore.storage.database import Database
from jobs.reports import cross_table, exports, summaries
from jobs.reports.cross_table import AXES, Axis, CrossTable
from jobs.wording import listed, metric_title
from kernel.metrics import METRICS
from tui.content import summary_text
from tui.dialogs import ChoiceDialog, ConfirmDialog, InputDialog
from tui.pages.page import PANEL_FRAME, Page
from tui.text import MUTED, arm_styles, plain, sections, set_title, stacked
from tui.widgets.label import Label, Panel


class TablePage(Page):
    TAB = "experiments"
    GUIDE = (
        "Each row is an arm, and the columns are what was varied between the experiments. Every cell is one "
        "arm of one experiment. The notes say what else differs, and which arms set off a tripwire."
    )
    AUTO_FOCUS = "Panel"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "app.pop_screen", "Back", tooltip="Back to the experiments"),
        Binding("b", "by", "By", tooltip="Columns by graph, model, training size or experiment"),
        Binding("m", "metric", "Metric", tooltip="Choose the table's metric"),
        Binding("x", "export", "Export", tooltip="Write the table as text, JSON, CSV or LaTeX, or plot it as PDF"),
    ]

    def __init__(self, experiments: list[str]) -> None:
        super().__init__()
        self.experiments, self.text = experiments, Label()
        self.panel = Panel("", self.text)
        self.by: Axis | None = None
        self.metric: str | None = None
        self.table: CrossTable | None = None

    def body(self) -> ComposeResult:
        yield self.panel

    async def load(self) -> None:
        self.table = await self.app.store.call(cross_table.build, self.experiments, self.by, self.metric)
        set_title(self.panel, listed(self.experiments))
        self.text.show(_as_text(self.table, self.size.width - PANEL_FRAME))

    def action_by(self) -> None:
        if self.table:
            self.by = AXES[(AXES.index(self.by or self.table["by"]) + 1) % len(AXES)]
            self.reload()

    def action_metric(self) -> None:
        async def choose(table: CrossTable) -> None:
            rows = {name: [metric_title(name)] for name in await self.app.store.call(_metrics, self.experiments)}
            self.metric = await self.app.ask(ChoiceDialog("Metric", ["metric"], rows, table["metric"])) or self.metric
            self.reload()

        if self.table:
            self.app.run_in_background(choose(self.table))

    def action_export(self) -> None:
        async def export(table: CrossTable) -> None:
            advice = f"Name a file that ends in {', '.join(exports.TABLE_FORMATS)}. A PDF is a plot."
            if name := await self.app.ask(InputDialog("Export the table", advice, "table.csv")):
                path = Path(name).expanduser()
                if not path.exists() or await self.app.ask(ConfirmDialog(f"Replace {name}?", "It exists already.")):
                    self.app.show_message(f"Wrote {await self.app.store.call(exports.save_cross_table, table, path)}.")

        if self.table:
            self.app.run_in_background(export(self.table))


def _metrics(db: Database, experiments: list[str]) -> list[str]:
    measured = {name for each in experiments for name in summaries.measured_metrics(summaries.show(db, each))}
    return [name for name in METRICS if name in measured] + sorted(measured - METRICS.keys())


def _as_text(table: CrossTable, width: int) -> Text:
    by_arm = arm_styles(dict.fromkeys(cell["arm"] for cell in table["cells"]))
    by_row = {cell["row"]: by_arm[cell["arm"]] for cell in table["cells"]}
    scores = summary_text.table(cross_table.as_text(table), by_row, width)
    notes = stacked(plain(note, MUTED) for note in table["notes"])
    return sections([stacked([plain(cross_table.caption(table), "bold"), scores]), notes])
