"""Path questions: start at a node and follow relations in turn.

The task must be unanswerable without following the path. So the wrong options are drawn to tempt each shortcut, and of
the questions that an entity offers, the one is taken that keeps every shortcut nearest to chance. That choice never
looks at what an arm's retriever would find, unless `answerable_only` asks for it.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from random import Random
from typing import ClassVar

import numpy as np

from graphstore.graph import Ints
from graphstore.paths.adjacency import ANY, Route, among
from kernel.questions import MOST_TRUE_NODES, Question, Split
from kernel.tasks.generated.task import Asker, Generated
from kernel.tasks.shortcuts import template_of

OPTIONS = 8
PATIENCE = 30  # walks in a row that give no new question, before an entity is taken to have no more
TRIES = 12  # draws from one pool of wrong options
MOST_OFFERS = 8  # that are weighed for one held-out question
SLACK = 0.25  # an offer that adds less than this to the squared drift from chance is good enough

Pool = Callable[[], int | None]  # draws a node that might serve as a wrong option


class PathQuestions(Generated):
    unbalanced: ClassVar[frozenset[str]] = frozenset()  # shortcuts that the task leaves open on purpose

    @abstractmethod
    def worded(self, asker: Asker, entity: int, path: Sequence[int], split: Split, rng: Random) -> str: ...

    @abstractmethod
    def pools(self, draws: Draws) -> list[tuple[Pool, int]]:
        """Return where wrong options come from, in order, each with the most that it gives."""

    def fits(self, path: Sequence[int], split: Split) -> bool:
        return True

    def ask(self, asker: Asker, entity: int, split: Split, rng: Random) -> Iterator[Question]:
        seen: set[tuple[int, ...]] = set()
        misses = 0
        while misses < PATIENCE:
            misses += 1
            path, end = self._walk(asker, entity, [ANY] * self.path_hops, rng)
            if end is None or end == entity or not asker.usable[end] or tuple(path) in seen:
                continue
            seen.add(tuple(path))
            if self.fits(path, split) and (question := self._question(asker, entity, path, end, split, rng)):
                misses = 0
                yield question

    def _walk(self, asker: Asker, entity: int, path: Sequence[int], rng: Random) -> tuple[list[int], int | None]:
        return (
            _walk_nearby(asker, entity, path, rng) if self.answerable_only else asker.adjacency.walk(entity, path, rng)
        )

    def _question(
        self, asker: Asker, entity: int, path: list[int], right: int, split: Split, rng: Random
    ) -> Question | None:
        true = asker.adjacency.ends(Route([entity], path))
        text, others = self.worded(asker, entity, path, split, rng), true[(true != entity) & (true != right)]
        question = Question(
            text,
            [asker.names[right]],
            0,
            entity,
            [right],
            sorted([right, *others[: MOST_TRUE_NODES - 1].tolist()]),
            path,
            mentions=[asker.mention(text, entity)],
        )
        if split == "train":  # only the right answer is ever trained on
            return question
        draws = Draws(asker, question, lambda pattern: self._walk(asker, entity, pattern, rng)[1], rng)
        options, taken = [right], {asker.names[entity], asker.names[right]}
        for pool, most in self.pools(draws):
            fresh = (node for node in (pool() for _ in range(TRIES * most)) if _is_wrong(asker, node, true, taken))
            for node in islice(fresh, min(most, OPTIONS - len(options))):
                assert node is not None
                options.append(node)
                taken.add(asker.names[node])
        if len(options) < OPTIONS:
            return None
        rng.shuffle(options)
        return question._replace(
            options=[asker.names[node] for node in options], option_nodes=options, answer=options.index(right)
        )

    def choose(self, asker: Asker, offers: Iterator[Iterator[Question]]) -> Iterator[Question | None]:
        drift = Counter[str]()  # each shortcut's right answers so far, less what chance would give
        passed_over: dict[Iterator[Question], list[tuple[Question, dict[str, float]]]] = {}

        def weighed(question: Question) -> tuple[Question, dict[str, float]]:
            credits = asker.shortcuts.credits(question)
            return question, {
                name: credit - 1 / OPTIONS for name, credit in credits.items() if name not in self.unbalanced
            }

        def cost(offer: tuple[Question, dict[str, float]]) -> float:
            return sum((drift[name] + gain) ** 2 - drift[name] ** 2 for name, gain in offer[1].items())

        for offer in offers:
            held = passed_over.setdefault(offer, [])
            while (
                len(held) < MOST_OFFERS and min(map(cost, held), default=SLACK) >= SLACK and (new := next(offer, None))
            ):
                held.append(weighed(new))
            if best := min(held, key=cost, default=None):
                held.remove(best)
                drift.update(best[1])
            yield best and best[0]


def _walk_nearby(asker: Asker, entity: int, path: Sequence[int], rng: Random) -> tuple[list[int], int | None]:
    """Walk among the nodes that spreading activation retrieves."""
    evidence, inside = asker.untrained.around((entity,))
    taken, end = inside.walk(0, path, rng)
    return taken, None if end is None else int(evidence.nodes[end])


class Draws:
    """Ways to draw a wrong option for one question. What they give may still be a true answer, and is checked."""

    def __init__(
        self, asker: Asker, question: Question, walk: Callable[[Sequence[int]], int | None], rng: Random
    ) -> None:
        self.asker, self.question, self.path, self.walk, self.rng = asker, question, question.path, walk, rng

    def other_last_relation(self) -> int | None:
        return self.walk([*self.path[:-1], ANY])

    def other_first_relation(self) -> int | None:
        return self.walk([ANY, *self.path[1:]])

    def other_last_relation_nearby(self) -> int | None:
        return _walk_nearby(self.asker, self.question.entity, [*self.path[:-1], ANY], self.rng)[1]

    def other_first_relation_nearby(self) -> int | None:
        return _walk_nearby(self.asker, self.question.entity, [ANY, *self.path[1:]], self.rng)[1]

    def as_far(self) -> int | None:
        return self.walk([ANY] * len(self.path))

    def nearby_of_the_same_type(self) -> int | None:
        """Draw a retrieved node that the last relation also leads to, from somewhere else."""
        return self._one_of(self._nearby_ends)

    @cached_property
    def _nearby_ends(self) -> Ints:
        evidence, inside = self.asker.shortcuts.around((self.question.entity,))
        return np.asarray(evidence.nodes[inside.tails[inside.edges[:, 1] == self.path[-1]]])

    def nearby(self) -> int | None:
        return self._one_of(self.asker.shortcuts.evidence(self.question).nodes)

    def same_path_elsewhere(self) -> int | None:
        """Draw an answer that training gave to this path, as often as it gave it."""
        counts = self.asker.shortcuts.table[template_of(self.asker.graph, self.question)]
        return (
            self.asker.linker.by_name[self.rng.choices(list(counts), list(counts.values()))[0]][0] if counts else None
        )

    def same_relation_elsewhere(self) -> int | None:
        """Draw by edge and not by node, so that a common answer is a common wrong option too."""
        return self._one_of(self.asker.adjacency.tails_of(self.path[-1]))

    def any_end_of_the_relation(self) -> int | None:
        return self._one_of(self.asker.ends_of(self.path[-1]))

    def any_node(self) -> int:
        return self.rng.randrange(len(self.asker.names))

    def _one_of(self, nodes: Ints) -> int | None:
        return int(nodes[self.rng.randrange(len(nodes))]) if len(nodes) else None


def _is_wrong(asker: Asker, node: int | None, true: Ints, taken: set[str]) -> bool:
    """An option that shares its name with a true answer would be right too."""
    if node is None or not asker.usable[node] or asker.names[node] in taken:
        return False
    return not among(np.array(asker.linker.by_name[asker.names[node]]), true).any()
