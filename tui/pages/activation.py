"""In the activation simulator, a sentence lights the nodes that it names, and that spreads hop by hop."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from graphstore.errors import InputError
from graphstore.queries import activation
from graphstore.queries.activation import Activation, Lit
from graphstore.queries.explorer import Explorer
from graphstore.spreading import HOPS
from tui.dialogs import ChoiceDialog
from tui.drawing import activation_tree
from tui.drawing.neighbourhood import colour, label
from tui.pages.page import Page
from tui.text import BAD, MUTED, WARNING, bar, joined, line
from tui.widgets.graph_canvas import GraphCanvas
from tui.widgets.label import Label
from tui.widgets.table import Row, Table

MOST_HOPS = 4
OWN_LENSES = "those of the named nodes"


class ActivationPage(Page):
    TAB = "graph"
    GUIDE = (
        f"Type a sentence that names some nodes, press Enter, and step the spread. Hop {HOPS} is what a mechanism "
        "retrieves; earlier hops show those same nodes as they were then. A contradiction takes activation away. "
        "Enter on a node opens it on the canvas."
    )
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "app.pop_screen", "Back", tooltip="Back to the canvas"),
        Binding("n,space", "hop(1)", "Next hop"),
        Binding("p", "hop(-1)", "Previous", tooltip="Previous hop"),
        Binding("e", "lens", "Lens", tooltip="Choose a lens"),
        Binding("slash", "type", "Sentence", tooltip="Type another sentence"),
    ]

    def __init__(self, explorer: Explorer, sentence: str, open_node: Callable[[int], None]) -> None:
        super().__init__()
        self.explorer, self.open_node = explorer, open_node
        self.sentence = Input(label(sentence, 200), placeholder="A sentence that names some nodes", compact=True)
        self.heading, self.table, self.canvas = Label(classes="padded"), Table("lit"), GraphCanvas("spread")
        self.hop = 0
        self.lens: str | None = None
        self._shown: object = None

    def body(self) -> ComposeResult:
        yield from (self.sentence, self.heading, self.table, self.canvas)

    async def load(self) -> None:
        text, lens, hop = self.sentence.value, self.lens, self.hop
        if (wanted := (text, lens, hop, self.canvas.size, self.wide)) == self._shown:
            return
        try:
            found = await asyncio.to_thread(activation.activate, self.explorer, text, lens, hops=max(hop, HOPS))
        except InputError:
            found = Activation({}, [], [])
        self._shown = wanted
        shown = sorted((lit for lit in found.lit + found.suppressed if lit.hop <= hop), key=lambda x: -x.by_hop[hop])
        lenses = ", ".join(f"{name} {weight:.2g}" for name, weight in found.lenses.items()) or "none"
        parts: Row = [line(f"Hop {hop}", "bold"), f"{sum(lit.by_hop[hop] > 0 for lit in shown)} lit", f"lens: {lenses}"]
        advice = line("Enter, then n, spreads it" if hop == 0 and self.sentence.has_focus else "", MUTED)
        unnamed = line("The sentence names no node of this graph yet.", WARNING)
        self.heading.show(joined([*parts, advice]) if shown else unnamed)
        header = ["node", "hop", "activation", "why"]
        self.table.show(header, {str(lit.node): lit for lit in shown}, lambda lit: self._cells(lit, hop))
        width = max(18, self.canvas.size.width // (2 * max(hop, 1) + 1) - 8)
        self.canvas.set_drawing(activation_tree.marks(self.explorer.graph, shown, hop, width), self._node())

    def _cells(self, lit: Lit, hop: int) -> Row:
        node, amount = self.explorer.graph.nodes[lit.node], lit.by_hop[hop]
        # Most nodes hold a few hundredths, so the bar is of the square root.
        level = bar(max(amount, 0) ** 0.5, 12 if self.wide else 5) + line(f" {amount:.3f}", BAD * (amount < 0))
        so_far = [reason for reason in lit.reasons if reason.hop <= hop]
        why = activation.why(self.explorer, lit._replace(reasons=so_far)) if so_far or not lit.hop else ""
        return [line(label(node.name, 40 if self.wide else 22), colour(node)), str(lit.hop), level, line(why, MUTED)]

    def _node(self) -> int | None:
        return int(self.table.selected) if self.table.selected else None

    def _open(self, node: int | None) -> None:
        if node is not None:
            self.app.pop_screen()
            self.open_node(node)

    def on_input_changed(self) -> None:
        self.reload()

    def on_input_submitted(self) -> None:
        self.table.focus()

    def on_table_moved(self) -> None:
        for mark in self.canvas.marks:
            if mark.tree_node and mark.tree_node.node == self._node():
                self.canvas.pick(mark)

    def on_table_chosen(self) -> None:
        self._open(self._node())

    def on_graph_canvas_moved(self) -> None:
        if self.canvas.selected and self.canvas.selected.tree_node:
            self.table.select(str(self.canvas.selected.tree_node.node))

    def on_graph_canvas_walked(self, event: GraphCanvas.Walked) -> None:
        self._open(event.tree_node.node)

    def action_hop(self, change: int) -> None:
        self.hop = min(max(self.hop + change, 0), MOST_HOPS)
        self.reload()

    def action_type(self) -> None:
        self.sentence.focus()

    def action_lens(self) -> None:
        def chosen(lens: str | None) -> None:
            if lens is not None:
                self.lens = None if lens == OWN_LENSES else lens
                self.reload()

        rows: dict[str, Row] = {name: [name] for name in (OWN_LENSES, *self.explorer.graph.lenses)}
        self.app.push_screen(ChoiceDialog("Lens", ["favour nodes by"], rows, self.lens), chosen)
