"""This is what the pages need from the app. It knows none of them, so they can all import it."""

from collections.abc import Coroutine
from time import monotonic
from typing import Any

from rich.text import Text
from textual.dom import DOMNode
from textual.notifications import SeverityLevel

from graphstore.storage.database import Database
from jobs.wording import printable
from tui.child import EXPECTED_ERRORS
from tui.dialogs import ConsentDialog, Dialog
from tui.store import Store
from tui.theme import ThemedApp

MESSAGE_SECONDS, PROBLEM_SECONDS = 4, 8


class BaseApp(ThemedApp[None]):
    def __init__(self, db: Database) -> None:
        super().__init__()
        self.store = Store(db, lambda requests: self.ask(ConsentDialog(requests)))
        self.experiment: str | None = None  # the one that Sweep, Results, Graph and Ask show
        self.status = Text()
        self._errors_shown_until: dict[str, float] = {}

    def reload_page(self) -> None:
        raise NotImplementedError

    def show_message(self, message: str, severity: SeverityLevel = "information") -> None:
        seconds = MESSAGE_SECONDS if severity == "information" else PROBLEM_SECONDS
        self.notify(printable(message), severity=severity, markup=False, timeout=seconds)

    def clear_notifications(self) -> None:
        self._errors_shown_until.clear()
        super().clear_notifications()

    async def ask[T](self, dialog: Dialog[T]) -> T | None:
        """Show a dialog and wait for its answer. This works only inside `run_in_background`."""
        return await self.push_screen_wait(dialog)

    def run_in_background(self, work: Coroutine[Any, Any, object], owner: DOMNode | None = None) -> None:
        """An error that the user or the machine can put right is shown as a message, and the app carries on."""

        async def guarded() -> None:
            try:
                await work
            except EXPECTED_ERRORS as error:
                self._show_error(str(error))

        (owner or self).run_worker(guarded())

    def _show_error(self, message: str) -> None:
        """A page that fails on every reload would otherwise fill the screen with copies of one message."""
        if monotonic() >= self._errors_shown_until.get(message, 0):
            self._errors_shown_until[message] = monotonic() + PROBLEM_SECONDS
            self.show_message(message, "error")

    def choose(self, experiment: str | None) -> None:
        if experiment != self.experiment:
            self.experiment = experiment
            self.reload_page()

    async def action_go(self, page: str, experiment: str | None = None) -> None:
        if experiment:
            self.choose(experiment)
        await self.switch_mode(page)
