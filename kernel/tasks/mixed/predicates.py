"""Reading a relation's wording as English: as a verb, a state or a noun. One wording may be read in several ways."""

import re
from typing import Literal, NamedTuple

from graphstore.files.inverses import FALLBACKS
from graphstore.files.names import spoken
from kernel.tasks.mixed import words
from kernel.tasks.mixed.words import PREPOSITIONS

MODALS = ("can", "cannot", "may", "must", "should")
INTRANSITIVE = (
    "act",
    "appear",
    "compete",
    "die",
    "fight",
    "graduate",
    "live",
    "occur",
    "play",
    "serve",
    "star",
    "work",
)


class Predicate(NamedTuple):
    """A way to say that S stands in a relation to O.

    A verb: S depends on O. A state: S is built from O. A noun: O is the genre of S.
    """

    kind: Literal["verb", "state", "noun"]
    text: str  # a verb's first word is in its dictionary form, and a noun is singular
    swapped: bool = False  # S is the edge's tail, and O its head
    thing: str = ""  # what O is, where the wording says so, as "ships binary" does

    def turned(self) -> Predicate:
        return self._replace(swapped=not self.swapped)


def of_relation(name: str, inverse: str) -> list[Predicate]:
    """A wording that only marks an inverse, such as "also interacts with", adds nothing."""
    is_mark = inverse.endswith(FALLBACKS) or "also" in inverse.split()
    own, backwards = of_wording(name), [] if is_mark else [each.turned() for each in of_wording(inverse)]
    return list(dict.fromkeys([*own, *backwards, *(each for predicate in own for each in _derived(predicate))]))


def of_wording(wording: str) -> list[Predicate]:
    text = re.sub(r"\s+", " ", spoken(wording).lower()).strip() or wording
    stem = re.sub(r"^(is|was|are|were) ", "", text)
    first, *rest = stem.split()
    if text in ("is a", "isa", "is an"):
        return [Predicate("state", "a kind of"), Predicate("state", "a type of")]
    if (had := re.fullmatch(r"has (?:an? |the )?(.+)", text)) and had[1].split()[-1] not in PREPOSITIONS:
        return [Predicate("noun", words.singular(had[1]))]
    if stem == text and rest and (first in MODALS or _is_verb(first, rest)):
        return _verb(first, rest)
    if (role := re.fullmatch(r"(?:an? |the )?(.+) (of|for)", stem)) and _is_noun_phrase(role[1]):
        own = Predicate("state", stem if stem != role[1] + " of" or first == "part" else words.with_article(stem))
        return [own, *[Predicate("noun", words.singular(role[1]), swapped=True)] * (role[2] == "of")]
    if rest == ["by"] and words.has_form(first, "VBN"):
        return [Predicate("verb", str(words.lemma(first, "VERB")), swapped=True)]
    if first in ("in", "at", "on") and rest and _is_noun_phrase(noun := " ".join(rest)):
        return [Predicate("state", first, thing=noun), Predicate("noun", noun)]
    if stem == text and not rest and _is_verb(first, rest):
        return _verb(first, rest)
    if stem == text and _is_noun_phrase(text):
        return [Predicate("noun", words.singular(text))]
    return [Predicate("state", stem)]


def _is_verb(first: str, rest: list[str]) -> bool:
    """A word such as "treats" is taken for a verb though it could be a plural, unless as in "languages spoken"."""
    if words.has_form(first, "VBD") and rest[-1:] != ["by"]:  # "starred in" is active, and "located in" is not
        return (
            not rest
            or rest[-1] not in PREPOSITIONS
            or not words.has_form(first, "VBN")
            or words.lemma(first, "VERB") in INTRANSITIVE
        )
    return words.has_form(first, "VBZ") and not (rest and words.has_form(rest[0], "VBN") and len(rest) == 1)


def _is_noun_phrase(text: str) -> bool:
    head = text.partition(" of ")[0].split()
    return words.is_noun(head[-1]) and text.split()[-1] not in PREPOSITIONS and PREPOSITIONS.isdisjoint(head)


def _verb(first: str, rest: list[str]) -> list[Predicate]:
    verb = first if first in MODALS else str(words.lemma(first, "VERB"))
    last = max((place for place, word in enumerate(rest) if word in PREPOSITIONS), default=-1)
    noun = " ".join(word for word in rest[last + 1 :] if word not in ("the", "a", "an"))
    if noun and first not in MODALS and _is_noun_phrase(noun):
        noun = words.singular(noun)
        return [Predicate("verb", " ".join([verb, *rest[: last + 1]]), thing=noun), Predicate("noun", noun)]
    return [Predicate("verb", " ".join([verb, *rest]))]


def _derived(predicate: Predicate) -> list[Predicate]:
    """A thing that is "founded by" someone has a founder, and one that has a founder was founded by them."""
    if predicate.kind == "verb" and predicate.swapped and (doer := words.doer_of(predicate.text)):
        return [Predicate("noun", doer)]
    if predicate.kind == "noun" and (deed := words.deed_of(predicate.text)):
        return [Predicate("verb", f"{deed} in" if deed in INTRANSITIVE else deed, not predicate.swapped)]
    return []
