"""A question names its topic entity, so in the canonical graph a name or an alias means one node."""

import re
from collections import Counter

from graphstore.graph import GraphBuilder
from graphstore.linking import folded


def words(name: str) -> tuple[str, ...]:
    """Return a name without its letter case and punctuation. Names that agree in this are the same name."""
    return tuple(re.findall(r"[\w+]+", folded(name)))


class Names:
    """This class hands out names that no node has yet."""

    def __init__(self, builder: GraphBuilder) -> None:
        self.taken = {words(node.name) for node in builder.nodes.values()}

    def claim(self, name: str, *qualifiers: str) -> str:
        """Return the name itself if it is free, or else with the first qualifier that makes it so."""
        choices = [name, *(f"{name} ({qualifier})" for qualifier in qualifiers)]
        free = next((choice for choice in choices if words(choice) not in self.taken), choices[-1])
        self.taken.add(words(free))
        return free


def drop_ambiguous_aliases(builder: GraphBuilder) -> None:
    """An alias goes when it has no words, or when another node answers to it too."""
    nodes = list(builder.nodes.values())
    owners = Counter(said for node in nodes for said in {words(name) for name in (node.name, *node.aliases)})
    for node in nodes:
        kept = tuple(alias for alias in node.aliases if (said := words(alias)) and owners[said] == 1)
        builder.nodes[node.key] = node._replace(aliases=kept)
