"""An activation as branches: each lit node hangs from the one that brought it the most."""

from collections import defaultdict
from collections.abc import Sequence

from graphstore.graph import Graph
from graphstore.queries.activation import Lit
from tui.drawing.branches import Branch, Mark, Twig, lay_out
from tui.drawing.neighbourhood import colour, label
from tui.text import BAD


def marks(graph: Graph, shown: Sequence[Lit], hop: int, width: int) -> list[Mark]:
    """A node is left out when none of its strongest reasons starts at a node that was lit before it."""
    reached = {lit.node: lit.hop for lit in shown}
    children: dict[int, dict[str, list[Lit]]] = defaultdict(lambda: defaultdict(list))
    for lit in shown:
        for _, link, _ in lit.reasons:
            if reached.get(link.start, hop) < lit.hop:
                children[link.start][link.wording].append(lit)
                break

    def twig(lit: Lit) -> Twig:
        node, amount = graph.nodes[lit.node], lit.by_hop[hop]
        style = (colour(node) if amount > 0 else BAD) + " bold" * (lit.hop == hop)
        grown = [Branch(label(wording, width), "", [*map(twig, each)]) for wording, each in children[lit.node].items()]
        return Twig(f"{label(node.name, width)} {amount:.2g}", style, lit.node, None, grown)

    placed: list[Mark] = []
    for lit in shown:
        if lit.hop == 0:
            tree = lay_out(twig(lit), centred=False)
            down = max((mark.y + 2 for mark in placed), default=0)
            placed += [mark._replace(y=mark.y + down) for mark in tree]
    return placed
