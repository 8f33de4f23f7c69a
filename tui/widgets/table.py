"""This table is given all its items each time, and makes rows only of those that are in view.

Textual's DataTable takes seconds to hold thousands of rows, and lays them all out again when one changes.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any, ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from tui.text import MUTED, line

Row = Sequence[Text | str]
MEASURED = 100  # rows that set the columns' widths before any has been scrolled to
EVERY_ROW = 2**62
HEADER = Style(color=MUTED, underline=True)
CURSOR = {True: Style(bgcolor="#444444", bold=True), False: Style(bgcolor="#262626")}  # by whether it has the focus


class Table(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("left", "sideways(-1)", show=False),
        Binding("right", "sideways(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", f"move(-{EVERY_ROW})", show=False),
        Binding("end", f"move({EVERY_ROW})", show=False),
        Binding("enter", "choose", show=False),
    ]

    class Moved(Message):
        """The user moved the cursor."""

    class Chosen(Message):
        """The user pressed Enter, or clicked on the row under the cursor."""

    def __init__(self, id: str | None = None, *, by_cell: bool = False) -> None:
        super().__init__(id=id)
        self.by_cell, self.row, self.column = by_cell, 0, 0
        self._header: list[Text] = []
        self._keys: list[str] = []
        self._items: Mapping[str, Any] = {}
        self._cells: Callable[[Any], Row] = list
        self._made: dict[int, list[Text]] = {}
        self._widths: list[int] = []

    @property
    def selected(self) -> str | None:
        return self._keys[self.row] if self._keys else None

    def show[T](self, header: Row, items: Mapping[str, T], cells: Callable[[T], Row] | None = None) -> None:
        """`cells` makes an item's row, unless items are rows. The cursor stays with its key, wherever that moves."""
        selected, before = self.selected, (self._header, self._keys, self._made)
        self._header, self._keys, self._made = _texts(header), list(items), {}
        self._items, self._cells = items, cells or self._cells
        if (self._header, self._keys) != before[:2]:
            self._widths = [title.cell_len for title in self._header]  # otherwise they only grow, and do not jitter
            self._make(range(MEASURED))
            self.row = self.column = 0
            self.select(selected if selected in items else self.selected)
            self.refresh()
        self._make(self._in_view)
        if any(before[2].get(index) != self._made.get(index) for index in self._in_view):
            self.refresh()

    def select(self, key: str | None) -> None:
        if key is not None and key in self._items:
            self._place(self._keys.index(key), self.column)

    @property
    def _top(self) -> int:
        return int(bool(self._header))

    @property
    def _in_view(self) -> range:
        return range(self.scroll_offset.y, self.scroll_offset.y + self.size.height)

    def _make(self, rows: range) -> None:
        widths = self._widths
        for index in rows:
            if index < len(self._keys) and index not in self._made:
                row = self._made[index] = _texts(self._cells(self._items[self._keys[index]]))
                widths = [max(cell.cell_len, width) for cell, width in zip(row, widths or [0] * len(row), strict=True)]
        self._widths = widths
        if (size := Size(sum(widths) + 2 * len(widths), len(self._keys) + self._top)) != self.virtual_size:
            self.virtual_size = size
            self.refresh(layout=True)

    def _place(self, row: int, column: int) -> None:
        self.row, self.column = max(0, min(row, len(self._keys) - 1)), max(0, min(column, len(self._widths) - 1))
        self.refresh()
        self._reveal()

    def _reveal(self) -> None:
        x, width = self.scroll_offset.x, 1
        if self.by_cell and self._widths:
            x, width = sum(self._widths[: self.column]) + 2 * self.column, self._widths[self.column] + 2
        self.scroll_to_region(Region(x, self.row, width, 1 + self._top), animate=False, force=True, immediate=True)

    def on_resize(self) -> None:
        """Start from the top again, since a table that has grown may now hold the cursor without scrolling."""
        self.scroll_to(y=0, animate=False, force=True, immediate=True)
        self._reveal()

    def on_focus(self) -> None:
        self.refresh()

    on_blur = on_focus

    def render_lines(self, crop: Region) -> list[Strip]:
        self._make(self._in_view)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        index, base = self.scroll_offset.y + y - self._top, self.rich_style
        is_header = y < self._top
        cursor = base + CURSOR[self.has_focus] if index == self.row and self._keys and not is_header else base
        fill = base + HEADER if is_header else base if self.by_cell else cursor
        text = Text(end="")
        for column, cell in enumerate(self._header if is_header else self._made.get(index, ())):
            padded = Text.assemble(" ", cell, " " * (self._widths[column] - cell.cell_len + 1))
            padded.stylize_before(cursor if self.by_cell and column == self.column and not is_header else fill)
            text.append_text(padded)
        if not text:
            return Strip.blank(self.size.width, base)
        left = self.scroll_offset.x
        return Strip(text.render(self.app.console), text.cell_len).crop_extend(left, left + self.size.width, fill)

    def _move_to(self, row: int, column: int) -> None:
        self._place(row, column)
        self.post_message(self.Moved())

    def action_move(self, rows: int) -> None:
        self._move_to(self.row + rows, self.column)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - self._top))

    def action_sideways(self, way: int) -> None:
        if self.by_cell:
            self._move_to(self.row, self.column + way)
        else:
            self.scroll_relative(way * self.size.width // 4, animate=False, force=True)

    def action_choose(self) -> None:
        if self._keys:
            self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset_capture(self)
        x, row = at.x + self.scroll_offset.x, at.y + self.scroll_offset.y - self._top
        if at.y >= self._top and row < len(self._keys):
            again = row == self.row
            self._move_to(row, sum(end <= x for end in accumulate(width + 2 for width in self._widths)))
            if again:
                self.action_choose()


def _texts(cells: Row) -> list[Text]:
    return [line(cell) if isinstance(cell, str) else cell for cell in cells]
