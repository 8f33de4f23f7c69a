"""Results: verdicts, a forest plot and every seed, of one experiment or of two side by side."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from graphstore.storage.database import Database
from jobs.ledger import differences
from jobs.reports import comparisons, summaries, tables
from jobs.reports.summaries import BUILT_IN
from jobs.reports.summary_types import ExperimentSummary
from jobs.wording import metric_title
from tui.content import findings
from tui.dialogs import Choose
from tui.drawing import forest
from tui.pages.page import NOTHING_CHOSEN, Page
from tui.text import MUTED, WARNING, Look, entitle, joined, line, looks, plain, stacked, word
from tui.widgets.label import Label, Panel
from tui.widgets.table import Row

FRAME = 4  # of a panel's width: padding, scroll bar and margin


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
        name, call = self.bench.experiment, self.bench.store.call
        if name is None:
            self.heading.show(plain(NOTHING_CHOSEN))
            return
        other = self.other if self.other != name else None
        halved = bool(other) or self.wide
        width = self.size.width // (1 + halved) - FRAME
        summary = await call(summaries.show, name)
        if other:
            titles = [name, other]
            changes, left, right = await call(_side_by_side, summary, other, width)
            self.changes.show(changes)
        else:
            titles = ["Verdicts" if halved else "", "Scores"]
            left, right = _verdicts(summary, width), _scores(summary, self.metric, width, self.wide)
        self.heading.show(joined([line(name, "bold"), word(summary["state"]), line(summary["title"], MUTED)]))
        self.above.display, self.panels[1].display = bool(other), halved
        # A narrow screen leads with the table once another metric is asked for, so that the key is seen to act.
        self.left.show(left if halved else findings.sections([right, left] if self.metric else [left, right]))
        self.right.show(right)
        for panel, title in zip(self.panels, titles, strict=True):
            entitle(panel, title)

    def action_metric(self) -> None:
        self.metric, self.other = self.metric + 1, None
        self.panels[0].scroll_home(animate=False)
        self.reload()

    def action_alone(self) -> None:
        self.other = None
        self.reload()

    def action_compare(self) -> None:
        async def choose() -> None:
            listing = reversed(await self.bench.store.call(summaries.listing))
            rows: dict[str, Row] = {
                r["id"]: [r["id"], word(r["state"]), r["title"]] for r in listing if r["state"] != BUILT_IN
            }
            rows.pop(self.bench.experiment or "", None)
            if not rows:
                self.bench.tell("There is no other registered experiment to compare with.", "warning")
                return
            question = Choose(f"Compare {self.bench.experiment} with", ["experiment", "state", "title"], rows)
            self.other = await self.bench.ask(question) or self.other
            self.reload()

        self.bench.attempt(choose())

    def action_browse(self) -> None:
        from tui.pages.questions import QuestionsPage

        if self.bench.experiment:
            self.app.push_screen(QuestionsPage(self.bench.experiment))


def _verdicts(summary: ExperimentSummary, width: int, scale: tuple[float, float] | None = None) -> Text:
    stated = summary["hypotheses"]
    plot = forest.draw(stated, scale or forest.extent(stated.values()), width) if stated else Text()
    return findings.sections([plot, findings.verdicts(summary), findings.cautions(summary)])


def _scores(summary: ExperimentSummary, turn: int, width: int, roomy: bool) -> Text:
    known = looks(summary["spec"]["arms"])
    recorded = sorted(summaries.measured_metrics(summary))
    metrics = list(dict.fromkeys([summaries.lead_metric(summary), *summaries.headline_metrics(summary), *recorded]))
    first, *others = (metrics[(turn + place) % len(metrics)] for place in range(len(metrics) if roomy else 1))
    return findings.sections(
        [
            findings.by_seed(summary, first, known, width),
            findings.against_baselines(summary, known, width),
            findings.table(tables.by_tag(summary), known, width),
            *(findings.by_seed(summary, metric, known, width) for metric in others),
        ]
    )


def _side_by_side(db: Database, first: ExperimentSummary, other: str, width: int) -> tuple[Text, Text, Text]:
    """What differs, then each experiment, on one scale and with one colour for each arm's name."""
    found, second = comparisons.compare(db, first["id"], other), summaries.show(db, other)
    changes = [line(differences.line(change)) for change in found["changes"]] or [
        line("The frozen content is the same.")
    ]
    if not found["same_questions"]:
        changes.insert(0, line("They are scored on different questions, so the figures do not compare.", WARNING))
    known = looks(first["spec"]["arms"] | second["spec"]["arms"])
    scale = forest.extent([*first["hypotheses"].values(), *second["hypotheses"].values()])
    left, right = (_half(each, known, scale, width) for each in (first, second))
    return stacked(changes), left, right


def _half(summary: ExperimentSummary, known: dict[str, Look], scale: tuple[float, float], width: int) -> Text:
    metric = summaries.lead_metric(summary)
    header, rows = tables.by_seed(summary, metric, probes_as_rows=True)
    means = tables.Table(
        [metric_title(metric), *header[-2:]], [[row[0], *row[-2:]] for row in rows if ":" not in row[0]]
    )
    by_seed = findings.by_seed(summary, metric, known, width)
    return findings.sections([findings.table(means, known, width), _verdicts(summary, width, scale), by_seed])
