"""This module defines the file format, in which the tables of graphs, ledger and queue share one SQLite file."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from graphstore.errors import InputError
from graphstore.storage import maintenance
from graphstore.storage.database import Database, Format
from jobs.ledger import weights

FORMAT = Format(version=2, owners=("graphstore.storage", "jobs.ledger", "jobs.queueing"))


def connect(path: Path, *, create: bool = False) -> Database:
    """Open a database, and bring it up to the current format if an earlier release wrote it."""
    db = Database(path, FORMAT, create=create)
    if db.upgraded:
        _take_in_weights(db)
    return db


def backup(db: Database, target: Path, *, replace: bool = False) -> list[Path]:
    """Copy the database with its trained weights. Return the files of those that had to be put beside the copy."""
    _take_in_weights(db)
    maintenance.backup(db, target, replace=replace)
    return weights.copy_beside(db, target)


def _take_in_weights(db: Database) -> None:
    # Format 1 kept all weights beside the file. If the file cannot take them now, they are still found there.
    with suppress(OSError, sqlite3.OperationalError, InputError):
        weights.keep_all(db)
