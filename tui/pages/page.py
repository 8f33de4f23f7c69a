"""Every page has the same frame, and loads again whenever the database or its view changes."""

from typing import ClassVar

from textual import getters
from textual.app import ComposeResult
from textual.screen import Screen

from graphstore.errors import InputError
from tui.base_app import BaseApp
from tui.widgets.key_bar import KeyBar
from tui.widgets.top_bar import TopBar

WIDE = 130  # columns from which panels stand side by side
PANEL_FRAME = 4  # columns of a panel that are padding, scroll bar and margin
NOTHING_CHOSEN = "Choose a registered experiment in Experiments (1), or submit one there."


class Page(Screen[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]  # noqa: RUF012
    TAB: str
    GUIDE: ClassVar[str]  # what `?` says above the keys
    app = getters.app(BaseApp)

    def __init__(self) -> None:
        super().__init__()
        self._stale = self.loading_now = False

    @property
    def wide(self) -> bool:
        return self.size.width >= WIDE

    def compose(self) -> ComposeResult:
        yield TopBar(self.TAB)
        yield from self.body()
        yield KeyBar()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    async def load(self) -> None:
        """Read what the page shows, and show it."""
        raise NotImplementedError

    def reload(self) -> None:
        """Requests that come during a load are answered together by one more, so a busy worker builds no backlog."""
        self._stale = True
        if not self.loading_now:
            self.loading_now = True
            self.app.run_in_background(self._load_until_fresh(), self)

    async def _load_until_fresh(self) -> None:
        try:
            while self._stale:
                self._stale = False
                try:
                    await self.load()
                except InputError:
                    if not self._stale:  # Otherwise what it was reading may have been removed, so it loads again.
                        raise
        finally:
            self.loading_now = False

    def on_screen_resume(self) -> None:
        self.query_one(TopBar).show(self.app.status)
        self.reload()

    def on_resize(self) -> None:
        self.reload()

    def on_picture_resized(self) -> None:
        self.reload()
