"""A table that is given all its rows each time, and redraws only the cells that changed.

DataTable takes seconds to hold thousands of rows, so rows are made and added only as the view nears them.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar, Literal, TypeVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.coordinate import Coordinate
from textual.widgets import DataTable

from tui.text import line

Row = Sequence[Text | str]
T = TypeVar("T")
AHEAD = 70  # rows past the top of the view or the cursor: more than a tall screen


class Table(DataTable[Text]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
    ]

    def __init__(self, id: str | None = None, cursor: Literal["row", "cell"] = "row") -> None:
        super().__init__(id=id, cursor_type=cursor, cursor_foreground_priority="renderable")
        self._header: list[Text] = []
        self._items: Mapping[str, Any] = {}
        self._cells: Callable[[Any], Row] = list
        self._shown: dict[str, list[Text]] = {}

    @property
    def selected(self) -> str | None:
        return list(self._shown)[self.cursor_row] if self._shown else None

    def select(self, key: str | None) -> None:
        if key is not None and key in self._items:
            row = list(self._items).index(key)
            self._add_rows(row + AHEAD)
            self.move_cursor(row=row)

    def show(self, header: Row, items: Mapping[str, T], cells: Callable[[T], Row] | None = None) -> None:
        """`cells` makes an item's row, unless items are rows. The cursor stays with its key, wherever that moves."""
        self._items, self._cells = items, cells or self._cells
        if _texts(header) != self._header or list(islice(items, len(self._shown))) != list(self._shown):
            selected, column = self.selected, self.cursor_column
            self._header, self._shown = _texts(header), {}
            self.clear(columns=True)
            self.add_columns(*self._header)
            self._add_rows(AHEAD)
            self.move_cursor(column=column)
            self.select(selected)
            return
        for y, (key, before) in enumerate(self._shown.items()):
            self._shown[key] = _texts(self._cells(items[key]))
            for x, (old, new) in enumerate(zip(before, self._shown[key], strict=True)):
                if old != new:
                    self.update_cell_at(Coordinate(y, x), new, update_width=new.cell_len > old.cell_len)
        self._add_rows(self.cursor_row + AHEAD)

    def _add_rows(self, until: int) -> None:
        for key in islice(self._items, len(self._shown), until):
            self._shown[key] = _texts(self._cells(self._items[key]))
            self.add_row(*self._shown[key], key=key)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if new_value + self.size.height * 1.5 > len(self._shown):
            self._add_rows(len(self._shown) + AHEAD)


def _texts(cells: Row) -> list[Text]:
    return [line(cell) if isinstance(cell, str) else cell for cell in cells]
