"""A label's text is never read as markup, and it takes no room while it is empty."""

from rich.text import Text
from textual.containers import VerticalScroll
from textual.widgets import Static

from tui.text import set_title


class Label(Static):
    def __init__(self, text: Text | None = None, id: str | None = None, classes: str | None = None) -> None:
        self.text = text or Text()
        super().__init__(self.text, id=id, classes=classes, markup=False)
        self.display = bool(text)

    def show(self, text: Text) -> None:
        if text != self.text:
            self.text, self.display = text, bool(text)
            self.update(text)


class Panel(VerticalScroll):
    """A panel is a label that scrolls, under a rule with a title."""

    def __init__(self, title: str, label: Label, id: str | None = None) -> None:
        super().__init__(label, id=id, classes="panel")
        set_title(self, title)
