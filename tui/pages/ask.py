"""The Ask page puts typed questions to a finished run, and draws each answer's path on the graph."""

import asyncio
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input

from graphstore.storage import snapshots
from graphstore.storage.database import Database
from jobs.ledger import experiments, registration, trained
from jobs.reports import replies
from jobs.wording import counted
from kernel.asking.reply import Reply
from tui import child, operations
from tui.content import graphs, node_details
from tui.dialogs import ChoiceDialog
from tui.drawing import answer_paths
from tui.operations import RunToAsk
from tui.pages.page import NOTHING_CHOSEN, PANEL_FRAME, Page
from tui.text import ACCENT, MUTED, WARNING, joined, line, plain, set_title, stacked, word
from tui.widgets.graph_canvas import GraphCanvas
from tui.widgets.label import Label, Panel
from tui.widgets.table import Row, Table


class Offer(NamedTuple):
    """What can be asked of one experiment."""

    experiment: str
    hash: str
    runs: list[tuple[str, int]]  # the default first
    graphs: dict[str, str]  # each snapshot by its title, the frozen one first
    newer: str | None  # the name of its graph, if that has a newer snapshot


def _offer(db: Database, name: str) -> Offer:
    experiment = experiments.get(db, name)
    known = {f"{experiment.spec['graph']}, as {name} froze it": experiment.snapshot} | snapshots.names(db)
    newer = experiment.spec["graph"] if registration.newer_snapshot(db, experiment) else None
    return Offer(name, experiment.hash, trained.finished(db, experiment), known, newer)


class AskPage(Page):
    TAB = "ask"
    GUIDE = (
        'Type a question and press Enter. Put a node\'s name in "quotes" to be exact. The first question loads the '
        "model, which then stays loaded. The drawing has the path to the selected answer (★) along its top, and some "
        "of the graph around it in grey. ? marks a debated edge. Escape leaves the question, so that the keys work."
    )
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "leave", "Keys", tooltip="Leave the question for the answers"),
        Binding("slash", "type", "Question", tooltip="Type another question"),
        Binding("r", "choose_run", "Run", tooltip="Ask another arm or seed"),
        Binding("g", "choose_graph", "Graph", tooltip="Answer from another graph or snapshot, with no retraining"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.heading, self.summary, self.grounds = Label(classes="line"), Label(classes="padded"), Label()
        self.question = Input(placeholder="A question about the graph", compact=True)
        self.canvas, self.table = GraphCanvas("paths"), Table("answers")
        self.table.add_class("panel")
        self.panel = Panel("Path and sources", self.grounds)
        self.offer: Offer | None = None
        self.run: tuple[str, int] | None = None
        self.graph = ""  # a title in the offer
        self.reply: Reply | None = None
        self.notices: list[str] = []
        self._process, self._turn = child.Resident(), asyncio.Lock()
        self._asked: tuple[RunToAsk, str] | None = None  # last, and so the only question whose reply is wanted
        self._loaded: RunToAsk | None = None
        self._waiting = False
        self._drawn: object = None

    def body(self) -> ComposeResult:
        yield from (self.heading, self.question, self.summary, self.canvas)
        yield Horizontal(self.table, self.panel, classes="split")

    def on_unmount(self) -> None:
        self._process.close()

    @property
    def _wanted(self) -> RunToAsk | None:
        if not (self.offer and self.run):
            return None
        return RunToAsk(self.offer.experiment, self.offer.hash, *self.run, self.offer.graphs[self.graph])

    async def load(self) -> None:
        before = self.offer
        offer = self.offer = await self.app.store.call(_offer, self.app.experiment) if self.app.experiment else None
        if not (offer and before and offer.hash == before.hash):
            self.run, self.graph = None, ""
        if offer:
            self.run = self.run or next(iter(offer.runs), None)
            self.graph = self.graph if self.graph in offer.graphs else next(iter(offer.graphs))
        if self._asked and self._asked[0] != self._wanted:  # No reply may stand under the name of another run.
            self._asked, self.reply, self.notices, self._waiting = None, None, [], False
        self.question.disabled = self.run is None
        if offer and self.run:
            names = [line(offer.experiment, "bold"), line("{} at seed {}".format(*self.run)), line(self.graph, MUTED)]
            self.heading.show(joined(names))
        else:
            self.heading.show(plain(f"{offer.experiment} has no finished run to ask." if offer else NOTHING_CHOSEN))
        self.summary.show(self._summary())
        await self._show_support()

    def _summary(self) -> Text:
        lines, offer, reply = [plain(notice, WARNING) for notice in self.notices], self.offer, self.reply
        if offer and offer.newer and self.graph == next(iter(offer.graphs)):
            lines.append(plain(f"{offer.newer} has a newer snapshot. Escape, then g, answers from it.", WARNING))
        if self._waiting:
            lines.append(plain("Answering…" if self._loaded == self._wanted else "Loading the model…", MUTED))
        elif reply:
            said = [
                line(f"graph on: {replies.said(reply)}"),
                line(f"graph off: {reply['answer_without_graph']}", MUTED),
            ]
            found = joined([line(counted(len(reply["answers"]), "answer"), "bold"), *said])
            lines.append(line(f"No answer. {reply['reason']}", WARNING) if reply["abstained"] else found)
            lines += [line(replies.suggestion(reply), ACCENT)] * bool(reply["suggestions"])
        return stacked(lines)

    async def _show_support(self) -> None:
        reply, wanted = self.reply, self._wanted
        support = {each["name"]: each for each in reply["support"]} if reply else {}
        self.table.show([], support, lambda each: [each["name"], word("debated") if each["debated"] else ""])
        set_title(self.table, "Answers")
        chosen = support.get(self.table.selected or "") if support else None
        if (state := (chosen, self.canvas.size, self.panel.size)) == self._drawn:
            return
        marks, entries = [], []
        if reply and wanted and chosen:
            explorer = await self.app.store.call(graphs.explorer, wanted.snapshot)
            marks = await asyncio.to_thread(answer_paths.marks, explorer, chosen["paths"], self.canvas.size)
            entries = replies.grounds(reply, [chosen]) or [("Path", "It has none in what this arm read.")]
        self.canvas.set_drawing(marks)
        width = self.panel.outer_size.width - PANEL_FRAME
        self.grounds.show(node_details.laid_out([(title, line(text)) for title, text in entries], width))
        self._drawn = state

    def on_input_submitted(self) -> None:
        if (wanted := self._wanted) and (text := self.question.value.strip()):
            self._asked, self.reply, self._waiting = (wanted, text), None, True
            self.question.select_all()  # so that typing starts the next question
            self.app.run_in_background(self._ask(wanted, text), self)
            self.reload()

    async def _ask(self, run: RunToAsk, text: str) -> None:
        reply, notices = None, list[str]()
        try:
            async with self._turn:
                if self._asked == (run, text):
                    reply, notices = await self.app.store.call_in(self._process, operations.ask, run, text)
                    self._loaded = run
        finally:
            if self._asked == (run, text) and self.is_attached:
                self.reply, self.notices, self._waiting = reply, notices, False
                self.reload()

    def on_table_moved(self) -> None:
        self.reload()

    def key_down(self) -> None:
        if self.question.has_focus:
            self.table.focus()

    def action_leave(self) -> None:
        self.table.focus()

    def action_type(self) -> None:
        self.question.focus()

    def action_choose_run(self) -> None:
        async def choose(offer: Offer) -> None:
            rows: dict[str, Row] = {str(place): [arm, str(seed)] for place, (arm, seed) in enumerate(offer.runs)}
            if place := await self.app.ask(ChoiceDialog("Ask which run?", ["arm", "seed"], rows)):
                self.run = offer.runs[int(place)]
                self.on_input_submitted()
                self.reload()

        if self.offer and self.run:
            self.app.run_in_background(choose(self.offer))

    def action_choose_graph(self) -> None:
        async def choose(offer: Offer) -> None:
            rows: dict[str, Row] = {title: [title, snapshot[:12]] for title, snapshot in offer.graphs.items()}
            if title := await self.app.ask(ChoiceDialog("Answer from", ["graph", "snapshot"], rows, self.graph)):
                self.graph = title
                self.on_input_submitted()
                self.reload()

        if self.offer and self.run:
            self.app.run_in_background(choose(self.offer))
