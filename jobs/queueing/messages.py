"""huey, on the experiments' own file. A message is only a job's id, as JSON, so a repeat is harmless."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Self

from huey import Huey
from huey.serializer import JSONSerializer
from huey.storage import SqliteStorage

from graphstore.storage.database import Database


class _LockedStorage(SqliteStorage):  # type: ignore[misc]
    """huey's writes take the same file lock as everyone else's."""

    def __init__(self, name: str, write_lock: Callable[[], AbstractContextManager[None]], **options: Any) -> None:
        self.write_lock = write_lock
        super().__init__(name, **options)

    @contextmanager
    def db(self, commit: bool = False, close: bool = False) -> Iterator[Any]:
        with self.write_lock() if commit else nullcontext(), super().db(commit, close) as cursor:
            yield cursor


class Messages:
    """Never use one inside `db.write()`: it has a connection of its own, and would wait for that lock."""

    def __init__(self, db: Database, handle: Callable[[int], None] = lambda job_id: None) -> None:
        self.huey = Huey(
            "kg",
            results=False,
            serializer=JSONSerializer(),
            storage_class=_LockedStorage,
            write_lock=db.write_lock,
            filename=str(db.path),
            fsync=True,
            journal_mode=None,
            timeout=60,
        )

        def run_job(job_id: int) -> None:
            handle(job_id)

        self._task = self.huey.task()(run_job)

    def send(self, job_id: int, priority: int) -> None:
        self._task(job_id, priority=priority)

    def waiting(self) -> set[int]:
        return {task.args[0] for task in self.huey.pending()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.huey.storage.close()
