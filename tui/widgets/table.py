"""A table that is given all its rows each time, and redraws only the cells that changed."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.coordinate import Coordinate
from textual.widgets import DataTable

from tui.text import line

Rows = Mapping[str, Sequence[Text | str]]


class Table(DataTable[Text]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
    ]

    def __init__(self, id: str | None = None, cursor: Literal["row", "cell"] = "row") -> None:
        super().__init__(id=id, cursor_type=cursor, cursor_foreground_priority="renderable")
        self._header: list[Text] = []
        self._shown: dict[str, list[Text]] = {}

    @property
    def selected(self) -> str | None:
        return list(self._shown)[self.cursor_row] if self._shown else None

    def select(self, key: str | None) -> None:
        if key in self._shown:
            self.move_cursor(row=list(self._shown).index(key))

    def show(self, header: Sequence[Text | str], rows: Rows) -> None:
        """The cursor stays with its row, wherever that moves."""
        labels, cells = _texts(header), {key: _texts(row) for key, row in rows.items()}
        selected, column = self.selected, self.cursor_column
        rebuilt = labels != self._header or list(cells) != list(self._shown)
        before, self._header, self._shown = self._shown, labels, cells
        if rebuilt:
            self.clear(columns=True)
            self.add_columns(*labels)
            for key, row in cells.items():
                self.add_row(*row, key=key)
            self.move_cursor(column=column)
            self.select(selected)
            return
        for y, (key, row) in enumerate(cells.items()):
            for x, (old, new) in enumerate(zip(before[key], row, strict=True)):
                if old != new:
                    self.update_cell_at(Coordinate(y, x), new, update_width=new.cell_len > old.cell_len)


def _texts(cells: Sequence[Text | str]) -> list[Text]:
    return [line(cell) if isinstance(cell, str) else cell for cell in cells]
