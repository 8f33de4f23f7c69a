"""This widget shows lines that were drawn elsewhere, and reports what the mouse does to them."""

from dataclasses import dataclass

from textual import events
from textual.geometry import Offset
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget


class Picture(Widget):
    ALLOW_SELECT = False

    class Resized(Message):
        pass

    @dataclass
    class Scrolled(Message):
        at: Offset
        inwards: bool

    @dataclass
    class Dragged(Message):
        by: Offset

    @dataclass
    class Clicked(Message):
        at: Offset
        twice: bool

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.strips: list[Strip] = []

    def show(self, strips: list[Strip]) -> None:
        if strips != self.strips:
            self.strips = strips
            self.refresh()

    def render_line(self, y: int) -> Strip:
        strip = self.strips[y] if y < len(self.strips) else Strip([])
        return strip.apply_style(self.rich_style).adjust_cell_length(self.size.width, self.rich_style)

    def on_resize(self) -> None:
        self.post_message(self.Resized())

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.post_message(self.Scrolled(event.get_content_offset_capture(self), inwards=True))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.post_message(self.Scrolled(event.get_content_offset_capture(self), inwards=False))

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button and event.delta:
            self.post_message(self.Dragged(event.delta))

    def on_click(self, event: events.Click) -> None:
        self.post_message(self.Clicked(event.get_content_offset_capture(self), twice=event.chain > 1))
