import json
import shlex
import sys

import pytest

import kg as api
from graphstore.storage import locks
from jobs.queueing import notifications, queue
from tests.faults import until

SCRIPT = "import json, os; print(json.dumps({k: v for k, v in os.environ.items() if k.startswith('KG_')}))"
COMMAND = f"{shlex.join([sys.executable, '-c', SCRIPT])} >> told"


@pytest.fixture
def told(db, tmp_path, monkeypatch):
    """Reads what the command was told each time. Afterwards, sees that the process which runs it has gone."""
    monkeypatch.setattr(notifications, "WAIT_SECONDS", 180)  # A wait then always outlasts the command.
    file = tmp_path / "told"
    yield lambda: list(map(json.loads, file.read_text().splitlines())) if file.exists() else []
    until(lambda: not locks.is_held(notifications._lock_path(db)))


def test_the_command_gets_the_facts_once_and_is_not_in_the_database(db, kg, serve, register, told, monkeypatch):
    serve()
    monkeypatch.delenv("KG_DB")
    monkeypatch.delenv("KG_CACHE")
    assert kg("jobs", "submit", register("a"), "a", "--notify", COMMAND, "--wait").code == 0
    [facts] = told()
    [verdict] = db.column("SELECT verdict FROM verdicts")
    assert facts == {
        "KG_JOB": "1",
        "KG_EXPERIMENT": "a",
        "KG_STATE": "done",
        "KG_CAUSE": "",
        "KG_VERDICTS": json.dumps({"H1": verdict}),
        "KG_DB": str(db.path),
    }
    assert b">> told" not in db.path.read_bytes()


def test_it_runs_for_a_cancel_with_no_worker_and_again_when_the_retry_fails(db, kg, serve, register, told):
    queue.submit(db, register("refuses"), notify=COMMAND)
    kg("jobs", "cancel", 1)
    until(told)
    serve()
    kg("jobs", "retry", 1)
    kg("jobs", "wait", 1)
    assert [(facts["KG_STATE"], facts["KG_CAUSE"]) for facts in told()] == [
        ("cancelled", ""),
        ("failed", "The model has changed."),
    ]


def test_a_command_that_fails_is_in_the_log_and_leaves_the_job_done(db, kg, serve, register, told):
    serve()
    with api.Workbench(db.path) as bench:
        assert bench.wait(bench.submit(register("a"), notify="echo no mail; exit 7").id).state == "done"
    log = kg("jobs", "logs", 1).out
    assert ("no mail" in log, "The --notify command exited with status 7." in log) == (True, True)


def test_a_database_cannot_make_this_user_run_anything(db, submit, told, tmp_path, monkeypatch):
    job, other = submit("a"), submit("b")
    with monkeypatch.context() as as_someone_else:
        as_someone_else.setenv("XDG_STATE_HOME", str(tmp_path / "their-home"))
        notifications.request(db, job, COMMAND)
    notifications.request(db, other, COMMAND)
    [theirs, ours] = db.column("SELECT token FROM notifications ORDER BY job")
    with db.write() as sql:
        sql.execute("UPDATE notifications SET job = ? WHERE token = ?", [job, ours])
        for path in (f"../../../their-home/kg/notify/{theirs}", str(tmp_path / "their-home/kg/notify" / theirs)):
            sql.execute("INSERT INTO notifications (token, job) VALUES (?, ?)", [path, job])
    queue.cancel(db, job)
    notifications.start(db)
    until(lambda: not locks.is_held(notifications._lock_path(db)))
    assert told() == []


def test_an_empty_command_queues_nothing(db, kg, register):
    refused = kg("jobs", "submit", register("a"), "--notify", " ")
    assert (refused.code, "needs a shell command" in refused.err, queue.listing(db)) == (2, True, [])
