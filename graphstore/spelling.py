"""The names that a text nearly has."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from graphstore.linking import FUNCTION_WORDS, WORD, Linker, folded, words_of

MOST_WORDS, LONGEST_NAME = 40, 6  # words of a text that are looked at, and words in one name
SHORTEST = 3  # characters
EDITS_FROM = (SHORTEST, 7, 14)  # the lengths from which one more typing error is allowed
MOST_NAMES = 3


class Misspelling(NamedTuple):
    start: int
    end: int
    names: list[str]  # the likeliest first
    edits: int


class Speller:
    def __init__(self, linker: Linker) -> None:
        self.linker = linker
        self._spelt = [" ".join(words) for words in linker.by_words]
        self._nodes = list(linker.by_words.values())
        self._relation_words = sorted({word for wording in linker.graph.wordings for word in words_of(wording)})

    def misspellings(self, text: str, spans: Sequence[tuple[int, int]] = ()) -> list[Misspelling]:
        """Return the near misses, the likeliest first. With `spans`, only those parts of the text are tried."""
        found = filter(None, (self._near(text, *span) for span in spans or self._spans(text)))
        return sorted(found, key=lambda each: 3 * each.edits - (each.end - each.start))

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        """A name may begin with a word such as "the". It seldom ends in one, or has only the words of relations."""
        words = list(WORD.finditer(text.replace("_", " ")))[:MOST_WORDS]
        ordinary = [self._is_ordinary(folded(word[0])) for word in words]
        for first, word in enumerate(words):
            for last in range(first, min(len(words), first + LONGEST_NAME)):
                if not all(ordinary[first : last + 1]) and folded(words[last][0]) not in FUNCTION_WORDS:
                    yield word.start(), words[last].end()

    def _is_ordinary(self, word: str) -> bool:
        """A relation's word counts in any form, as "depend" does for "depends on"."""
        stems = (each for each in self._relation_words if each == word or min(len(each), len(word)) > SHORTEST)
        return word in FUNCTION_WORDS or any(each.startswith(word) or word == f"{each}s" for each in stems)

    def _near(self, text: str, start: int, end: int) -> Misspelling | None:
        typed = " ".join(words := words_of(text[start:end]))
        if len(typed) < SHORTEST or words in self.linker.by_words:
            return None
        allowed = sum(len(typed) >= length for length in EDITS_FROM)
        near = process.extract(typed, self._spelt, scorer=OSA.distance, score_cutoff=allowed, limit=None)
        whole = f" {' '.join(words_of(text))} "
        near = [each for each in near if f" {each[0]} " not in whole]  # A name that the text has is spelt right.
        if not near:
            return None
        edits = min(distance for _, distance, _ in near)
        # Two swapped letters are a likelier slip than a wrong one.
        best = sorted((sorted(spelt) != sorted(typed), place) for spelt, distance, place in near if distance == edits)
        names = dict.fromkeys(self.linker.nodes[self._nodes[place][0]].name for _, place in best)
        return Misspelling(start, end, list(names)[:MOST_NAMES], int(edits))
