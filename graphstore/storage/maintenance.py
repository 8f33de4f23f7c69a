"""This module backs up, checks and queries the file. All three are safe while a worker writes to it."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from graphstore.errors import InputError
from graphstore.storage import disk
from graphstore.storage.database import Database

MOST_FAULTS = 5  # shown for each check


class Check(NamedTuple):
    check: str
    passed: bool
    detail: str


def backup(db: Database, target: Path, *, replace: bool = False) -> None:
    """Copy the database as it was at one instant. The copy appears whole or not at all."""
    if target.is_dir():
        raise InputError(f"{target} is a folder. Name a file in it.")
    if not target.parent.is_dir():
        raise InputError(f"The folder {target.parent} does not exist. Make it first.")
    if target.exists() and target.samefile(db.path):
        raise InputError(f"{target} is the database itself. Name another file.")
    if target.exists() and not replace:
        raise InputError(f"{target} exists. Name another file, or replace it with --force.")
    if Path(f"{target}-wal").exists():  # SQLite would apply that log to the copy
        raise InputError(f"{target} is in use, or was not closed: {target.name}-wal is beside it. Name another file.")
    with disk.replacing(target) as partial, closing(sqlite3.connect(partial)) as copy:
        db.connection.backup(copy)


def check(db: Database, *, quick: bool = False) -> list[Check]:
    pragma = "quick_check" if quick else "integrity_check"
    pages = f"SELECT * FROM pragma_{pragma} WHERE {pragma} != 'ok'"
    checks = [_none_of(db, "integrity", pages, "SQLite finds its pages sound.")]
    if not quick:
        orphans = "SELECT DISTINCT \"table\" || ' refers to a missing row of ' || parent FROM pragma_foreign_key_check"
        checks.append(_none_of(db, "references", orphans, "Every row that another refers to is there."))
    return checks


def _none_of(db: Database, name: str, sql: str, sound: str) -> Check:
    try:
        faults = db.column(f"{sql} LIMIT {MOST_FAULTS}")
    except sqlite3.DatabaseError as error:
        faults = [str(error)]
    return Check(name, not faults, f"{'; '.join(faults)}. Restore a backup." if faults else sound)


def query(db: Database, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Return one statement's column names and rows. Its connection can write neither this file nor another."""
    with closing(sqlite3.connect(f"{db.path.as_uri()}?mode=ro", uri=True, timeout=60)) as connection:
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO would make files
        connection.set_progress_handler(lambda: 0, 100_000)  # gives Ctrl-C its chance
        try:
            cursor = connection.execute(sql)
            return [column[0] for column in cursor.description or ()], cursor.fetchall()
        except (sqlite3.Error, ValueError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from error
            if "readonly" in str(error) or "too many attached" in str(error):
                raise InputError("That statement would write or open a file, and `kg db sql` only reads.") from error
            raise InputError(f"The query failed: {str(error).rstrip('.')}.") from error
