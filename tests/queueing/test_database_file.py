import json
import math
import os
import sqlite3
from contextlib import closing

import pytest
import sqlite_utils

from graphstore.errors import InputError
from graphstore.storage import database
from jobs.database import FORMAT, connect
from jobs.ledger import curves
from tests.faults import until_file_times_move_on


def test_a_file_from_a_newer_version_is_refused_untouched(kg, tmp_path):
    with connect(path := tmp_path / "experiments.sqlite", create=True) as db:
        db.connection.execute(f"PRAGMA user_version = {FORMAT.version + 1}")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    refused = kg("worker", "start")
    assert (refused.code, "Upgrade kg" in refused.err) == (2, True)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert path in before


def test_a_migration_that_is_cut_short_leaves_a_file_that_the_next_open_completes(tmp_path, monkeypatch):
    run = sqlite_utils.Database.executescript

    def until_the_queue(db, script):
        if "CREATE TABLE jobs" in script:
            raise KeyboardInterrupt
        return run(db, script)

    with monkeypatch.context() as patch:
        patch.setattr(sqlite_utils.Database, "executescript", until_the_queue)
        with pytest.raises(KeyboardInterrupt):
            connect(tmp_path / "new.sqlite", create=True)
    with connect(tmp_path / "new.sqlite") as db:
        assert db.rows("SELECT * FROM jobs") == []


def test_what_is_not_our_database_is_refused_with_its_cause(tmp_path):
    (tmp_path / "notes.txt").write_text("no database" * 100)
    with closing(sqlite3.connect(tmp_path / "other.sqlite")) as other:
        other.execute("CREATE TABLE jobs (id)")
    causes = {
        "notes.txt": "not a database",
        "other.sqlite": "another program's",
        "no/a.sqlite": "folder does not exist",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            connect(tmp_path / name, create=True)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_folder_gets_a_short_message(kg, tmp_path):
    (tmp_path / "shut").mkdir(0o555)
    refused = kg("worker", "start", "--db", tmp_path / "shut" / "a.sqlite")
    assert (refused.code, "its folder is read-only" in refused.err) == (2, True)


@pytest.mark.parametrize("command", ["jobs list", "worker status", "db check", "db backup b", "jobs submit mistyped"])
def test_reading_or_mistyping_makes_no_database(kg, tmp_path, command):
    assert kg(*command.split()).code == 2
    assert not list(tmp_path.iterdir())


def test_recent_databases_come_latest_first_without_those_deleted(tmp_path):
    paths = [tmp_path / name for name in "abc"]
    for path in paths:
        path.touch()
    for path in [*paths, paths[0]]:
        database.remember(path)
        until_file_times_move_on()
    paths[1].unlink()
    assert database.recent() == [paths[0], paths[2]]


def test_sql_gives_back_nan_and_infinities_as_valid_json(db, kg, register):
    register("a")
    curves.append(db, [1], ["loss"], 1, [[[math.nan, math.inf, -math.inf, 0.1]]])
    rows = json.loads(kg("db", "sql", "SELECT value FROM metrics ORDER BY step", "--json").out)
    assert [row["value"] for row in rows] == ["NaN", "Infinity", "-Infinity", 0.1]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM graphs",
        "PRAGMA user_version = 9",
        "ATTACH 'made.sqlite' AS made",
        "VACUUM INTO 'made.sqlite'",
        "SELECT 1; DROP TABLE graphs",
        "SELEC 1",
    ],
)
def test_sql_writes_nothing(db, kg, tmp_path, statement):
    assert kg("db", "sql", statement).code == 2
    assert db.column("SELECT name FROM graphs") == ["sample"]
    assert not (tmp_path / "made.sqlite").exists()


def test_a_backup_replaces_nothing_unless_forced(db, kg, tmp_path):
    (target := tmp_path / "copy.sqlite").write_text("precious")
    assert [kg("db", "backup", *rest).code for rest in ([target], [db.path, "--force"], ["no/folder"])] == [2, 2, 2]
    assert target.read_text() == "precious"
    assert kg("db", "backup", target, "--force").code == 0
    assert kg("db", "sql", "SELECT name FROM graphs", "--db", target).out.split() == ["name", "sample"]


def test_check_finds_a_damaged_page_and_a_missing_row(db, kg, tmp_path):
    assert kg("db", "check").code == 0
    db.connection.execute("PRAGMA foreign_keys = OFF")
    db.connection.execute("INSERT INTO jobs (experiment) VALUES ('gone')")
    assert "FAIL  references  jobs refers to a missing row of experiments" in kg("db", "check").out
    kg("db", "backup", copy := tmp_path / "copy.sqlite")
    [[page, size]] = db.rows("SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'jobs'")
    with copy.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    damaged = kg("db", "check", "--db", copy)
    assert (damaged.code, damaged.out[:15]) == (1, "FAIL  integrity")
    assert "The database is damaged" in kg("jobs", "list", "--db", copy).err
