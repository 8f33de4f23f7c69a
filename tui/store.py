"""The app reaches the database through a store, whose work runs elsewhere so that no key ever waits for it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Concatenate

from graphstore.errors import InputError
from graphstore.storage import locks
from graphstore.storage.database import Database
from jobs.database import connect
from jobs.queueing import queue, worker
from kernel import consent
from tui import child


class Store:
    def __init__(self, db: Database, confirm: Callable[[Sequence[consent.Request]], Awaitable[object]]) -> None:
        """`confirm` asks the user for consent that some work turns out to need."""
        self._db, self.path, self._confirm = db, db.path, confirm
        self._seen: tuple[object, ...] | None = None
        self._job_locks: list[Path] = []

    def changed(self) -> bool:
        """Say whether anyone has committed, or a worker or a job's process has come or gone, since the last call."""
        db = self._db
        version = db.revision()
        if self._seen is None or version != self._seen[0]:
            # The file is closed between looks, so that it can be moved or replaced. The pages say if it has gone.
            with suppress(InputError), db:
                running = db.column("SELECT id FROM jobs WHERE state = 'running'")
                self._job_locks = [queue.lock_path(db, job) for job in running]
        before, self._seen = self._seen, (version, worker.status(db), *map(locks.is_held, self._job_locks))
        return before != self._seen

    async def call[**P, T](self, work: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `work` on a thread. It has its own connection, so a write that waits for the lock holds up no read."""
        return await self._with_consent(lambda: asyncio.to_thread(_connected, self.path, work, *args, **kwargs))

    async def call_in_child[**P, T](
        self, work: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call `work` in a child process, which may load torch and which finishes even if the app closes."""
        return await self._with_consent(lambda: child.call(partial(_connected, self.path, work, *args, **kwargs)))

    async def call_in[**P, T](
        self, process: child.Resident, work: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call `work` in a child process that stays, and so keeps whatever earlier calls loaded."""
        return await self._with_consent(lambda: process.call(partial(_connected, self.path, work, *args, **kwargs)))

    async def _with_consent[T](self, attempt: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                return await attempt()
            except consent.ConsentError as refusal:
                if not await self._confirm(refusal.requests):
                    raise
                consent.grant(refusal.requests)


def _connected[**P, T](
    path: Path, work: Callable[Concatenate[Database, P], T], /, *args: P.args, **kwargs: P.kwargs
) -> T:
    with connect(path) as db:
        return work(db, *args, **kwargs)
