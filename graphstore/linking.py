"""From text to the nodes that it names."""

import re
import unicodedata
from collections import defaultdict
from functools import cached_property

from graphstore.graph import Graph

QUOTED = re.compile(r'"([^"]+)"')
# A word keeps its inner punctuation, so that "libstdc++6", "C#" and "/etc/apt.conf" stay whole.
WORD = re.compile(r"[\w/+](?:[\w/+.:@~-]*[\w/+#]|#)?")

Words = tuple[str, ...]


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _words(text: str) -> Words:
    return tuple(WORD.findall(folded(text)))


class Linker:
    def __init__(self, graph: Graph) -> None:
        self.nodes = graph.nodes
        self.by_name: dict[str, list[int]] = defaultdict(list)
        for index, node in enumerate(graph.nodes):
            self.by_name[node.name].append(index)

    @cached_property
    def by_words(self) -> dict[Words, list[int]]:
        """Names, then aliases. Made on first use, since generated questions quote exact names."""
        names = [(node.name, i) for i, node in enumerate(self.nodes)]
        aliases = [(alias, i) for i, node in enumerate(self.nodes) for alias in node.aliases]
        found: dict[Words, list[int]] = {}
        for text, index in names + aliases:
            if words := _words(text):
                found.setdefault(words, []).append(index)
        return found

    @cached_property
    def _longest(self) -> dict[str, int]:
        """The most words in any name that starts with each word."""
        return {words[0]: len(words) for words in sorted(self.by_words, key=len)}

    def link(self, text: str) -> list[int]:
        """The nodes that are quoted; failing those, the longest matches of names and aliases in any letter case.

        Quotes win because ordinary words are names too: "file", "make" and "time" are all packages.
        """
        found = [node for name in QUOTED.findall(text) for node in self.named(name)]
        return list(dict.fromkeys(found or self._longest_matches(_words(text))))

    def named(self, name: str) -> list[int]:
        """The nodes with exactly this name; failing those, with it as a name or alias in any letter case."""
        return list(dict.fromkeys(self.by_name.get(name) or self.by_words.get(_words(name), [])))

    def _longest_matches(self, words: Words) -> list[int]:
        found: list[int] = []
        start = 0
        while start < len(words):
            ends = range(min(len(words), start + self._longest.get(words[start], 0)), start, -1)
            end = next((end for end in ends if words[start:end] in self.by_words), start + 1)
            found += self.by_words.get(words[start:end], ())
            start = end
        return found
