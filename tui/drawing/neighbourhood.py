"""This module draws a node's neighbourhood. Edges that reach it are on the left, and the rest on the right."""

import zlib
from collections import defaultdict

from textual.geometry import Size

from graphstore.queries.explorer import Explorer, Link
from graphstore.records import DEBATED, REFUTED, Node
from tui.drawing.branches import Branch, PlacedText, TreeNode, lay_out
from tui.drawing.canvas import shortened
from tui.text import MUTED, PALETTE, STYLE_OF_WORD, line

ZOOMS = TWO_HOPS, FITTED, EVERY_EDGE = ("two hops", "one hop", "every edge")
TWO_SIDES = 110  # columns. With fewer, edges that reach the node go on its right too, in their inverse's words
MOST_EDGES = 1000  # of one relation, even at the closest zoom
SECOND_HOP = 3  # relations at each neighbour, and nodes for each of those
DOUBT = {DEBATED: "? ", REFUTED: "✗ "}


def colour(node: Node) -> str:
    """A node's colour follows from its kind, and is the same in every graph."""
    return PALETTE[zlib.crc32(node.kind.encode()) % len(PALETTE)]


def label(text: str, width: int) -> str:
    return shortened(line(text).plain, width)


def around(explorer: Explorer, centre: int, zoom: str, size: Size) -> list[PlacedText]:
    graph = explorer.graph
    sides = [_by_relation(explorer, centre, forward) for forward in (True, False)]
    two_sided = size.width >= TWO_SIDES
    if not two_sided:
        sides = [sides[0] + sides[1], []]
    # Two sides hold five labels across, and one side three.
    width = 80 if zoom == EVERY_EDGE else max(10, (size.width - 16) // 5 if all(sides) else (size.width - 8) // 3)

    def tree_node(link: Link, further: bool) -> TreeNode:
        node = graph.nodes[link.end]
        text = DOUBT.get(link.claim.status, "") + label(node.name, width)
        if zoom == EVERY_EDGE:
            text += f" ({label(node.kind, width)})"
        beyond = _by_relation(explorer, link.end, link.forward)[:SECOND_HOP] if further else []
        return TreeNode(text, colour(node), link.end, link, [branch(links, SECOND_HOP, False) for links in beyond])

    def branch(links: list[Link], most: int, further: bool) -> Branch:
        shown = links if len(links) <= most else links[: most - 1]
        more = [TreeNode(f"… {len(links) - len(shown):,} more", MUTED)] * (len(shown) < len(links))
        status = links[0].claim.status
        style = STYLE_OF_WORD[status] if status in DOUBT else ""
        name = label(graph.relations[links[0].relation].name if two_sided else links[0].wording, width)
        return Branch(name, style, [*(tree_node(link, further) for link in shown), *more])

    rows = size.height // (4 if zoom == TWO_HOPS else 1)
    leaving, reaching = (
        [branch(links, MOST_EDGES if zoom == EVERY_EDGE else _share(side, rows), zoom == TWO_HOPS) for links in side]
        for side in sides
    )
    node = graph.nodes[centre]
    return lay_out(TreeNode(label(node.name, width), f"bold {colour(node)}", centre, None, leaving), reaching)


def _by_relation(explorer: Explorer, node: int, forward: bool) -> list[list[Link]]:
    """Debated and refuted edges have branches of their own. The best connected nodes come first."""
    groups: dict[tuple[int, str], list[Link]] = defaultdict(list)
    for link in explorer.neighbours(node):
        if link.forward == forward:
            groups[link.relation, link.claim.status].append(link)
    return [sorted(links, key=lambda link: -explorer.degrees[link.end]) for links in groups.values()]


def _share(side: list[list[Link]], rows: int) -> int:
    """Return the most rows that any one relation may take, if all are to fit."""
    return next((most for most in range(rows, 2, -1) if sum(min(len(links), most) for links in side) <= rows), 2)
