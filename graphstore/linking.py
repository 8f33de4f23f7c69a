"""From text to the nodes that it names."""

import re
from collections import defaultdict

from graphstore.graph import Graph

QUOTED = re.compile(r'"([^"]+)"')
# A word keeps its inner punctuation, so that "libstdc++6" and "/etc/apt.conf" stay whole.
WORD = re.compile(r"[\w/+](?:[\w/+.:@~-]*[\w/+])?")


def _words(text: str) -> tuple[str, ...]:
    return tuple(WORD.findall(text.casefold()))


class Linker:
    def __init__(self, graph: Graph) -> None:
        self.by_name: dict[str, list[int]] = defaultdict(list)
        self.by_words: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, node in enumerate(graph.nodes):
            self.by_name[node.name].append(index)
            self.by_words[_words(node.name)].append(index)
        self.longest = max(map(len, self.by_words), default=0)

    def link(self, text: str) -> list[int]:
        """The nodes whose names are quoted; failing those, the longest matches in any letter case.

        Quotes win because ordinary words are names too: "file", "make" and "time" are all packages.
        """
        found = [node for name in QUOTED.findall(text) for node in self.by_name.get(name, ())]
        return list(dict.fromkeys(found or self._longest_matches(_words(text))))

    def _longest_matches(self, words: tuple[str, ...]) -> list[int]:
        found: list[int] = []
        start = 0
        while start < len(words):
            ends = range(min(len(words), start + self.longest), start, -1)
            end = next((end for end in ends if words[start:end] in self.by_words), start + 1)
            found += self.by_words.get(words[start:end], ())
            start = end
        return found
