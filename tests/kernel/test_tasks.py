"""Generated questions cannot be answered without the thing that they test."""

from random import Random

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphstore.errors import InputError
from graphstore.graph import GraphBuilder, Relation
from graphstore.spreading import SpreadingActivation
from kernel.evidence.store import EvidenceStore
from kernel.tasks import task_of
from kernel.tasks.shortcuts import PARTS, TABLE, TOUCHED
from kernel.tasks.sizing import fit_to_graph
from tests.samples import sample_graph, view

SIZES = {"train_items": 40, "eval_items": 20}


def generate(kind, graph=None, **options):
    return task_of({"kind": kind} | SIZES | options).generate(graph or sample_graph())


def everything(questions):
    return [question for split in questions.splits.values() for question in split]


def reach(triples, relations, source, path):
    """Traversal on networkx, sharing nothing with the tasks' own. None stands for any relation."""
    graph = nx.MultiDiGraph()
    graph.add_node(source)
    for head, relation, tail in triples:
        graph.add_edges_from([(head, tail, relation), (tail, head, relation + relations)])
    nodes = {source}
    for wanted in path:
        nodes = {tail for _, tail, relation in graph.out_edges(nodes, keys=True) if wanted in (None, relation)}
    return nodes


def triples_in(evidence):
    return [(evidence.nodes[h], r, evidence.nodes[t]) for h, r, t in evidence.edges.tolist()]


@settings(max_examples=6)
@given(st.integers(0, 99), st.sampled_from([2, 3]), st.booleans())
def test_wrong_options_are_near_misses_and_never_true(seed, hops, answerable_only):
    graph = sample_graph(40, seed)
    triples, near_misses = graph.triples.tolist(), []
    options = {"hops": hops, "answerable_only": answerable_only, "seed": seed, "retrieved_nodes": 24}
    for question in generate("multi-hop", graph, **options).splits["test"]:
        source, path = question.entity, question.path
        wrong = set(question.option_nodes) - {question.option_nodes[question.answer]}
        true = reach(triples, 3, source, path)
        assert len(set(question.options)) == 8
        assert set(question.option_nodes) - wrong <= true
        assert set(question.true_nodes) <= true
        assert not wrong & true
        near_misses += [
            bool(wrong & reach(triples, 3, source, near)) for near in ([*path[:-1], None], [None, *path[1:]])
        ]
    assert sum(near_misses) > 0.9 * len(near_misses)


@pytest.mark.parametrize("kind", ["two-hop", "multi-hop", "fact-qa", "relation"])
def test_splits_share_no_source_and_are_the_same_each_time(kind):
    questions = generate(kind)
    sources = [{question.entity for question in split} for split in questions.splits.values()]
    assert [len(questions.splits[split]) for split in ("train", "dev", "test")] == [40, 20, 20]
    assert sum(map(len, sources)) == len(set().union(*sources))
    assert questions == generate(kind) != generate(kind, seed=1)


def test_no_setting_moves_an_entity_to_another_split():
    settings = [{}, {"seed": 7}, {"train_items": 300}, {"eval_items": 60}, {"kind": "fact-qa"}, {"kind": "relation"}]
    found = [generate(**{"kind": "two-hop"} | each).splits for each in settings]
    entities = [{q.entity for each in found for q in each[split]} for split in ("train", "dev", "test")]
    assert sum(map(len, entities)) == len(set().union(*entities))
    assert found[2]["train"][:40] == found[0]["train"]
    assert [q._replace(unseen=False) for q in found[2]["test"]] == [q._replace(unseen=False) for q in found[0]["test"]]


def skewed_graph():
    """Most edges of each relation end at a few nodes, so a table of commonest answers would often be right."""
    rng, builder = Random(0), GraphBuilder()
    keys = [builder.node("thing", f"thing {number}") for number in range(900)]
    for key in keys:
        for number, name in enumerate(["eats", "owns", "hits"]):
            end = keys[(40 * number + int(rng.paretovariate(0.7))) % len(keys)]
            builder.edge(key, Relation(name, f"{name} back"), end)
    return builder.build()


@pytest.mark.parametrize("graph", [sample_graph, skewed_graph])
def test_every_shortcut_is_near_chance_on_two_hop_questions(graph):
    questions = generate("two-hop", graph(), train_items=2000 if graph is skewed_graph else 500, eval_items=150)
    scores = questions.summary["shortcuts"]["test"]
    assert scores.pop("exact traversal") == pytest.approx(1)
    assert {TABLE, "name overlap", "usual type of answer", "highest degree"} < scores.keys()
    assert max(score for name, score in scores.items() if name not in (*PARTS, TOUCHED)) <= 0.2
    assert max(scores.values()) <= 0.35  # either relation alone leaves the right option and two wrong ones
    assert 0 < sum(question.unseen for question in questions.splits["test"]) < 150


def test_no_question_is_left_out_because_retrieval_would_miss_it():
    every, filtered = (generate("two-hop", retrieved_nodes=16, answerable_only=only).summary for only in (False, True))
    assert every["coverage"] < 0.7 < filtered["coverage"] == 1
    assert every == generate("two-hop", retrieved_nodes=16).summary


def test_held_out_edges_of_a_benchmark_are_hidden_from_questions_and_retrieval():
    graph, builder = sample_graph(), GraphBuilder()
    keys = [builder.node(node.kind, node.name) for node in graph.nodes]
    for row, (head, relation, tail) in enumerate(graph.triples.tolist()):
        builder.edge(
            keys[head], graph.relations[relation], keys[tail], split=["test", "valid", *["train"] * 8][row % 10]
        )
    graph, task = builder.build(), task_of({"kind": "fact-qa"} | SIZES)
    train = graph.triples[graph.in_split("train")].tolist()
    assert task.visible(graph).triples.tolist() == train
    for question in everything(task.generate(graph)):
        assert set(question.true_nodes) <= reach(train, 3, question.entity, question.path)


def test_held_out_wordings_and_paths_never_appear_in_training():
    paths = generate("two-hop", unseen="paths").splits
    assert not {tuple(q.path) for q in paths["train"]} & {tuple(q.path) for q in paths["test"]}
    cues = [{q.text.split("\n")[1] for q in split} for split in generate("two-hop", unseen="wordings").splits.values()]
    assert sum(map(len, cues)) == len(set().union(*cues))


def test_a_factual_question_has_one_true_option():
    triples = sample_graph().triples.tolist()
    for question in generate("fact-qa").splits["test"]:
        true = reach(triples, 3, question.entity, question.path)
        assert [node in true for node in question.option_nodes] == [i == question.answer for i in range(8)]


def test_retrieval_for_a_relation_question_is_as_if_its_edge_were_not_there():
    graph = sample_graph()
    questions = generate("relation").splits["test"]
    for question, seen in zip(questions, EvidenceStore(graph).see(view("none", 0), questions), strict=True):
        head, tail = question.hidden
        assert [head, question.answer, tail] in graph.triples.tolist()
        kept = [{h, t} != {head, tail} for h, _, t in graph.triples.tolist()]
        expected = SpreadingActivation(graph.keeping(kept)).retrieve([head, tail])
        assert sorted(triples_in(seen.evidence)) == sorted(triples_in(expected))
        assert seen.evidence.activation == pytest.approx(expected.activation)


@pytest.mark.parametrize(("probe", "moves"), [("edited", True), ("distracted", False)])
def test_after_an_edit_the_label_is_the_one_option_that_the_path_reaches(probe, moves):
    questions, store = generate("two-hop", answerable_only=True).splits["test"], EvidenceStore(sample_graph())
    before, after = (store.see(view("none", 0, p), questions) for p in ("", probe))
    for question, new in zip(questions, after, strict=True):
        true = reach(triples_in(new.evidence), 3, question.entity, question.path)
        assert [node in true for node in question.option_nodes] == [i == new.question.answer for i in range(8)]
        assert (new.question.answer != question.answer) == moves
    assert sum((old.evidence.edges != new.evidence.edges).any() for old, new in zip(before, after, strict=True)) > 17


def test_rewiring_keeps_each_nodes_relations_and_breaks_the_paths_and_the_ranking():
    questions, store = everything(generate("two-hop", answerable_only=True)), EvidenceStore(sample_graph())
    real, rewired = (store.see(view(control, 0), questions) for control in ("none", "rewired"))
    for before, after in zip(real, rewired, strict=True):
        old, new = triples_in(before.evidence), triples_in(after.evidence)
        assert sorted(before.evidence.nodes) == sorted(after.evidence.nodes)
        assert before.evidence.nodes.tolist() != after.evidence.nodes.tolist()
        for ends in (slice(0, 2), slice(1, 3)):
            assert sorted(edge[ends] for edge in old) == sorted(edge[ends] for edge in new)
        assert len(set(new)) == len(new)
        assert all(head != tail for head, _, tail in new)
    survived = [
        q.option_nodes[q.answer] in reach(triples_in(seen.evidence), 3, q.entity, q.path)
        for q, seen in zip(questions, rewired, strict=True)
    ]
    assert sum(survived) < 0.2 * len(survived)


def test_a_graph_with_one_relation_gives_two_hop_questions():
    builder = GraphBuilder()
    keys = [builder.node("airport", f"port {i}") for i in range(90)]
    for i, key in enumerate(keys):
        builder.edge(key, Relation("flies to", "is reached from"), keys[(7 * i + 1) % 90])
    assert len(everything(generate("two-hop", builder.build()))) == 80


def test_a_task_is_cut_down_to_what_the_graph_can_give():
    table = {"kind": "two-hop", "train_items": 50_000, "eval_items": 400}
    with pytest.raises(InputError, match=r"too small.*Lower task\.train_items"):
        task_of(table).generate(sample_graph(40))
    fitted = fit_to_graph(table, sample_graph(40))
    assert len(task_of(fitted).generate(sample_graph(40)).splits["train"]) == fitted["train_items"] > 200
