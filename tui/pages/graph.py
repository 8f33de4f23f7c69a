"""Graph: a canvas of one node's neighbourhood, the lists that lead to a node, and what is known of it."""

import asyncio
from functools import partial
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input

from graphstore.builders import troubleshooting
from graphstore.builders.troubleshooting import TroubleshootingPath
from graphstore.queries.explorer import Explorer
from graphstore.storage import snapshots
from graphstore.storage.database import Database
from tui.content import graphs, navigator, node_details
from tui.content.navigator import Listing, Place
from tui.dialogs import Choose, Reading
from tui.drawing import neighbourhood
from tui.drawing.neighbourhood import EVERY_EDGE, FITTED, ZOOMS
from tui.pages.activation import ActivationPage
from tui.pages.page import Page
from tui.text import entitle, plain
from tui.widgets.graph_canvas import GraphCanvas
from tui.widgets.label import Label, Panel
from tui.widgets.picture import Picture
from tui.widgets.table import Row, Table

NO_GRAPH = "There is no graph yet. `kg graph build` maps this machine, and `kg graph import` reads your own."


class Opened(NamedTuple):
    name: str
    snapshot: str
    explorer: Explorer
    paths: list[TroubleshootingPath]


def _open(db: Database, name: str, snapshot: str) -> Opened:
    explorer = graphs.explorer(db, snapshot)
    return Opened(name, snapshot, explorer, troubleshooting.paths(explorer.graph))


class GraphPage(Page):
    TAB = "graph"
    GUIDE = (
        "Edges read from left to right, and a node's colour is its kind. ? marks a debated edge and ✗ a refuted one. "
        "On the canvas, arrows or h j k l pick a node, Enter walks to it, and Shift with an arrow (or H J K L) pans. "
        "The mouse picks with a click, walks with two, pans by dragging and zooms with the wheel."
    )
    AUTO_FOCUS = "#canvas"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "list('search')", "Search", tooltip="Search names, aliases and descriptions"),
        Binding("r", "list('regions')", "Regions", tooltip="Browse regions and their clusters"),
        Binding("t", "list('paths')", "Troubleshoot", tooltip="List the troubleshooting paths"),
        Binding("a", "activate", "Activate", tooltip="Simulate how a sentence activates the graph"),
        Binding("plus,equals_sign", "zoom(1)", "Zoom", tooltip="Zoom in, towards every edge"),
        Binding("minus", "zoom(-1)", "Zoom out, towards two hops", show=False),
        Binding("i", "details", "Read all of the node's sources and debates", show=False),
        Binding("backspace", "back", "Back to the last node, or up from a region", show=False),
        Binding("escape", "canvas", "Leave the list for the canvas", show=False),
        Binding("g", "choose", "Choose another graph", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.search, self.table = Input(placeholder="Words to find", compact=True), Table("places")
        self.lists = Vertical(self.search, self.table, id="lists", classes="panel")
        self.search.display = False
        self.canvas, self.details = GraphCanvas("canvas"), Label()
        self.graph_name, self.zoom, self.place = "canonical", FITTED, Place()
        self.opened: Opened | None = None
        self.walked: list[int] = []  # the last is at the centre
        self.listing = Listing("", {})
        self._picked: int | None = None  # the node to select in the next drawing
        self._entries: list[node_details.Entry] = []
        self._listed: object = None
        self._drawn: object = None

    def body(self) -> ComposeResult:
        with Horizontal(classes="split"):
            yield self.lists
            yield Vertical(self.canvas, Panel("", self.details, id="details"))

    async def load(self) -> None:
        known = await self.bench.store.call(snapshots.names)
        if not known:
            self.details.show(plain(NO_GRAPH))
            self.add_class("-empty")
            return
        self.remove_class("-empty")
        name = self.graph_name if self.graph_name in known else next(iter(known))
        if not self.opened or self.opened[:2] != (name, known[name]):
            entitle(self.canvas, f"Reading {name}…")
            self.opened = await self.bench.store.call(_open, name, known[name])
            degrees = self.opened.explorer.degrees
            self.walked = [int(degrees.argmax())] if len(degrees) else []
            self.place = self.place if self.place.kind != "regions" else Place()
        await self._draw(self.opened)
        await self._list(self.opened)
        await self._describe(self.opened)

    async def _draw(self, opened: Opened) -> None:
        wanted = (opened.snapshot, self.walked[-1:], self.zoom, self.canvas.size)
        if wanted != self._drawn and self.walked and self.canvas.size:
            layout = partial(neighbourhood.around, opened.explorer, self.walked[-1], self.zoom, self.canvas.size)
            self.canvas.lay(await asyncio.to_thread(layout), self._picked)
            self._drawn, self._picked = wanted, None
        graph = opened.explorer.graph
        entitle(self.canvas, f"{opened.name} · {len(graph.nodes):,} nodes, {len(graph.edges):,} edges · {self.zoom}")

    async def _list(self, opened: Opened) -> None:
        if (wanted := (opened.snapshot, self.place, self.wide)) != self._listed:
            self.listing = await asyncio.to_thread(navigator.listing, opened.explorer, opened.paths, self.place)
            self._listed = wanted
            self.table.show([], self.listing.entries, partial(navigator.cells, opened.explorer, wide=self.wide))
            self.table.select(next(iter(self.listing.entries), None))
            entitle(self.lists, self.listing.title)

    async def _describe(self, opened: Opened) -> None:
        """The node under the cursor of whichever has the focus."""
        entry = self.listing.entries.get(self.table.selected or "") if self.has_class("-listing") else None
        twig = self.canvas.selected.twig if self.canvas.selected else None
        describe = partial(node_details.describe, opened.explorer, paths=opened.paths)
        if entry and isinstance(entry.leads_to, int):
            self._entries = await asyncio.to_thread(describe, entry.leads_to)
        elif twig and twig.node is not None:
            self._entries = await asyncio.to_thread(describe, twig.node, via=twig.link)
        elif twig:
            self._entries = [(None, plain("Enter shows more of them."))]
        beside = self.lists.outer_size.width if self.lists.display else 0
        self.details.show(node_details.laid_out(self._entries, self.size.width - beside - 5))

    def walk_to(self, node: int | None) -> None:
        if node is not None and self.walked[-1:] != [node]:
            self.walked.append(node)
        self.action_canvas()

    def on_descendant_focus(self) -> None:
        if self.canvas.has_focus or self.lists.has_focus_within:
            self.set_class(not self.canvas.has_focus, "-listing")
            self.reload()

    def on_graph_canvas_moved(self) -> None:
        self.reload()

    def on_graph_canvas_walked(self, event: GraphCanvas.Walked) -> None:
        if event.twig.node is None:
            self.zoom = EVERY_EDGE
        self.walk_to(event.twig.node)

    def on_picture_wheeled(self, event: Picture.Wheeled) -> None:
        self.action_zoom(1 if event.inwards else -1)

    def on_table_moved(self) -> None:
        self.reload()

    def on_table_chosen(self) -> None:
        if entry := self.listing.entries.get(self.table.selected or ""):
            if isinstance(entry.leads_to, int):
                self.walk_to(entry.leads_to)
            else:
                self._go(entry.leads_to)

    def on_input_changed(self) -> None:
        if self.place.kind == "search":
            self._go(Place("search", (self.search.value,)))

    def on_input_submitted(self) -> None:
        self.table.focus()

    def key_down(self) -> None:
        if self.search.has_focus:
            self.table.focus()

    def _go(self, place: Place) -> None:
        self.place = place
        self.reload()

    def action_list(self, kind: str) -> None:
        self.add_class("-listing")
        self.search.display = kind == "search"
        self.set_focus(self.search if kind == "search" else self.table)
        if kind != self.place.kind:
            self._go(Place(kind, (self.search.value,) * (kind == "search")))

    def action_canvas(self) -> None:
        self.remove_class("-listing")
        self.set_focus(self.canvas)
        self.reload()

    def action_back(self) -> None:
        if self.table.has_focus and self.place.kind == "regions":
            self._go(Place(trail=self.place.trail[:-1]))
        elif len(self.walked) > 1:
            self._picked = self.walked.pop()
            self.reload()

    def action_zoom(self, change: int) -> None:
        if self.canvas.selected and self.canvas.selected.twig:
            self._picked = self.canvas.selected.twig.node
        self.zoom = ZOOMS[min(max(ZOOMS.index(self.zoom) + change, 0), len(ZOOMS) - 1)]
        self.reload()

    def action_details(self) -> None:
        self.app.push_screen(Reading("Node", node_details.laid_out(self._entries, min(self.size.width, 110) - 6)))

    def action_activate(self) -> None:
        if self.opened and self.walked:
            explorer = self.opened.explorer
            self.app.push_screen(ActivationPage(explorer, explorer.graph.nodes[self.walked[-1]].name, self.walk_to))

    def action_choose(self) -> None:
        async def choose() -> None:
            listed = await self.bench.store.call(snapshots.listing)
            rows: dict[str, Row] = {g["name"]: [g["name"], f"{g['nodes']:,}", f"{g['edges']:,}"] for g in listed}
            question = Choose("Graph", ["name", "nodes", "edges"], rows, self.opened.name if self.opened else None)
            self.graph_name = await self.bench.ask(question) or self.graph_name
            self.reload()

        self.bench.attempt(choose())
