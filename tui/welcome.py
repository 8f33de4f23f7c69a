"""Where `kgtui` finds no database, this screen offers the ones used lately and says how to make one."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from tui.text import plain
from tui.theme import ThemedApp
from tui.widgets.key_bar import KeyBar
from tui.widgets.label import Label
from tui.widgets.table import Table

NONE_HERE = (
    "\nThere is no experiments.sqlite in this folder or above.\n"
    "`kg demo` makes one and runs a first experiment, and `kgtui --db FILE` opens any other.\n"
)


class Welcome(ThemedApp[Path]):
    """This returns the database that was chosen."""

    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,escape", "quit", "Quit")]

    def __init__(self, recent: list[Path]) -> None:
        super().__init__()
        self.recent, self.table = recent, Table()

    def compose(self) -> ComposeResult:
        yield Label(plain(NONE_HERE), classes="padded")
        if self.recent:
            yield self.table
        yield KeyBar()

    def on_mount(self) -> None:
        if self.recent:
            self.table.show(["used lately (Enter opens one)"], {str(path): [str(path)] for path in self.recent})

    def on_table_chosen(self) -> None:
        self.exit(self.recent[self.table.row])
