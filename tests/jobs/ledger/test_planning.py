import json
import re
import sys
import tomllib
from pathlib import Path

import pytest

from graphstore.errors import InputError
from graphstore.graph import GraphBuilder, Relation
from graphstore.storage import snapshots
from jobs.ledger import experiments, question_sets
from jobs.planning import checks, drafts, pilots
from jobs.reports import summaries
from kernel import resolution
from kernel.analysis import statistics
from kernel.specs import specfiles
from tests import scripted
from tests.samples import sample_graph, sample_spec


def test_a_copy_is_fitted_to_another_graph_and_reaches_a_verdict_unedited(db, kg, spec_file):
    snapshots.save(db, "small", sample_graph(30))
    arms = sample_spec()["arms"] | {"half": {"like": "core", "control": "machine-only"}}
    hypotheses = sample_spec()["hypotheses"] | {"H2": {"arm": "core", "versus": "half"}}
    task = {"train_items": 5000, "source_kinds": ["package"], "source_half": "machine"}
    source = spec_file(task=task, arms=arms, hypotheses=hypotheses)
    code, out, err = kg("exp", "new", "mine", "--from", source, "--graph", "small")
    assert (code, out) == (0, "mine.toml\n")
    assert all(left_out in err for left_out in ("task.source_kinds", "task.source_half", "the arm half"))
    assert kg("exp", "register", "mine.toml").code == 0
    scripted.finish(db, "mine")
    assert list(summaries.listing(db)[0]["verdicts"]) == ["H1"]
    assert "exists already" in kg("exp", "new", "mine").err


def test_a_graph_that_gives_no_such_questions_gets_the_task_s_message(db, kg):
    builder = GraphBuilder()
    builder.edge(builder.node("thing", "a", ""), Relation("eats", "feeds"), builder.node("thing", "b", ""))
    snapshots.save(db, "pair", builder.build())
    code, _, err = kg("exp", "new", "mine", "--from", "quickstart", "--graph", "pair", "--task", "two-hop")
    assert (code, Path("mine.toml").exists()) == (2, False)
    assert "a path of 2 hops" in err


@pytest.mark.parametrize(
    "name", [name for name, path in specfiles.builtin().items() if not specfiles.data_folder(path)]
)
def test_a_copy_of_a_built_in_spec_says_the_same(name):
    original = tomllib.loads(specfiles.builtin()[name].read_text())
    copy = tomllib.loads(drafts.new(None, "mine", name, None, print))
    assert copy["id"] == "mine"
    assert {key: copy[key] for key in original.keys() - {"id"}} | {"id": name} == original


def test_the_defaults_that_a_draft_shows_are_the_real_ones(spec_file):
    text = drafts.new(None, "mine", str(spec_file()), None, print)
    uncommented = re.sub(r"(?m)^#: (?!\w+ = …)", "", text)
    assert "# The number of optimiser steps through the model." in text
    assert uncommented != text
    assert resolution.resolve(tomllib.loads(uncommented)) == resolution.resolve(tomllib.loads(text))


def test_the_blank_spec_is_controlled_and_draws_no_warning(db):
    written = tomllib.loads(drafts.new(None, "mine", None, None, print))
    small = {"graph": "sample", "backbone": {"model": "fresh-tiny"}, "task": sample_spec()["task"]}
    assert checks.check(db, written | small)["warnings"] == []


def test_a_check_stores_nothing_shows_only_dev_questions_and_warns_of_a_missing_control(db, kg, spec_file):
    arms = sample_spec()["arms"] | {"lone": {"mechanism": "pooled"}, "rival": {"mechanism": "text"}}
    path = spec_file(arms=arms, hypotheses={"H1": {"arm": "lone", "versus": "rival"}})
    found = json.loads(kg("exp", "check", path, "--json").out)
    assert db.column("SELECT count(*) FROM questions") == [0]
    assert [warning.split(",")[0] for warning in found["warnings"]] == ["lone has no corrupted-graph control"]
    assert found["detectable"]["H1"] > 0.3  # from twelve questions
    assert found["baselines"]["ceiling"] == 1 > max(found["baselines"]["shortcuts"].values())
    assert "Warning: lone has no" in kg("exp", "check", path).out
    kg("exp", "register", path)
    dev = question_sets.load(db, experiments.get(db, "tiny").question_set, "dev")
    assert {sample["text"] for sample in found["samples"]} < {question.text for question in dev}


def test_a_design_too_small_for_any_gain_is_told_how_many_entities_would_do(db, kg, spec_file):
    said = " ".join(kg("exp", "check", spec_file(task={"eval_items": 3})).out.split())
    assert "(3 seeds, 3 topic entities): H1 out of reach" in said
    needed, gain = re.search(r"about (\d+) topic entities would detect a gain of (0\.\d+)", said).groups()
    found = checks.check(db, sample_spec(task={"eval_items": 3}))
    assert found["detectable"] == {"H1": 1}
    margin = found["spec"]["hypotheses"]["H1"]["margin"]
    assert statistics.detectable(3, int(needed), 0.05, margin) == pytest.approx(float(gain), abs=0.01)
    hopeless = sample_spec(hypotheses={"H1": {"arm": "core", "versus": "core-rewired", "margin": 0.99}})
    assert any("Lower its margin" in warning for warning in checks.check(db, hopeless)["warnings"])


@pytest.mark.parametrize("on_terminal", [True, False])
def test_only_a_terminal_is_shown_the_stages(db, kg, monkeypatch, spec_file, on_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    new = kg("exp", "new", "mine", "--task", "two-hop", "--set", "task.eval_items=4")
    check = kg("exp", "check", spec_file(), "--json")
    assert (new.out, json.loads(check.out)["id"]) == ("mine.toml\n", "tiny")
    assert ("Fitting the task to 360 edges" in new.err, "Measuring the controls" in check.err) == (on_terminal,) * 2


def test_the_forecast_grows_with_the_work(db):
    light = checks.check(db, sample_spec())["estimate"]
    heavy = checks.check(db, sample_spec(train={"steps": 19_000, "batch_size": 1024}))["estimate"]
    assert heavy["seconds"] > 10 * light["seconds"]
    assert heavy["memory_bytes"] > light["memory_bytes"]


@pytest.mark.parametrize("split", ["train", "test"])
def test_check_refuses_a_question_that_the_model_has_no_room_for(db, tmp_path, split):
    rows = [f"What is number {i}?,it,{('train', 'dev', 'test')[i % 3]}" for i in range(30)]
    (tmp_path / "q.csv").write_text("\n".join(["question,answer,split", *rows, f"{'Why ' * 3000}?,it,{split}"]))
    with pytest.raises(InputError, match=r"take 120\d\d tokens, and the model attends over"):
        checks.check(db, sample_spec() | {"task": {"kind": "file", "path": str(tmp_path / "q.csv")}})


def test_an_inline_pilot_logs_dev_accuracy_and_never_sees_the_test_split(db, kg, spec_file):
    code, out, err = kg("exp", "pilot", spec_file(), "--inline", "--seeds", "5")
    assert code == 0
    assert "12 dev questions" in out
    assert not re.search(r"\btest", out)
    assert "step 4, dev accuracy" in err
    summary = summaries.show(db, "tiny.pilot-1")
    assert (summary["hypotheses"], list(summary["questions"]["shortcuts"])) == ({}, ["dev"])
    assert [tuple(row) for row in db.rows("SELECT DISTINCT split, seed FROM tidy_scores")] == [("dev", 5)]
    scripted.register(db, task={}, seeds=[5, 6, 7])
    assert not db.column("SELECT id FROM runs WHERE reused_from")


def test_pilots_are_ranked_and_the_best_is_registered_at_the_spec_s_own_seeds(db, kg):
    started = pilots.start(db, sample_spec(), pilots.grid_of(["train.learning_rate=1e-3,3e-3,1e9,1e-4"]), [0])
    for pilot, accuracy in zip(started, [0.5, 0.75, float("nan")], strict=False):
        scripted.finish(db, pilot.id, {"core": accuracy})
    ranked = json.loads(kg("exp", "pilots", "tiny", "--json").out)
    assert [(row["id"][-1], row["rank"], row["state"]) for row in ranked] == [
        ("2", 1, "done"),
        ("1", 2, "done"),
        ("3", None, "diverged"),
        ("4", None, "registered"),
    ]
    assert "train.learning_rate=0.003" in kg("exp", "pilots", "tiny").out.splitlines()[1]
    assert kg("exp", "promote", "tiny").out == "tiny\n"
    summary = summaries.show(db, "tiny")
    assert (summary["split"], summary["spec"]["seeds"]) == ("test", [0, 1, 2])
    assert summary["spec"]["arms"]["core"]["train"]["learning_rate"] == 3e-3
    assert "and 4 pilots used the same questions" in kg("exp", "report", "tiny").out


def test_a_grid_takes_toml_values_and_bare_words():
    settings = ["arms.core.layers=[1],[2,3]", "train.schedule=linear, constant", "arms.core.gate=learned,0.5"]
    assert list(pilots.grid_of(settings).values()) == [[[1], [2, 3]], ["linear", "constant"], ["learned", 0.5]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "train.steps=2,-1"], "train.steps = -1"),
        (["--set", "train.learning_rte=1"], "Did you mean 'learning_rate'?"),
        (["--set", "arms.cor.gate=1.0"], "Did you mean 'core'?"),
        (["--set", "train.steps"], "write KEY=VALUE"),
        (["--set", "train..steps=1"], "not a key"),
        (["--set", "title=1979-05-27"], "title"),
        (["--set", f"train.steps={','.join(map(str, range(101)))}"], "101 pilots"),
        (["--seeds", "1,1"], "repeats a seed"),
        (["--seeds", "one"], "whole numbers"),
    ],
)
def test_a_bad_grid_stores_no_pilot(db, kg, spec_file, arguments, cause):
    code, _, err = kg("exp", "pilot", spec_file(), "--inline", *arguments)
    assert (code, experiments.ids(db)) == (2, [])
    assert cause in err


def test_a_spec_with_no_hypotheses_is_scored_on_dev(db, kg):
    scripted.register(db, hypotheses={})
    assert "20 dev questions" in kg("exp", "show", "tiny").out
