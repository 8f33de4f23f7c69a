"""A dialog is a window over a page. It asks a question, takes a line or a choice, or shows a long text."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input

from kernel import consent
from tui.text import line, plain
from tui.widgets.key_bar import KeyBar
from tui.widgets.label import Label
from tui.widgets.table import Row, Table

NEXT_STEPS = {"edit": "Edit again", "pilot": "Pilot", "register": "Register", "submit": "Register and submit"}


class Dialog[T](ModalScreen[T | None]):
    """Every dialog returns None when it is closed with Escape."""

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


class ConfirmDialog(Dialog[bool]):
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


class ConsentDialog(ConfirmDialog):
    """This shows code or an endpoint in full, and asks whether to allow it."""

    AUTO_FOCUS = "VerticalScroll"

    def __init__(self, requests: Sequence[consent.Request]) -> None:
        super().__init__(
            "Allow this from now on?", "Code that you allow runs as you, and can do anything that you can."
        )
        self.requests = requests

    def body(self) -> ComposeResult:
        yield from super().body()
        with VerticalScroll():
            yield Label(plain("\n\n".join(map(consent.in_full, self.requests))))


class InputDialog(Dialog[str]):
    def __init__(self, question: str, advice: str, value: str = "") -> None:
        super().__init__(question)
        self.advice, self.value = advice, value

    def body(self) -> ComposeResult:
        yield Label(plain(self.advice))
        yield Input(self.value, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())


class ChoiceDialog(Dialog[str]):
    """This returns the key of the row that the user picks."""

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


class TextDialog(Dialog[str]):
    """This shows a long text that scrolls."""

    def __init__(self, heading: str, text: Text) -> None:
        super().__init__(heading)
        self.text = text

    def body(self) -> ComposeResult:
        with VerticalScroll():
            yield Label(self.text)


class CheckDialog(TextDialog):
    """This shows what checking a draft found, and returns one of `NEXT_STEPS`. An invalid draft can only be edited."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(step[0], f"take({step!r})", description) for step, description in NEXT_STEPS.items()
    ]

    def __init__(self, heading: str, report: Text, *, valid: bool) -> None:
        super().__init__(heading, report)
        self.valid = valid

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.valid or action != "take" or parameters == ("edit",)

    def action_take(self, step: str) -> None:
        self.dismiss(step)


def text_width(screen_width: int) -> int:
    """Return the columns that a `TextDialog` has for its text, inside its border, padding and scroll bar."""
    return min(screen_width, 110) - 6
