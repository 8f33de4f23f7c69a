"""The Experiments page lists the registered experiments with their verdicts, and then the built-in ones."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input

from graphstore.storage.database import Database
from jobs.ledger import experiments
from jobs.reports import sentences, summaries, tables, tripwires
from jobs.reports.summaries import BUILT_IN
from jobs.reports.summary_types import ListedExperiment
from kernel.specs import specfiles
from kernel.specs.versions import without_traits
from tui import drafts, housekeeping
from tui.content import summary_text
from tui.dialogs import TextDialog
from tui.pages.page import PANEL_FRAME, Page
from tui.text import ACCENT, MUTED, WARNING, arm_styles, joined, line, plain, sections, stacked, word
from tui.widgets.label import Label, Panel
from tui.widgets.table import Row, Table

NARROWEST_SPEC = 30  # columns. With fewer to spare, the scores take the whole width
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
        Binding("slash", "filter", "Filter", tooltip="Filter by id, state, verdict, title, note or #tag"),
        Binding("escape", "unfilter", "Clear the filter", show=False),
        Binding("v", "spec", "Spec", tooltip="Read the frozen spec"),
        Binding("e", "edit", "Edit a copy", tooltip="Edit a copy in $EDITOR, check it, then register or submit it"),
        Binding("s", "submit", "Submit", tooltip="Submit the experiment, and start a worker if none is running"),
        Binding("space", "mark", "Mark the experiment for a table, or unmark it", show=False),
        Binding("t", "table", "Table", tooltip="One table of the marked experiments, or else of all that are listed"),
        Binding("c", "create", "Write a new spec", show=False),
        Binding("n", "with_selected('note')", "Add a dated note", show=False),
        Binding("N", "with_selected('delete_note')", "Delete a note", show=False),
        Binding("g", "with_selected('tags')", "Edit the tags", show=False),
        Binding("a", "with_selected('archive')", "Archive the experiment, or bring it back", show=False),
        Binding("A", "archived", "Show or hide the archived experiments", show=False),
        Binding("d", "remove_pilots", "Remove the marked pilots, or else this one", show=False),
        Binding("x", "with_selected('share')", "Share the experiment as a file", show=False),
        Binding("w", "with_selected('weights')", "Export one run's weights", show=False),
        Binding("i", "import", "Import a shared experiment", show=False),
        Binding("C", "collect", "Clean up: give back disk space", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.table, self.advice = Table("experiments"), Label(classes="padded")
        self.about, self.spec = Label(), Label()
        self.filter = Input(placeholder="Filter by id, state, verdict, title, note or #tag", compact=True)
        self.filter.display = False
        self.listed: dict[str, ListedExperiment] = {}
        self.shown: list[str] = []  # those that pass the filter
        self.marked: list[str] = []
        self.shows_archived = False
        self.spec_panel = Panel("Spec (v shows all of it)", self.spec, id="spec")

    def body(self) -> ComposeResult:
        yield self.advice
        yield self.filter
        yield self.table
        with Horizontal(classes="split"):
            yield Panel("", self.about, id="about")
            yield self.spec_panel

    async def load(self) -> None:
        first, before = not self.listed, self.app.experiment
        listing = await self.app.store.call(summaries.listing)
        registered = [row for row in reversed(listing) if row["state"] != BUILT_IN]
        self.listed = {row["id"]: row for row in (*registered, *listing)}
        self.marked = [name for name in self.marked if name in self.listed]
        words = self.filter.value.split()
        tags = {each for each in words if each.startswith("#")}
        found = [row for row in self.listed.values() if all(w.casefold() in _searched(row) for w in set(words) - tags)]
        shown, hidden = summaries.chosen(found, [tag[1:] for tag in tags - {"#"}], archived=self.shows_archived)
        advice = plain(f"{sentences.hidden(hidden)} A shows every one.", MUTED) if hidden else Text()
        self.advice.show(advice if registered else plain(FIRST_STEPS, ACCENT))
        self.shown = [row["id"] for row in shown]
        rows = {row["id"]: row for row in shown}
        self.table.show(["experiment", "state", "runs", "verdicts", "title"], rows, self._cells)
        if first:
            self.table.select(next((row["id"] for row in shown if row["state"] == "running"), None))
        if name := self.table.selected:
            # If the choice has changed meanwhile, this listing may be out of date, and another load follows.
            if self.is_current and self.app.experiment == before:
                self._choose(name)
            width = self.size.width
            about, used = await self.app.store.call(_about, self.listed[name], width, self.wide)
            self.about.show(about)
            self.spec_panel.display, self.spec_panel.styles.width = used < width, width - used - 1
            spec = await self.app.store.call(_spec, name) if used < width else Text()
            self.spec.show(stacked(spec.split()[: self.size.height]))
        else:
            self.about.show(plain("No experiment matches. Escape clears the filter.", MUTED))
            self.spec.show(Text())

    def _cells(self, row: ListedExperiment) -> Row:
        verdicts = list(row["headlines"].values())
        counted = joined((line(f"{verdicts.count(each)} ") + word(each) for each in dict.fromkeys(verdicts)), ", ")
        runs = f"{row['finished']}/{row['runs']}" if row["runs"] else ""
        fired = line(f"⚠ {len(row['tripwires'])}", WARNING) if row["tripwires"] else ""
        found = joined([line("pilot", MUTED) if row["pilot"] else counted, fired], " ")
        name = line(f"✓ {row['id']}", ACCENT) if row["id"] in self.marked else row["id"]
        marks = [*sentences.marks(row), *(f"#{tag}" for tag in row["tags"]), *["✎"] * bool(row["notes"])]
        return [name, word(row["state"]), runs, found, joined([line(" ".join(marks)), line(row["title"], MUTED)], " ")]

    def _choose(self, name: str) -> None:
        if self.listed[name]["state"] != BUILT_IN:
            self.app.choose(name)

    def on_screen_resume(self) -> None:
        if self.table.selected and self.listed[self.table.selected]["state"] != BUILT_IN:
            self.table.select(self.app.experiment)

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
                await self.app.action_go("sweep", name)

    def action_filter(self) -> None:
        self.filter.display = True
        self.filter.focus()

    def action_unfilter(self) -> None:
        self.filter.value, self.filter.display = "", False
        self.table.focus()

    def action_spec(self) -> None:
        async def read(name: str) -> None:
            self.app.push_screen(TextDialog(name, await self.app.store.call(_spec, name)))

        if self.table.selected:
            self.app.run_in_background(read(self.table.selected))

    def action_mark(self) -> None:
        if (name := self.table.selected) and self.listed[name]["state"] != BUILT_IN:
            self.marked = [each for each in self.marked if each != name] + [name] * (name not in self.marked)
            self.table.action_move(1)

    def action_table(self) -> None:
        from tui.pages.table import TablePage

        if names := self.marked or [name for name in reversed(self.shown) if self.listed[name]["state"] != BUILT_IN]:
            self.app.push_screen(TablePage(names))
        else:
            self.app.show_message("A table needs registered experiments, and none is listed.", "warning")

    def action_edit(self) -> None:
        if self.table.selected:
            self.app.run_in_background(drafts.edit_copy(self.app, self.table.selected, set(self.listed)))

    def action_submit(self) -> None:
        if name := self.table.selected:
            submit = drafts.submit_built_in if self.listed[name]["state"] == BUILT_IN else drafts.submit
            self.app.run_in_background(submit(self.app, name))

    def action_create(self) -> None:
        self.app.run_in_background(drafts.start_new(self.app))

    def action_with_selected(self, chore: str) -> None:
        if not self.table.selected or (row := self.listed[self.table.selected])["state"] == BUILT_IN:
            self.app.show_message("Choose a registered experiment or a pilot first.", "warning")
        else:
            self.app.run_in_background(housekeeping.ON_ONE[chore](self.app, row))

    def action_archived(self) -> None:
        self.shows_archived = not self.shows_archived
        self.reload()

    def action_remove_pilots(self) -> None:
        if self.table.selected:
            self.app.run_in_background(housekeeping.remove_pilots(self.app, self.marked or [self.table.selected]))

    def action_import(self) -> None:
        self.app.run_in_background(housekeeping.import_file(self.app))

    def action_collect(self) -> None:
        self.app.run_in_background(housekeeping.collect_garbage(self.app))


def _searched(row: ListedExperiment) -> str:
    fired = map(tripwires.title, row["tripwires"])
    said = [*sentences.marks(row), *row["tags"], *(note["text"] for note in row["notes"])]
    return " ".join([row["id"], row["state"], row["title"], *row["headlines"].values(), *fired, *said]).casefold()


def _about(db: Database, row: ListedExperiment, width: int, with_spec: bool) -> tuple[Text, int]:
    """Return the text, and how much of the width its panel takes. The score table comes before the spec."""
    heading, used = line(row["title"] or row["id"], "bold"), width * 3 // 5 if with_spec else width
    if row["state"] == BUILT_IN:
        return stacked([heading, plain("Not registered yet: v shows its spec, and s submits it.", MUTED)]), used
    summary = summaries.show(db, row["id"])
    metric = summaries.lead_metric(summary)
    used = max(used, summary_text.natural_width(tables.by_seed(summary, metric)) + PANEL_FRAME)
    used = used if width - used >= NARROWEST_SPEC else width
    scores = summary_text.by_seed(summary, metric, arm_styles(summary["spec"]["arms"]), used - PANEL_FRAME)
    top = stacked([heading, summary_text.design(summary)])
    return sections([top, scores, summary_text.verdicts(summary), summary_text.cautions(summary)]), used


def _spec(db: Database, name: str) -> Text:
    if experiment := experiments.find(db, name):
        toml = f"# Frozen on {experiment.registered_at} as {experiment.hash[:12]}\n"
        toml += specfiles.as_toml(without_traits(experiment.spec))
    else:
        toml = specfiles.builtin()[name].read_text(encoding="utf-8")
    text = plain(toml.rstrip())
    text.highlight_regex(r"(?m)^\[.*\]$", f"bold {ACCENT}")
    text.highlight_regex(r"(?m)^#.*", MUTED)
    return text
