"""This module finds the checkpoints and logs beside a database that nothing needs.

A renamed, copied or restored database goes on reading the folders of its earlier name, so a file here may be another's.
Every database in this folder, and every one that this user has opened, is asked what it needs. One that has been moved
out of sight cannot be asked, so a file that this database does not know as its own is left for a long while, and for
good if it holds trained weights.
"""

import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from graphstore.storage.database import APPLICATION_ID, Database, remembered
from jobs.ledger import weights
from jobs.queueing import logs

STALE_DAYS = 30
_LINEAGE = re.compile("[0-9a-f]{8}")
_OF_A_PACK = re.compile(r"pack-(\d+)-.+")  # a checkpoint, or what a killed trainer left of one
_LOG = re.compile(r"\d+\.log")


class UnreadableError(Exception):
    """A database that may need some of the files cannot be asked."""


def unused(db: Database) -> list[Path]:
    if not (found := [*_checkpoints(db), *_logs(db)]):
        return []
    needed = {name for other in _other_databases(db) for name in _needs(other)}
    return [path for path in found if path.name not in needed and f"{path.parent.name}/{path.name}" not in needed]


def in_use_now(db: Database, path: Path) -> bool:
    """Return whether a job that is open, or a checkpoint that has been recorded, may have this file."""
    if not (named := _OF_A_PACK.fullmatch(path.name)):
        return False
    at_work = "SELECT pack FROM runs JOIN jobs USING (experiment) WHERE state IN ('queued', 'running')"
    return int(named[1]) in db.column(at_work) or path.name in _needed_beside(db.connection)


def _needed_beside(connection: sqlite3.Connection) -> set[str]:
    query = "SELECT checkpoint FROM needed_checkpoints EXCEPT SELECT checkpoint FROM weights"
    if connection.execute("PRAGMA user_version").fetchone()[0] == 1:
        query = "SELECT checkpoint FROM packs"
    return {name for [name] in connection.execute(query)}


def lineages(top: Path) -> list[Path]:
    return [each for each in sorted(top.glob("*")) if _LINEAGE.fullmatch(each.name) and not each.is_symlink()]


def _entries(top: Path, name: re.Pattern[str]) -> Iterator[Path]:
    """Yield only what kg itself would have put there."""
    for folder in (top, *lineages(top)):
        yield from (each for each in sorted(folder.glob("*")) if name.fullmatch(each.name) and not each.is_symlink())


def _is_stale(path: Path, top: Path) -> bool:
    return path.parent != top and time.time() - path.stat().st_mtime > STALE_DAYS * 86_400


def _checkpoints(db: Database) -> Iterator[Path]:
    top, own = db.beside(weights.FOLDER), set(db.column("SELECT checkpoint FROM packs"))
    needed, working = set(db.column("SELECT checkpoint FROM needed_checkpoints")), db.own_folder(weights.FOLDER)
    for path in _entries(top, _OF_A_PACK):
        is_own = re.sub(r"\.\d+\.partial$", "", path.name) in own
        if in_use_now(db, path) or not (is_own or path.parent == working or _is_stale(path, top)):
            continue
        if path.name not in needed or weights.is_whole_inside(db, path.name):
            yield path


def _logs(db: Database) -> Iterator[Path]:
    top = db.beside(logs.FOLDER)
    needed, removed = (set(db.column(f"SELECT log FROM {table}")) for table in ("jobs", "removed_jobs"))
    for path in _entries(top, _LOG):
        name = path.relative_to(top).as_posix()
        if name not in needed and (name in removed or _is_stale(path, top)):
            yield path


def _other_databases(db: Database) -> Iterator[Path]:
    for path in dict.fromkeys([*db.path.parent.iterdir(), *remembered()]):
        # Closing any file of an open database would drop the locks that SQLite holds on it.
        if os.path.isfile(path) and not path.name.endswith(("-wal", "-shm", ".lock")) and not path.samefile(db.path):  # noqa: PTH113
            yield path


def _needs(path: Path) -> set[str]:
    """Return the names that a file needs if it is a kg database. It is neither upgraded nor changed."""
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"  # which leaves no -wal file behind
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as other:
            owner, version = other.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
            if owner != APPLICATION_ID:
                return set()
            log = "log" if version > 1 else "id || '.log'"
            return _needed_beside(other) | {name for [name] in other.execute(f"SELECT {log} FROM jobs")}
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            return set()
        raise UnreadableError(f"{path} cannot be read ({error}), and may be a database that needs them") from error
