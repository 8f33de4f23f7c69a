"""Questions that stand in for people's own, where a search must learn with no labelled question.

Random walks mostly pass through hubs and come back, and whole sentences are only one of the ways in which people ask.
So these lean towards the paths that people ask about, and are also worded loosely.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from graphstore.paths.adjacency import Route
from kernel.questions import Question, framed
from kernel.tasks.mixed.grammar import Grammar, Hop, Phrase, ends_at_peers
from kernel.tasks.mixed.writer import HOPS, Writer

TRIES = 6  # walks, of which the one that is most overdue is asked about
BACKWARDS = 0.4  # how often a hop against an edge's direction is asked for, beside one along it
FRAGMENT_SHARE, POSSESSIVE_SHARE, CLIPPED_SHARE, SPACED_SHARE = 0.2, 0.3, 0.25, 0.25
LEADS = ("{}", "{}", "what is {}", "who is {}", "what is the name of {}")


class EverydayGrammar(Grammar):
    def question(self, hops: Sequence[Hop]) -> str:
        is_fragment = self.rng.random() < FRAGMENT_SHARE
        text = self.rng.choice(LEADS).format(self.phrase(hops).text) if is_fragment else super().question(hops)
        return text.replace(" of the ", " of ") if self.rng.random() < CLIPPED_SHARE else text

    def phrase(self, hops: Sequence[Hop]) -> Phrase:
        """Possessives may follow each other, as in "X's owner's address"."""
        nouns = [
            [each.text for each in hop.vocabulary.predicates if each.kind == "noun" and hop.forwards != each.swapped]
            for hop in hops
        ]
        if hops and all(nouns) and self.rng.random() < POSSESSIVE_SHARE:
            return Phrase("'s ".join([super().phrase([]).text, *map(self.rng.choice, nouns)]))
        return super().phrase(hops)


class EverydayWriter(Writer):
    @cached_property
    def _appeal(self) -> list[float]:
        """People mostly ask along a relation's own direction, and for what has few answers."""
        edges = np.bincount(self.adjacency.edges[:, 1], minlength=2 * self.count)
        fan_out = np.maximum(edges, 1) / np.maximum(self.ends_of, 1)
        return list(fan_out**-0.5 * np.repeat([1, BACKWARDS], self.count))

    @cached_property
    def _asked(self) -> Counter[tuple[int, ...]]:
        return Counter()

    def _draw(self, kind: str, grammar: Grammar) -> Question | None:
        if kind not in HOPS:
            return super()._draw(kind, grammar)
        starts = filter(None, (self._start("edge") for _ in range(TRIES)))
        walks = [(entity, path) for entity, first in starts if (path := self._path(entity, first, HOPS[kind]))]
        if not walks:
            return None
        entity, path = min(walks, key=lambda walk: self._turn(walk[1]))
        self._asked[tuple(path)] += 1
        return self._question(grammar.question(list(map(self._hop, path))), [entity], [path])

    def _turn(self, path: list[int]) -> float:
        return (1 + self._asked[tuple(path)]) / math.prod(self._appeal[relation] for relation in path)

    def _ends(self, topics: Sequence[int], paths: Sequence[Sequence[int]]) -> np.ndarray:
        """A path that leads nowhere else may lead back to its topic, as a partner's partner does."""
        ends = super()._ends(topics, paths)
        if len(ends) or len(paths) > 1 or ends_at_peers(list(map(self._hop, paths[0]))):
            return ends
        return self.adjacency.ends(Route(self._topic(topics[0]), paths[0]))

    def _finished(self, text: str) -> str:
        """Published questions often have their punctuation set apart."""
        if self.rng.random() < SPACED_SHARE:
            return framed(text.replace("'s", " 's") + " ?")
        return super()._finished(text)
