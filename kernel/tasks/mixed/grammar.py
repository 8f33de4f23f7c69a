"""From a path of relations to a question in English. A noun phrase grows by one relation at a time."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from kernel.tasks.mixed import words
from kernel.tasks.mixed.predicates import MODALS, Predicate

TOPIC, OTHER_TOPIC = "\x00", "\x01"  # stand for the topics' names until a question is whole
PASSIVE_SHARE, PEER_WORDING_SHARE = 0.35, 0.6
RESERVED_SHARE = 0.25  # of each list of wordings, where dev and test have some of their own

# {x} is what is known, {wh} a question word, {which} a question word with a noun, and {things} the noun alone.
# A verb has the forms {do}, {does}, {did} and {done}, and {verb} agrees with {x}.
QUESTIONS = {
    ("verb", "object"): [
        "{wh} {aux} {x} {do}",
        "{which} {aux} {x} {do}",
        "{x} {verb} {wh}",
        "{wh} did {x} {do}",
        "{x} {did} {which}",
        "{which} did {x} {do}",
        "{wh} {have} {x} {done}",
        "{wh} is it that {x} {verb}",
    ],
    ("verb", "subject"): ["{wh} {does} {x}", "{wh} {did} {x}", "{which} {did} {x}", "{wh} is it that {does} {x}"],
    ("passive", "object"): ["{wh} is {done} by {x}", "{which_is} {done} by {x}", "{wh} was {done} by {x}"],
    ("passive", "subject"): ["{wh} {is} {x} {done} by", "{x} {was} {done} by {wh}", "by {which} {was} {x} {done}"],
    ("state", "object"): [
        "{wh} {is} {x} {state}",
        "{which} {is} {x} {state}",
        "{x} {is} {state} {which}",
        "{x} {was} {state} {wh}",
    ],
    ("state", "subject"): ["{wh} is {state} {x}", "{which_is} {state} {x}", "{wh} was {state} {x}"],
    ("noun", "object"): [
        "{wh} is the {noun} of {x}",
        "what are the {nouns} of {x}",
        "{wh} is {xs} {noun}",
        "which {noun} {aux} {x} have",
        "what {noun} {is} {x}",
        "{x} {have} which {nouns}",
        "{wh} is listed as the {noun} for {x}",
        "{xs} {noun} is {wh}",
    ],
    ("noun", "subject"): [
        "{wh} has {x} as its {noun}",
        "{x} {is} the {noun} of {which}",
        "{which} {is} {x} {a_noun} of",
        "whose {noun} {is} {x}",
    ],
}
PHRASES = {
    ("verb", "object"): ["the {things} that {x} {verb}", "the {things} {x} {did}", "whatever {x} {verb}"],
    ("verb", "subject"): ["the {things} that {do} {x}", "the {things} {who} {did} {x}", "anything that {does} {x}"],
    ("passive", "object"): ["the {things} {done} by {x}", "{things} that were {done} by {x}"],
    ("state", "object"): ["the {things} that {x} {is} {state}", "whatever {x} {is} {state}"],
    ("state", "subject"): [
        "the {things} that are {state} {x}",
        "{things} which are {state} {x}",
        "anything that is {state} {x}",
    ],
    ("noun", "object"): ["the {noun} of {x}", "the {nouns} of {x}", "{xs} {noun}", "{xs} {nouns}"],
    ("noun", "subject"): [
        "the {things} whose {noun} {is} {x}",
        "the {things} with {x} as {noun}",
        "{things} that have {x} as {a_noun}",
    ],
}
# A relation there and back again leads to a node's peers.
PEERS = {
    "noun": [
        "the {things} with the same {noun} as {x}",
        "the {things} that share {a_noun} with {x}",
        "other {things} whose {nouns} are also {nouns} of {x}",
        "{things} that have {nouns} in common with {x}",
    ],
    "verb": [
        "the other {things} that {do} the same {others} as {x}",
        "the {things} {who} {did} {others} together with {x}",
        "the {things} {who} co-{did} something with {x}",
    ],
    "passive": [
        "the other {things} {done} by the same {others} as {x}",
        "{things} that were also {done} by whoever {did} {x}",
    ],
    "state": ["the other {things} that are {state} the same {others} as {x}"],
}
REQUESTS = [
    "what are {x}",
    "name {x}",
    "list {x}",
    "which are {x}",
    "tell me {x}",
    "give me {x}",
    "can you find {x}",
    "I am looking for {x}",
]
BOTH = [
    "what is among both {x} and {y}",
    "which of {x} are also {y}",
    "name something that is one of {x} and one of {y}",
    "what do {x} and {y} have in common",
]
BOTH_CLAUSES = ["{wh} {x} and {y}", "name anything that {x} and also {y}", "{wh} both {x} and {y}"]
DEFINITIONS = [
    "what is {x}",
    "define {x}",
    "what does {x} mean",
    "describe {x}",
    "what is the definition of {x}",
    "explain {x}",
    "how is {x} defined",
    "what is meant by {x}",
]


class Vocabulary(NamedTuple):
    """The words for one relation. A list holds a word as often as it should be drawn."""

    predicates: Sequence[Predicate]
    things: tuple[Sequence[str], Sequence[str]] = (("thing",), ("thing",))  # nouns for its heads, and for its tails
    question_words: tuple[Sequence[str], Sequence[str]] = (("what",), ("what",))


class Hop(NamedTuple):
    vocabulary: Vocabulary
    forwards: bool


class Phrase(NamedTuple):
    text: str
    is_plural: bool = False


class Grammar:
    def __init__(self, rng: Random, reserved: bool | None = None) -> None:
        """With `reserved`, use only the wordings that are kept out of training, or only the others."""
        self.rng, self.reserved = rng, reserved

    def _pick(self, wordings: Sequence[str]) -> str:
        cut = len(wordings) - round(RESERVED_SHARE * len(wordings) + 0.01) * (len(wordings) > 2)
        own = wordings if self.reserved is None else wordings[cut:] if self.reserved else wordings[:cut]
        return self.rng.choice(own or wordings)

    def question(self, hops: Sequence[Hop]) -> str:
        if self.rng.random() < (0.5 if ends_at_peers(hops) else 0.15):
            wanted = self.phrase(hops)
            return self._pick([each for each in REQUESTS if wanted.is_plural or " are " not in each]).format(
                x=wanted.text
            )
        predicate = self.rng.choice(hops[-1].vocabulary.predicates)
        voice = _voice(predicate, hops[-1], passive=self.rng.random() < PASSIVE_SHARE)
        return self._worded(QUESTIONS[voice], predicate, hops[-1], self.phrase(hops[:-1])).text

    def definition(self) -> str:
        return self._pick(DEFINITIONS).format(x=TOPIC)

    def both(self, one: Hop, other: Hop) -> str:
        clauses = [self._clause(hop, topic) for hop, topic in ((one, TOPIC), (other, OTHER_TOPIC))]
        if all(clauses):
            wh = self.rng.choice(one.vocabulary.question_words[one.forwards])
            return self._pick(BOTH_CLAUSES).format(wh=wh if wh == "who" else "what", x=clauses[0], y=clauses[1])
        x, y = self.phrase([one]).text, self.phrase([other]).text.replace(TOPIC, OTHER_TOPIC)
        return self._pick(BOTH).format(x=x, y=y)

    def _clause(self, hop: Hop, topic: str) -> str | None:
        """Say what the answer does, or is, to the topic."""
        predicate = self.rng.choice(hop.vocabulary.predicates)
        kind, asked = _voice(predicate, hop, passive=hop.forwards != predicate.swapped)
        wording = {
            ("verb", "subject"): "{does} {x}",
            ("passive", "object"): "is {done} by {x}",
            ("state", "subject"): "is {state} {x}",
            ("noun", "subject"): "has the {noun} {x}",
            ("noun", "object"): "is {a_noun} of {x}",
        }.get((kind, asked))
        return wording and wording.format_map(self._parts(predicate, hop, Phrase(topic)))

    def phrase(self, hops: Sequence[Hop]) -> Phrase:
        """Describe the nodes that some hops lead to."""
        if not hops:
            return Phrase(TOPIC)
        hop = hops[-1]
        predicate = self.rng.choice(hop.vocabulary.predicates)
        asks_object = hop.forwards != predicate.swapped
        kind, asked = _voice(predicate, hop, passive=asks_object)
        if ends_at_peers(hops) and (kind == "passive" or asked == "subject") and self.rng.random() < PEER_WORDING_SHARE:
            return self._worded(PEERS[kind], predicate, hop, self.phrase(hops[:-2]))
        # A clause inside a clause is hard to read, so what is known comes last wherever it can.
        voice = _voice(predicate, hop, passive=asks_object and (len(hops) > 1 or self.rng.random() < 0.5))
        return self._worded(PHRASES[voice], predicate, hop, self.phrase(hops[:-1]))

    def _worded(self, wordings: Sequence[str], predicate: Predicate, hop: Hop, known: Phrase) -> Phrase:
        """A possessive goes only on a short phrase, and a modal verb has no participle."""
        unfit = ["{xs}"] * (known.is_plural or not known.text.startswith(TOPIC))
        unfit += ["{aux}", "did {x}", "{done}"] * (predicate.text.split()[0] in MODALS)
        wording = self._pick([each for each in wordings if not any(part in each for part in unfit)])
        is_single = wording.startswith(("whatever", "anything", "the {noun} ")) or wording == "{xs} {noun}"
        return Phrase(wording.format_map(self._parts(predicate, hop, known)), not is_single)

    def _parts(self, predicate: Predicate, hop: Hop, known: Phrase) -> dict[str, str]:
        rng, (first, *rest), many = self.rng, predicate.text.split(), known.is_plural
        asks_object = hop.forwards != predicate.swapped
        thing = predicate.thing if predicate.thing and asks_object else rng.choice(hop.vocabulary.things[hop.forwards])
        wh, one = rng.choice(hop.vocabulary.question_words[hop.forwards]), rng.random() < 0.4
        which = f"{rng.choice(['which', 'what'])} {thing if one else words.plural(thing)}"

        def verb(tag: str) -> str:
            return " ".join([first if first in MODALS or predicate.kind != "verb" else words.form(first, tag), *rest])

        return {
            "x": known.text,
            "xs": f"{known.text}'s",
            "wh": wh,
            "who": "who" if wh == "who" else "that",
            "which": which,
            "which_is": f"{which} {'is' if one else 'are'}",
            "things": words.plural(thing),
            "others": words.plural(rng.choice(hop.vocabulary.things[not hop.forwards])),
            **dict(
                zip(
                    ("aux", "is", "was", "have"),
                    ("do are were have" if many else "does is was has").split(),
                    strict=True,
                )
            ),
            "do": verb("VB"),
            "does": verb("VBZ"),
            "did": verb("VBD"),
            "done": verb("VBN"),
            "verb": verb("VB" if many else "VBZ"),
            "state": predicate.text,
            "noun": predicate.text,
            "nouns": words.plural(predicate.text) if predicate.kind == "noun" else "",
            "a_noun": words.with_article(predicate.text),
        }


def _voice(predicate: Predicate, hop: Hop, *, passive: bool) -> tuple[str, str]:
    """Return the kind of wording, and which end of the predicate the hop asks for."""
    is_passive = passive and predicate.kind == "verb" and " " not in predicate.text
    return "passive" if is_passive else predicate.kind, "object" if hop.forwards != predicate.swapped else "subject"


def ends_at_peers(hops: Sequence[Hop]) -> bool:
    return len(hops) > 1 and hops[-1].vocabulary is hops[-2].vocabulary and hops[-1].forwards != hops[-2].forwards
