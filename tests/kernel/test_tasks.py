"""Generated questions cannot be answered without the thing that they test."""

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphstore.errors import InputError
from graphstore.graph import GraphBuilder, Relation
from graphstore.spreading import SpreadingActivation
from kernel.evidence.views import EvidenceStore
from kernel.tasks import task_of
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
    triples = graph.triples.tolist()
    options = {"hops": hops, "answerable_only": answerable_only, "seed": seed, "retrieved_nodes": 24}
    for question in generate("multi-hop", graph, **options).splits["test"]:
        source, path = question.entity, question.path
        wrong = set(question.option_nodes) - {question.option_nodes[question.answer]}
        true = reach(triples, 3, source, path)
        assert len(set(question.options)) == 8
        assert set(question.option_nodes) - wrong <= true
        assert set(question.true_nodes) <= true
        assert not wrong & true
        assert wrong <= reach(triples, 3, source, [None] * hops)
        assert len(wrong & reach(triples, 3, source, [*path[:-1], None])) >= 2
        assert len(wrong & reach(triples, 3, source, [None, *path[1:]])) >= 2


@pytest.mark.parametrize("kind", ["two-hop", "multi-hop", "fact-qa", "relation"])
def test_splits_share_no_source_and_are_the_same_each_time(kind):
    questions = generate(kind)
    sources = [{question.entity for question in split} for split in questions.splits.values()]
    assert [len(questions.splits[split]) for split in ("train", "dev", "test")] == [40, 20, 20]
    assert sum(map(len, sources)) == len(set().union(*sources))
    assert questions == generate(kind) != generate(kind, seed=1)


def test_neither_relation_alone_answers_two_hop_questions():
    summary = generate("two-hop", eval_items=150).summary
    scores = summary["shortcuts"]["test"]
    assert scores.pop("exact traversal") == pytest.approx(1)
    assert len(scores) == 6
    assert max(scores.values()) <= 0.35
    assert 0 < summary["coverage"] < 1


def test_without_the_answerable_filter_some_answers_are_beyond_retrieval():
    scores = generate("two-hop", answerable_only=False, retrieved_nodes=12).summary["shortcuts"]["test"]
    assert scores["exact traversal"] < 0.7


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
    questions, store = everything(generate("two-hop")), EvidenceStore(sample_graph())
    before, after = (store.see(view("none", 0, p), questions) for p in ("", probe))
    for question, new in zip(questions, after, strict=True):
        true = reach(triples_in(new.evidence), 3, question.entity, question.path)
        assert [node in true for node in question.option_nodes] == [i == new.answer for i in range(8)]
        assert (new.answer != question.answer) == moves
    assert sum((old.evidence.edges != new.evidence.edges).any() for old, new in zip(before, after, strict=True)) > 70


def test_rewiring_keeps_the_nodes_and_breaks_the_paths():
    questions, store = everything(generate("two-hop")), EvidenceStore(sample_graph())
    real, rewired = (store.see(view(control, 0), questions) for control in ("none", "rewired"))
    assert all((a.evidence.nodes == b.evidence.nodes).all() for a, b in zip(real, rewired, strict=True))
    survived = [
        q.option_nodes[q.answer] in reach(triples_in(seen.evidence), 3, q.entity, q.path)
        for q, seen in zip(questions, rewired, strict=True)
    ]
    assert sum(survived) < 0.15 * len(survived)


def test_a_graph_with_one_relation_is_offered_a_task_that_fits():
    builder = GraphBuilder()
    keys = [builder.node("airport", f"port {i}") for i in range(90)]
    for i, key in enumerate(keys):
        builder.edge(key, Relation("flies to", "is reached from"), keys[(7 * i + 1) % 90])
    with pytest.raises(InputError, match='kind = "fact-qa"'):
        generate("two-hop", builder.build())
    assert len(everything(generate("fact-qa", builder.build()))) == 80


def test_a_task_is_cut_down_to_what_the_graph_can_give():
    table = {"kind": "two-hop", "train_items": 50_000, "eval_items": 400}
    with pytest.raises(InputError, match=r"too small.*Lower task\.train_items"):
        task_of(table).generate(sample_graph(40))
    fitted = fit_to_graph(table, sample_graph(40))
    assert len(task_of(fitted).generate(sample_graph(40)).splits["train"]) == fitted["train_items"] > 200
