"""The search as a retriever. Its evidence is the answers that it found, and the edges that lead to them."""

import math
from collections.abc import Sequence
from itertools import accumulate, islice, pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import Field

from graphstore.evidence import Abstention, Evidence, Query
from graphstore.graph import Graph, Ints
from graphstore.paths.adjacency import Adjacency, Route, Step, among
from graphstore.paths.candidates import MOST_TOPICS, Candidate, Merit, combine, node_probabilities
from graphstore.paths.search import PathScores, PathSearch
from kernel.questions import UNKNOWN_KEY
from kernel.retrievers.retriever import Example, LearnedRetriever, TextEncoder
from kernel.specs.spec import Train
from kernel.tasks.task import Task

if TYPE_CHECKING:
    from torch import Tensor

    from kernel.training.modules import ModuleStage

STEPS_AT_ONCE = 2**21  # states times relations, which bounds a hop's tables
QUESTIONS_AT_ONCE = 128
LEAST_ODDS = 0.02  # of the paths that the graph has, against the likeliest reading with no regard to the graph
LEANING_HOPS = 3  # the most that a generated question takes
ANSWER_SHARE = 0.5  # of the best node's probability, from which a node is one of the answers


class _Found(NamedTuple):
    candidates: list[Candidate]
    scores: PathScores | None  # of each topic; None if the question names no node


class Search(LearnedRetriever):
    proposes_answers = reads_whole_graph = True

    class Options(LearnedRetriever.Options):
        hops: int = Field(default=4, ge=1, le=8)
        """The most hops that a path may take. The search learns how many each question needs."""
        beam: int = Field(default=8, ge=1, le=256)
        """How many paths from one topic go on after each hop."""
        lean: float = Field(default=0.0, ge=0, le=10)
        """Nats that each of a path's first three hops adds to its score. It is 1 with train_on = "generated"."""

        @classmethod
        def from_task(cls, task: Task) -> dict[str, float]:
            """On wordings that it never saw, a search mostly errs by stopping a hop short."""
            return super().from_task(task) | {"lean": float(task.trains_on_stand_ins)}

    options: Options

    def __init__(self, graph: Graph, options: Options) -> None:
        super().__init__(graph, options)
        self.adjacency = Adjacency.of(graph)
        self._search = PathSearch(self.adjacency)

    def stage(self, encoder: TextEncoder, examples: Sequence[Example], seed: int) -> ModuleStage:
        import torch

        from kernel.retrievers.search import learning, model

        torch.manual_seed(seed)
        self._model = model.QuestionModel(encoder, self.graph.wordings, self.options.hops)
        steps, size = self.options.warmup_steps, self.options.warmup_batch_size
        train = Train(steps=steps, batch_size=size, learning_rate=learning.LEARNING_RATE, schedule="linear")
        return learning.stage(self._model, self._candidates, examples, train, seed)

    def restore(self, encoder: TextEncoder, weights: dict[str, Tensor]) -> None:
        from torch.nn import functional as F

        from kernel.retrievers.search import model

        self._model = model.QuestionModel(encoder, self.graph.wordings, self.options.hops)
        # Relations that a later snapshot adds come last in each direction, and are known by their names alone.
        learned = weights["scorer.learned"].unflatten(0, (2, -1))
        learned = F.pad(learned, (0, 0, 0, len(self.graph.relations) - learned.shape[1])).flatten(0, 1)
        self._model.load_state_dict(weights | {"scorer.learned": learned})
        self._model.prepare_names()

    def retrieve_nodes(self, queries: Sequence[Query]) -> list[Evidence]:
        from kernel.retrievers.search.model import masked

        evidence: list[Evidence] = []
        for start in range(0, len(queries), 16 * QUESTIONS_AT_ONCE):
            readings = [self._readings(query) for query in queries[start : start + 16 * QUESTIONS_AT_ONCE]]
            every = [query for each in readings for query in each]
            self._model.read(text for query in every for text in masked(query))
            found = iter(self._searched(every, self.options.beam))
            evidence += [self._best(each, list(islice(found, len(each)))) for each in readings]
        return evidence

    def _readings(self, query: Query) -> list[Query]:
        """A typed question may name nodes by chance, so each name is also tried as its only topic."""
        alone = query.mentions[:MOST_TOPICS] if query.may_be_unanswerable and len(query.mentions) > 1 else ()
        whole = query._replace(mentions=query.mentions[: int(self._model.topics)])
        return [whole, *(query._replace(mentions=[mention]) for mention in alone if [mention] != whole.mentions)]

    def _best(self, readings: list[Query], found: list[_Found]) -> Evidence:
        """Take the first reading that the graph has a likely path for, and abstain if there is none."""
        for query, (candidates, scores) in zip(readings, found, strict=True):
            mass = sum(math.exp(each.score) for each in candidates)
            if not query.may_be_unanswerable or mass > LEAST_ODDS * _likeliest(query, scores)[0]:
                return self._evidence(query, candidates)
        last, nothing = len(self.graph.nodes) - 1, self._evidence(readings[0], [])
        if self.graph.nodes[last].key == UNKNOWN_KEY:  # the task has a node for saying so
            nodes, activation = np.append(nothing.nodes, last), np.append(nothing.activation, 1)
            nothing = nothing._replace(nodes=nodes, activation=activation, answers=nodes[-1:])
        routes = _likeliest(readings[0], found[0].scores)[1]
        lacks = Abstention("path", routes) if routes else Abstention("relation" if readings[0].mentions else "node")
        return nothing._replace(abstention=lacks)

    def retrieve(self, queries: Sequence[Query]) -> list[Evidence]:
        return [with_edges(each, self.adjacency, self.options.retrieved_nodes) for each in self.retrieve_nodes(queries)]

    def _candidates(
        self, queries: Sequence[Query], beam: int, answers: Sequence[Ints] | None, merits: Sequence[Merit] | None
    ) -> list[list[Candidate]]:
        return [each.candidates for each in self._searched(queries, beam, answers, merits)]

    def _searched(
        self,
        queries: Sequence[Query],
        beam: int,
        answers: Sequence[Ints] | None = None,
        merits: Sequence[Merit] | None = None,
    ) -> list[_Found]:
        from kernel.retrievers.search.model import masked

        found = [_Found([], None) for _ in queries]
        linked = [index for index, query in enumerate(queries) if query.mentions]
        at_once = int(np.clip(STEPS_AT_ONCE // (beam * len(self.graph.wordings)), 1, QUESTIONS_AT_ONCE))
        for some in (linked[start : start + at_once] for start in range(0, len(linked), at_once)):
            mentions = [queries[index].mentions[:MOST_TOPICS] for index in some]
            scores: PathScores = self._model.scores([text for index in some for text in masked(queries[index])])
            lean = self.options.lean * np.arange(self.options.hops + 1, dtype=np.float32).clip(max=LEANING_HOPS)
            scores = scores._replace(lengths=scores.lengths + lean)
            topics = [np.array(mention.nodes, dtype=np.int64) for each in mentions for mention in each]
            wanted = answers and [answers[index] for index, each in zip(some, mentions, strict=True) for _ in each]
            paths, ignoring = self._search.paths(topics, scores, beam, wanted), scores.lengths[:, 0].tolist()
            for index, (first, last) in zip(some, pairwise(accumulate(map(len, mentions), initial=0)), strict=True):
                merit = merits[index] if merits else attrgetter("score")
                own = PathScores(*(part[first:last] for part in scores))
                found[index] = _Found(combine(paths[first:last], ignoring[first:last], merit), own)
        return found

    def _evidence(self, query: Query, candidates: list[Candidate]) -> Evidence:
        linked = np.array(query.linked[: self.options.retrieved_nodes // 2], dtype=np.int64)
        if not candidates:
            return Evidence.of_nodes(linked)._replace(activation=np.zeros(len(linked)), answers=linked[:0])
        nodes, probabilities = node_probabilities(candidates)
        in_query = among(nodes, np.sort(linked))
        order = np.lexsort((in_query, -probabilities))
        answers = nodes[order[probabilities[order] >= ANSWER_SHARE * probabilities[order[0]]]]
        if query.options:
            order = np.lexsort((in_query, ~among(nodes, np.sort(np.array(query.options))), -probabilities))
        # Half of the room is left for the nodes on the way. Ties are broken, so that every reader takes the same first.
        kept = order[: self.options.retrieved_nodes // 2]
        scores = dict(zip(nodes[kept].tolist(), probabilities[kept] * (1 - 1e-5 * np.arange(len(kept))), strict=True))
        scores = {node: scores.get(node, 0.0) for node in linked.tolist()} | scores
        reaching = (each for each in candidates if each.ends is not None and among(answers[:1], each.ends)[0])
        paths = zip(query.mentions, max(reaching, key=attrgetter("score")).paths, strict=False)
        routes = [Route(mention.nodes, path.relations, path.barred) for mention, path in paths if path]
        evidence = Evidence.of_nodes(np.array(list(scores), dtype=np.int64))
        return evidence._replace(
            linked=len(linked), activation=np.array(list(scores.values())), answers=answers, routes=routes
        )


def _likeliest(query: Query, scores: PathScores | None) -> tuple[float, list[Route]]:
    """Return the probability of what the words alone most likely ask for, and its routes, which may be none."""
    routes, total = [], 0.0
    for mention, lengths, relations, barred in zip(query.mentions, *scores, strict=False) if scores else ():
        by_hops = lengths + np.pad(np.tril(relations.max(-1)).sum(-1) + barred.max(), (1, 0))
        total += by_hops[hops := int(by_hops.argmax())]
        routes += [Route(mention.nodes, relations[hops - 1, :hops].argmax(-1).tolist())] * bool(hops)
    return math.exp(total), routes


def with_edges(evidence: Evidence, adjacency: Adjacency, most_nodes: int) -> Evidence:
    """Add one way to each answer along the routes, the best answer's first, for as long as their nodes fit."""
    assert evidence.answers is not None
    place = {node: index for index, node in enumerate(evidence.nodes.tolist())}
    targets = np.array([node for node in evidence.answers[:most_nodes].tolist() if node in place], dtype=np.int64)
    edges: dict[Step, None] = {}
    for ways in zip(*(adjacency.ways(route, targets) for route in evidence.routes), strict=True):
        steps = [step for way in ways for step in way]
        new = list({head: None for head, _, _ in steps if head not in place})
        if len(place) + len(new) <= most_nodes:
            place |= {node: index for index, node in enumerate(new, len(place))}
            for head, relation, tail in steps:
                ends = (place[head], place[tail]) if relation < adjacency.relations else (place[tail], place[head])
                edges[ends[0], relation % adjacency.relations, ends[1]] = None
    return evidence._replace(
        nodes=np.array(list(place), dtype=np.int64),
        activation=np.pad(evidence.activation, (0, len(place) - len(evidence.nodes))),
        edges=np.array(list(edges), dtype=np.int64).reshape(-1, 3),
        chosen=True,
    )
