"""These functions style text. Whatever comes from a graph, spec or log goes through `plain`, and is never markup."""

from collections.abc import Iterable
from itertools import cycle
from string import ascii_uppercase
from typing import NamedTuple

from rich.text import Text
from textual.content import Content
from textual.widget import Widget

from jobs.wording import printable

# All are among the 256 terminal colours, so that they stay apart in tmux.
PALETTE = (
    *("#5fafff", "#ffaf00", "#5fd787", "#ff87d7", "#af87ff", "#00d7d7"),
    *("#d7d75f", "#ff875f", "#afd7ff", "#87af00", "#d7afaf", "#d75fff"),
)
MUTED, FAINT = "#9e9e9e", "#585858"
GOOD, WARNING, BAD, ACCENT = "#87d787", "#ffd75f", "#ff5f5f", "#87d7ff"
STYLE_OF_WORD = {
    **dict.fromkeys(["done", "supported", "established"], GOOD),
    **dict.fromkeys(["queued", "paused", "inconclusive", "debated"], WARNING),
    **dict.fromkeys(["failed", "diverged", "refuted", "invalid"], BAD),
    "running": ACCENT,
}


def plain(value: object, style: str = "") -> Text:
    text = Text()
    text.append(printable(value).expandtabs(4), style)
    return text


def line(value: object, style: str = "") -> Text:
    return plain(str(value).replace("\n", " "), style)


def word(state: str) -> Text:
    """Show a state or a verdict in its colour."""
    with_caveat = state.startswith(("supported, but", "real but"))
    return line(state, WARNING if with_caveat else STYLE_OF_WORD.get(state.split()[0].rstrip(","), MUTED))


def joined(parts: Iterable[Text | str], separator: str = " · ") -> Text:
    return plain(separator, MUTED).join(plain(part) if isinstance(part, str) else part for part in parts if part)


def stacked(lines: Iterable[Text | str]) -> Text:
    return Text("\n").join(plain(each) if isinstance(each, str) else each for each in lines)


def sections(parts: Iterable[Text]) -> Text:
    return Text("\n\n").join(filter(None, parts))


def set_title(widget: Widget, title: str) -> None:
    """Set the title in a widget's border, which Textual would read as markup."""
    content = Content(f" {line(title).plain} " if title else "")
    if content.markup != (widget.border_title or ""):
        widget.border_title = content


def bar(fraction: float, width: int, style: str = ACCENT) -> Text:
    """Filled and empty cells differ in shape, for terminals without colour."""
    filled = round(min(max(fraction, 0), 1) * width)
    return Text.assemble(("━" * filled, style), ("┄" * (width - filled), FAINT))


class ArmStyle(NamedTuple):
    """An arm is told from the others by its colour, and by its letter where a terminal has no colours."""

    letter: str
    colour: str


def arm_styles(arms: Iterable[str]) -> dict[str, ArmStyle]:
    return dict(zip(arms, map(ArmStyle, cycle(ascii_uppercase), cycle(PALETTE)), strict=False))


def arm_name(target: str, styles: dict[str, ArmStyle]) -> Text:
    """Show an arm in its colour, or a probe in that of its arm."""
    return line(target, styles[target.partition(":")[0]].colour)
