"""Windows over a page: a question, a line to type, a choice, and something to read."""

from collections.abc import Mapping
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input

from tui.text import line, plain
from tui.widgets.key_bar import KeyBar
from tui.widgets.label import Label
from tui.widgets.table import Row, Table

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """Escape gives None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Close")]

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading = heading

    def compose(self) -> ComposeResult:
        with Vertical(classes="window") as window:
            window.border_title = Content(line(self.heading).plain)
            yield from self.body()
        yield KeyBar()

    def body(self) -> ComposeResult:
        raise NotImplementedError


class Confirm(Dialog[bool]):
    """Enter alone declines, so that a key pressed twice does nothing for good."""

    AUTO_FOCUS = "#no"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "dismiss(True)", "Yes"), Binding("n", "dismiss(False)", "No")]

    def __init__(self, question: str, consequence: str) -> None:
        super().__init__(question)
        self.consequence = consequence

    def body(self) -> ComposeResult:
        yield Label(plain(self.consequence))
        with Horizontal(classes="buttons"):
            yield Button("Yes (y)", id="yes", compact=True)
            yield Button("No (n)", id="no", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


class Ask(Dialog[str]):
    def __init__(self, question: str, advice: str, value: str = "") -> None:
        super().__init__(question)
        self.advice, self.value = advice, value

    def body(self) -> ComposeResult:
        yield Label(plain(self.advice))
        yield Input(self.value, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())


class Choose(Dialog[str]):
    """Gives the key of a row."""

    def __init__(self, question: str, header: list[str], rows: Mapping[str, Row], current: str | None = None) -> None:
        super().__init__(question)
        self.header, self.rows, self.current = header, rows, current

    def body(self) -> ComposeResult:
        yield Table()

    def on_mount(self) -> None:
        self.query_one(Table).show(self.header, self.rows)
        self.query_one(Table).select(self.current)

    def on_table_chosen(self) -> None:
        self.dismiss(self.query_one(Table).selected)


class Reading(Dialog[str]):
    """A long text, and what can be done after reading it: `choices` has a description by key, and gives the key."""

    def __init__(self, heading: str, text: Text, choices: Mapping[str, str] | None = None) -> None:
        super().__init__(heading)
        self.text = text
        for key, description in (choices or {}).items():
            self._bindings.bind(key, f"dismiss({key!r})", description)

    def body(self) -> ComposeResult:
        with VerticalScroll():
            yield Label(self.text)
