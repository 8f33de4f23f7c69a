"""Snapshots in memory. They never change, so the last two are kept for whichever page asks."""

from functools import lru_cache
from pathlib import Path

from graphstore import snapshots
from graphstore.database import Database
from graphstore.queries.explorer import Explorer


def explorer(db: Database, snapshot: str) -> Explorer:
    return _loaded(db.path, snapshot)


@lru_cache(maxsize=2)
def _loaded(path: Path, snapshot: str) -> Explorer:
    with Database(path) as db:
        return Explorer(snapshots.load(db, snapshot))
