"""The evidence toy against its specification, and its audit against a tampered export."""

import json
import statistics
from dataclasses import replace

import numpy as np
import pytest

from kernel.evidence.policies import POLICIES
from kernel.metrics import METRICS
from kernel.predictions import NodeSets, SetCounts
from kernel.specs import specfiles
from kernel.systems.toy import artifacts, audit, graphs, model, symbolic_reader
from tests.kernel.outcomes import Outcome
from tests.samples import work_order

# The limits for a ranker that knows the true number of paths. Three seeds land within about 0.05 of them.
EXPECTED = {
    "bridge.k-1": 0.57,
    "bridge.k-3": 0.91,
    "bridge.k-6": 1,
    "induced.k-1": 0,
    "induced.k-12": 1,
    "reversed": 0.17,
}


def on_test_split(name, **changes):
    order = work_order(specfiles.merged(specfiles.read(specfiles.builtin()[name]), changes))
    return replace(order, held_out=order.held_out * 2)  # as many places as the test split has


@pytest.fixture(scope="module")
def arms():
    order = on_test_split("evidence-toy")
    outcome, arms = Outcome(order), {}
    for name, arm in order.spec.arms.items():
        runs = [
            {"seed": r.seed, "metrics": outcome.figures(r.id)} for p in order.packs for r in p.runs if r.arm == name
        ]
        values = {metric: [run["metrics"][metric] for run in runs] for metric in runs[0]["metrics"]}
        moments = {
            key: {m: f(v) for m, v in values.items()} for key, f in (("mean", np.mean), ("sd", statistics.stdev))
        }
        arms[name] = {"options": arm.options, "runs": runs} | moments
    return arms


@pytest.fixture(scope="module")
def exported(arms):
    return artifacts.files(arms, {seed: {} for seed in (75, 76, 77)})


def write(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def test_it_lands_within_sampling_noise_of_the_limits(arms):
    assert {name: arms[name]["mean"]["micro_f1"] for name in EXPECTED} == pytest.approx(EXPECTED, abs=0.06)
    assert arms["ranker"]["mean"]["micro_f1"] == 1
    assert arms["removed"]["mean"]["micro_f1"] == 0
    assert arms["removed"]["mean"]["set_em"] == pytest.approx(0.35, abs=0.06)
    assert all(arm["mean"]["false_positives"] == 0 for arm in arms.values() if arm["options"]["evidence"] != "none")


def test_all_ten_gradients_match_finite_differences_and_node_names_do_not_matter():
    weights, drawn = np.random.default_rng(0).normal(size=10), graphs.draw(1, "dev")
    assert np.abs(model.loss_and_gradient(weights, drawn)[1]).min() > 1e-5
    assert model.gradient_error(weights, drawn) < 1e-9
    assert model.relabelling_error(weights, drawn, 0) < 1e-12


def test_the_audit_replays_the_export_and_finds_a_missing_bridge(exported, tmp_path):
    found = audit.audit(write(tmp_path, exported))
    assert (found["graphs"], found["records"], found["steiner_records"]) == (1344, 3072, 1536)
    witness = found["witness"]
    assert witness["path"][1][2] in witness["candidates"]
    assert witness["missing_bridge"] not in witness["candidates"]


@pytest.mark.parametrize(
    ("tamper", "message"),
    [
        (lambda r: r["records"][0]["prompt"].update(gold=[1]), "the prompt holds more"),
        (lambda r: r["records"][5]["prompt"]["triples"].append([0, 0, 0]), "graph 5: evidence"),
        (lambda r: r["arms"]["ranker"]["runs"][1]["metrics"].update(set_em=0.5), "seed 76: set_em"),
    ],
)
def test_the_audit_names_what_was_tampered_with(exported, tmp_path, tamper, message):
    results = json.loads(exported["results.json"])
    tamper(results)
    with pytest.raises(audit.AuditError, match=message):
        audit.audit(write(tmp_path, exported | {"results.json": json.dumps(results).encode()}))


def test_each_policy_keeps_the_edges_that_it_says():
    edges = np.array([[0, 0, 1], [1, 1, 2], [0, 1, 3], [4, 0, 2], [3, 0, 4], [2, 1, 0]])
    kept = {name: np.flatnonzero(f(edges, np.array([0]), np.array([2]))).tolist() for name, f in POLICIES.items()}
    assert kept == {"induced": [5], "bridge": [0, 1, 2, 3], "steiner": [5]}
    assert np.flatnonzero(POLICIES["steiner"](edges[:5], np.array([0]), np.array([2, 1]))).tolist() == [0, 1]


def test_metrics_have_their_stated_denominators():
    labels, answers = symbolic_reader.as_mask([[1, 2], [], [3]]), symbolic_reader.as_mask([[1], [], [4]])
    given = [symbolic_reader.Prompt(0, [0, 0], candidates, []) for candidates in ([1], [5], [4])]
    sets = NodeSets([SetCounts(*each) for each in symbolic_reader.counts(answers, labels).tolist()], [""] * 3)
    found = {name: metric.per_run(sets) for name, metric in METRICS.items() if metric.per_run}
    found |= symbolic_reader.metrics(answers, labels, given)
    assert (found["micro_f1"], found["set_em"], found["candidate_recall"]) == pytest.approx((2 / 5, 1 / 3, 1 / 4))


def test_a_model_reads_the_same_evidence_and_answers_among_the_candidates():
    order = on_test_split("evidence-reader", backbone={"model": "fresh-tiny"}, train={"steps": 50})
    runs = {run.arm: run for run in order.packs[0].runs if run.arm.endswith("induced")}
    finished = Outcome(replace(order, packs=[order.packs[0]._replace(runs=list(runs.values()))])).finished
    symbolic, by_model = (finished[run.id] for run in runs.values())
    assert symbolic.metrics["evidence_edges"] == by_model.metrics["evidence_edges"]
    assert 0 < max(len(text.split()) for text in by_model.predictions[""].texts) <= 3
    assert by_model.predictions[""].texts != symbolic.predictions[""].texts
