"""The last line of every screen lists the keys that work just now.

Textual's Footer mounts a widget for each key whenever the focus moves, which doubles the time to change page.
"""

from rich.style import Style
from rich.text import Text
from textual.widget import Widget

from tui.text import ACCENT


class KeyBar(Widget):
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.auto_links = False
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Text:
        bar, listed = Text(), set()
        for _, binding, *_ in self.screen.active_bindings.values():
            if binding.show and binding.action not in listed:
                listed.add(binding.action)
                click = Style(meta={"@click": f"app.simulate_key({binding.key!r})"})
                bar.append(f" {self.app.get_key_display(binding)}", click + Style(color=ACCENT, bold=True))
                bar.append(f" {binding.description} ", click)
        return bar
