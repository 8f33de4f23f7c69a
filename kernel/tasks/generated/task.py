"""What the tasks that make questions from a graph share: the entities, their splits and taking questions in turn."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice
from random import Random
from typing import Literal

from pydantic import Field

from graphstore.errors import InputError, suggestion
from graphstore.graph import Graph
from graphstore.linking import Linker
from graphstore.paths.adjacency import Adjacency, distinct
from kernel.questions import Question, Split
from kernel.tasks import splits
from kernel.tasks.shortcuts import Shortcuts
from kernel.tasks.summary import summarised
from kernel.tasks.task import QuestionSet, Task, TooFewQuestions

MOST_PER_ENTITY = 50
REFERENCE_QUESTIONS = 2000  # of training, against which held-out questions are drawn, whatever `train_items` is


def entities_of(task: FromGraph, graph: Graph) -> dict[Split, list[int]]:
    """Return the nodes that each split may ask about, in the order of the task's seed."""
    kinds = {node.kind for node in graph.nodes}
    for kind in sorted(set(task.source_kinds) - kinds):
        raise InputError(f"task.source_kinds: no node is a {kind!r}. {suggestion(kind, kinds)}")
    if task.source_half and not any(node.half == task.source_half for node in graph.nodes):
        raise InputError(f"task.source_half: this graph has no {task.source_half} half. Remove the key.")
    dealt = splits.deal(node.name for node in graph.nodes)
    entities: dict[Split, list[int]] = {"train": [], "dev": [], "test": []}
    for index, node in enumerate(graph.nodes):
        if (
            node.kind in (task.source_kinds or kinds)
            and task.source_half in ("", node.half)
            and task.can_say(node.name)
        ):
            entities[dealt[node.name]].append(index)
    for each in entities.values():
        Random(task.seed).shuffle(each)
    return entities


class Asker:
    """A graph, ready to be asked about."""

    def __init__(self, task: Generated, graph: Graph) -> None:
        self.task, self.graph, self.adjacency, self.linker = task, graph, Adjacency.of(graph), Linker(graph)
        self.names, self.words = [node.name for node in graph.nodes], graph.wordings
        self.usable = list(map(task.can_say, self.names))
        self.ends_of = cache(lambda relation: distinct(self.adjacency.tails_of(relation)))
        self.reference: list[Question] = []
        self.entities = entities_of(task, graph)

    def is_named_alone(self, node: int) -> bool:
        """Say whether its name, in quotes, tells which node is meant."""
        return self.usable[node] and '"' not in self.names[node] and self.linker.by_name[self.names[node]] == [node]

    def mention(self, text: str, node: int) -> tuple[int, int, list[int]]:
        start = text.index(f'"{self.names[node]}"') + 1
        return start, start + len(self.names[node]), [node]

    @cached_property
    def untrained(self) -> Shortcuts:
        return Shortcuts(self.graph, [], self.task.retrieved_nodes, self.task.retrieval_hops)

    @cached_property
    def shortcuts(self) -> Shortcuts:
        """These are fitted on the reference questions, so they are for the held-out splits only."""
        return Shortcuts(self.graph, self.reference, self.task.retrieved_nodes, self.task.retrieval_hops)


class FromGraph(Task):
    """A task that writes its own questions."""

    train_items: int = Field(default=2000, ge=1, le=1_000_000)
    """Training questions. A smaller number gives the first of a larger number's, and the same dev and test."""
    eval_items: int = Field(default=400, ge=2, le=100_000)
    """Test questions. The dev split has as many again."""
    source_kinds: list[str] = Field(default_factory=list)
    """Kinds of node to ask about. Empty means all."""
    source_half: Literal["", "machine", "cognition"] = ""
    """The half of the canonical graph to ask about. Empty means all."""
    longest_name: int = Field(default=40, ge=1, le=200)
    """Nodes with longer names, in characters, are never asked about or offered as an option."""

    def can_say(self, name: str) -> bool:
        return 0 < len(name) <= self.longest_name and name.isprintable()

    def advice(self, graph: Graph, available: int) -> str | None:
        """Say what to do when asking for fewer questions would be no real remedy."""
        return None if available else "Use a larger graph."

    @abstractmethod
    def drawn(self, graph: Graph) -> dict[Split, list[Question]]:
        """Return each split's questions, which may be fewer than were asked for."""

    def generate(self, graph: Graph) -> QuestionSet:
        return summarised(self, graph, self.enough(graph))

    def enough(self, graph: Graph) -> dict[Split, list[Question]]:
        """Return the questions, not yet measured. Refuse a graph that gives fewer than were asked for."""
        made = self.drawn(graph)
        held_out = min(len(made["dev"]), len(made["test"]))
        if held_out == self.eval_items and len(made["train"]) >= self.train_items:
            return made
        advice = self.advice(graph, min(held_out, len(made["train"])))
        raise TooFewQuestions(
            f"The graph ({len(graph.nodes):,} nodes, {len(graph.relations)} relations) is too small: it gives "
            f"{len(made['train']):,} training and {held_out:,} test questions of the kind {self.kind}, in splits that "
            "share no topic entity.",
            advice,
            len(made["train"]),
            held_out,
        )


class Generated(FromGraph):
    """Its questions have options, and each entity is asked about in turn."""

    answerable_only: bool = False
    """Keep a question only when its path and its options are among the nodes that spreading activation retrieves."""

    @abstractmethod
    def ask(self, asker: Asker, entity: int, split: Split, rng: Random) -> Iterator[Question]:
        """Yield different questions about one entity, for as long as it has any."""

    def choose(self, asker: Asker, offers: Iterator[Iterator[Question]]) -> Iterator[Question | None]:
        """Take one held-out question from each offer in turn, or None from an entity that has no more."""
        return (next(offer, None) for offer in offers)

    def drawn(self, graph: Graph) -> dict[Split, list[Question]]:
        asker = Asker(self, self.visible(graph))
        train = list(islice(self._in_turn(asker, "train"), max(self.train_items, REFERENCE_QUESTIONS)))
        asker.reference = train[:REFERENCE_QUESTIONS]
        made: dict[Split, list[Question]] = {
            split: list(islice(self._in_turn(asker, split), self.eval_items)) for split in ("test", "dev")
        }
        made["train"] = train[: self.train_items]
        return made

    def _in_turn(self, asker: Asker, split: Split) -> Iterator[Question]:
        """Entities are the unit of the statistics, so each gives one question before any gives a second."""
        waiting: deque[tuple[Iterator[Question], int]] = deque()
        turn: list[tuple[Iterator[Question], int]] = []

        def offers() -> Iterator[Iterator[Question]]:
            for entity in filter(asker.is_named_alone, asker.entities[split]):
                turn[:] = [(self.ask(asker, entity, split, Random(f"{self.seed} {asker.names[entity]}")), 1)]
                yield turn[0][0]
            while waiting:
                turn[:] = [waiting.popleft()]
                yield turn[0][0]

        for question in Generated.choose(self, asker, offers()) if split == "train" else self.choose(asker, offers()):
            if question:
                if turn[0][1] < MOST_PER_ENTITY:
                    waiting.append((turn[0][0], turn[0][1] + 1))
                yield question
