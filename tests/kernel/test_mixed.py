"""Mixed questions are grammatical, and their answers are what the graph says, on graphs of any shape."""

from functools import cache
from random import Random

import pytest

from graphstore.graph import GraphBuilder, Relation
from kernel.questions import UNANSWERABLE, UNKNOWN
from kernel.tasks import task_of
from kernel.tasks.mixed.grammar import TOPIC, Grammar, Hop, Vocabulary
from kernel.tasks.mixed.predicates import Predicate, of_relation, of_wording
from tests.samples import sample_graph

TASK = task_of({"kind": "mixed", "train_items": 300, "eval_items": 60})


@cache
def ontology():
    rng, builder = Random(0), GraphBuilder()
    keys = [builder.node("term", f"behavior {n}", f"A way of acting, number {n}.") for n in range(300)]
    for place, key in enumerate(keys[1:], 1):
        builder.edge(key, Relation("is a", "has the subtype", hierarchy=True), keys[rng.randrange(place)])
    return builder.build()


@cache
def one_relation():
    rng, builder = Random(0), GraphBuilder()
    keys = [builder.node("airport", f"AP{n}", attributes={"country": f"Land {n % 17}"}) for n in range(200)]
    for key in keys:
        for other in rng.sample(keys, 3):
            builder.edge(key, Relation("route", "route (inverse)"), other)
    return builder.build()


def walk(graph, starts, path):
    """A walk that never passes through its topic again, sharing nothing with the task's own."""
    count, nodes = len(graph.relations), set(starts)
    edges = [each for h, r, t in graph.triples.tolist() for each in ((h, r, t), (t, r + count, h))]
    for wanted in path:
        nodes = {t for h, r, t in edges if r == wanted and h in nodes} - set(starts)
    return nodes


@pytest.mark.parametrize(
    ("graph", "kinds"),
    [
        (sample_graph, {"two hops", "three hops"}),
        (ontology, {"ancestors", "definition"}),
        (one_relation, {"attribute"}),
    ],
)
def test_each_answer_is_what_a_walk_of_the_graph_gives(graph, kinds):
    splits, visible = TASK.generate(graph()).splits, TASK.visible(graph())
    assert kinds | {"one hop", "no such relation", UNANSWERABLE} <= {tag for q in splits["train"] for tag in q.tags}
    assert {q.entity for q in splits["train"]}.isdisjoint(q.entity for q in splits["test"] + splits["dev"])
    for question in splits["test"]:
        ends = [
            walk(visible, each[2], path) for each, path in zip(question.mentions, question.paths, strict=False) if path
        ]
        found = set.intersection(*ends) if ends else set()
        assert {visible.nodes[node].name for node in found} == set(question.options) - {UNKNOWN}
        assert bool(found) != (UNANSWERABLE in question.tags)
        assert all(question.text[start:end] == visible.nodes[nodes[0]].name for start, end, nodes in question.mentions)


@pytest.mark.parametrize(
    ("wording", "first"),
    [
        ("depends on", Predicate("verb", "depend on")),
        ("directed_by", Predicate("verb", "direct", swapped=True)),
        ("placeOfBirth", Predicate("noun", "place of birth")),
        ("has the part", Predicate("noun", "part")),
        ("is built from", Predicate("state", "built from")),
        ("route", Predicate("noun", "route")),
    ],
)
def test_a_relations_name_is_read_as_english(wording, first):
    assert of_wording(wording)[0] == first


def test_reserved_wordings_never_occur_in_training():
    hop = Hop(Vocabulary(of_relation("depends on", "also")), forwards=True)
    seen, unseen = ({Grammar(Random(n), kept).question([hop]) for n in range(300)} for kept in (False, True))
    assert f"what does {TOPIC} depend on" in seen
    assert unseen
    assert seen.isdisjoint(unseen)


def test_no_node_answers_many_test_questions_even_where_an_attribute_is_nearly_constant():
    rng, builder = Random(0), GraphBuilder()
    keys = [builder.node("airport", f"AP{n}", attributes={"type": "airport" if n else "note"}) for n in range(150)]
    for key in keys:
        builder.edge(key, Relation("route", "route (inverse)"), rng.choice(keys))
    test = TASK.generate(builder.build()).splits["test"]
    assert 0 < sum("airport" in question.options for question in test) <= 2 + 0.05 * len(test)
