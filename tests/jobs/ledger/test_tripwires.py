"""Each tripwire's real condition, caused in the engine."""

import json
from itertools import pairwise
from random import Random

from graphstore.graph import GraphBuilder, Relation
from graphstore.storage import snapshots
from jobs.ledger import registration, verification
from jobs.queueing import inline
from jobs.reports import summaries
from tests import scripted
from tests.samples import sample_graph, sample_spec

CORE = {"mechanism": "core", "hops": 1, "warmup_steps": 80, "warmup_batch_size": 16, "layers": [3]}
LEARNS = {"steps": 12, "batch_size": 8, "learning_rate": 3e-3}
A_OVER_B = {"H1": {"arm": "a", "versus": "b"}}


def run(db, **overrides):
    experiment = registration.register(db, sample_spec(**overrides))
    assert inline.run(db, experiment.id).state == "done"
    summary = summaries.show(db, experiment.id)
    return summary, {(wire["name"], wire["arm"]) for wire in summary["tripwires"]}


def test_a_healthy_run_trips_nothing(db):
    # Each thing is joined to the same eight hubs, so only the edge's relation says which is the answer.
    rng, builder = Random(0), GraphBuilder()
    hubs = [builder.node("hub", letter * 2, "") for letter in "stuvwxyz"]
    for node in sample_graph().nodes:
        thing = builder.node("thing", node.name, "")
        for letter, hub in zip("JKLMNOPR", rng.sample(hubs, 8), strict=True):
            builder.edge(thing, Relation(letter * 6, f"{letter} of"), hub)
    snapshots.save(db, "hubs", builder.build())
    task = {"kind": "fact-qa", "source_kinds": ["thing"], "train_items": 200, "eval_items": 30, "retrieved_nodes": 9}
    arms = {
        "base": {"mechanism": "none"},
        "a": CORE,
        "b": {"like": "a", "control": "rewired"},
        "oracle": {"mechanism": "oracle", "channel": "a"},
    }
    summary, fired = run(db, graph="hubs", task=task, train=LEARNS, arms=arms, hypotheses=A_OVER_B)
    assert fired == set()
    assert summary["hypotheses"]["H1"]["verdict"] == "supported"
    assert verification.verify(db)["ok"]


def test_an_overflow_is_a_result_that_stays_in_the_mean(db, kg):
    arms = {"a": {"mechanism": "pooled", "learning_rate": 1e30}, "b": {"mechanism": "none"}}
    summary, fired = run(db, arms=arms, hypotheses=A_OVER_B)
    assert fired == {("diverged", "a")}
    assert summary["hypotheses"]["H1"]["verdict"] == "invalid"
    shown = json.loads(kg("exp", "show", "tiny", "--json").out, parse_constant=lambda name: 1 / 0)
    assert shown["arms"]["a"]["mean"]["loss"] == "NaN"
    assert [run["state"] for run in shown["arms"]["a"]["runs"]] == ["diverged"] * 3
    assert verification.verify(db)["ok"]


def test_a_control_that_changes_nothing_gives_identical_arms(db):
    builder, names = GraphBuilder(), [node.name for node in sample_graph().nodes]
    for head, tail in pairwise(names):
        builder.edge(builder.node("thing", head, ""), Relation("eats", "feeds"), builder.node("thing", tail, ""))
    snapshots.save(db, "one-relation", builder.build())
    arms = {"a": {"mechanism": "pooled"}, "b": {"like": "a", "control": "shuffled-types"}}
    summary, fired = run(db, graph="one-relation", task={"kind": "fact-qa"}, arms=arms, hypotheses=A_OVER_B)
    assert ("identical-arms", "a") in fired
    assert ("collapsed", "a") not in fired
    assert summary["hypotheses"]["H1"]["verdict"] == "invalid"


def test_a_cut_channel_is_dead_and_its_null_is_invalid(db):
    arms = {
        "a": CORE | {"gate": 0.0, "warmup_steps": 0},
        "b": {"like": "a", "control": "rewired"},
        "oracle": {"mechanism": "oracle", "channel": "a"},
    }
    summary, fired = run(db, arms=arms, hypotheses=A_OVER_B)
    assert fired == {("dead-channel", "a"), ("air", "a")}  # they are all the base model, so not identical-arms
    assert summary["hypotheses"]["H1"]["verdict"] == "invalid"
    assert "does not get through" in summary["hypotheses"]["H1"]["sentence"]


def test_a_channel_that_training_lifts_whatever_it_is_told_is_dead(db):
    # Most answers are one node, which an adapter learns to favour with no graph at all.
    builder = GraphBuilder()
    hubs = [builder.node("hub", letter * 2, "") for letter in "stuvwxyz"]
    for index, node in enumerate(sample_graph().nodes):
        builder.edge(builder.node("thing", node.name, ""), Relation("likes", "suits"), hubs[index * (index < 8)])
    snapshots.save(db, "hubs", builder.build())
    task = {"kind": "fact-qa", "source_kinds": ["thing"], "train_items": 40, "eval_items": 16}
    arms = {"a": {"mechanism": "adapter", "graph": False}, "oracle": {"mechanism": "oracle", "channel": "a"}}
    summary, fired = run(db, graph="hubs", seeds=[0], task=task, train=LEARNS | {"steps": 30}, arms=arms)
    assert ("dead-channel", "a") in fired
    assert "given another question's" in str(summary["tripwires"])
    assert summary["arms"]["oracle"]["mean"]["accuracy"] > summary["arms"]["oracle:off"]["mean"]["accuracy"] + 0.3


def test_four_training_questions_are_memorised(db):
    arms = {"tuned": {"mechanism": "none", "whole_model": True}}
    task, train = {"train_items": 4, "eval_items": 24}, {"steps": 40, "learning_rate": 3e-2}
    assert run(db, seeds=[0], task=task, train=train, arms=arms)[1] == {("memorised", "tuned")}


def test_questions_that_any_neighbour_answers_trip_shortcut_and_side_channel(db):
    # With no warm-up, the core lights every neighbour alike, whatever the relation.
    arms = {
        "a": CORE | {"mechanism": "subgraph-core", "warmup_steps": 0, "gate": 4.0},
        "b": {"like": "a", "control": "random-types"},
    }
    task = {"kind": "fact-qa", "train_items": 60, "eval_items": 30}
    _, fired = run(db, seeds=[0], task=task, train=LEARNS, arms=arms, hypotheses={})
    assert fired == {("shortcut", "a"), ("side-channel", "a")}


def test_an_encoder_too_narrow_to_tell_questions_apart_has_collapsed(db):
    _, fired = run(db, seeds=[0], arms={"narrow": {"mechanism": "pooled", "width": 1}})
    assert fired == {("collapsed", "narrow"), ("air", "narrow"), ("follows-no-edge", "narrow")}


def test_a_tripwire_is_stored_before_the_verdict_and_shown_beside_it(db, kg):
    scripted.register(db)
    scripted.finish(db, "tiny", {"core": 0.2}, only=["core"])
    lines = kg("exp", "show", "tiny").out.splitlines()
    below = lines[lines.index("H1 PENDING: Structure matters") + 1]
    assert below.startswith("   ! core: the graph makes no difference (air). It scores 0.200")
