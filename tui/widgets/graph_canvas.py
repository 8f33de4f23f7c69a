"""This widget shows a drawing of branches that can be panned, and whose nodes can be picked by key or mouse."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.geometry import Offset, Region
from textual.message import Message

from tui.drawing import branches
from tui.drawing.branches import PlacedText, TreeNode
from tui.widgets.picture import Picture


class GraphCanvas(Picture, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", show=False),
        Binding("down,j", "step(1)", show=False),
        Binding("left,h", "cross(-1)", show=False),
        Binding("right,l", "cross(1)", show=False),
        Binding("shift+up,K", "pan(0, -4)", show=False),
        Binding("shift+down,J", "pan(0, 4)", show=False),
        Binding("shift+left,H", "pan(-12, 0)", show=False),
        Binding("shift+right,L", "pan(12, 0)", show=False),
        Binding("enter", "walk", show=False),
    ]

    class Moved(Message):
        pass

    @dataclass
    class Walked(Message):
        tree_node: TreeNode

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.add_class("panel")
        self.marks: Sequence[PlacedText] = ()
        self.selected: PlacedText | None = None
        self.corner = Offset()

    def set_drawing(self, marks: Sequence[PlacedText], node: int | None = None) -> None:
        """Show a new drawing, with this node selected if it is there, or else the root."""
        self.marks = marks
        if not marks:
            self.selected = None
            self.show([])
            return
        self.corner = branches.framing(marks, self.size)
        found = (mark for mark in marks if mark.tree_node and node is not None and mark.tree_node.node == node)
        self.pick(min(found, key=lambda mark: abs(mark.depth), default=marks[0]))

    def pick(self, mark: PlacedText) -> None:
        self.selected = mark
        shift = Region.get_scroll_to_visible(Region.from_offset(self.corner, self.size), mark.region)
        self.action_pan(*shift)

    def action_pan(self, across: int, down: int) -> None:
        self.corner += (across, down)
        self.show(branches.draw(self.marks, self.corner, self.size, self.selected))

    def _move(self, candidates: list[PlacedText]) -> None:
        if candidates and (at := self.selected):
            self.pick(min(candidates, key=lambda mark: abs(mark.y - at.y)))
            self.post_message(self.Moved())

    def action_step(self, down: int) -> None:
        if at := self.selected:
            self._move([m for m in self.marks if m.tree_node and m.depth == at.depth and (m.y - at.y) * down > 0])

    def action_cross(self, right: int) -> None:
        if at := self.selected:
            self._move([mark for mark in self.marks if mark.tree_node and mark.depth == at.depth + right])

    def action_walk(self) -> None:
        if self.selected and self.selected.tree_node:
            self.post_message(self.Walked(self.selected.tree_node))

    def on_picture_dragged(self, event: Picture.Dragged) -> None:
        self.action_pan(*-event.by)

    def on_picture_clicked(self, event: Picture.Clicked) -> None:
        under = [mark for mark in self.marks if mark.tree_node and mark.region.contains_point(event.at + self.corner)]
        self._move(under)
        if under and event.twice:
            self.action_walk()
