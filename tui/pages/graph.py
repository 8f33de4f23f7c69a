"""The Graph page shows one node's neighbourhood, what is known of the node, and the lists that lead to others."""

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
from jobs.ledger import experiments
from tui import housekeeping
from tui.content import graphs, navigator, node_details
from tui.content.navigator import Listing, Place
from tui.dialogs import ChoiceDialog, TextDialog, text_width
from tui.drawing import neighbourhood
from tui.drawing.neighbourhood import EVERY_EDGE, FITTED, ZOOMS
from tui.pages.activation import ActivationPage
from tui.pages.page import Page
from tui.text import plain, set_title
from tui.widgets.graph_canvas import GraphCanvas
from tui.widgets.label import Label, Panel
from tui.widgets.picture import Picture
from tui.widgets.table import Row, Table

NO_GRAPH = "There is no graph yet. `kg graph build` maps this machine, and `kg graph import` reads your own."


class SnapshotChoice(NamedTuple):
    hash: str
    nodes: int
    edges: int


class LoadedGraph(NamedTuple):
    name: str
    snapshot: str
    explorer: Explorer
    paths: list[TroubleshootingPath]


def _open(db: Database, name: str, snapshot: str) -> LoadedGraph:
    explorer = graphs.explorer(db, snapshot)
    return LoadedGraph(name, snapshot, explorer, troubleshooting.paths(explorer.graph))


def _available(db: Database, experiment_id: str | None) -> dict[str, SnapshotChoice]:
    """Return the graphs that can be opened, by title. The first is the default: the one that the experiment froze."""
    named = sorted(snapshots.listing(db), key=lambda graph: graph["name"] != snapshots.CANONICAL)
    found = {graph["name"]: SnapshotChoice(graph["hash"], graph["nodes"], graph["edges"]) for graph in named}
    if experiment_id:
        experiment = experiments.get(db, experiment_id)
        [frozen] = db.rows("SELECT hash, nodes, edges FROM snapshots WHERE hash = ?", [experiment.snapshot])
        if frozen["nodes"]:  # a task that draws graphs of its own freezes an empty one
            return {f"{experiment.spec['graph']}, as {experiment.id} froze it": SnapshotChoice(*frozen)} | found
    return found


class GraphPage(Page):
    TAB = "graph"
    GUIDE = (
        "This is the graph that the chosen experiment froze, until g picks another. "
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
        Binding("i", "details", "Read all of the node's citations and debates", show=False),
        Binding("backspace", "back", "Back to the last node, or up from a region", show=False),
        Binding("escape", "canvas", "Leave the list for the canvas", show=False),
        Binding("g", "choose", "Choose another graph", show=False),
        Binding("d", "remove_graph", "Remove a graph", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.search, self.table = Input(placeholder="Words to find", compact=True), Table("places")
        self.lists = Vertical(self.search, self.table, id="lists", classes="panel")
        self.search.display = False
        self.canvas, self.details = GraphCanvas("canvas"), Label()
        self.zoom, self.place = FITTED, Place()
        self._chosen: tuple[str | None, str | None] = None, None  # with `g`, and the experiment that it was chosen at
        self.opened: LoadedGraph | None = None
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
        experiment = self.app.experiment
        known = await self.app.store.call(_available, experiment)
        if not known:
            self.details.show(plain(NO_GRAPH))
            self.add_class("-empty")
            return
        self.remove_class("-empty")
        chosen, chosen_at = self._chosen
        name = chosen if chosen and chosen in known and chosen_at == experiment else next(iter(known))
        if self.opened and self.opened.snapshot == known[name].hash:
            self.opened = self.opened._replace(name=name)
        else:
            set_title(self.canvas, f"Reading {name}…")
            self.opened = await self.app.store.call(_open, name, known[name].hash)
            degrees = self.opened.explorer.degrees
            self.walked = [int(degrees.argmax())] if len(degrees) else []
            self.place = self.place if self.place.kind != "regions" else Place()
        await self._draw(self.opened)
        await self._list(self.opened)
        await self._describe(self.opened)

    async def _draw(self, opened: LoadedGraph) -> None:
        wanted = (opened.snapshot, self.walked[-1:], self.zoom, self.canvas.size)
        if wanted != self._drawn and self.walked and self.canvas.size:
            layout = partial(neighbourhood.around, opened.explorer, self.walked[-1], self.zoom, self.canvas.size)
            self.canvas.set_drawing(await asyncio.to_thread(layout), self._picked)
            self._drawn, self._picked = wanted, None
        graph = opened.explorer.graph
        set_title(self.canvas, f"{opened.name} · {len(graph.nodes):,} nodes, {len(graph.edges):,} edges · {self.zoom}")

    async def _list(self, opened: LoadedGraph) -> None:
        if (wanted := (opened.snapshot, self.place, self.wide)) != self._listed:
            self.listing = await asyncio.to_thread(navigator.listing, opened.explorer, opened.paths, self.place)
            self._listed = wanted
            self.table.show([], self.listing.entries, partial(navigator.cells, opened.explorer, wide=self.wide))
            self.table.select(next(iter(self.listing.entries), None))
            set_title(self.lists, self.listing.title)

    async def _describe(self, opened: LoadedGraph) -> None:
        """Describe the node under the cursor, in the list or on the canvas, whichever has the focus."""
        entry = self.listing.entries.get(self.table.selected or "") if self.has_class("-listing") else None
        tree_node = self.canvas.selected.tree_node if self.canvas.selected else None
        describe = partial(node_details.describe, opened.explorer, paths=opened.paths)
        if entry and isinstance(entry.leads_to, int):
            self._entries = await asyncio.to_thread(describe, entry.leads_to)
        elif tree_node and tree_node.node is not None:
            self._entries = await asyncio.to_thread(describe, tree_node.node, via=tree_node.link)
        elif tree_node:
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
        if event.tree_node.node is None:
            self.zoom = EVERY_EDGE
        self.walk_to(event.tree_node.node)

    def on_picture_scrolled(self, event: Picture.Scrolled) -> None:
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
        if self.canvas.selected and self.canvas.selected.tree_node:
            self._picked = self.canvas.selected.tree_node.node
        self.zoom = ZOOMS[min(max(ZOOMS.index(self.zoom) + change, 0), len(ZOOMS) - 1)]
        self.reload()

    def action_details(self) -> None:
        self.app.push_screen(TextDialog("Node", node_details.laid_out(self._entries, text_width(self.size.width))))

    def action_activate(self) -> None:
        if self.opened and self.walked:
            explorer = self.opened.explorer
            self.app.push_screen(ActivationPage(explorer, explorer.graph.nodes[self.walked[-1]].name, self.walk_to))

    def action_remove_graph(self) -> None:
        self.app.run_in_background(housekeeping.remove_graph(self.app))

    def action_choose(self) -> None:
        async def choose() -> None:
            known = await self.app.store.call(_available, self.app.experiment)
            rows: dict[str, Row] = {name: [name, f"{each.nodes:,}", f"{each.edges:,}"] for name, each in known.items()}
            question = ChoiceDialog(
                "Graph", ["name", "nodes", "edges"], rows, self.opened.name if self.opened else None
            )
            if name := await self.app.ask(question):
                self._chosen = name, self.app.experiment
                self.reload()

        self.app.run_in_background(choose())
