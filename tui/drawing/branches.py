"""This module lays out nodes and edges as trees on both sides of a root. Every edge reads from left to right.

                      ┌ provides ─▶ c
apt ─┬ needs ─▶ libc ─┴ suggests ┬▶ locales
git ─┘                           └▶ doc
"""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from textual.geometry import Offset, Region, Size
from textual.strip import Strip

from graphstore.queries.explorer import Link
from tui.drawing.canvas import Canvas
from tui.text import FAINT

# By whether a line leaves upwards, downwards, towards the root and away from it.
_JUNCTIONS = {"0011": "─", "0101": "┌", "1001": "└", "1101": "├", "0111": "┬", "1011": "┴", "1111": "┼"}
_JUNCTIONS |= {"1100": "│", "1110": "┤", "0110": "┐", "1010": "┘"}
_MIRRORED = str.maketrans("┌└├┤┐┘", "┐┘┤├┌└")


class TreeNode(NamedTuple):
    label: str
    style: str
    node: int | None = None  # None stands for nodes that were left out
    link: Link | None = None
    branches: Sequence[Branch] = ()


class Branch(NamedTuple):
    """A branch holds the edges of one relation."""

    label: str
    style: str
    children: Sequence[TreeNode]


class PlacedText(NamedTuple):
    x: int
    y: int
    text: str
    style: str
    tree_node: TreeNode | None = None
    depth: int = 0  # hops from the root, negative on its left

    @property
    def region(self) -> Region:
        return Region(self.x, self.y, cell_len(self.text), 1)


def lay_out(root: TreeNode, incoming: Sequence[Branch] = (), *, centred: bool = True) -> list[PlacedText]:
    """The root comes first, and starts at (0, 0): beside the middle of its branches, or else their top."""
    width = cell_len(root.label)
    marks = [
        PlacedText(0, 0, root.label, root.style, root),
        *_grow(root.branches, width, 0, 1, outgoing=True, centred=centred),
    ]
    for mark in _grow(incoming, 0, 0, 1, outgoing=False):
        text = mark.text[::-1].translate(_MIRRORED) if mark.style == FAINT else mark.text
        marks.append(mark._replace(x=-mark.region.right, text=text, depth=-mark.depth))
    return marks


def _height(children: Sequence[TreeNode]) -> int:
    return sum(max(1, sum(_height(branch.children) for branch in tree_node.branches)) for tree_node in children)


def _fork(x: int, stem: int, rows: Sequence[int]) -> list[PlacedText]:
    """Draw an upright line that joins the row `stem` to each of `rows`."""
    top, bottom, forks = min(stem, *rows), max(stem, *rows), set(rows)
    ways = ((y, f"{y > top:d}{y < bottom:d}{y == stem:d}{y in forks:d}") for y in range(top, bottom + 1))
    return [PlacedText(x, y, _JUNCTIONS[way], FAINT) for y, way in ways]


def _grow(
    branches: Sequence[Branch], x: int, stem: int, depth: int, *, outgoing: bool, centred: bool = True
) -> list[PlacedText]:
    if not branches:
        return []
    y = stem - (sum(_height(branch.children) for branch in branches) - 1) // 2 * (depth == 1 and centred)
    width = max(cell_len(branch.label) for branch in branches)
    end = x + width + 5  # where each relation forks into its nodes
    marks, branch_rows = [PlacedText(x + 1, stem, "─" if outgoing else "▶", FAINT)], []
    for branch in branches:
        branch_rows.append(y)
        label_end = x + 4 + cell_len(branch.label)
        marks += [
            PlacedText(x + 4, y, branch.label, branch.style),
            PlacedText(label_end + 1, y, "─" * (end - label_end - 1), FAINT),
        ]
        child_rows = []
        for tree_node in branch.children:
            child_rows.append(y)
            marks.append(PlacedText(end + 1, y, "▶" if outgoing else "─", FAINT))
            marks.append(PlacedText(end + 3, y, tree_node.label, tree_node.style, tree_node, depth))
            marks += _grow(tree_node.branches, end + 3 + cell_len(tree_node.label), y, depth + 1, outgoing=outgoing)
            y += _height([tree_node])
        marks += _fork(end, child_rows[0], child_rows)
    return marks + _fork(x + 2, stem, branch_rows)


def framing(marks: Sequence[PlacedText], size: Size) -> Offset:
    """Return the corner of a view that has the drawing in its middle."""
    whole = Region.from_union([mark.region for mark in marks])
    x, y = whole.center
    if whole.height > size.height:  # then around the root
        y = max(whole.y + size.height / 2, min(marks[0].y, whole.bottom - size.height / 2))
    return Offset(int(x - size.width / 2), int(y - size.height / 2))


def draw(marks: Sequence[PlacedText], corner: Offset, size: Size, selected: PlacedText | None = None) -> list[Strip]:
    canvas = Canvas(*size)
    for mark in marks:
        style = f"{mark.style} bold reverse" if mark is selected else mark.style
        canvas.write(mark.x - corner.x, mark.y - corner.y, mark.text, style)
    return canvas.strips()
