"""Snapshots, questions and weights are stored before the experiment that uses them, and look unused until then.

So whatever stores them shares a lock until its experiment is there, and whatever deletes unused ones takes it alone.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import Concatenate

from graphstore.storage import locks
from graphstore.storage.database import Database

LOCK = "staging.lock"


def stages[**P, T](work: Callable[Concatenate[Database, P], T]) -> Callable[Concatenate[Database, P], T]:
    @wraps(work)
    def holding(db: Database, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        db.check_writable()
        with locks.shared(db.beside(LOCK)):
            return work(db, *arguments, **keywords)

    return holding


def nothing_staged(db: Database) -> AbstractContextManager[object]:
    """Wait until nothing is being staged, and keep it so."""
    db.check_writable()
    return locks.exclusive(db.beside(LOCK))
