"""Drawing questions of each kind from a graph, with the path that each asks for."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from random import Random

import numpy as np

from graphstore.graph import Ints
from graphstore.linking import Linker
from graphstore.paths.adjacency import ANY, Adjacency, Route, by_relation, without_repeats
from kernel.questions import MOST_TRUE_NODES, UNANSWERABLE, UNKNOWN, Question, framed
from kernel.tasks.mixed import derived, predicates, words
from kernel.tasks.mixed.grammar import OTHER_TOPIC, TOPIC, Grammar, Hop, Vocabulary

KINDS = {
    "one hop": 30,
    "two hops": 21,
    "three hops": 13,
    "two constraints": 8,
    "ancestors": 4,
    "attribute": 7,
    "definition": 4,
    "no such path": 5,
    "no such relation": 6,
    "no such node": 2,
}
HOPS = {"one hop": 1, "two hops": 2, "three hops": 3}
PEER_SHARE = 0.4  # of longer paths, in which one relation is followed there and back
MOST_RIGHT = 0.1  # of the nodes that a question's last relation leads to anywhere
MOST_ALIKE = 0.05  # of the questions, that one node answers
PATIENCE = 150  # failures in a row, after which a graph is taken to have no more questions of a kind
# Relations that a question may ask for and a graph may lack. One that shares a word with the graph's is not used.
STRANGE = """colour; weight; price; height; owner; mascot; motto; nickname; founder; budget; flavour; address; speed;
age; salary; temperature; sponsor; shape; lifespan; logo; smell; popularity; opposite; etymology; mood; reputation;
inventor; eats; teaches; sells; admires; visits; sings; repairs; paints; fears; marries; carries; defeats; imitates;
insures; is buried in; is painted on; is famous for; is afraid of; is banned in; is named after; is paid by;
is allergic to"""


class Writer:
    def __init__(
        self, linker: Linker, vocabularies: Sequence[Vocabulary], entities: Sequence[int], rng: Random, *, scored: bool
    ) -> None:
        """The `linker`'s graph has its derived edges, and `entities` are the topics that may be asked about.

        Questions that will be `scored` must be hard to guess: few nodes answer each, and no node answers many.
        """
        self.scored, self.answered, graph = scored, Counter[int](), linker.graph
        self.graph, self.vocabularies, self.entities, self.rng = graph, vocabularies, entities, rng
        self.adjacency, self.linker, self.count = Adjacency.of(graph), linker, len(graph.relations)
        groups = without_repeats(self.adjacency.groups)
        nodes, relations = np.divmod(groups[np.isin(groups // (2 * self.count), entities)], 2 * self.count)
        having = enumerate(by_relation(nodes, relations, 2 * self.count))
        self.having = {relation: own for relation, own in having if len(own)}
        self.families: dict[str, tuple[list[int], list[float]]] = {}  # each one's relations and cumulative weights
        for family in set(map(self._family, self.having)):
            own = [relation for relation in self.having if self._family(relation) == family]
            self.families[family] = own, list(accumulate(len(self.having[each]) ** 0.3 for each in own))
        self.uses, self.ends_of = Counter[int](), np.bincount(groups % (2 * self.count), minlength=2 * self.count)
        taken = {
            words.lemma(w, p)
            for each in vocabularies
            for one in each.predicates
            for w in one.text.split()
            for p in ("NOUN", "VERB")
        }
        strange = [predicates.of_relation(each.strip(), "also") for each in STRANGE.split(";")]
        self.strange = [Vocabulary(each) for each in strange if not any(_lemmas(one.text) & taken for one in each)]

    def questions(self, grammar: Grammar, kinds: Sequence[str]) -> Iterator[Question]:
        """Yield different questions, for as long as the graph has any that it can answer."""
        weights, seen, misses = {kind: KINDS[kind] for kind in kinds}, set(), Counter[str]()
        while any(not kind.startswith("no such") for kind in weights):
            [kind] = self.rng.choices(list(weights), list(weights.values()))
            while misses[kind] < PATIENCE and ((found := self._draw(kind, grammar)) is None or found.text in seen):
                misses[kind] += 1
            if misses[kind] == PATIENCE or found is None:
                del weights[kind]
                continue
            misses[kind] = 0
            seen.add(found.text)
            self.uses[found.entity] += 1
            self.answered.update(found.true_nodes)
            yield found._replace(tags=[kind, *[UNANSWERABLE] * kind.startswith("no such")])

    def _family(self, relation: int) -> str:
        own = self.graph.relations[relation % self.count]
        special = {derived.DEFINITION: "definition", derived.ANCESTOR: "ancestors"}
        return special.get(own) or ("attribute" if derived.is_attribute(own) else "edge")

    def _start(self, family: str) -> tuple[int, int] | None:
        """Draw a relation, with a lean to the rare ones, and of a few of its nodes the least asked about."""
        if family not in self.families:
            return None
        relations, weights = self.families[family]
        [relation] = self.rng.choices(relations, cum_weights=weights)
        nodes = self.having[relation]
        return min((int(nodes[self.rng.randrange(len(nodes))]) for _ in range(4)), key=self.uses.__getitem__), relation

    def _hop(self, relation: int) -> Hop:
        return Hop(self.vocabularies[relation % self.count], relation < self.count)

    def _back(self, relation: int) -> int:
        return (relation + self.count) % (2 * self.count)

    def _draw(self, kind: str, grammar: Grammar) -> Question | None:
        if not (start := self._start(kind if kind in ("definition", "ancestors", "attribute") else "edge")):
            return None
        entity, first = start
        if kind == "definition":
            return self._question(grammar.definition(), [entity], [[first]])
        if kind == "two constraints":
            return self._constrained(entity, first, grammar)
        if kind == "no such relation":
            hop = Hop(self.rng.choice(self.strange), self.rng.random() < 0.7) if self.strange else None
            hops = [self._hop(first)] * (self.rng.random() < 0.15)
            return hop and self._question(grammar.question([*hops, hop]), [entity], [[]], answerable=False)
        if kind == "no such path":
            return self._question(
                grammar.question([self._hop(first)]), [self.rng.choice(self.entities)], [[first]], answerable=False
            )
        if kind == "no such node":
            return self._of_no_node(grammar.question([self._hop(first)]), entity)
        path = self._path(entity, first, HOPS.get(kind, 1))
        return self._question(grammar.question(list(map(self._hop, path))), [entity], [path]) if path else None

    def _path(self, entity: int, first: int, hops: int) -> list[int] | None:
        pattern = [first, *[ANY] * (hops - 1)]
        if hops > 1 and self.rng.random() < PEER_SHARE:
            pattern[1] = self._back(first)
        path, end = self.adjacency.walk(entity, pattern, self.rng)
        families = list(map(self._family, path))
        return path if end is not None and {*families[1:-1], *families[1:]} <= {"edge", "attribute"} else None

    def _constrained(self, entity: int, first: int, grammar: Grammar) -> Question | None:
        """Each of the two constraints must rule something out."""
        answer = self.adjacency.walk(entity, [first], self.rng)[1]
        assert answer is not None
        [back], other = self.adjacency.walk(answer, [ANY], self.rng)
        assert other is not None
        paths = [[first], [self._back(back)]]
        if (
            other == entity
            or self._family(back) not in ("edge", "attribute")
            or not self.graph.nodes[other].name.isprintable()
        ):
            return None
        found = self._question(grammar.both(self._hop(first), self._hop(paths[1][0])), [entity, other], paths)
        alone = (len(self._ends([node], [path])) for node, path in zip((entity, other), paths, strict=True))
        return found if found and len(found.true_nodes) < min(alone) else None

    def _topic(self, node: int) -> list[int]:
        """A name stands for every node that has it, as it does when someone types it."""
        return self.linker.by_name[self.graph.nodes[node].name]

    def _ends(self, topics: Sequence[int], paths: Sequence[Sequence[int]]) -> Ints:
        routes = [Route(self._topic(node), path, True) for node, path in zip(topics, paths, strict=True) if path]
        return self.adjacency.common_ends(routes)

    def _question(
        self, text: str, topics: list[int], paths: list[list[int]], *, answerable: bool = True
    ) -> Question | None:
        nodes, ends = self.graph.nodes, self._ends(topics, paths)[:MOST_TRUE_NODES].tolist()
        if bool(ends) != answerable or len(ends) == MOST_TRUE_NODES:
            return None
        if self.scored and ends and self._is_guessable(ends, paths[0][-1]):
            return None
        ends = ends or [len(nodes) - 1]
        text, mentions = self._finished(text), []
        for mark, node in sorted(zip((TOPIC, OTHER_TOPIC), topics, strict=False), key=lambda pair: text.index(pair[0])):
            start, name = text.index(mark), nodes[node].name
            text = text.replace(mark, name)
            mentions.append((topics.index(node), (start, start + len(name), self._topic(node))))
        names = self.rng.sample(ends, len(ends))
        by_name = {nodes[node].name: node for node in names}
        return Question(
            text,
            list(by_name),
            0,
            topics[0],
            list(by_name.values()),
            ends,
            [],
            free=True,
            mentions=[mention for _, mention in sorted(mentions)],
            is_linked=True,
            paths=paths,
        )

    def _is_guessable(self, ends: list[int], last: int) -> bool:
        is_broad = len(ends) > max(1, MOST_RIGHT * int(self.ends_of[self._back(last)]))
        return is_broad or max(map(self.answered.__getitem__, ends)) > 1 + MOST_ALIKE * self.uses.total()

    def _of_no_node(self, text: str, like: int) -> Question | None:
        letters = list(self.graph.nodes[like].name)
        self.rng.shuffle(letters)
        if self.linker.mentions(name := "".join(letters).strip()) or self.linker.named(name):
            return None
        unknown = [len(self.graph.nodes) - 1]
        text = self._finished(text).replace(TOPIC, name)
        return Question(text, [UNKNOWN], 0, like, unknown, unknown, [], free=True, is_linked=True, paths=[[]])

    def _finished(self, text: str) -> str:
        """People type a question with or without its capital and its mark."""
        if self.rng.random() < 0.7:
            is_request = text.split()[0] in ("name", "list", "tell", "give", "define", "describe", "explain", "I")
            text = text[0].upper() + text[1:] + ("." if is_request else "?")
        return framed(text)


def _lemmas(text: str) -> set[str | None]:
    return {words.lemma(word, part) for word in text.split() for part in ("NOUN", "VERB")} - {None}
