"""The app shows six pages on one database, and polls it to keep them current."""

import asyncio
import gc
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen, Screen

from graphstore.storage.database import Database
from tui import keys
from tui.base_app import BaseApp
from tui.content.notifications import JobWatcher
from tui.dialogs import TextDialog
from tui.pages.page import Page
from tui.widgets.top_bar import PAGES, TopBar

POLL_SECONDS = 0.1
TRANSITION_SECONDS = 0.01
PALETTE_CLOSING_SECONDS = 0.1
PRELOAD_SECONDS = 0.3  # after the first screen


def _page(name: str) -> Screen[Any]:
    """Pages are imported late, so that the first screen waits for neither numpy nor the graph."""
    page: Page = getattr(import_module(f"tui.pages.{name}"), f"{PAGES[name]}Page")()
    return page


def _preload() -> None:
    for name in (*PAGES, "questions", "table"):
        import_module(f"tui.pages.{name}")
    gc.freeze()  # else each full collection walks every module, and holds up a key for a tenth of a second


class KgTui(BaseApp):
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
        super().__init__(db)
        self.watcher = JobWatcher()
        self._watching = False

    @property
    def page(self) -> Page | None:
        return next((screen for screen in reversed(self.screen_stack) if isinstance(screen, Page)), None)

    def reload_page(self) -> None:
        if self.page:
            self.page.reload()

    def on_load(self) -> None:
        """Textual starts tasks eagerly, which mounts a mode's widgets before their screen is on its stack."""
        asyncio.get_running_loop().set_task_factory(None)

    def on_mount(self) -> None:
        self.set_interval(POLL_SECONDS, self._poll)
        self.set_timer(PRELOAD_SECONDS, partial(self.run_worker, _preload, thread=True))

    def _poll(self) -> None:
        if not self._watching and self.page and self.store.changed():
            self._watching = True
            self.page.reload()
            self.run_in_background(self._announce_changes())

    async def _announce_changes(self) -> None:
        before = set(self.watcher.experiments)
        try:
            update = await self.store.call(self.watcher.read)
        finally:
            self._watching = False
        self.status = update.status
        if self.experiment is None or self.experiment in before.difference(self.watcher.experiments):  # It was removed.
            self.choose(self.watcher.experiments[-1] if self.watcher.experiments else None)
        for bar in self.page.query(TopBar) if self.page else ():
            bar.show(self.status)
        for message, severity in update.messages:
            self.show_message(message, severity)
        if update.job_ended:
            self.bell()

    def delay_update(self, delay: float = TRANSITION_SECONDS) -> None:
        """Textual holds the screen for 50 ms at each change of page, which is most of the time that one takes."""
        super().delay_update(delay)

    def action_help(self) -> None:
        if self.page and not isinstance(self.screen, ModalScreen):
            self.push_screen(TextDialog(f"Help: {PAGES[self.page.TAB]}", keys.help_for(self.page)))

    def _take_screenshot(self) -> None:
        """Textual's own command saves to a Downloads folder, which a server seldom has."""

        async def save() -> None:
            await asyncio.sleep(PALETTE_CLOSING_SECONDS)
            self.show_message(f"Saved {Path(self.save_screenshot()).name} in the current folder.")

        self.run_in_background(save())

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if not isinstance(screen, Page):
            return
        for key, description, node, action in keys.on_page(screen):
            yield SystemCommand(description, key, partial(self.run_action, action, node))
        yield SystemCommand("Screenshot", "Save the screen as an SVG file in this folder", self._take_screenshot)
        for name in self.watcher.experiments:
            yield SystemCommand(f"Watch {name}", "", partial(self.action_go, "sweep", name), discover=False)
            yield SystemCommand(f"Results of {name}", "", partial(self.action_go, "results", name), discover=False)
