"""Two-hop questions: start at a node, follow one relation and then another.

The task must be unanswerable without following the path. So the seven wrong options are two hops from
the source too: at least two by the right first relation only, at least two by the right last relation
only, and none is a true answer anywhere in the full graph.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from random import Random

import numpy as np
from pydantic import Field

from graphstore.errors import InputError, suggestion
from graphstore.graph import Graph, Ints
from graphstore.linking import Linker
from graphstore.retrieval import Retriever
from kernel.tasks.questions import Question, QuestionSet, Split, Task, TooFewQuestions
from kernel.tasks.shortcuts import shortcut_scores, walks

OPTIONS = 8
NEAR_MISSES = 2  # wrong options of each kind
COVERAGE_SAMPLE = 100  # sources
WORDINGS = (
    'Question: "{source}" {first} something that {second} what?\nAnswer:',
    'Follow the link {first}, then the link {second}, from "{source}".\nYou reach:',
    'Step 1: {first}. Step 2: {second}. Start: "{source}".\nEnd:',
)

Ends = dict[tuple[int, int], set[int]]  # where each pair of relations leads


class TwoHop(Task):
    answerable_only: bool = True
    """Keep a question only when its path and options are all among the retrieved nodes."""
    source_kinds: list[str] = Field(default_factory=list)
    """Kinds of node to ask about. Empty means all."""
    longest_name: int = Field(default=40, ge=1, le=200)
    """Nodes with longer names, in characters, are never a source or an option."""

    def generate(self, graph: Graph) -> QuestionSet:
        asker = _Asker(self, graph)
        wanted: dict[Split, int] = {
            "test": self.eval_items,
            "dev": self.eval_items,
            "train": self.train_items,
        }
        total = sum(wanted.values())
        # Stopping at one source per question bounds the work on a large graph.
        by_source = list(islice(filter(None, map(asker.ask, asker.sources)), total))
        # Sources are the unit of the statistics, so dev and test get as many as training can spare.
        for per_source in (1, 2, 3, 5, total):
            splits = _deal(by_source, wanted, per_source)
            if all(len(splits[split]) == count for split, count in wanted.items()):
                break
        else:
            raise self._too_few(graph, by_source, total)
        summary = {
            "chance": 1 / OPTIONS,
            "coverage": asker.coverage(),
            "shortcuts": {
                split: shortcut_scores(graph, asker.retriever, splits["train"], splits[split], self)
                for split in ("dev", "test")
            },
        }
        return QuestionSet(splits, summary)

    def _too_few(self, graph: Graph, by_source: list[list[Question]], total: int) -> TooFewQuestions:
        available = sum(map(len, by_source))
        if available:
            fix = "Lower task.train_items and task.eval_items, or use a larger graph."
        else:
            fix = f"Each needs {OPTIONS} nodes two hops away by varied relations: use a richer graph."
        return TooFewQuestions(
            f"The graph ({len(graph.nodes):,} nodes, {len(graph.relations)} relations) is too small: it "
            f"gives {available:,} two-hop questions about {len(by_source):,} sources, and the spec asks for "
            f"{total:,} ({self.train_items:,} train, {self.eval_items:,} dev, {self.eval_items:,} test) "
            f"in splits that share no source. {fix}",
            available,
        )


def _deal(by_source: list[list[Question]], wanted: dict[Split, int], per_source: int) -> dict[Split, list[Question]]:
    """Give each source to the split that is furthest from full; then take from its sources in turn.

    Dev and test use at most `per_source` of a source's questions.
    """
    sources: dict[Split, list[list[Question]]] = {split: [] for split in wanted}
    held = dict.fromkeys(wanted, 0)
    for questions in by_source:
        split = min(wanted, key=lambda name: held[name] / wanted[name])
        sources[split].append(questions if split == "train" else questions[:per_source])
        held[split] += len(sources[split][-1])
    return {
        split: list(islice(filter(None, chain.from_iterable(zip_longest(*sources[split]))), count))
        for split, count in wanted.items()
    }


class _Asker:
    def __init__(self, task: TwoHop, graph: Graph) -> None:
        self.task, self.graph = task, graph
        self.retriever, self.linker = Retriever(graph), Linker(graph)
        self.relation_words = graph.wordings
        self.names = [node.name for node in graph.nodes]
        self.usable = np.array([0 < len(name) <= task.longest_name for name in self.names], dtype=bool)
        self.rng = Random(task.seed)
        kinds = {node.kind for node in graph.nodes}
        for kind in set(task.source_kinds) - kinds:
            raise InputError(f"task.source_kinds: no node is a {kind!r}. {suggestion(kind, kinds)}")
        asked = set(task.source_kinds) or kinds
        self.sources = [i for i, node in enumerate(graph.nodes) if node.kind in asked and self.usable[i]]
        self.rng.shuffle(self.sources)

    def ask(self, source: int, *, answerable_only: bool | None = None) -> list[Question]:
        linked = self.linker.link(f'"{self.names[source]}"')
        if linked != [source]:
            return []  # the name does not say which node is meant
        evidence = self.retriever.retrieve(linked, self.task.retrieved_nodes)
        everywhere = self._walks_from(source)
        retrieved = everywhere[np.isin(everywhere[:, 2], evidence.nodes)]
        if self.task.answerable_only if answerable_only is None else answerable_only:
            offered = walks(evidence, len(self.graph.relations))
            true = _ends(retrieved)
        else:
            offered = everywhere
            true = _ends(everywhere)
        offered = offered[self.usable[offered[:, 2]] & (offered[:, 2] != source)]
        questions = list(self._questions(source, _ends(offered), true, _ends(retrieved)))
        self.rng.shuffle(questions)
        return questions

    def coverage(self) -> float:
        """The share of the questions that the full graph offers which also fit in the retrieved nodes."""
        fitting = possible = 0
        for source in self.sources[:COVERAGE_SAMPLE]:
            fitting += len(self.ask(source, answerable_only=True))
            possible += len(self.ask(source, answerable_only=False))
        return fitting / max(possible, 1)

    def _walks_from(self, source: int) -> Ints:
        edges = self.retriever.edges
        first, _ = self.retriever.leaving(np.array([source]))
        second, owner = self.retriever.leaving(edges[first, 2])
        return np.stack([edges[first[owner], 1], edges[second, 1], edges[second, 2]], axis=1)

    def _questions(self, source: int, offered: Ends, true: Ends, retrieved: Ends) -> Iterator[Question]:
        by_first: dict[int, set[int]] = defaultdict(set)
        by_last: dict[int, set[int]] = defaultdict(set)
        for (first, last), nodes in offered.items():
            by_first[first] |= nodes
            by_last[last] |= nodes
        reached = set().union(*by_first.values())
        for (first, last), answers in sorted(offered.items()):
            taken = {self.names[node] for node in true[first, last]}
            near_first, near_last = by_first[first], by_last[last]
            wrong = self._draw(near_first, NEAR_MISSES, taken) + self._draw(near_last, NEAR_MISSES, taken)
            if len(wrong) < 2 * NEAR_MISSES:
                continue
            wrong += self._draw(reached, OPTIONS - 1 - len(wrong), taken)
            if len(wrong) < OPTIONS - 1:
                continue
            self.rng.shuffle(wrong)
            answer = self.rng.randrange(OPTIONS)
            options = [*wrong[:answer], self.rng.choice(sorted(answers)), *wrong[answer:]]
            text = self.rng.choice(WORDINGS).format(
                source=self.names[source], first=self.relation_words[first], second=self.relation_words[last]
            )
            true_nodes = sorted(retrieved.get((first, last), set()) - {source})
            names = [self.names[node] for node in options]
            yield Question(text, names, answer, source, options, true_nodes, [first, last])

    def _draw(self, nodes: set[int], count: int, taken: set[str]) -> list[int]:
        """Up to `count` nodes whose names are not taken; their names then are."""
        free = {self.names[node]: node for node in sorted(nodes) if self.names[node] not in taken}
        names = self.rng.sample(list(free), min(count, len(free)))
        taken.update(names)
        return [free[name] for name in names]


def _ends(paths: Ints) -> Ends:
    ends: Ends = defaultdict(set)
    for first, last, node in paths.tolist():
        ends[first, last].add(node)
    return ends
