"""The Results page shows verdicts, a forest plot and every seed, of one experiment or of two side by side."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from graphstore.storage.database import Database
from jobs.ledger import differences
from jobs.reports import comparisons, heat_maps, summaries, tables
from jobs.reports.summaries import BUILT_IN
from jobs.reports.summary_types import ExperimentSummary
from jobs.wording import metric_title
from tui.content import summary_text
from tui.dialogs import ChoiceDialog
from tui.drawing import forest, heat_map
from tui.pages.heat_map import HeatMapPage
from tui.pages.page import NOTHING_CHOSEN, PANEL_FRAME, Page
from tui.text import MUTED, WARNING, ArmStyle, arm_styles, joined, line, plain, sections, set_title, stacked, word
from tui.widgets.label import Label, Panel
from tui.widgets.table import Row

NARROWEST_VERDICTS = 48  # columns. With fewer to spare, the scores go below the verdicts


class ResultsPage(Page):
    TAB = "results"
    GUIDE = (
        "A verdict is written once, when every run that it needs has a result. In the forest plot, a difference to "
        "the right of zero means that the first arm is better. "
        "A probe such as core:off is a trained run scored with one thing changed."
    )
    AUTO_FOCUS = "#left"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("b", "browse", "Browse questions", tooltip="Browse the questions on which two arms disagree"),
        Binding("c", "compare", "Compare", tooltip="Put another experiment beside this one"),
        Binding("escape", "alone", "Stop comparing", show=False),
        Binding("m", "metric", "Metric", tooltip="Show the next metric by seed"),
        Binding("h", "heat_map", "Heat map", tooltip="Show the heat maps of its two-way sweeps"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.heading, self.changes, self.left, self.right = Label(classes="line"), Label(), Label(), Label()
        self.above = Panel("What differs", self.changes, id="changes")
        self.panels = Panel("", self.left, id="left"), Panel("", self.right, id="right")
        self.above.display = self.panels[1].display = False
        self.other: str | None = None
        self.metric = 0

    def body(self) -> ComposeResult:
        yield from (self.heading, self.above, Horizontal(*self.panels, classes="split"))

    async def load(self) -> None:
        name, call = self.app.experiment, self.app.store.call
        if name is None:
            self.heading.show(plain(NOTHING_CHOSEN))
            return
        other = self.other if self.other != name else None
        summary = await call(summaries.show, name)
        width = self.size.width
        on_right = width // 2 if other else max(width // 2, _scores_width(summary) + PANEL_FRAME)
        halved = bool(other) or (self.wide and width - on_right >= NARROWEST_VERDICTS)
        left_width = (width - on_right if halved else width) - PANEL_FRAME
        right_width = (on_right if halved else width) - PANEL_FRAME
        if other:
            titles = [name, other]
            changes, left, right = await call(_side_by_side, summary, other, right_width)
            self.changes.show(changes)
        else:
            titles = ["Verdicts" if halved else "", "Scores"]
            left = _verdicts(summary, left_width)
            right = _scores(summary, self.metric, right_width, self.wide, self.app.no_color)
        self.panels[1].styles.width = on_right - 1  # its margin takes one column
        self.heading.show(joined([line(name, "bold"), word(summary["state"]), line(summary["title"], MUTED)]))
        self.above.display, self.panels[1].display = bool(other), halved
        # A narrow screen leads with the table once another metric is asked for, so that the key is seen to act.
        self.left.show(left if halved else sections([right, left] if self.metric else [left, right]))
        self.right.show(right)
        for panel, title in zip(self.panels, titles, strict=True):
            set_title(panel, title)

    def action_metric(self) -> None:
        self.metric, self.other = self.metric + 1, None
        self.panels[0].scroll_home(animate=False)
        self.reload()

    def action_heat_map(self) -> None:
        self.app.push_screen(HeatMapPage(self.TAB))

    def action_alone(self) -> None:
        self.other = None
        self.reload()

    def action_compare(self) -> None:
        async def choose() -> None:
            listing = reversed(await self.app.store.call(summaries.listing))
            rows: dict[str, Row] = {
                r["id"]: [r["id"], word(r["state"]), r["title"]] for r in listing if r["state"] != BUILT_IN
            }
            rows.pop(self.app.experiment or "", None)
            if not rows:
                self.app.show_message("There is no other registered experiment to compare with.", "warning")
                return
            question = ChoiceDialog(f"Compare {self.app.experiment} with", ["experiment", "state", "title"], rows)
            self.other = await self.app.ask(question) or self.other
            self.reload()

        self.app.run_in_background(choose())

    def action_browse(self) -> None:
        from tui.pages.questions import QuestionsPage

        if self.app.experiment:
            self.app.push_screen(QuestionsPage(self.app.experiment))


def _verdicts(summary: ExperimentSummary, width: int, scale: tuple[float, float] | None = None) -> Text:
    stated = summary["hypotheses"]
    plot = forest.draw(stated, scale or forest.extent(stated.values()), width) if stated else Text()
    return sections([plot, summary_text.verdicts(summary), summary_text.cautions(summary)])


def _scores_width(summary: ExperimentSummary) -> int:
    found = [
        tables.by_tag(summary),
        *(tables.by_seed(summary, metric) for metric in summaries.metrics_in_turn(summary)),
    ]
    return max(summary_text.natural_width(each) if each.rows else 0 for each in found)


def _scores(summary: ExperimentSummary, turn: int, width: int, roomy: bool, no_colour: bool) -> Text:
    styles, metrics = arm_styles(summary["spec"]["arms"]), summaries.metrics_in_turn(summary)
    first, *others = (metrics[(turn + place) % len(metrics)] for place in range(len(metrics) if roomy else 1))
    return sections(
        [
            heat_map.draw(heat_maps.of(summary, first), width, no_colour=no_colour),
            summary_text.by_seed(summary, first, styles, width),
            summary_text.against_baselines(summary, styles, width),
            summary_text.table(tables.by_tag(summary), styles, width),
            *(summary_text.by_seed(summary, metric, styles, width) for metric in others),
        ]
    )


def _side_by_side(db: Database, first: ExperimentSummary, other: str, width: int) -> tuple[Text, Text, Text]:
    """Return what differs, and then each experiment. They share one scale, and one colour for each arm's name."""
    found, second = comparisons.compare(db, first["id"], other), summaries.show(db, other)
    changes = [line(differences.line(change)) for change in found["changes"]] or [
        line("The frozen content is the same.")
    ]
    if not found["same_questions"]:
        changes.insert(0, line("They are scored on different questions, so the figures do not compare.", WARNING))
    styles = arm_styles(first["spec"]["arms"] | second["spec"]["arms"])
    scale = forest.extent([*first["hypotheses"].values(), *second["hypotheses"].values()])
    left, right = (_half(each, styles, scale, width) for each in (first, second))
    return stacked(changes), left, right


def _half(summary: ExperimentSummary, styles: dict[str, ArmStyle], scale: tuple[float, float], width: int) -> Text:
    metric = summaries.lead_metric(summary)
    header, rows = tables.by_seed(summary, metric, probes_as_rows=True)
    means = tables.Table(
        [metric_title(metric), *header[-2:]], [[row[0], *row[-2:]] for row in rows if ":" not in row[0]]
    )
    by_seed = summary_text.by_seed(summary, metric, styles, width)
    return sections([summary_text.table(means, styles, width), _verdicts(summary, width, scale), by_seed])
