"""Reading another snapshot with weights that were trained on one. Relations are matched by name, and nodes by key."""

from dataclasses import replace

import numpy as np

from graphstore.evidence import Evidence
from graphstore.graph import Graph
from kernel.questions import Question


class Renumbering:
    """`graph` is the other snapshot with the trained relations first, in their old order, and any new ones after.

    A relation that has lost its edges keeps its place. A question about it then finds no path, where it would
    otherwise be taken for one about the next likeliest relation.
    """

    def __init__(self, trained: Graph, other: Graph) -> None:
        self.trained = self.graph = self.as_numbered = trained
        self.new_relations: list[str] = []
        self._numbers = np.arange(len(trained.nodes))
        if other is not trained:
            self.graph = _with_relations_of(trained, other)
            self.new_relations = [relation.name for relation in self.graph.relations[len(trained.relations) :]]
            nodes = list({node.key: node for node in (*trained.nodes, *other.nodes)}.values())
            self.as_numbered = replace(trained, nodes=nodes)  # Its nodes are the other's, under their old numbers.
            self._numbers = np.array([self.as_numbered.index[node.key] for node in other.nodes], dtype=np.int64)

    def for_mechanism(self, evidence: Evidence) -> Evidence:
        """Number the nodes as in training, with new ones after those. It has no weights for a new relation's edges."""
        known = evidence.edges[:, 1] < len(self.trained.relations)
        return evidence._replace(nodes=self._numbers[evidence.nodes], edges=evidence.edges[known])

    def of_hops(self, hops: list[list[float]]) -> list[list[float]]:
        """Give the new relations no share in a mechanism's weights for each direction, and for staying put."""
        count, none = len(self.trained.relations), [0.0] * len(self.new_relations)
        return [[*hop[:count], *none, *hop[count:-1], *none, hop[-1]] for hop in hops]

    def of_example(self, question: Question) -> Question:
        """Point a training question at the same nodes in `graph`, so that its evidence can be retrieved there."""
        if self.graph is self.trained:
            return question

        def moved(nodes: list[int]) -> list[int]:
            found = [self.graph.index.get(self.trained.nodes[node].key) for node in nodes if node >= 0]
            return [node for node in found if node is not None]

        return question._replace(
            mentions=[(start, end, new) for start, end, nodes in question.mentions if (new := moved(nodes))],
            topics=moved(question.topics),
            hidden=moved(question.hidden),
            option_nodes=moved(question.option_nodes),
        )


def _with_relations_of(trained: Graph, other: Graph) -> Graph:
    relations, places = list(trained.relations), dict[int, int]()
    free = dict(enumerate(trained.relations))
    for key in (slice(None), slice(1)):  # Equal ones go first, since two relations can have one name.
        for index, relation in enumerate(other.relations):
            same = (place for place, each in free.items() if each[key] == relation[key])
            if index not in places and (place := next(same, None)) is not None:
                places[index], relations[place] = place, relation
                del free[place]
    for index, relation in enumerate(other.relations):
        if index not in places:
            places[index] = len(relations)
            relations.append(relation)
    edges = other.edges.copy()
    edges[:, 1] = np.array([places[index] for index in range(len(places))], dtype=np.int64)[edges[:, 1]]
    return replace(other, relations=relations, edges=edges)
