"""The app and its welcome screen share this theme."""

from textual.app import App
from textual.theme import Theme

from tui.text import ACCENT, BAD, GOOD, WARNING

THEME = Theme(
    "kg",
    primary="#005f87",
    accent=ACCENT,
    success=GOOD,
    warning=WARNING,
    error=BAD,
    foreground="#e4e4e4",
    background="#121212",
    surface="#1c1c1c",
    panel="#303030",
)


class ThemedApp[T](App[T]):
    TITLE = "kgtui"
    CSS_PATH = "app.tcss"

    def __init__(self) -> None:
        super().__init__()
        self.register_theme(THEME)
        self.theme, self.animation_level = THEME.name, "none"  # each frame of an animation crosses the network
