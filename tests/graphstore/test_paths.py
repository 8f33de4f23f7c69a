"""Following and searching for paths, against a brute force that shares no code with them."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphstore.paths import search
from graphstore.paths.adjacency import ANY, Adjacency, Route
from graphstore.paths.candidates import Candidate, combine, node_probabilities
from graphstore.paths.rewiring import swap_tails
from graphstore.paths.search import Path, PathScores, PathSearch

NODES, RELATIONS, HOPS = 9, 2, 3
EVERY_PATH = (2 * RELATIONS) ** HOPS  # a beam that prunes nothing

nodes = st.integers(0, NODES - 1)
node_sets = st.sets(nodes, min_size=1, max_size=2)
graphs = st.lists(st.tuples(nodes, st.integers(0, RELATIONS - 1), nodes), min_size=1, max_size=20, unique=True)
seeds = st.integers(0, 999)


def ints(values):
    return np.array(sorted(values), dtype=np.int64)


def both_ways(triples):
    return {*triples, *((tail, relation + RELATIONS, head) for head, relation, tail in triples)}


def walked(triples, starts, relations, barred):
    reached, edges = set(starts), both_ways(triples)
    for wanted in relations:
        reached = {t for h, r, t in edges if h in reached and wanted in (r, ANY) and not (barred and t in starts)}
    return sorted(reached)


def all_paths(triples, starts):
    sequences = (each for hops in range(1, HOPS + 1) for each in product(range(2 * RELATIONS), repeat=hops))
    found = {key: walked(triples, starts, *key) for key in product(sequences, (False, True))}
    return {key: ends for key, ends in found.items() if ends}


def random_scores(topics, seed):
    shapes = (topics, HOPS + 1), (topics, HOPS, HOPS, 2 * RELATIONS), (topics, 2)
    rng = np.random.default_rng(seed)
    return PathScores(*(-rng.random(shape, np.float32) for shape in shapes))


def searched(triples, topics, scores, beam=EVERY_PATH, answers=None, size=NODES):
    finder = PathSearch(Adjacency(np.array(triples), size, RELATIONS))
    return finder.paths(list(map(ints, topics)), scores, beam, answers and list(map(ints, answers)))


def ends_of(paths):
    return {(path.relations, path.barred): path.ends.tolist() for path in paths}


@given(graphs, node_sets, st.lists(st.integers(ANY, 2 * RELATIONS - 1), min_size=1, max_size=4), st.booleans())
def test_a_route_ends_where_a_plain_walk_does_and_each_way_is_made_of_edges(triples, starts, relations, barred):
    adjacency, route = Adjacency(np.array(triples), NODES, RELATIONS), Route(sorted(starts), relations, barred)
    ends = walked(triples, starts, relations, barred)
    assert adjacency.ends(route).tolist() == ends
    for node, way in enumerate(adjacency.ways(route, np.arange(NODES))):
        assert len(way) == len(relations) * (node in ends)
        if way:
            heads, _, tails = zip(*way, strict=True)
            assert set(way) <= both_ways(triples)
            assert (heads[0] in starts, (*heads[1:], node)) == (True, tails)


@given(graphs, st.lists(node_sets, min_size=1, max_size=3), seeds)
def test_a_wide_search_finds_every_path_of_every_topic_with_its_ends_and_score(triples, topics, seed):
    scores = random_scores(len(topics), seed)
    for index, paths in enumerate(searched(triples, topics, scores)):
        assert ends_of(paths) == all_paths(triples, topics[index])
        assert len(paths) == len(ends_of(paths))
        for relations, barred, score, _ in paths:
            steps = sum(scores.relations[index, len(relations) - 1, hop, r] for hop, r in enumerate(relations))
            expected = scores.lengths[index, len(relations)] + steps + scores.barred[index, int(barred)]
            assert score == pytest.approx(expected, abs=1e-5)


@given(graphs, st.data())
def test_a_beam_of_one_follows_the_path_that_the_scores_are_sure_of(triples, data):
    topic, scores = {triples[0][0]}, random_scores(1, 0)
    (relations, _), ends = data.draw(st.sampled_from([p for p in all_paths(triples, topic).items() if not p[0][1]]))
    scores.lengths[0, len(relations)] += 20
    scores.relations[0, len(relations) - 1, range(len(relations)), relations] += 5
    [paths] = searched(triples, [topic], scores, beam=1)
    assert ends_of(paths)[relations, False] == ends
    assert len({path.relations for path in paths}) <= HOPS


@given(graphs, node_sets, node_sets, seeds)
def test_with_answers_the_search_returns_just_the_paths_that_reach_one(triples, topic, answers, seed):
    [paths] = searched(triples, [topic], random_scores(1, seed), answers=[answers])
    every = all_paths(triples, topic)
    assert ends_of(paths) == {key: ends for key, ends in every.items() if answers & set(every[key[0], False])}


def test_at_a_hub_a_likely_path_is_cut_at_the_bound_and_an_unlikely_one_is_dropped(monkeypatch):
    monkeypatch.setattr(search, "MOST_EDGES", 50)
    monkeypatch.setattr(search, "ORDINARY_EDGES", 20)
    triples = [(0, 0, 1), (1, 0, 2), *((1, 1, leaf) for leaf in range(3, 203))]
    scores = random_scores(2, 0)
    scores.relations[:, :, 1, 1] = [[5], [-5]]
    likely, unlikely = map(ends_of, searched(triples, [{0}, {0}], scores, size=203))
    assert likely[(0, 1), False] == list(range(3, 53))
    assert (((0, 1), False) in unlikely, unlikely[(0, 0), False]) == (False, [2])


@given(st.lists(st.lists(st.sets(nodes, min_size=1), max_size=2), min_size=2, max_size=3), seeds)
def test_candidates_are_the_intersections_of_one_path_or_none_from_each_topic(reached, seed):
    rng = np.random.default_rng(seed)
    paths = [[Path((i,), False, -rng.random(), ints(ends)) for i, ends in enumerate(own)] for own in reached]
    ignoring, expected = (-rng.random(len(paths))).tolist(), {}
    for chosen in product(*([None, *own] for own in paths)):
        constraints = [set(path.ends.tolist()) for path in chosen if path]
        if constraints and (ends := set.intersection(*constraints)):
            score = sum(path.score if path else ignored for path, ignored in zip(chosen, ignoring, strict=True))
            expected[tuple(path and path.relations for path in chosen)] = sorted(ends), pytest.approx(score)
    found = combine(paths, ignoring, lambda each: each.score)
    assert {tuple(p and p.relations for p in c.paths): (c.ends.tolist(), c.score) for c in found} == expected


def test_a_nodes_probability_is_that_of_the_candidates_that_lead_to_it():
    shares = {0.6: [1, 4], 0.2: [4, 7], 1e-9: [8]}
    found = node_probabilities([Candidate((), np.log(share), ints(ends)) for share, ends in shares.items()])
    assert dict(zip(*found, strict=True)) == pytest.approx({1: 0.75, 4: 1, 7: 0.25})


@given(graphs, seeds)
def test_rewiring_keeps_each_nodes_relations_and_adds_no_loop_or_repeat(triples, seed):
    rewired = list(map(tuple, swap_tails(np.array(triples), np.random.default_rng(seed)).tolist()))
    assert Counter(edge[:2] for edge in both_ways(rewired)) == Counter(edge[:2] for edge in both_ways(triples))
    assert not [edge for edge in set(rewired) - set(triples) if edge[0] == edge[2]]
