"""Experiments: the registered ones with their verdicts, and the built-in ones that are ready to submit."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input

from graphstore.storage.database import Database
from jobs.ledger import experiments
from jobs.reports import summaries, tripwires
from jobs.reports.summaries import BUILT_IN
from jobs.reports.summary_types import ListedExperiment
from kernel.specs import specfiles
from kernel.specs.versions import without_traits
from tui import drafts
from tui.content import findings
from tui.dialogs import Reading
from tui.pages.page import Page
from tui.text import ACCENT, MUTED, WARNING, joined, line, looks, plain, stacked, word
from tui.widgets.label import Label, Panel
from tui.widgets.table import Table

FIRST_STEPS = (
    "Nothing is registered yet. Press s to submit a built-in experiment, or e to edit a copy of one. "
    "They need a graph: `kg demo` maps this machine and runs the quickstart, and `kg graph import` reads your own."
)


class ExperimentsPage(Page):
    TAB = "experiments"
    GUIDE = (
        "Registering freezes a spec with its graph, models and questions, for good. To change one, edit a copy: "
        "it opens in $EDITOR, and is checked when you leave the editor."
    )
    AUTO_FOCUS = "#experiments"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("o", "open", "Watch", key_display="⏎", tooltip="Watch the experiment's sweep"),
        Binding("slash", "filter", "Filter", tooltip="Filter by id, state, verdict or title"),
        Binding("escape", "unfilter", "Clear the filter", show=False),
        Binding("v", "spec", "View spec", tooltip="Read the frozen spec"),
        Binding("e", "edit", "Edit a copy", tooltip="Edit a copy in $EDITOR, check it, then register or submit it"),
        Binding("s", "submit", "Submit", tooltip="Submit the experiment, and start a worker if none is running"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.table, self.advice = Table("experiments"), Label(classes="padded")
        self.about, self.spec = Label(), Label()
        self.filter = Input(placeholder="Filter by id, state, verdict or title", compact=True)
        self.filter.display = False
        self.listed: dict[str, ListedExperiment] = {}

    def body(self) -> ComposeResult:
        yield self.advice
        yield self.filter
        yield self.table
        with Horizontal(classes="split"):
            yield Panel("", self.about, id="about")
            yield Panel("Spec (v shows all of it)", self.spec, id="spec")

    async def load(self) -> None:
        first = not self.listed
        listing = await self.bench.store.call(summaries.listing)
        registered = [row for row in reversed(listing) if row["state"] != BUILT_IN]
        self.listed = {row["id"]: row for row in (*registered, *listing)}
        words = self.filter.value.casefold().split()
        shown = [row for row in self.listed.values() if all(each in _searched(row) for each in words)]
        self.advice.show(Text() if registered else plain(FIRST_STEPS, ACCENT))
        self.table.show(["experiment", "state", "runs", "verdicts", "title"], {row["id"]: row for row in shown}, _cells)
        if first:
            self.table.select(next((row["id"] for row in shown if row["state"] == "running"), None))
        if name := self.table.selected:
            if self.is_current:
                self._choose(name)
            self.about.show(
                await self.bench.store.call(_about, self.listed[name], self.size.width // (1 + self.wide) - 4)
            )
            spec = await self.bench.store.call(_spec, name) if self.wide else Text()
            self.spec.show(stacked(spec.split()[: self.size.height]))
        else:
            self.about.show(plain("No experiment matches. Escape clears the filter.", MUTED))
            self.spec.show(Text())

    def _choose(self, name: str) -> None:
        if self.listed[name]["state"] != BUILT_IN:
            self.bench.choose(name)

    def on_screen_resume(self) -> None:
        if self.table.selected and self.listed[self.table.selected]["state"] != BUILT_IN:
            self.table.select(self.bench.experiment)

    def on_table_moved(self) -> None:
        if self.table.selected:
            self._choose(self.table.selected)
        self.reload()

    async def on_table_chosen(self) -> None:
        await self.action_open()

    def on_input_changed(self) -> None:
        self.reload()

    def on_input_submitted(self) -> None:
        self.table.focus()

    async def action_open(self) -> None:
        if name := self.table.selected:
            if self.listed[name]["state"] == BUILT_IN:
                self.action_submit()
            else:
                await self.bench.action_go("sweep", name)

    def action_filter(self) -> None:
        self.filter.display = True
        self.filter.focus()

    def action_unfilter(self) -> None:
        self.filter.value, self.filter.display = "", False
        self.table.focus()

    def action_spec(self) -> None:
        async def read(name: str) -> None:
            self.app.push_screen(Reading(name, await self.bench.store.call(_spec, name)))

        if self.table.selected:
            self.bench.attempt(read(self.table.selected))

    def action_edit(self) -> None:
        if self.table.selected:
            self.bench.attempt(drafts.edit_copy(self.bench, self.table.selected, set(self.listed)))

    def action_submit(self) -> None:
        if name := self.table.selected:
            submit = drafts.submit_built_in if self.listed[name]["state"] == BUILT_IN else drafts.submit
            self.bench.attempt(submit(self.bench, name))


def _searched(row: ListedExperiment) -> str:
    fired = map(tripwires.title, row["tripwires"])
    return " ".join([row["id"], row["state"], row["title"], *row["verdicts"].values(), *fired]).casefold()


def _cells(row: ListedExperiment) -> list[Text | str]:
    verdicts = list(row["verdicts"].values())
    counted = joined((line(f"{verdicts.count(each)} ") + word(each) for each in dict.fromkeys(verdicts)), ", ")
    runs = f"{row['finished']}/{row['runs']}" if row["runs"] else ""
    fired = line(f"⚠ {len(row['tripwires'])}", WARNING) if row["tripwires"] else ""
    found = joined([line("pilot", MUTED) if row["pilot"] else counted, fired], " ")
    return [row["id"], word(row["state"]), runs, found, line(row["title"], MUTED)]


def _about(db: Database, row: ListedExperiment, width: int) -> Text:
    heading = line(row["title"] or row["id"], "bold")
    if row["state"] == BUILT_IN:
        return stacked([heading, plain("Not registered yet: v shows its spec, and s submits it.", MUTED)])
    summary = summaries.show(db, row["id"])
    runs = findings.by_seed(summary, summaries.lead_metric(summary), looks(summary["spec"]["arms"]), width)
    parts = [stacked([heading, findings.design(summary)]), runs, findings.verdicts(summary), findings.cautions(summary)]
    return findings.sections(parts)


def _spec(db: Database, name: str) -> Text:
    if experiment := experiments.find(db, name):
        source = f"# Frozen on {experiment.registered_at} as {experiment.hash[:12]}\n"
        source += specfiles.as_toml(without_traits(experiment.spec))
    else:
        source = specfiles.builtin()[name].read_text(encoding="utf-8")
    text = plain(source.rstrip())
    text.highlight_regex(r"(?m)^\[.*\]$", f"bold {ACCENT}")
    text.highlight_regex(r"(?m)^#.*", MUTED)
    return text
