"""From text to the nodes that it names.

Ordinary words are names too: a graph of films has nodes called "What?", "film" and "Her". So a name in "quotes" or
[brackets] wins outright, and otherwise the matches are ranked by how surely each is meant as a name.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphstore.evidence import Mention
from graphstore.graph import Graph, Ints
from graphstore.paths.adjacency import Adjacency, among

MARKED = re.compile(r'"([^"]+)"|“([^”]+)”|\[([^\[\]]+)\]')
# A word keeps its inner punctuation, so that "libstdc++6", "C#" and "/etc/apt.conf" stay whole.
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
ACCENTS, UNSPACED = r"\u0300-\u036f", r"\u3040-\u30ff\u3400-\u9fff"
LETTER = rf"(?:[^\W{UNSPACED}]|[/+{ACCENTS}])"
WORD = re.compile(rf"[{UNSPACED}]|{LETTER}(?:(?:{LETTER}|[.:@~-])*(?:{LETTER}|#))?")
PLAIN = re.compile(r"[A-Za-z0-9_ ]*")
DASH = re.compile(r"-{2,}|\.{2,}")  # These part words, although a single one is part of a word.
# A capital sets "Fenwick-based" apart from "apt-utils", which names something else than "apt".
COMPOUND = re.compile(r"(?<![\w/+.:@~-])[A-Z]\w*+(?:[-/][^\W\d]++)++(?![\w/+#]|[.:@~-]\w)")
FUNCTION_WORDS = frozenset(
    """a about after all also an and another any are as at be been before both but by can could did do does for from
    had has have he her him his how i if in into is it its many me much my no not of on one or other our s same she so
    some something than that the their them then there these they this those to us was we were what when where which
    who whom whose why will with would you your question answer""".split()  # noqa: SIM905
)
FRAME_QUESTIONS = 4  # about different topics, in which a name must stand before it counts as part of their wording
CONSTRAINT_SHARE = 0.8
CONSTRAINT_SAMPLE = 30

Words = tuple[str, ...]


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def words_of(text: str) -> Words:
    if PLAIN.fullmatch(text):  # most names are, and a large graph has millions
        return tuple(text.lower().replace("_", " ").split())
    return tuple(WORD.findall(_spaced(_unaccented(text))))


def _unaccented(text: str) -> str:
    """People leave accents out, so "Zoe" must find "Zoë"."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", re.sub(f"[{ACCENTS}]", "", unicodedata.normalize("NFD", folded(text))))


def _spaced(text: str) -> str:
    """Put spaces for the marks that stand between words, and move no character."""
    return DASH.sub(lambda dash: " " * len(dash[0]), text.replace("_", " "))


class _Match(NamedTuple):
    mention: Mention
    words: Words
    proper: bool  # it is written as a proper name, with a capital where an ordinary word would have none
    exact: bool

    @property
    def rank(self) -> tuple[bool, int, bool]:
        return self.proper, self.mention.end - self.mention.start, self.exact

    def extends(self, other: _Match) -> bool:
        """Say whether this is the other name with more words that mean something, as "Heat wave" is to "Heat"."""
        around = self.mention.start <= other.mention.start and other.mention.end <= self.mention.end
        return around and not FUNCTION_WORDS.issuperset(set(self.words) - set(other.words))


class Linker:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.nodes = graph, graph.nodes
        self.by_name: dict[str, list[int]] = defaultdict(list)
        for index, node in enumerate(graph.nodes):
            self.by_name[node.name].append(index)

    @cached_property
    def by_words(self) -> dict[Words, list[int]]:
        """Names, then aliases. This is made on first use, since generated questions quote exact names."""
        names = [(node.name, i) for i, node in enumerate(self.nodes)]
        aliases = [(alias, i) for i, node in enumerate(self.nodes) for alias in node.aliases]
        found: dict[Words, list[int]] = {}
        for text, index in names + aliases:
            if words := words_of(text):
                found.setdefault(words, []).append(index)
        return found

    @cached_property
    def _longest(self) -> dict[str, int]:
        """The most words in any name that starts with each word."""
        return {words[0]: len(words) for words in sorted(self.by_words, key=len)}

    @cached_property
    def _vocabulary(self) -> set[str]:
        return {word for words in self.by_words for word in words}

    def named(self, name: str) -> list[int]:
        """Return the nodes with exactly this name or key, or failing those, with it as a name or alias in any case."""
        if name not in self.by_name and name in self.graph.index:
            return [self.graph.index[name]]
        return list(
            dict.fromkeys(self.by_name.get(name) or self._by_accents(name, self.by_words.get(words_of(name), [])))
        )

    def _by_accents(self, written: str, nodes: list[int]) -> list[int]:
        """Where accents tell names apart, as "pêche" from "péché", keep the nodes that have the written ones."""

        def letters(text: str) -> list[str]:
            return WORD.findall(_spaced(folded(text)))

        if len(nodes) < 2:
            return nodes
        wanted, every = letters(written), self.nodes
        return [n for n in nodes if wanted in map(letters, (every[n].name, *every[n].aliases))] or nodes

    def link(self, text: str) -> list[int]:
        return list(dict.fromkeys(node for mention in self.mentions(text) for node in mention.nodes))

    def mentions(self, text: str, frame: Collection[Words] = ()) -> list[Mention]:
        """Return the names in a text, the surest first. `frame` has names that are only part of the wording."""
        return self.marked(text) or [match.mention for match in self._chosen(list(self._matches(text)), frame)]

    def marked(self, text: str) -> list[Mention]:
        found = (
            (each.span(each.lastindex or 0), self.named(each[each.lastindex or 0])) for each in MARKED.finditer(text)
        )
        return [Mention(*span, nodes) for span, nodes in found if nodes]

    def locate(self, text: str, name: str) -> Mention:
        """Find where a text names a topic that is known already."""
        nodes = self.named(name)
        if whole := list(re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", text)):
            return Mention(*whole[-1].span(), nodes)
        spans = [match for match in self._matches(text) if set(self.by_words[match.words]) & set(nodes)]
        return max(spans, key=lambda match: match.rank).mention._replace(nodes=nodes) if spans else Mention(0, 0, nodes)

    def _matches(self, text: str) -> Iterator[_Match]:
        found = list(WORD.finditer(COMPOUND.sub(self._parted, _spaced(text))))
        words = tuple(_unaccented(word[0]) for word in found)
        for first, word in enumerate(words):
            for last in range(first, min(len(words), first + self._longest.get(word, 0))):
                if nodes := self.by_words.get(words[first : last + 1]):
                    start, end = found[first].start(), found[last].end()
                    yield self._match(text, start, end, words[first : last + 1], list(dict.fromkeys(nodes)))

    def _parted(self, compound: re.Match[str]) -> str:
        """Read "Fenwick-based" and "Orla/Pim" as two words, unless some name has them as one."""
        is_known = not self._vocabulary.isdisjoint(words_of(compound[0]))
        return compound[0] if is_known else re.sub("[-/]", " ", compound[0])

    def _match(self, text: str, start: int, end: int, words: Words, nodes: list[int]) -> _Match:
        """Of the nodes with these words, prefer those whose name stands in the text to the letter."""
        written, exact = text[start:end], False
        nodes = self._by_accents(written, nodes)
        for name in sorted({self.nodes[node].name for node in nodes}, key=lambda name: (-len(name), name)):
            if written in name and text.startswith(name, begin := max(start - name.index(written), 0)):
                start, end, exact = begin, begin + len(name), True
                nodes = nodes if written.islower() else self.by_name[name]  # lower case may only be laziness
                break
        opens_sentence = not re.search(r"\w[^\w.:?!\n]*$", text[:start])
        always_capital = FUNCTION_WORDS.issuperset(words) and (opens_sentence or words == ("i",))
        # "the Matrix" may be "The Matrix", but "Who directed" is no name just because it has a capital.
        capitalised = any(map(str.isupper, written if exact else written.split()[-1]))
        return _Match(Mention(start, end, nodes), words, capitalised and not always_capital, exact)

    @staticmethod
    def _chosen(matches: list[_Match], frame: Collection[Words]) -> list[_Match]:
        """Keep the surest matches that do not overlap. Ordinary words count only when nothing else is named."""
        ordinary = [not m.proper and (m.words in frame or FUNCTION_WORDS.issuperset(m.words)) for m in matches]
        likely = [match for match, plain in zip(matches, ordinary, strict=True) if not plain]
        likely = [match for match in likely if not any(other.extends(match) for other in likely)]
        chosen: list[_Match] = []
        for match in sorted(likely, key=lambda each: each.rank, reverse=True):
            if all(
                match.mention.end <= other.mention.start or other.mention.end <= match.mention.start for other in chosen
            ):
                chosen.append(match)
        last_resort = [
            match for match in matches if match.words in frame and not FUNCTION_WORDS.issuperset(match.words)
        ]
        return chosen or sorted(last_resort, key=lambda each: each.rank)[-1:]

    def frame_of(self, texts: Sequence[str]) -> set[Words]:
        """Find the names that many questions use as ordinary words, such as "film" in "who directed the film Heat".

        Such a name stands beside many different topics, and has nothing to do with them. One that nearly always
        shares a neighbour with the other topic is a real second constraint, such as "drama", and is kept.
        """
        chosen = [self._chosen(list(self._matches(text)), ()) for text in dict.fromkeys(texts) if not self.marked(text)]
        counts = Counter(match.words for matches in chosen for match in matches)
        beside: dict[Words, dict[Words, tuple[Mention, Mention]]] = defaultdict(dict)
        for matches in chosen:
            topic = max(matches, key=lambda each: (each.proper, -counts[each.words], each.rank), default=None)
            for match in matches:
                if topic and match.words != topic.words and not match.proper:
                    beside[match.words][topic.words] = match.mention, topic.mention
        common = {words: list(pairs.values()) for words, pairs in beside.items() if len(pairs) >= FRAME_QUESTIONS}
        adjacency = Adjacency.of(self.graph)

        def neighbours(mention: Mention) -> Ints:
            nodes = adjacency.tails[adjacency.leaving(np.array(mention.nodes))[0]]
            degrees = adjacency.starts[nodes + 1] - adjacency.starts[nodes]
            return np.sort(nodes[degrees**2 < len(adjacency.tails)])  # nearly any two nodes share a hub

        return {
            words
            for words, pairs in common.items()
            if np.mean([among(neighbours(topic), neighbours(own)).any() for own, topic in pairs[:CONSTRAINT_SAMPLE]])
            < CONSTRAINT_SHARE
        }
