"""The help and the command palette list a page's keys. Both are made from its bindings, so neither goes stale."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text
from textual.binding import Binding
from textual.dom import DOMNode

from tui.pages.page import Page
from tui.text import ACCENT, plain, stacked

EVERYWHERE = {"↑ ↓ j k": "Move", "tab": "Next panel", "^p": "Command palette: every action and experiment, by name"}


class Key(NamedTuple):
    key: str
    description: str
    node: DOMNode
    action: str


def on_page(page: Page) -> Iterator[Key]:
    for node in (page, page.app):
        for binding in type(node).BINDINGS:
            assert isinstance(binding, Binding)
            first = binding.with_key(binding.key.partition(",")[0], binding.key_display)
            yield Key(page.app.get_key_display(first), binding.tooltip or binding.description, node, binding.action)


def help_for(page: Page) -> Text:
    described = [*((each.key, each.description) for each in on_page(page)), *EVERYWHERE.items()]
    rows = [plain(f"{key:>8}  ", f"bold {ACCENT}") + plain(description) for key, description in described]
    return stacked([page.GUIDE, "", *rows])
