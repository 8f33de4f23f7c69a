"""The app's way to the database: work runs on other threads, so that no key ever waits for it."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from graphstore.storage import locks
from graphstore.storage.database import Database
from jobs.database import connect
from jobs.queueing import queue, worker

P = ParamSpec("P")
T = TypeVar("T")


class Store:
    def __init__(self, db: Database) -> None:
        self._db, self.path = db, db.path
        self._seen: tuple[object, ...] | None = None
        self._job_locks: list[Path] = []

    def changed(self) -> bool:
        """Whether anyone has committed, or a worker or a job's process has come or gone, since the last call."""
        db = self._db
        [version] = db.column("PRAGMA data_version")
        if self._seen is None or version != self._seen[0]:
            running = db.column("SELECT id FROM jobs WHERE state = 'running'")
            self._job_locks = [queue.lock_path(db, job) for job in running]
        before, self._seen = self._seen, (version, worker.status(db), *map(locks.is_held, self._job_locks))
        return before != self._seen

    async def call(self, work: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Each call has its own connection, so a write that waits for the lock holds up no read."""

        def with_connection() -> T:
            with connect(self.path) as db:
                return work(db, *args, **kwargs)

        return await asyncio.to_thread(with_connection)
