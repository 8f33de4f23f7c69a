"""What a question set gives away to methods that follow no path and use no model."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache

import numpy as np

from graphstore.evidence import Evidence
from graphstore.graph import Graph
from graphstore.paths.adjacency import ANY, Adjacency, Route, without_repeats
from graphstore.spreading import SpreadingActivation
from kernel.questions import Question

TABLE = "commonest answer to such a question"
ACTIVATION, USUAL_ACTIVATION = "highest activation", "usual activation of an answer"
NEAREST, TOUCHED = "nearest node of the usual type", "touched by the last relation"
PARTS = ("first relation alone", "last relation alone", "all but the last relation", "all but the first relation")
OF_A_SUBGRAPH = frozenset(
    {ACTIVATION, USUAL_ACTIVATION, NEAREST, TOUCHED, *PARTS}
)  # these read what spreading activation retrieved
FITTED_ON = 500  # training questions, for a shortcut that has to retrieve for them
MOST_COUNTED = 50  # answers of one training question

Rankings = dict[str, Sequence[float]]


def template_of(graph: Graph, question: Question) -> Hashable:
    """Return what a question asks, without whom it asks about: its path, or else its words with the topics left out."""
    if question.paths:
        return tuple(map(tuple, question.paths))
    if question.path or question.hidden:
        return tuple(question.path), tuple(graph.nodes[node].kind for node in question.hidden)
    text = question.text
    for start, end, _ in sorted(question.mentions, reverse=True):
        text = text[:start] + text[end:]
    return text.casefold()


def _answers(question: Question) -> list[str]:
    return question.options[:MOST_COUNTED] if question.free else [question.options[question.answer]]


class Shortcuts:
    """Each shortcut ranks a question's options, or names one free answer. Some are fitted on the training questions."""

    def __init__(self, graph: Graph, train: Sequence[Question], nodes: int, hops: int) -> None:
        """Those that read a subgraph get one of so many `nodes`, within so many `hops`."""
        self.graph, self.adjacency, self._limits = graph, Adjacency.of(graph), (nodes, hops)
        self._sample = train[:FITTED_ON]
        self.around = lru_cache(4096)(self._around)
        self._type_of = lru_cache(2**16)(self._type)
        self.frequency = Counter(answer for question in train for answer in _answers(question))
        self.table: dict[Hashable, Counter[str]] = defaultdict(Counter)
        self.types: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
        for question in train:
            template = template_of(graph, question)
            self.table[template].update(_answers(question))
            self.types[template].update(map(self._type_of, question.option_nodes[question.answer :][:1]))

    @cached_property
    def _levels(self) -> tuple[Counter[Hashable], Counter[Hashable]]:
        """Count the answers, and all retrieved nodes, by their level of activation."""
        right, every = Counter[Hashable](), Counter[Hashable]()
        for question in self._sample:
            levels = self._level_of(question)
            every.update(levels.values())
            right.update(level for node, level in levels.items() if node in question.true_nodes)
        return right, every

    def _level_of(self, question: Question) -> dict[int, Hashable]:
        evidence = self.evidence(question)
        levels = np.log2(evidence.activation[evidence.linked :] + 1e-6).round().tolist()
        return dict(zip(evidence.nodes[evidence.linked :].tolist(), levels, strict=True))

    def _by_usual_activation(self, question: Question) -> dict[int, float]:
        right, every = self._levels
        return {node: (right[level] + 0.1) / (every[level] + 3) for node, level in self._level_of(question).items()}

    @cached_property
    def _spreading(self) -> SpreadingActivation:
        return SpreadingActivation(self.graph)

    def _around(self, linked: tuple[int, ...]) -> tuple[Evidence, Adjacency]:
        evidence = self._spreading.retrieve(linked, self._limits[0], hops=self._limits[1])
        return evidence, Adjacency(evidence.edges, len(evidence.nodes), len(self.graph.relations))

    def evidence(self, question: Question) -> Evidence:
        return self.around(tuple(question.topics or [question.entity] * (question.entity >= 0)))[0]

    def _type(self, node: int) -> Hashable:
        """A node's type is its kind, and the relations that touch it."""
        if node < 0:
            return None
        relations = self.adjacency.edges[self.adjacency.starts[node] : self.adjacency.starts[node + 1], 1]
        return self.graph.nodes[node].kind, without_repeats(relations).tobytes()

    def is_unseen(self, question: Question) -> bool:
        """Say whether no training question of the same template had any of this one's answers."""
        return self.table[template_of(self.graph, question)].keys().isdisjoint(_answers(question))

    def credits(self, question: Question) -> dict[str, float]:
        """Return each shortcut's chance of answering a question rightly. A tie earns what a random choice would."""
        if question.free:
            return {name: float(answer in question.options) for name, answer in self._free_answers(question).items()}
        rankings = self._rankings(question)
        return {name: bool(r[question.answer] == max(r)) / r.count(max(r)) for name, r in rankings.items()}

    def _free_answers(self, question: Question) -> dict[str, str | None]:
        evidence, table = self.evidence(question), self.table[template_of(self.graph, question)]
        types, others = self.types[template_of(self.graph, question)], evidence.nodes[evidence.linked :].tolist()
        typical = max(others, key=lambda node: types[self._type_of(node)], default=None)
        usual = max((levels := self._by_usual_activation(question)), key=levels.__getitem__, default=None)
        return {
            USUAL_ACTIVATION: None if usual is None else self.graph.nodes[usual].name,
            "most frequent answer": self._commonest,
            TABLE: max(table, key=table.__getitem__, default=self._commonest),
            ACTIVATION: self.graph.nodes[others[0]].name if others else None,
            NEAREST: None if typical is None else self.graph.nodes[typical].name,
        }

    @cached_property
    def _commonest(self) -> str | None:
        return max(self.frequency, key=self.frequency.__getitem__, default=None)

    def _rankings(self, question: Question) -> Rankings:
        template, nodes, starts = template_of(self.graph, question), question.option_nodes, self.adjacency.starts
        rankings: Rankings = {
            "most frequent answer": [self.frequency[name] for name in question.options],
            "kinds of the two nodes" if question.hidden else TABLE: [
                self.table[template][name] for name in question.options
            ],
        }
        if nodes:
            rankings["highest degree"] = [int(starts[node + 1] - starts[node]) if node >= 0 else 0 for node in nodes]
            rankings["usual type of answer"] = [self.types[template][self._type_of(node)] for node in nodes]
        if nodes and question.entity >= 0:
            evidence, name = self.evidence(question), self.graph.nodes[question.entity].name
            activation = dict(zip(evidence.nodes.tolist(), evidence.activation.tolist(), strict=True))
            rankings["name overlap"] = [SequenceMatcher(None, name, option).ratio() for option in question.options]
            rankings[ACTIVATION] = [activation.get(node, 0.0) for node in nodes]
            usual = self._by_usual_activation(question)
            rankings[USUAL_ACTIVATION] = [usual.get(node, 0.0) for node in nodes]
        return rankings | (self._by_part_of_the_path(question) if question.path else {})

    def _by_part_of_the_path(self, question: Question) -> Rankings:
        (evidence, inside), path = self.around((question.entity,)), question.path
        blank = [ANY] * (len(path) - 1)
        parts = [[path[0], *blank], [*blank, path[-1]], [*path[:-1], ANY], [ANY, *path[1:]]][: 2 * len(blank)]
        reached = {name: inside.ends(Route([0], part)) for name, part in zip(PARTS, parts, strict=False)}
        reached[TOUCHED] = inside.tails[inside.edges[:, 1] == path[-1]]
        members = {name: set(evidence.nodes[places].tolist()) for name, places in reached.items()}
        return {name: [node in each for node in question.option_nodes] for name, each in members.items()}
