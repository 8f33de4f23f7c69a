"""The command in unusual surroundings: a shared folder, closed streams, an ASCII locale and an old SQLite."""

import multiprocessing
import os
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from graphstore.errors import InputError
from graphstore.storage import sharing
from jobs.database import connect
from jobs.queueing import claims, logs, queue
from kernel import provenance
from tests.faults import KG
from tests.relocations import cp

ALICE, BOB, LAB = 60001, 60002, 60003
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")


def as_user(user, work, *arguments):
    """Return whether the work raised nothing. It runs in a fork, which has imported all that it needs."""

    def become():
        os.setgroups([LAB])
        os.setgid(user)
        os.setuid(user)
        os.umask(0o022)
        work(*arguments)

    (process := multiprocessing.get_context("fork").Process(target=become)).start()
    process.join()
    return process.exitcode == 0


@pytest.fixture
def lab_folder(db, register):
    register("a")
    queue.submit(db, "a")
    with tempfile.TemporaryDirectory() as name:
        os.chown(name, 0, LAB)
        yield Path(name)


@as_root
def test_two_users_work_on_one_database_in_a_group_writable_folder(db, lab_folder):
    lab_folder.chmod(0o775)
    cp(db.path, path := lab_folder / "experiments.sqlite")
    os.chown(path, ALICE, ALICE)
    assert as_user(ALICE, sharing.share, path)  # as when kg makes the file

    def work(name):
        with connect(path) as own:
            with (claim := claims.take(own, 1)).lock:
                claim.put_back(f"{name} was here.")
            sharing.make_folder(own.own_folder("checkpoints"))
            (own.own_folder("checkpoints") / name).touch()
            assert f"{name} was here" in logs.tail(own, 1)[-1]

    assert as_user(ALICE, work, "Alice")
    assert as_user(BOB, work, "Bob")


@as_root
def test_a_user_who_may_only_read_is_told_what_to_ask_for_and_locks_nobody_out(db, lab_folder):
    lab_folder.chmod(0o1777)
    cp(db.path, path := lab_folder / "experiments.sqlite")
    os.chown(path, ALICE, ALICE)

    def read_and_try_to_write():
        with connect(path) as own, pytest.raises(InputError, match="have its owner run `chmod -R g"):
            queue.cancel(own, queue.listing(own)[0].id)

    assert as_user(BOB, read_and_try_to_write)
    assert as_user(ALICE, lambda: queue.cancel(connect(path), 1))


@pytest.mark.parametrize(
    ("folder", "umask", "mode"),
    [(0o755, 0o022, 0o644), (0o775, 0o022, 0o664), (0o775, 0o077, 0o600), (0o1777, 0o022, 0o644)],
)
def test_a_new_database_is_writable_only_by_those_who_could_replace_it(tmp_path, folder, umask, mode):
    tmp_path.chmod(folder)
    before = os.umask(umask)
    try:
        with connect(tmp_path / "new.sqlite", create=True) as db:
            assert {file.stat().st_mode & 0o777 for file in tmp_path.glob(f"{db.path.name}*")} == {mode}
    finally:
        os.umask(before)


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_closed_stream_is_no_error(db, submit, closed):
    submit("a")
    ran = subprocess.run(["sh", "-c", f'"$@" {closed}', "sh", *KG, "jobs", "priority", "1", "4"], capture_output=True)
    assert (ran.returncode, ran.stdout, b"Traceback" in ran.stderr, queue.get(db, 1).priority) == (0, b"", False, 4)


def test_an_ascii_locale_prints_any_name_and_refuses_what_it_cannot_read(db):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    shown, refused = (
        subprocess.run([*KG, *words], env=ascii_only, capture_output=True, encoding="utf-8")
        for words in (["db", "sql", "SELECT char(233, 8594) AS name"], ["exp", "show", "caf\u00e9"])
    )
    assert (shown.returncode, shown.stdout) == (0, "name\n\u00e9\u2192\n")
    assert (refused.returncode, "Use a UTF-8 one" in refused.stderr, "Traceback" in refused.stderr) == (2, True, False)


@pytest.mark.parametrize("module", ["graphstore", "typer", "kg.commands.worker"])
def test_ctrl_c_while_the_command_loads_is_silent(module):
    script = f"""
import signal, sys
class Interrupter:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if name == "typer":
                    raise ImportError("as numpy does") from None
                raise
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupter())
from kg.__main__ import main
main()
"""
    ran = subprocess.run([sys.executable, "-P", "-c", script, "jobs", "list"], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (128 + signal.SIGINT, "")


def test_the_version_names_the_release_and_the_source(kg, tmp_path):
    assert re.fullmatch(rf"kg \d+\.\d+\.\d+ \(.*source {provenance.fingerprint()}\)\n", kg("--version").out)
    assert not list(tmp_path.iterdir())


def test_the_doctor_refuses_only_a_sqlite_that_is_too_old(kg, monkeypatch):
    for version, line in {(3, 26, 0): "ok    sqlite", (3, 22, 0): "FAIL  sqlite"}.items():
        monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
        assert line in kg("doctor").out


def test_the_queue_and_the_storage_use_no_sql_that_sqlite_3_26_lacks():
    newer = re.compile(
        r"\bRETURNING\b|\b(iif|unixepoch|concat|octet_length|string_agg)\(|->>|\bNULLS (FIRST|LAST)\b|\bFILTER \("
        r"|\bDROP COLUMN\b|\bSTRICT\b|\bMATERIALIZED\b|\b(RIGHT|FULL) JOIN\b|\bsqlite_schema\b|\bGENERATED ALWAYS\b"
    )
    folders = provenance.ROOT / "jobs" / "queueing", provenance.ROOT / "graphstore" / "storage"
    files = [file for folder in folders for file in folder.rglob("*") if file.suffix in (".py", ".sql")]
    assert [(file.name, found[0]) for file in files if (found := newer.search(file.read_text("utf-8")))] == []
