"""This module draws the paths to one answer, each along a top row, with some of the graph around them below."""

from collections import defaultdict
from collections.abc import Sequence

from textual.geometry import Size

from graphstore.queries.explorer import Explorer
from graphstore.records import ESTABLISHED, REFUTED
from kernel.asking.reply import CitedEdge
from tui.drawing.branches import Branch, PlacedText, TreeNode, lay_out
from tui.drawing.neighbourhood import DOUBT, colour, label
from tui.text import ACCENT, BAD, MUTED, STYLE_OF_WORD

AROUND = (3, 2, 1, 0)  # other nodes and other relations beside each step, of which the most that fit are drawn


def marks(explorer: Explorer, paths: Sequence[Sequence[CitedEdge]], size: Size) -> list[PlacedText]:
    for most in AROUND:
        placed: list[PlacedText] = []
        for path in paths:
            width = max(12, (size.width - 8 * len(path)) // (2 * len(path) + 1))
            tree = lay_out(_on_path(explorer, path[0]["head"], path[0]["head_key"], path, width, most), centred=False)
            down = max((mark.y + 2 for mark in placed), default=0)
            placed += [mark._replace(y=mark.y + down) for mark in tree]
        if all(mark.y < size.height for mark in placed):
            break
    return placed


def _on_path(explorer: Explorer, name: str, key: str, rest: Sequence[CitedEdge], width: int, most: int) -> TreeNode:
    """An attribute's value is on a path without being one of the snapshot's nodes."""
    node = explorer.graph.index.get(key)
    style = f"bold {ACCENT if node is None else colour(explorer.graph.nodes[node])}"
    if not rest:
        return TreeNode(f"{label(name, width)} ★", style, node)
    around: dict[str, list[str]] = defaultdict(list)
    edge = rest[0]
    for link in explorer.neighbours(node) if node is not None and most else ():
        end = explorer.graph.nodes[link.end]
        if link.claim.status != REFUTED and (link.wording, end.key) != (edge["relation"], edge["tail_key"]):
            around[link.wording].append(end.name)
    onward = _on_path(explorer, edge["tail"], edge["tail_key"], rest[1:], width, most)
    taken = Branch(
        DOUBT.get(edge["status"], "") + label(edge["relation"], width),
        f"bold {ACCENT if edge['status'] == ESTABLISHED else STYLE_OF_WORD.get(edge['status'], BAD)}",
        [onward, *_others(around.pop(edge["relation"], []), most, width)],
    )
    others = [Branch(label(wording, width), MUTED, _others(names, 1, width)) for wording, names in around.items()]
    return TreeNode(label(name, width), style, node, None, [taken, *others[:most]])


def _others(names: Sequence[str], most: int, width: int) -> list[TreeNode]:
    shown = names if len(names) <= most else names[: most - 1]
    more = f"… {len(names) - len(shown):,} {'more' if shown else 'nodes'}"
    return [TreeNode(text, MUTED) for text in [*(label(name, width) for name in shown), *[more] * (shown != names)]]
