"""What the tasks that make questions from a graph share: sources, options, splits and the summary."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain, filterfalse, islice, zip_longest
from random import Random
from typing import Any, Literal

from pydantic import Field

from graphstore.errors import InputError, suggestion
from graphstore.graph import Graph
from graphstore.linking import Linker
from graphstore.spreading import SpreadingActivation
from kernel.questions import Question, Split
from kernel.tasks.shortcuts import shortcut_scores
from kernel.tasks.task import QuestionSet, Task, TooFewQuestions
from kernel.tasks.walking import Walker

OPTIONS = 8
MOST_PER_SOURCE = 50
COVERAGE_SAMPLE = 100  # sources


class Asker:
    """A graph, ready to be asked about."""

    def __init__(self, task: "Generated", graph: Graph) -> None:
        self.graph, self.rng = graph, Random(task.seed)
        self.retriever, self.linker = SpreadingActivation(graph), Linker(graph)
        self.walker, self.words = Walker(graph.triples, len(graph.relations)), graph.wordings
        self.names = [node.name for node in graph.nodes]
        self.usable = [0 < len(name) <= task.longest_name and name.isprintable() for name in self.names]
        kinds = {node.kind for node in graph.nodes}
        for kind in sorted(set(task.source_kinds) - kinds):
            raise InputError(f"task.source_kinds: no node is a {kind!r}. {suggestion(kind, kinds)}")
        if task.source_half and not any(node.half == task.source_half for node in graph.nodes):
            raise InputError(f"task.source_half: this graph has no {task.source_half} half. Remove the key.")
        self.sources = [
            index
            for index, node in enumerate(graph.nodes)
            if node.kind in (task.source_kinds or kinds) and task.source_half in ("", node.half) and self.usable[index]
        ]
        self.rng.shuffle(self.sources)

    def is_named_alone(self, node: int) -> bool:
        """Whether its name, in quotes, says which node is meant."""
        return self.usable[node] and self.linker.link(f'"{self.names[node]}"') == [node]

    def pool(self, nodes: Iterable[int]) -> dict[str, int]:
        """Those that can be options, by name."""
        return {self.names[node]: node for node in sorted(nodes) if self.usable[node]}

    def draw(self, pool: dict[str, int], count: int, taken: set[str]) -> list[int]:
        """Up to `count` nodes whose names are not taken; their names then are."""
        free = list(filterfalse(taken.__contains__, pool))
        names = self.rng.sample(free, min(count, len(free)))
        taken.update(names)
        return [pool[name] for name in names]

    def question(
        self, text: str, source: int, path: Sequence[int], right: int, wrong: list[int], true: Iterable[int]
    ) -> Question:
        options = [right, *wrong]
        self.rng.shuffle(options)
        names = [self.names[node] for node in options]
        return Question(text, names, options.index(right), source, options, sorted(set(true) - {source}), list(path))


class Generated(Task):
    train_items: int = Field(default=2000, ge=1, le=1_000_000)
    """Training questions."""
    eval_items: int = Field(default=400, ge=2, le=100_000)
    """Test questions. The dev split has as many again."""
    answerable_only: bool = True
    """Keep a question only when all that it takes to answer is among the retrieved nodes."""
    source_kinds: list[str] = Field(default_factory=list)
    """Kinds of node to ask about. Empty means all."""
    source_half: Literal["", "machine", "cognition"] = ""
    """The half of the canonical graph to ask about. Empty means all."""
    longest_name: int = Field(default=40, ge=1, le=200)
    """Nodes with longer names, in characters, are never a source or an option."""

    @abstractmethod
    def ask(self, asker: Asker, source: int, *, answerable_only: bool) -> list[Question]:
        """Every question about one source."""

    def fits(self, question: Question, split: Split) -> bool:
        return True

    def word(self, asker: Asker, question: Question, split: Split) -> Question:
        """The question in its final words, once its split is known."""
        return question

    def advice(self, graph: Graph, available: int) -> str | None:
        """What to do when asking for fewer questions would be no real remedy."""
        return None if available else "Use a larger graph."

    def generate(self, graph: Graph) -> QuestionSet:
        asker = Asker(self, graph)
        wanted: dict[Split, int] = {"test": self.eval_items, "dev": self.eval_items, "train": self.train_items}
        total = sum(wanted.values())
        each = (
            self.ask(asker, s, answerable_only=self.answerable_only) for s in asker.sources if asker.is_named_alone(s)
        )
        # Stopping at one source per question bounds the work on a large graph.
        by_source = [asker.rng.sample(q, min(len(q), MOST_PER_SOURCE)) for q in islice(filter(None, each), total)]
        # Sources are the unit of the statistics, so dev and test get as many as training can spare.
        for per_source in (1, 2, 3, 5, 8, 13, 21, MOST_PER_SOURCE):
            splits = self._deal(by_source, wanted, per_source)
            if all(len(splits[split]) == count for split, count in wanted.items()):
                splits = {split: [self.word(asker, q, split) for q in questions] for split, questions in splits.items()}
                return QuestionSet(splits, self._summary(asker, splits))
        available = sum(map(len, by_source))
        advice = self.advice(graph, available)
        raise TooFewQuestions(
            f"The graph ({len(graph.nodes):,} nodes, {len(graph.relations)} relations) is too small: it gives "
            f"{available:,} {self.kind} questions about {len(by_source):,} sources, and the spec asks for {total:,} "
            f"({self.train_items:,} train, {self.eval_items:,} dev, {self.eval_items:,} test) in splits that share "
            f"no source. {advice or 'Lower task.train_items and task.eval_items, or use a larger graph.'}",
            0 if advice else available,
        )

    def _deal(
        self, by_source: list[list[Question]], wanted: dict[Split, int], per_source: int
    ) -> dict[Split, list[Question]]:
        """Give each source to the split that is furthest from full; then take from its sources in turn.

        Dev and test use at most `per_source` of a source's questions.
        """
        sources: dict[Split, list[list[Question]]] = {split: [] for split in wanted}
        held = dict.fromkeys(wanted, 0)
        for questions in by_source:
            for split in sorted(wanted, key=lambda name: held[name] / wanted[name]):
                if fitting := [question for question in questions if self.fits(question, split)]:
                    sources[split].append(fitting if split == "train" else fitting[:per_source])
                    held[split] += len(sources[split][-1])
                    break
        return {
            split: list(islice(filter(None, chain.from_iterable(zip_longest(*sources[split]))), count))
            for split, count in wanted.items()
        }

    def _summary(self, asker: Asker, splits: dict[Split, list[Question]]) -> dict[str, Any]:
        """Coverage is the share of the questions that the full graph offers which fit in the retrieved nodes."""
        sample = list(islice(filter(asker.is_named_alone, asker.sources), COVERAGE_SAMPLE))
        fitting, possible = (
            sum(len(self.ask(asker, s, answerable_only=only)) for s in sample) for only in (True, False)
        )
        return {
            "chance": 1 / len(splits["test"][0].options),
            "coverage": min(1, fitting / possible) if possible else 1,
            "shortcuts": shortcut_scores(asker.graph, asker.retriever, splits, self.retrieved_nodes),
        }
