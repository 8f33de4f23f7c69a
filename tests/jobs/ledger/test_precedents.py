"""A hypothesis about arms whose test scores were known is post hoc, however the spec is disguised."""

import sqlite3

import pytest

from graphstore.storage import snapshots
from jobs.ledger import freezing, registration, verification
from jobs.planning import checks, pilots
from jobs.queueing import notifications, queue
from jobs.reports import summaries
from tests import scripted
from tests.samples import sample_graph, sample_spec

ARMS, STATED = sample_spec()["arms"], sample_spec()["hypotheses"]
TASK = {"eval_items": 20, "train_items": 8}


@pytest.fixture(autouse=True)
def seen(db):
    scripted.register(db)
    scripted.finish(db, "tiny")


def later(db, **overrides):
    experiment = scripted.register(db, **{"id": "later"} | overrides)
    scripted.finish(db, experiment.id)
    return summaries.show(db, experiment.id)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"task": TASK | {"train_items": 7}},
        {"task": TASK | {"eval_items": 21, "seed": 5}},
        {"task": TASK | {"kind": "multi-hop", "hops": 2}},
        {"seeds": [7, 8, 9], "train": {"steps": 5, "learning_rate": 0.002}},
        {
            "arms": {"x": ARMS["core"], "y": {"like": "x", "control": "rewired"}},
            "hypotheses": {"H1": {"arm": "x", "versus": "y"}},
        },
        {"hypotheses": {"H1": {"arm": "core", "versus": "core:off", "margin": 0.3}}},
        {"hypotheses": {"H1": STATED["H1"] | {"margin": 0.3}}, "supersedes": "tiny"},
    ],
    ids=str,
)
def test_a_trivially_different_spec_is_post_hoc(db, kg, change):
    summary = later(db, **change)
    assert (summary["hypotheses"]["H1"]["headline"], summary["same_entities"]) == ("supported, but post hoc", ["tiny"])
    assert kg("jobs", "submit", "later", "--require", "H1").code == 3
    assert "1 earlier experiment (tiny) had scored some of its test entities" in kg("exp", "report", "later").out


def test_a_graph_that_lacks_a_few_edges_is_the_same_graph_and_a_new_one_is_not(db):
    graph = sample_graph()
    snapshots.save(db, "fewer", graph.keeping([row % 50 > 0 for row in range(len(graph.triples))]))
    snapshots.save(db, "other", graph.with_triples((graph.triples + [0, 1, 0]) % [999, 3, 999]))  # noqa: RUF005
    assert [later(db, id=name, graph=name)["hypotheses"]["H1"]["post_hoc"] for name in ("fewer", "other")] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    "change",
    [
        {
            "arms": ARMS | {"new": {"like": "core", "control": "randomized"}},
            "hypotheses": {"H1": {"arm": "core", "versus": "new"}},
        },
        {"hypotheses": {"H1": {"arm": "core", "versus": "core:swapped"}}},
        {"train": {"steps": 40}},
        {"task": TASK | {"kind": "multi-hop", "hops": 3}},
    ],
    ids=str,
)
def test_a_really_new_arm_or_task_is_a_first_look_that_still_counts_the_earlier_one(db, change):
    summary = later(db, **change)
    assert (summary["hypotheses"]["H1"]["headline"], summary["same_entities"]) == ("supported", ["tiny"])


def test_an_extension_is_a_second_look_and_keeps_its_predecessors_mark(db):
    later(db)
    for name, headline in (("tiny", "supported"), ("later", "supported, but post hoc")):
        scripted.finish(db, (successor := freezing.extend(db, name, [3])).id)
        assert (successor.look, summaries.show(db, successor.id)["hypotheses"]["H1"]["headline"]) == (2, headline)
    assert verification.verify(db)["ok"]
    with pytest.raises(sqlite3.IntegrityError):
        db.connection.execute("UPDATE experiments SET precedents = NULL")


def test_a_notification_does_not_pass_a_post_hoc_verdict_off_as_supported(db):
    job = queue.submit(db, scripted.register(db, id="later").id)
    assert notifications._facts(db, job.id)["KG_VERDICTS"] == '{"H1": "supported, but post hoc"}'


def test_a_pilot_or_an_experiment_without_results_makes_nothing_post_hoc(db):
    other = {"task": TASK | {"kind": "fact-qa"}}
    scripted.register(db, id="waiting", **other)
    scripted.finish(db, pilots.start(db, sample_spec(id="tried", **other))[0].id)
    assert not later(db, **other)["hypotheses"]["H1"]["post_hoc"]


def test_a_check_says_so_beforehand(db):
    [warning] = checks.check(db, sample_spec(id="later", task=TASK))["warnings"]
    assert warning.startswith("H1 would be post hoc, since tiny")


def test_another_invented_graph_about_the_same_bridges_is_no_fresh_look(db):
    def written(seed):
        arms = {"a": {"mechanism": "none"}, "b": {"mechanism": "text"}}
        spec = sample_spec(id=f"seed-{seed}", arms=arms, hypotheses={"H1": {"arm": "b", "versus": "a"}})
        return spec | {"task": {"kind": "compose", "seed": seed, "train_items": 4}}

    scripted.finish(db, registration.register(db, written(0)).id)
    assert registration.register(db, written(1)).precedents["post_hoc"] == {"H1": ["seed-0"]}
