"""Code that this user did not register runs only once they have allowed it."""

import io
import json
import re
import sys
from pathlib import Path

import pytest

import kg as api
from jobs.ledger import experiments, registration
from jobs.queueing import queue, worker
from kernel import consent
from kernel.usercode import loading
from tests.faults import until
from tests.usercode.sources import WALKER

MARK = 'open("imported", "a").close()\n'
CODE = MARK + WALKER + "def same(graph, seed): return graph\ndef short(answer): return len(answer) < 4\n"
SPEC = {
    "task": {"kind": "fact-qa", "train_items": 2, "eval_items": 2},
    "arms": {"x": {"system": "all.py:build"}, "y": {"like": "x", "control": "all.py:same"}},
    "hypotheses": {"H": {"arm": "x", "versus": "y", "metric": "all.py:short"}},
}


@pytest.fixture
def theirs(db, kg, write, run, become_another_user):
    """Another user's database: "tiny" and a pilot of it are done, and "waiting" has not run."""
    write({"all.py": CODE, "tiny.toml": SPEC, "waiting.toml": SPEC | {"id": "waiting"}})
    assert kg("exp", "pilot", "tiny.toml", "--inline", "--seeds", 0).code == 0
    run("tiny.toml")
    registration.register_named(db, "waiting.toml")
    for name in ("all.py", "imported"):
        Path(name).unlink()
    become_another_user()
    loading._once.cache_clear()


def test_nothing_runs_the_code_until_the_command_in_the_refusal_allows_it(db, kg, theirs):
    needing = [
        ["exp", "new", "copy", "--from", "tiny"],
        ["exp", "check", "tiny"],
        ["exp", "pilot", "tiny", "--inline", "--seeds", 0],
        ["exp", "promote", "tiny.pilot-1", "--id", "promoted"],
        ["exp", "extend", "tiny", "--seeds", 7],
        ["ask", "tiny", "x", 'What does "abc" eat?'],
        ["exp", "verify"],
    ]
    before = list(db.connection.iterdump())
    for words in [*needing, ["jobs", "submit", "waiting"]]:
        refused = kg(*words)
        assert (refused.code, "kg trust add" in refused.err) == (2, True), words
    for words in ["list"], ["show", "tiny"], ["report", "tiny"], ["export", "tiny", "-o", "out"], ["table", "tiny"]:
        assert kg("exp", *words).code == 0, words
    show, add = (command.split()[1:] for command in re.findall("`(.*?)`", refused.err))
    assert CODE.strip() in kg(*show).out
    assert list(db.connection.iterdump()) == before
    assert not any(Path(name).exists() for name in ("imported", "all.py", "copy.toml"))

    assert kg(*add).code == 0
    assert list(db.connection.iterdump()) == before
    assert [kg(*words).code for words in needing] == [0] * len(needing)
    assert Path("imported").exists()
    assert "all.py" in kg("trust", "list").out
    assert kg("trust", "remove", "tiny").code == 0
    assert kg(*needing[-2]).code == 2


def test_verify_checks_all_else_and_says_what_it_left(kg, theirs):
    found = json.loads(kg("exp", "verify", "--json").out)
    assert (found["ok"], found["verdicts"]) == (True, 1)
    assert [each["record"] for each in found["unchecked"]] == ["all.py:short of tiny.pilot-1", "all.py:short of tiny"]


def test_a_terminal_asks_until_it_is_told_yes(kg, theirs, monkeypatch):
    monkeypatch.setattr(consent, "ask", None)  # so that it is put back afterwards
    for typed, code in [("\n", 2), ("", 2), ("r\nn\n", 2), ("r\ny\n", 0)]:
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        for stream in (sys.stdin, sys.stderr):
            monkeypatch.setattr(stream, "isatty", lambda: True)
        asked = kg("exp", "check", "tiny")
        assert "[y/r/N]" in asked.err
        assert (asked.code, Path("imported").exists(), "def same" in asked.err) == (code, code == 0, "r" in typed)
    assert "[y/r/N]" not in kg("exp", "check", "tiny").err


def test_python_raises_and_can_read_and_allow(db, theirs):
    bench = api.Workbench(db.path)
    with pytest.raises(api.ConsentError):
        bench.load("tiny", "x")
    [request] = bench.to_trust("tiny")
    assert "def same" in request.text
    bench.trust("tiny")
    assert bench.to_trust("tiny") == []
    assert bench.load("tiny", "x").ask('"nothing" eats what?')["answer"] == ""


def test_a_job_needs_the_consent_of_the_workers_owner(db, kg, theirs, monkeypatch, tmp_path):
    worker.start(db)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "submitter"))
    assert kg("trust", "add", "waiting").code == 0
    failed = kg("jobs", "submit", "waiting", "--wait")
    assert (failed.code, "worker's owner" in failed.err, Path("imported").exists()) == (1, True, False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    assert kg(*re.search("`kg (trust add .*?)`", failed.err)[1].split()).code == 0
    job = queue.retry(db, int(failed.out)).id
    assert until(lambda: (now := queue.get(db, job)).state not in queue.OPEN and now).state == "done"


def test_code_that_stands_in_a_spec_is_not_allowed_by_reading_the_spec(db, kg, write):
    write({"sent.toml": SPEC | {"code": {"all.py": {"entry": "all.py", "files": {"all.py": CODE}}}}})
    assert kg("exp", "register", "sent.toml").code == 2
    assert (Path("imported").exists(), experiments.ids(db)) == (False, [])


def test_showing_code_does_not_let_it_drive_the_terminal(db, kg, write):
    write({"all.py": CODE + "# \x1b[2K\n", "tiny.toml": SPEC})
    registration.register_named(db, "tiny.toml")
    assert "# \\x1b[2K" in kg("trust", "show", "tiny").out
