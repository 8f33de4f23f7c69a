"""The first line of every page shows the tabs, the database and the worker."""

from rich.style import Style
from rich.text import Text
from textual.widget import Widget

from tui.text import MUTED

PAGES = {
    "experiments": "Experiments",
    "sweep": "Sweep",
    "results": "Results",
    "queue": "Queue",
    "graph": "Graph",
    "ask": "Ask",
}


class TopBar(Widget):
    ALLOW_SELECT = False

    def __init__(self, page: str) -> None:
        super().__init__()
        self.page, self.status = page, Text()
        self.auto_links = False

    def show(self, status: Text) -> None:
        if status != self.status:
            self.status = status
            self.refresh()

    def render(self) -> Text:
        tabs = Text()
        for number, (page, title) in enumerate(PAGES.items(), 1):
            style = Style.parse("bold reverse" if page == self.page else MUTED)
            tabs.append(f" {number} {title} ", style + Style(meta={"@click": f"app.go('{page}')"}))
        room = self.size.width - tabs.cell_len - 2
        if room < 1:
            return tabs
        status = self.status.copy()
        status.truncate(room, overflow="ellipsis")
        status.pad_left(room + 1 - status.cell_len)
        return tabs + status
