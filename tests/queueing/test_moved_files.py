"""The one file can be moved, copied and restored, and its results, weights and logs stay its own."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import kg as api
from graphstore.errors import InputError
from graphstore.storage import write_lock
from graphstore.storage.database import MovedError
from jobs.database import connect
from jobs.ledger import curves, registration, weights
from jobs.queueing import logs, queue, worker
from tests.faults import QUICK_TASK, unique_spec, until, until_file_times_move_on
from tests.relocations import cp
from tui.store import Store

CORE_RUN = 4


@pytest.fixture(autouse=True)
def quick_copies(monkeypatch):
    monkeypatch.setattr(write_lock, "QUIET_SECONDS", 0.1)


@pytest.fixture(params=["in the file", "too large for it"])
def either_size(request, monkeypatch):
    monkeypatch.setattr(weights, "CHUNK_BYTES", 3)
    if request.param != "in the file":
        monkeypatch.setattr(weights, "LARGEST_KEPT_BYTES", 0)


def weights_in(path):
    with connect(path) as db:
        return weights.locate(db, CORE_RUN)[0].read_text()


def until_in_the_one_file(db):
    """Readers see a commit a moment before its writer has moved it from SQLite's log into the file."""
    until(lambda: not db.log_bytes())


def jobs_in_a_copy(path):
    cp(path, copy := path.with_name("copy-of-one-file"))
    with closing(sqlite3.connect(f"file:{copy}?immutable=1", uri=True)) as connection:
        return connection.execute("SELECT experiment, state FROM jobs").fetchall()


def test_a_write_is_in_the_one_file_although_other_connections_are_open(db, submit):
    with closing(sqlite3.connect(db.path)) as other_program:
        other_program.execute("SELECT * FROM jobs").fetchall()
        submit("a")
        assert jobs_in_a_copy(db.path) == [("a", "queued")]


def test_a_write_that_a_reader_held_up_is_in_the_file_once_the_reader_closes(db, submit):
    with connect(db.path) as reader:
        reader.connection.execute("BEGIN")
        queue.listing(reader)
        submit("a")
        assert db.log_bytes()
        reader.connection.execute("ROLLBACK")
    assert (db.log_bytes(), jobs_in_a_copy(db.path)) == (0, [("a", "queued")])


def test_an_idle_worker_app_and_notebook_keep_the_file_closed(db, submit, serve, ended):
    serve()
    app, notebook = Store(connect(db.path), None), api.Workbench(db.path)
    assert app.changed()
    ended(submit("a"))
    assert (app.changed(), notebook.show("a")["job"]["state"]) == (True, "done")
    db.close()
    until(lambda: not app.changed() and not db.beside("shm").exists())
    assert jobs_in_a_copy(db.path) == [("a", "done")]
    db.path.rename(db.path.with_name("moved"))
    assert app.changed()
    with pytest.raises(InputError, match="There is no database"):
        notebook.experiments()
    until(lambda: not worker.is_running(db))
    assert not db.path.exists()


@pytest.mark.parametrize("how", ["moved", "replaced", "overwritten"])
def test_an_open_connection_writes_nothing_once_its_file_is_another(db, submit, tmp_path, how):
    cp(db.path, earlier := tmp_path / "earlier")
    submit("a")
    until_file_times_move_on()
    if how == "moved":
        db.path.rename(tmp_path / "moved")
    else:
        (shutil.move if how == "replaced" else cp)(earlier, db.path)
    before = db.path.exists() and db.path.read_bytes()
    with pytest.raises(MovedError, match="was moved, replaced or changed"):
        queue.pause(db)
    db.close()
    assert (db.path.exists() and db.path.read_bytes()) == before


def test_an_overwritten_file_stays_another_once_someone_else_has_written_to_it(db, tmp_path):
    cp(db.path, tmp_path / "earlier")
    until_file_times_move_on()
    cp(tmp_path / "earlier", db.path)
    with connect(db.path) as newcomer:
        queue.pause(newcomer)
    with pytest.raises(MovedError):
        queue.resume(db)


@pytest.mark.parametrize("name", ["study1.sqlite", "elsewhere/study1.sqlite"])
def test_weights_and_logs_are_found_after_a_move(db, submit, serve, ended, kg, tmp_path, either_size, name):
    serve()
    ended(submit("saves"))
    kg("jobs", "list")
    until_in_the_one_file(db)
    (target := tmp_path / name).parent.mkdir(exist_ok=True)
    db.path.rename(target)
    assert "Done." in kg("jobs", "logs", 1, "--db", target).out
    assert weights_in(target) == "1 saves"


def test_a_backup_takes_its_weights_to_another_machine(db, submit, serve, ended, kg, tmp_path, either_size):
    serve()
    ended(submit("saves"))
    (tmp_path / "usb").mkdir()
    said = kg("db", "backup", backup := tmp_path / "usb" / "backup.sqlite").err
    assert ("Keep both" in said) == (weights.LARGEST_KEPT_BYTES == 0)
    shutil.rmtree(db.beside("checkpoints"))
    assert weights_in(backup) == "1 saves"


def test_the_check_tells_of_damaged_and_of_lost_weights(db, submit, serve, ended, kg):
    serve()
    ended(submit("saves"))
    with db.write() as sql:
        sql.execute("UPDATE weight_chunks SET data = x'00'")
    damaged = kg("db", "check")
    assert (damaged.code, "FAIL  weights" in damaged.out) == (1, True)
    with db.write() as sql:
        sql.execute("DELETE FROM weights")
    assert "Sets that cannot be found: 2." in kg("db", "check").out


@pytest.mark.parametrize("put", [shutil.move, cp], ids=["mv", "cp"])
def test_a_restored_backup_leaves_the_other_file_s_weights_and_log(db, submit, serve, ended, kg, either_size, put):
    kg("db", "backup", "backup.sqlite")
    stopping = serve()
    assert ended(submit("first-saves")).id == 1
    stopping.set()
    until(lambda: not worker.is_running(db))
    db.close()
    put(db.path, "study1.sqlite")
    put("backup.sqlite", db.path)
    serve()
    assert ended(submit("second-saves")).id == 1
    assert (weights_in(Path("study1.sqlite")), weights_in(db.path)) == ("1 first-saves", "1 second-saves")
    first, second = kg("jobs", "logs", 1, "--db", "study1.sqlite").out, kg("jobs", "logs", 1).out
    assert ["first-saves" in first, "second-saves" in first, "first-saves" in second] == [True, False, False]


def test_two_copies_of_a_paused_job_each_resume_from_its_checkpoint(db, submit, serve, ended, tmp_path):
    serve()
    job = submit("waits-and-saves")
    until(lambda: curves.read(db, 1, "loss"))
    queue.pause(db)
    until(lambda: queue.get(db, job).activity == queue.PAUSED)
    until_in_the_one_file(db)
    cp(db.path, tmp_path / "copy.sqlite")
    (tmp_path / "go").touch()
    serve(path=tmp_path / "copy.sqlite")
    with connect(tmp_path / "copy.sqlite") as copy:
        for each in (copy, db):
            queue.resume(each)
            until(lambda each=each: queue.get(each, job).state == "done")
            log = "\n".join(logs.tail(each, job))
            assert (log.count("resumes after step 1"), log.count("Done."), "from step 0" in log) == (1, 1, False)


def test_a_job_submitted_just_after_a_move_gets_a_worker_of_its_own(db, tmp_path):
    worker.start(db, until_ready=True)
    old = worker.pid(db)
    db.close()
    cp(db.path, tmp_path / "next")
    (tmp_path / "next").replace(db.path)
    assert worker.start(db)
    assert worker.pid(db) != old


@pytest.mark.parametrize("name", ["experiments.sqlite", "renamed.sqlite"])
def test_a_format_1_file_finds_its_weights_and_takes_them_in(tmp_path, name):
    checkpoint = f"pack-1-{hashlib.sha256(b'old weights').hexdigest()[:16]}.safetensors"
    with closing(sqlite3.connect(tmp_path / name)) as old:
        old.executescript((Path(__file__).parents[1] / "formats" / "1.sql").read_text(encoding="utf-8"))
        old.executescript(f"UPDATE packs SET checkpoint = '{checkpoint}'")
    (folder := tmp_path / "experiments.sqlite-checkpoints").mkdir()
    (folder / checkpoint).write_text("old weights")
    connect(tmp_path / name).close()
    shutil.rmtree(folder)
    with connect(tmp_path / name) as db:
        assert weights.locate(db, 1)[0].read_text() == "old weights"


def test_names_in_someone_else_s_database_never_lead_outside_its_folders(db, kg, serve, ended, tmp_path):
    (tmp_path / "notes").write_text("private\n")
    job = queue.submit(db, registration.register(db, unique_spec("saves", 0, task=QUICK_TASK)).id).id
    with db.write() as sql:
        sql.execute("UPDATE jobs SET log = '../notes'")
        sql.execute("INSERT INTO packs (id, checkpoint) VALUES (1, '../../notes')")
        sql.execute("UPDATE runs SET pack = 1")
    assert json.loads(kg("jobs", "logs", job, "--json").out) == []
    serve()
    assert (ended(job).state, (tmp_path / "notes").read_text()) == ("done", "private\n")
