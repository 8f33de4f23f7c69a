"""A graph of invented firms and people, whose edges lead to well-known things. No model can know these edges.

Each split has a world of its own, so no path from a test entity meets anything that training has seen.
"""

from collections.abc import Iterator
from itertools import cycle
from random import Random
from typing import NamedTuple

from graphstore.graph import Graph, GraphBuilder, Relation
from kernel.questions import Split
from kernel.tasks import splits
from kernel.tasks.compose import facts

FIRM, PERSON = "firm", "person"
# Bridges are the unit of the statistics and there are few, while little has to be trained. So more are held out than
# other tasks hold out, and those that any task would hold out are among them.
SHARES: dict[Split, float] = {"test": 0.35, "train": 0.45, "dev": 0.2}
ONSETS = [
    "b",
    "br",
    "d",
    "dr",
    "f",
    "g",
    "gl",
    "h",
    "k",
    "kr",
    "l",
    "m",
    "n",
    "p",
    "qu",
    "r",
    "s",
    "st",
    "t",
    "tr",
    "v",
    "z",
]
VOWELS = ["a", "e", "i", "o", "u"]
ENDINGS = {
    FIRM: ["x", "nt", "ris", "lon", "tek", "rra", "dyn", "vex"],
    PERSON: ["n", "l", "ra", "th", "s", "na", "rd", "mir"],
}


class Link(NamedTuple):
    head: str
    tail: str
    name: str
    inverse: str
    phrases: list[str]  # each describes the tail, with {} for the head


LINKS = [
    Link(FIRM, "country", "is based in", "is the base of", ["the country where {} is based", "the home country of {}"]),
    Link(FIRM, "country", "exports to", "imports from", ["the country that {} exports to", "the export market of {}"]),
    Link(FIRM, "state", "is registered in", "has on its register", ["the state where {} is registered"]),
    Link(FIRM, "element", "refines", "is refined by", ["the element that {} refines", "the element refined by {}"]),
    Link(
        FIRM, "athlete", "sponsors", "is sponsored by", ["the athlete whom {} sponsors", "the athlete sponsored by {}"]
    ),
    Link(FIRM, PERSON, "was founded by", "founded", ["the founder of {}"]),
    Link(PERSON, "country", "was born in", "is the birthplace of", ["the country where {} was born"]),
    Link(PERSON, "state", "grew up in", "is the home state of", ["the state where {} grew up", "the home state of {}"]),
    Link(PERSON, "book", "is reading", "is read by", ["the book that {} is reading", "the book read by {}"]),
    Link(
        PERSON, "landmark", "painted", "was painted by", ["the landmark that {} painted", "the landmark painted by {}"]
    ),
    Link(PERSON, FIRM, "works for", "employs", ["the employer of {}"]),
]


def split_of(name: str) -> Split:
    place = splits.place_of(name)
    return "test" if place < SHARES["test"] else "dev" if place >= 1 - SHARES["dev"] else "train"


def invented(count: int, seed: int) -> Graph:
    """Return a graph with about `count` firms and as many people. Each has one edge of each of its relations."""
    builder, rng = GraphBuilder(), Random(seed)
    source = builder.source("invented", "Invented at random by kg")
    for split, share in SHARES.items():
        names = {kind: [name for name in each if split_of(name) == split] for kind, each in facts.known().items()}
        for kind in (FIRM, PERSON):
            stream = _names(kind, split, rng)
            names[kind] = [next(stream) for _ in range(max(2, round(share * count)))]
        tails = {kind: cycle(rng.sample(each, len(each))) for kind, each in names.items()}
        for link in LINKS:
            relation = Relation(link.name, link.inverse, (link.head,), (link.tail,))
            for head in rng.sample(names[link.head], len(names[link.head])):
                ends = builder.node(link.head, head), builder.node(link.tail, next(tails[link.tail]))
                builder.edge(ends[0], relation, ends[1], sources=[source])
    return builder.build()


def _names(kind: str, split: Split, rng: Random) -> Iterator[str]:
    """Yield different names that belong to the split. A person has two words."""

    def word() -> str:
        syllables = [rng.choice(ONSETS) + rng.choice(VOWELS) for _ in range(2)]
        return "".join([*syllables, rng.choice(ENDINGS[kind])]).capitalize()

    seen = set()
    while True:
        name = word() if kind == FIRM else f"{word()} {word()}"
        if split_of(name) == split and name not in seen:
            seen.add(name)
            yield name
