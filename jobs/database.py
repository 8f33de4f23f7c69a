"""The workbench's file format: the graphs', the ledger's and the queue's tables, in one SQLite file."""

from pathlib import Path

from graphstore.storage.database import Database, Format

FORMAT = Format(version=2, owners=("graphstore.storage", "jobs.ledger", "jobs.queueing"))


def connect(path: Path, *, create: bool = False) -> Database:
    """Open a database, and bring it up to the current format if an earlier release wrote it."""
    return Database(path, FORMAT, create=create)
