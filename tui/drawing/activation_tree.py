"""This module draws an activation as trees, in which each lit node hangs from the one that brought it the most."""

from collections import defaultdict
from collections.abc import Sequence

from graphstore.graph import Graph
from graphstore.queries.activation import Lit
from tui.drawing.branches import Branch, PlacedText, TreeNode, lay_out
from tui.drawing.neighbourhood import colour, label
from tui.text import BAD


def marks(graph: Graph, shown: Sequence[Lit], hop: int, width: int) -> list[PlacedText]:
    """A node is left out when none of its strongest reasons starts at a node that was lit before it."""
    reached = {lit.node: lit.hop for lit in shown}
    children: dict[int, dict[str, list[Lit]]] = defaultdict(lambda: defaultdict(list))
    for lit in shown:
        for _, link, _ in lit.reasons:
            if reached.get(link.start, hop) < lit.hop:
                children[link.start][link.wording].append(lit)
                break

    def tree_node(lit: Lit) -> TreeNode:
        node, amount = graph.nodes[lit.node], lit.by_hop[hop]
        style = (colour(node) if amount > 0 else BAD) + " bold" * (lit.hop == hop)
        grown = [
            Branch(label(wording, width), "", [*map(tree_node, each)]) for wording, each in children[lit.node].items()
        ]
        return TreeNode(f"{label(node.name, width)} {amount:.2g}", style, lit.node, None, grown)

    placed: list[PlacedText] = []
    for lit in shown:
        if lit.hop == 0:
            tree = lay_out(tree_node(lit), centred=False)
            down = max((mark.y + 2 for mark in placed), default=0)
            placed += [mark._replace(y=mark.y + down) for mark in tree]
    return placed
