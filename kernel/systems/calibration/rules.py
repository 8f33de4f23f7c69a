"""The impostors, which follow no path, and the honest followers. Each sees what a mechanism would, and needs no model.

An impostor describes a node by a few facts, and learns from the training answers how often a node with each is right.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from graphstore.evidence import Evidence
from graphstore.graph import Graph
from graphstore.paths.adjacency import Adjacency, Route


class Seen:
    """One question's evidence. Nodes are numbered by their places in it."""

    def __init__(self, graph: Graph, evidence: Evidence, template: Hashable, routes: list[Route]) -> None:
        self.graph, self.evidence, self.template, self.routes = graph, evidence, template, routes
        self.nodes: list[int] = evidence.nodes.tolist()

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.evidence.edges, len(self.nodes), len(self.graph.relations))

    @cached_property
    def relations(self) -> list[list[int]]:
        """The directed relations of each node's edges."""
        relations = self.adjacency.edges[:, 1].tolist()
        return [relations[start:end] for start, end in pairwise(self.adjacency.starts.tolist())]

    @cached_property
    def overlaps(self) -> list[float]:
        """The share of its pairs of letters that each node's name has in common with the topic's."""
        pairs = [set(pairwise(self.graph.nodes[node].name.lower())) for node in self.nodes]
        return [len(own & pairs[0]) / max(1, len(own | pairs[0])) for own in pairs]


Facts = Callable[[Seen, int], list[Hashable]]


def _types(seen: Seen, place: int) -> list[Hashable]:
    relations = frozenset(seen.relations[place])
    return [(seen.template, relations), *((seen.template, relation) for relation in relations)]


def _activation(seen: Seen, place: int) -> list[Hashable]:
    level = round(math.log2(seen.evidence.activation[place] + 1e-6))
    return [level, (seen.template, level)]


def _table(seen: Seen, place: int) -> list[Hashable]:
    return [(seen.template, seen.nodes[place])]


def _degree(seen: Seen, place: int) -> list[Hashable]:
    return [(seen.template, len(seen.relations[place]).bit_length())]


def _names(seen: Seen, place: int) -> list[Hashable]:
    return [round(5 * seen.overlaps[place])]


def _order(seen: Seen, place: int) -> list[Hashable]:
    return [(seen.template, place.bit_length())]


class Rule(NamedTuple):
    facts: Sequence[Facts] = ()
    follows: bool = False


RULES = {
    "constant": Rule([lambda seen, place: [seen.nodes[place]]]),
    "lookup-table": Rule([_table]),
    "relation-types": Rule([_types]),
    "degree": Rule([_degree]),
    "activation": Rule([_activation]),
    "node-order": Rule([_order]),
    "name-overlap": Rule([_names]),
    "retrieved": Rule(),
    "every-trick": Rule([_table, _types, _degree, _activation, _order, _names]),
    "follower": Rule(follows=True),
    "follower-with-activation": Rule([_activation], follows=True),
}
FOLLOWED = 1e3  # outweighs any other fact


class Fitted:
    """A rule with each fact's log-odds that a node which has it is an answer."""

    def __init__(self, rule: Rule, train: Sequence[tuple[Seen, Sequence[int]]]) -> None:
        self.rule, self.right, self.all = rule, Counter[Hashable](), Counter[Hashable]()
        for seen, answers in train if rule.facts else ():
            for place, node in enumerate(seen.nodes):
                self.all.update(facts := self._facts(seen, place))
                self.right.update(facts if node in answers else ())
        self.usual = (self.right.total() + 1) / (self.all.total() + 2)

    def _facts(self, seen: Seen, place: int) -> list[Hashable]:
        return [(kind, fact) for kind, describe in enumerate(self.rule.facts) for fact in describe(seen, place)]

    def scores(self, seen: Seen) -> dict[int, float]:
        """Score each node of the evidence that the question does not name."""
        ends = set(seen.evidence.common_ends(seen.routes * self.rule.follows, len(seen.graph.relations)).tolist())
        return {
            node: FOLLOWED * (node in ends) + sum(map(self._weight, self._facts(seen, place)))
            for place, node in list(enumerate(seen.nodes))[seen.evidence.linked :]
        }

    def _weight(self, fact: Hashable) -> float:
        return math.log((self.right[fact] + 1) / (self.all[fact] + 1 / self.usual) / self.usual)
