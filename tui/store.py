"""The app's way to the database: work runs on other threads, so that no key ever waits for it."""

import asyncio
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from graphstore.database import Database
from jobs.queueing import worker

P = ParamSpec("P")
T = TypeVar("T")


class Store:
    def __init__(self, db: Database) -> None:
        self._db, self.path = db, db.path
        self._seen: tuple[int, worker.Status] | None = None

    def changed(self) -> bool:
        """Whether anyone has committed, or the worker has changed, since the last call. It reads no table."""
        before, self._seen = self._seen, (self._db.column("PRAGMA data_version")[0], worker.status(self._db))
        return before != self._seen

    async def call(self, work: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Each call has its own connection, so a write that waits for the lock holds up no read."""

        def with_connection() -> T:
            with Database(self.path) as db:
                return work(db, *args, **kwargs)

        return await asyncio.to_thread(with_connection)
