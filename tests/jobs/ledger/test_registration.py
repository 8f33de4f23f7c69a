import json
import sqlite3
import subprocess
import sys

import pytest
import tomli_w

from graphstore.errors import InputError
from graphstore.storage import snapshots
from jobs.ledger import chain, experiments, freezing, question_sets, registration, verification
from jobs.removal import pilots as removal
from jobs.reports import answers, summaries
from kernel.tasks import task_of
from tests import scripted
from tests.samples import sample_graph, sample_spec

WITH_ORACLE = sample_spec()["arms"] | {"oracle": {"mechanism": "oracle", "channel": "core"}}
H1 = sample_spec()["hypotheses"]


def test_the_same_content_again_is_a_no_op_whatever_its_order_comments_or_defaults(db, kg, spec_file):
    path = spec_file()
    assert kg("exp", "register", path) == (0, "tiny\n", "")
    before = chain.head(db)
    snapshots.save(db, "sample", sample_graph(seed=1))
    reordered = dict(reversed(sample_spec(seeds=[0, 1, 2], train={"clip": 1.0}).items()))
    path.write_text(f"# a comment\n{tomli_w.dumps(reordered)}")
    code, out, err = kg("exp", "register", path)
    assert (code, out, chain.head(db)) == (0, "tiny\n", before)
    assert "newer snapshot" in err


def test_other_content_under_a_used_id_is_refused_with_a_diff_and_a_way_forward(db, kg, spec_file):
    kg("exp", "register", spec_file())
    code, _, err = kg("exp", "register", spec_file(train={"steps": 9}))
    assert code == 2
    assert err.splitlines()[1:-1] == ["  train.steps: 4 → 9"]
    assert 'supersedes = "tiny"' in err
    assert kg("exp", "register", spec_file(id="next", supersedes="tiny", train={"steps": 9})).code == 0
    original = summaries.show(db, "tiny")
    assert (original["spec"]["train"]["steps"], original["superseded_by"]) == (4, ["next"])
    assert summaries.show(db, "next")["look"] == 1  # nothing had been seen


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"supersedes": "tinny"}, "'tinny' is not registered"),
        ({"hypotheses": {"H1": H1["H1"] | {"metric": "balanced_accuracy"}}}, "all have the same options"),
        ({"arms": {"core": {"mechanism": "core", "control": "no-lenses"}}}, "needs a graph with lens weights"),
    ],
)
def test_a_refused_spec_writes_nothing(db, overrides, cause):
    with pytest.raises(InputError, match=cause):
        scripted.register(db, **overrides)
    assert db.column("SELECT count(*) FROM questions UNION ALL SELECT count(*) FROM chain") == [0, 0]


def test_a_setting_added_since_registration_is_no_change(db, monkeypatch):
    written = sample_spec(arms={"text": {"mechanism": "text"}})
    earlier = registration.register(db, written)
    del earlier.spec["arms"]["text"]["text"]["asked"]
    monkeypatch.setattr(experiments, "find", lambda db, name: earlier)
    assert registration.register(db, written | {"seeds": [0, 1, 2]}) is earlier


def test_questions_saved_in_chunks_come_back_whole(db, monkeypatch):
    monkeypatch.setattr(question_sets, "QUESTIONS_AT_ONCE", 7)
    questions = task_of(sample_spec()["task"]).generate(sample_graph())
    digest = question_sets.save(db, questions)
    assert question_sets.save(db, questions) == digest
    assert {split: question_sets.load(db, digest, split) for split in questions.splits} == questions.splits
    assert question_sets.intact(db, digest)


def test_triggers_refuse_every_change_to_what_is_on_record(db):
    scripted.register(db)
    scripted.finish(db, "tiny", {})
    removal.remove(db, [scripted.register(db, id="pilot", hypotheses={}).id])
    db.connection.execute("INSERT INTO imports (experiment, original_id, head, reused) VALUES ('tiny', 'tiny', '', 0)")
    statements = [
        "UPDATE runs SET outcome = NULL",
        "INSERT INTO runs (experiment, arm, seed) VALUES ('tiny', 'base', 7)",
    ]
    statements += ["INSERT INTO results VALUES (1, '', 'new', 1)"]
    for table in verification.GUARDED:
        column = db.rows(f"PRAGMA table_info({table})")[1]["name"]
        statements += [f"UPDATE {table} SET {column} = {column} || 'x'", f"DELETE FROM {table}"]
        statements += [f"INSERT OR REPLACE INTO {table} SELECT * FROM {table}"]
    for statement in statements:
        with pytest.raises(sqlite3.IntegrityError, match=r"cannot change|once|stays fired|only grows"):
            db.connection.execute(statement)


def test_a_verdict_is_pending_until_its_oracle_has_finished_too(db):
    scripted.register(db, arms=WITH_ORACLE, hypotheses=H1)
    scripted.finish(db, "tiny", only=["core", "core-rewired"])
    assert summaries.show(db, "tiny")["hypotheses"]["H1"]["verdict"] is None
    scripted.finish(db, "tiny", only=["oracle"])
    assert summaries.show(db, "tiny")["hypotheses"]["H1"]["verdict"] == "supported"  # with no need of base


def test_runs_with_the_same_inputs_and_code_are_reused_and_marked(db, kg):
    scripted.register(db)
    scripted.register(db, id="queued-too")
    scripted.finish(db, "tiny")
    scripted.register(db, id="longer", title="Only the untrained arm is the same", train={"steps": 5})
    assert summaries.show(db, "queued-too")["hypotheses"] == summaries.show(db, "tiny")["hypotheses"]
    arms = summaries.show(db, "longer")["arms"]
    assert [arms[name]["runs"][0]["reused_from"] for name in ("base", "core")] == ["tiny", None]
    assert "Reused from tiny: 3 of its 9 runs." in kg("exp", "show", "longer").out
    assert verification.verify(db)["ok"]


def test_runs_of_other_code_are_not_reused(db):
    scripted.register(db)
    scripted.finish(db, "tiny", code="older")
    scripted.register(db, id="again")
    assert summaries.listing(db)[1]["finished"] == 0


def test_extending_keeps_the_first_verdict_and_corrects_the_second(db, kg):
    scripted.register(db)
    assert "unfinished runs" in kg("exp", "extend", "tiny", "--seeds", "3").err
    scripted.finish(db, "tiny", code="older")
    first = summaries.show(db, "tiny")["hypotheses"]
    snapshots.save(db, "sample", sample_graph(seed=1))
    assert "Name only new ones" in kg("exp", "extend", "tiny", "--seeds", "2,3").err
    assert kg("exp", "extend", "tiny", "--seeds", "3,4").out == "tiny.5-seeds\n"
    assert db.column("SELECT DISTINCT seed FROM runs WHERE outcome IS NULL ORDER BY 1") == [3, 4]
    scripted.finish(db, "tiny.5-seeds")
    second = summaries.show(db, "tiny.5-seeds")
    assert summaries.show(db, "tiny")["hypotheses"] == first
    assert second["snapshot"] == experiments.get(db, "tiny").snapshot
    assert (first["H1"]["alpha"], second["hypotheses"]["H1"]["alpha"]) == (0.05, 0.025)
    assert "2 versions of the code" in " ".join(kg("exp", "show", "tiny.5-seeds").out.split())
    assert freezing.extend(db, "tiny", [7, 8, 9]).look == 3  # going back to try other seeds is a look too
    assert verification.verify(db)["ok"]


def test_accuracy_is_sliced_by_tag(db, kg, monkeypatch):
    def tagged(*arguments, generate=freezing.questions_for):
        questions = generate(*arguments)
        test = questions.splits["test"]
        test[:] = [q._replace(tags=["early"] * (item < 4) + ["all"]) for item, q in enumerate(test)]
        return questions

    monkeypatch.setattr(freezing, "questions_for", tagged)
    scripted.register(db)
    scripted.finish(db, "tiny")
    rows = [line.split() for line in kg("exp", "show", "tiny").out.splitlines()]
    assert ["all", "20", "0.200", "0.900", "0.200"] in rows
    assert ["early", "4", "1.000", "1.000", "1.000"] in rows
    assert "| early | 4 | 1.000 |" in kg("exp", "report", "tiny").out


def test_balanced_accuracy_is_stored_and_judged_when_questions_share_their_options(db):
    arms = {"base": {"mechanism": "none"}, "pooled": {"mechanism": "pooled"}}
    hypotheses = {"H1": {"arm": "pooled", "versus": "base", "metric": "balanced_accuracy"}}
    registration.register(
        db, sample_spec(task={"kind": "relation", "eval_items": 30}, arms=arms, hypotheses=hypotheses)
    )
    scripted.finish(db, "tiny", {"pooled": 1.0, "base": 0.0})
    summary = summaries.show(db, "tiny")
    assert summary["arms"]["pooled"]["mean"]["balanced_accuracy"] == 1
    assert summary["hypotheses"]["H1"]["sentence"].startswith("pooled has balanced accuracy 1.000 against 0.000")


def test_each_question_s_scores_can_be_read_back(db):
    scripted.register(db)
    scripted.finish(db, "tiny")
    answered = answers.question_scores(db, "tiny", "core:off", 1)
    assert [each["correct"] for each in answered] == [True] * 4 + [False] * 16
    assert len(answered[0]["scores"]) == len(answered[0]["options"])


def test_reading_results_loads_neither_numpy_nor_torch(db):
    scripted.register(db)
    scripted.finish(db, "tiny", {})
    script = (
        "import sys; from kg.cli import app\n"
        "for command in ('list', 'show tiny', 'diff tiny tiny', 'export tiny', 'register tiny'):\n"
        "    app(['exp', *command.split()], standalone_mode=False)\n"
        "import json; print(json.dumps([name for name in ('numpy', 'torch') if name in sys.modules]))"
    )
    out = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=True).stdout
    assert "! core: the graph makes no difference (air)" in out
    assert json.loads(out.splitlines()[-1]) == []
