"""Snapshots never change, so the last two that were loaded are kept in memory for whichever page asks."""

from functools import lru_cache
from pathlib import Path

from graphstore.queries.explorer import Explorer
from graphstore.storage import snapshots
from graphstore.storage.database import Database
from jobs.database import connect


def explorer(db: Database, snapshot: str) -> Explorer:
    return _loaded(db.path, snapshot)


@lru_cache(maxsize=2)
def _loaded(path: Path, snapshot: str) -> Explorer:
    with connect(path) as db:
        return Explorer(snapshots.load(db, snapshot))
