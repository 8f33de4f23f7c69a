"""A user's own controls, metrics and retrievers."""

import json
from pathlib import Path

import networkx as nx
import pytest

from graphstore.as_networkx import Networkx
from graphstore.errors import InputError
from graphstore.graph import GraphBuilder, Relation
from kernel.evidence.prompts import Prompting
from kernel.evidence.store import EvidenceStore
from kernel.specs import specfiles
from tests.graphstore.small_graph import small_graph
from tests.samples import work_order
from tests.usercode.sources import WALKER

WALKS = {"system": "walker.py:build"}


def test_the_networkx_graph_is_keyed_by_unique_names_and_has_the_attributes():
    builder, eats = GraphBuilder(), Relation("eats", "feeds")
    one, two = builder.node("film", "Heat"), builder.node("word", "Heat")
    ann = builder.node("person", "Ann", "A person", attributes={"age": "3"})
    builder.edge(ann, eats, one, confidence=0.5, attributes={"since": "May"})
    builder.edge(ann, eats, two, status="refuted")
    made = Networkx(builder.build()).make()
    assert set(made) == {"film:Heat", "word:Heat", "Ann"}
    assert made.nodes["Ann"].items() >= {"age": "3", "kind": "person", "description": "A person"}.items()
    data = {"relation": "eats", "confidence": 0.5, "status": "established", "since": "May"}
    assert (list(made.edges(data=True)), made.graph) == ([("Ann", "film:Heat", data)], {"inverses": {"eats": "feeds"}})


def test_a_graph_that_is_handed_back_unchanged_is_the_same():
    form = Networkx(graph := small_graph())
    back = form.with_edges_of(form.make())
    assert sorted(back.triples.tolist()) == sorted(graph.triples.tolist())
    assert nx.utils.graphs_equal(Networkx(back).make(), form.make())


def test_a_control_is_seeded_and_measured_and_a_weak_one_voids_the_verdict(write, run):
    controls = """
        import random
        def halved(graph, seed):
            graph.remove_edges_from([edge for edge in graph.edges if random.random() < 0.5])
            return graph
        def same(graph, seed):
            return graph
    """
    arms = {"x": WALKS} | {name: {"like": "x", "control": f"c.py:{name}"} for name in ("halved", "same")}
    spec = {"arms": arms, "hypotheses": {"H": {"arm": "x", "versus": "same"}}}
    write({"walker.py": WALKER, "c.py": controls, "a.toml": spec | {"id": "a"}, "b.toml": spec | {"id": "b"}})
    first, second = run("a.toml"), run("b.toml")
    halved = [each["metrics"] for each in first["arms"]["halved"]["runs"]]
    assert halved == [each["metrics"] for each in second["arms"]["halved"]["runs"]]
    assert len({each["answers_changed"] for each in halved}) > 1
    assert all(0.25 < 1 - each["accuracy"] <= each["answers_changed"] + 1e-9 for each in halved)
    assert [wire["name"] for wire in first["tripwires"] if "of same" in wire["detail"]] == ["weak-control"]
    assert first["hypotheses"]["H"]["verdict"] == "invalid"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("graph.clear_edges()", "returned None. It must return a directed networkx graph"),
        ("return graph.to_undirected()", "returned the MultiGraph"),
        ("graph.add_node('new'); return graph", "the new node 'new'"),
        ("graph.nodes[min(graph)]['kind'] = 'x'; return graph", "other attributes for the node"),
        ("graph.add_edge(min(graph), max(graph)); return graph", "no `relation`"),
        ("graph.add_edge(min(graph), max(graph), relation='eat'); return graph", "Did you mean 'eats'?"),
        ("return {}['absent']", "c.py:f failed: KeyError: 'absent' (c.py, line 2)"),
    ],
)
def test_a_wrong_control_is_refused_by_check(db, kg, write, body, message):
    arms = {"x": WALKS | {"control": "c.py:f"}}
    write({"walker.py": WALKER, "c.py": f"def f(graph, seed):\n    {body}", "a.toml": {"arms": arms}})
    refused = kg("exp", "check", "a.toml")
    assert (refused.code, message in refused.err) == (2, True), refused.err


COST = """
    import math, os
    def cost(answers, accepted):
        return 0 if set(answers) & set(accepted) else 3 + os.path.exists("drifted")
    cost.higher_is_better, cost.range = False, (0, math.inf)
"""


def test_a_metrics_direction_decides_verdicts_and_ranks_and_it_is_shown_and_verified(db, kg, write, run):
    arms = {"x": WALKS, "y": {"like": "x", "control": "no-graph"}}
    spec = {"arms": arms, "hypotheses": {"H": {"arm": "x", "versus": "y", "metric": "m.py:cost", "margin": 2}}}
    write({"walker.py": WALKER, "m.py": COST, "tiny.toml": spec})
    shown = run("tiny.toml")
    assert [shown["arms"][arm]["mean"]["m.py:cost"] for arm in ("x", "y", "x:off")] == [0, 3, 3]
    assert (shown["hypotheses"]["H"]["verdict"], shown["hypotheses"]["H"]["difference"]) == ("supported", 3)
    for words in ["show", "tiny"], ["report", "tiny"], ["report", "tiny", "-o", "r.html"], ["table", "tiny"]:
        assert "m.py:cost on " in (Path("r.html").read_text() if (out := kg("exp", *words).out) == "r.html\n" else out)
    assert kg("exp", "pilot", "tiny.toml", "--inline", "--set", "arms.x.control=no-graph,none").code == 0
    assert [row["mean"] for row in json.loads(kg("exp", "pilots", "tiny", "--json").out)] == [0, 3]
    assert kg("exp", "verify").code == 0
    write({"drifted": ""})
    failed = kg("exp", "verify")
    assert (failed.code, "another score to 12 of the stored answers" in failed.out) == (1, True)


def test_a_run_that_lacks_a_metric_is_not_reused_for_it(write, run):
    base = {"arms": {"base": {"mechanism": "none"}}, "seeds": [0]}
    write({"m.py": COST, "a.toml": base | {"id": "a"}, "b.toml": base | {"id": "b", "metrics": ["m.py:cost"]}})
    run("a.toml")
    mean = run("b.toml")["arms"]["base"]["mean"]
    assert mean["m.py:cost"] == pytest.approx(3 * (1 - mean["accuracy"]))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def f(prediction, gold): return 1", "Name its parameters from these: question, answer"),
        ("def f(answer): return 'high'", "returned the str 'high'"),
        ("def f(answer): return float('nan')", "must return a finite number"),
        ("def f(answer): return 2", "from 0 to 1. `f.range` sets those ends"),
        ("def f(answer): return 1\nf.range = 5", "the least and the most value"),
        ("def g(answer): return 1", "m.py has no function named 'f'"),
    ],
)
def test_a_wrong_metric_is_refused_by_check(db, kg, write, code, message):
    write({"walker.py": WALKER, "m.py": code, "a.toml": {"arms": {"x": WALKS}, "metrics": ["m.py:f"]}})
    refused = kg("exp", "check", "a.toml")
    assert (refused.code, message in refused.err) == (2, True), refused.err


def prompts(write, body, **keys):
    code = f"def f(graph, most=9):\n    return lambda question, topics: {body}"
    write({"r.py": code, "a.toml": {"arms": {"x": {"mechanism": "text", "retriever": "r.py:f"} | keys}}})
    order = work_order(specfiles.read(Path("a.toml")))
    made, _ = Prompting.of(order.spec.arms["x"], 0).prompts(EvidenceStore(order.graph), order.held_out)
    return [prompt.asked.splitlines()[:-2] for prompt in made], order


def test_a_retrievers_facts_reach_the_prompt_in_order_and_after_the_control(write):
    body = "sorted(((h, r, t) for h, t, r in graph.out_edges(topics, data='relation')), reverse=True)[:most]"
    real, order = prompts(write, body, retrieval={"most": 2})
    facts = {(e.head.name, e.relation.name): e.tail.name for e in order.graph.each_edge()}
    topics = [order.graph.nodes[question.entity].name for question in order.held_out]
    assert real == [[f"{topic} {word} {facts[topic, word]}." for word in ("owns", "hits")] for topic in topics]
    rewired, _ = prompts(write, body, retrieval={"most": 1}, control="rewired")
    assert sum(ours[0] == theirs[0] for ours, theirs in zip(real, rewired, strict=True)) <= 1


@pytest.mark.parametrize(
    ("body", "keys", "message"),
    [
        ("None", {}, "returned None, and not a list of facts"),
        ("topics", {}, "as a fact"),
        ("[(topics[0], 'eats', topics[0])]", {}, "not an edge of the graph that it was given"),
        ("[]", {"retrieval": {"mots": 1}}, "unexpected keyword argument 'mots'"),
    ],
)
def test_a_wrong_retriever_gets_a_clear_error(write, body, keys, message):
    with pytest.raises(InputError, match=message):
        prompts(write, body, **keys)


def test_a_mechanism_reads_a_retrievers_facts_as_its_subgraph_under_every_probe(write, run):
    code = """
        def f(graph):
            def retrieve(question, topics):
                near = {*topics, *graph.to_undirected(as_view=True)[topics[0]]}
                return [(h, r, t) for h, t, r in graph.subgraph(near).edges(data="relation")]
            return retrieve
    """
    arm = {"mechanism": "pooled", "retriever": "r.py:f", "gate": 1.0, "probes": ["swapped", "edited"]}
    write({"r.py": code, "a.toml": {"arms": {"x": arm}, "task": {"kind": "fact-qa"}, "seeds": [0]}})
    assert len({each["mean"]["loss"] for each in run("a.toml")["arms"].values()}) == 4
