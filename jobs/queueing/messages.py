"""This module keeps huey's queues in the experiments' own file.

They decide which job goes next, and when a postponed one is due.

Each queued job has one message, which holds its id as JSON. huey works through our connection, so a job's row and its
message change in one transaction, and a kill cannot part them.

A new job's message goes to `NEW`, because reading a spec would slow the command that submits it. The worker passes
it on to `ON_A_DEVICE` or `WITHOUT_A_DEVICE`, so that neither kind of job waits behind the other.
"""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache

from huey import Huey
from huey.serializer import JSONSerializer
from huey.storage import SqliteStorage

from graphstore.storage.database import Database

NEW, ON_A_DEVICE, WITHOUT_A_DEVICE = QUEUES = "kg", "kg.device", "kg.no-device"
# huey breaks a tie by the order of sending. A sliver of the job's id keeps a retried job's place among its equals.
PRIORITY_PER_ID = 2**-22

_database: ContextVar[Database] = ContextVar("database")


@contextmanager
def using(db: Database) -> Iterator[None]:
    """Have huey work on this database, in this thread."""
    token = _database.set(db)
    try:
        yield
    finally:
        _database.reset(token)


class _Storage(SqliteStorage):  # type: ignore[misc]
    @contextmanager
    def db(self, commit: bool = False, close: bool = False) -> Iterator[sqlite3.Cursor]:
        db = _database.get()
        with db.write() if commit else nullcontext(), closing(db.connection.cursor()) as cursor:
            yield cursor

    def withdraw(self, task_id: str) -> None:
        """Delete a message from whichever queue has it. huey's own `revoke` would leave it there."""
        for table in ("task", "schedule"):
            self.sql(f"DELETE FROM {table} WHERE instr(CAST(data AS TEXT), ?)", [json.dumps(task_id)], commit=True)


class JobQueue(Huey):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(name, results=False, serializer=JSONSerializer(), storage_class=_Storage, create_tables=False)

        def run_job(job_id: int) -> None:
            self.run(job_id)

        self.run_job = self.task()(run_job)

    def run(self, job_id: int) -> None:
        """Do what a message asks. The worker's queues define it, and the others only send."""
        raise NotImplementedError


named = cache(JobQueue)


def update(db: Database, job_id: int) -> None:
    """Give the job the message that its row calls for, or none. Call it in the transaction that changed the row."""
    with using(db), db.write():
        [[state, priority, not_before, needs_device]] = db.rows(
            "SELECT state, priority, not_before, needs_device FROM jobs WHERE id = ?", [job_id]
        )
        queue = named(NEW if needs_device is None else ON_A_DEVICE if needs_device else WITHOUT_A_DEVICE)
        queue.storage.initialize_schema()
        queue.storage.withdraw(task_id := f"job-{job_id}")
        if state != "queued":
            return
        task = queue.run_job.s(job_id, priority=priority - job_id * PRIORITY_PER_ID)
        task.id = task_id
        if queue.name != NEW and not_before > time.time():
            task.eta = datetime.fromtimestamp(not_before, UTC).replace(tzinfo=None)
            queue.add_schedule(task)
        else:
            queue.enqueue(task)


def count(db: Database) -> dict[str, tuple[int, int]]:
    """Return, for each queue, how many of its messages are ready and how many are postponed."""
    if not db.row("SELECT 1 FROM sqlite_master WHERE name = 'task'"):
        return dict.fromkeys(QUEUES, (0, 0))
    with using(db):
        return {name: (named(name).pending_count(), named(name).scheduled_count()) for name in QUEUES}


def rebuild(db: Database) -> None:
    """Replace every message with those that the `jobs` table calls for, since that table is the record."""
    with using(db), db.write():
        for queue in map(named, QUEUES):
            queue.storage.initialize_schema()
            queue.storage.flush_queue()
            queue.storage.flush_schedule()
        for job_id in db.column("SELECT id FROM jobs WHERE state = 'queued'"):
            update(db, job_id)
