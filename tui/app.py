"""The app: five pages on one database, and the watch that keeps them current."""

import gc
import sqlite3
from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from importlib import import_module
from typing import Any, ClassVar, TypeVar

from rich.text import Text
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.screen import ModalScreen, Screen

from graphstore.errors import InputError
from graphstore.storage.database import Database
from jobs.queueing.worker import WorkerError
from jobs.wording import printable
from tui import keys
from tui.content.news import News
from tui.dialogs import Dialog, Reading
from tui.pages.page import Page
from tui.store import Store
from tui.themed import Themed
from tui.widgets.top_bar import PAGES, TopBar

T = TypeVar("T")
POLL_SECONDS = 0.1
TRANSITION_SECONDS = 0.01
PRELOAD_SECONDS = 0.3  # after the first screen


def _page(name: str) -> Screen[Any]:
    """Pages are imported late, so that the first screen waits for neither numpy nor the graph."""
    page: Page = getattr(import_module(f"tui.pages.{name}"), f"{PAGES[name]}Page")()
    return page


def _preload() -> None:
    for name in (*PAGES, "questions"):
        import_module(f"tui.pages.{name}")
    gc.freeze()  # else each full collection walks every module, and holds up a key for a tenth of a second


class Workbench(Themed[None]):
    MODES: ClassVar[dict[str, str | Callable[[], Screen[Any]]]] = {name: partial(_page, name) for name in PAGES}
    DEFAULT_MODE = "experiments"
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(str(number), f"go('{page}')", f"Go to {title}", show=False)
            for number, (page, title) in enumerate(PAGES.items(), 1)
        ),
        Binding("question_mark", "help", "Help"),
        Binding("q", "quit", "Quit", tooltip="Quit. Jobs carry on."),
    ]

    def __init__(self, db: Database) -> None:
        super().__init__()
        self.store, self.news = Store(db), News()
        self.experiment: str | None = None  # the one that Sweep and Results show
        self.status = Text()
        self._watching = False

    @property
    def page(self) -> Page | None:
        return next((screen for screen in reversed(self.screen_stack) if isinstance(screen, Page)), None)

    def on_mount(self) -> None:
        self.set_interval(POLL_SECONDS, self._poll)
        self.set_timer(PRELOAD_SECONDS, partial(self.run_worker, _preload, thread=True))

    def _poll(self) -> None:
        if not self._watching and self.page and self.store.changed():
            self._watching = True
            self.page.reload()
            self.attempt(self._read_news())

    async def _read_news(self) -> None:
        try:
            self.status, items = await self.store.call(self.news.read)
        finally:
            self._watching = False
        if self.experiment is None and self.news.experiments:
            self.choose(self.news.experiments[-1])
        for bar in self.page.query(TopBar) if self.page else ():
            bar.show(self.status)
        for item in items:
            self.tell(*item)

    def delay_update(self, delay: float = TRANSITION_SECONDS) -> None:
        """Textual holds the screen for 50 ms at each change of page, which is most of the time that one takes."""
        super().delay_update(delay)

    def tell(self, message: str, severity: SeverityLevel = "information") -> None:
        self.notify(printable(message), severity=severity, markup=False, timeout=4 if severity == "information" else 8)

    async def ask(self, dialog: Dialog[T]) -> T | None:
        """Only within `attempt`."""
        answer: T | None = await self.push_screen_wait(dialog)
        return answer

    def attempt(self, work: Coroutine[Any, Any, object], owner: DOMNode | None = None) -> None:
        """Carry it out in the background. What is the user's or the machine's to mend is shown, and the app goes on."""

        async def guarded() -> None:
            try:
                await work
            except (InputError, WorkerError, OSError, sqlite3.Error) as error:
                if not any(shown.message == printable(error) for shown in self._notifications):
                    self.tell(str(error), "error")

        (owner or self).run_worker(guarded())

    def choose(self, experiment: str) -> None:
        if experiment != self.experiment:
            self.experiment = experiment
            if self.page:
                self.page.reload()

    async def action_go(self, page: str, experiment: str | None = None) -> None:
        if experiment:
            self.choose(experiment)
        await self.switch_mode(page)

    def action_help(self) -> None:
        if self.page and not isinstance(self.screen, ModalScreen):
            self.push_screen(Reading(f"Help: {PAGES[self.page.TAB]}", keys.help_for(self.page)))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if not isinstance(screen, Page):
            return
        for key, description, node, action in keys.of(screen):
            yield SystemCommand(description, key, partial(self.run_action, action, node))
        for name in self.news.experiments:
            yield SystemCommand(f"Watch {name}", "", partial(self.action_go, "sweep", name), discover=False)
            yield SystemCommand(f"Results of {name}", "", partial(self.action_go, "results", name), discover=False)
