"""This module tracks the jobs that wait. It reads only a changed file, so that an idle worker keeps it closed."""

import time
from contextlib import suppress

from graphstore.storage import locks
from graphstore.storage.database import Database
from jobs.database import connect
from jobs.ledger import experiments
from jobs.queueing import claims, messages, queue
from kernel import packing
from kernel.specs.spec import Spec

# Every thread of the worker polls, and they share one look at a file that has not changed.
FRESH_SECONDS = 0.03
# This is how often the file is opened while another program's reading keeps its log from emptying.
REREAD_SECONDS = 1.0


class Backlog:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._revision: object = None
        self._read_at = self._polled_at = 0.0
        self._running: list[int] = []
        self.ready = dict.fromkeys(messages.QUEUES, 0)  # The counts are 0 while the queue is paused.
        self.next_due: float | None = None  # This is the Unix time at which a postponed job may start.

    def expire(self) -> None:
        """Have the next `refresh` look at the file, however recent the last look was."""
        self._polled_at = 0.0

    def refresh(self) -> None:
        if time.monotonic() < self._polled_at + FRESH_SECONDS:
            return
        revision = self._db.revision()
        died = not all(locks.is_held(queue.lock_path(self._db, job_id)) for job_id in self._running)
        unfinished_write = self._db.log_bytes() and time.monotonic() > self._read_at + REREAD_SECONDS
        if revision == self._revision and not died and not unfinished_write:
            self._polled_at = time.monotonic()
            return
        with connect(self._db.path) as db:
            claims.release_the_dead(db)
            if not _messages_match_jobs(db) or (self._revision is None and _queued(db)):
                messages.rebuild(db)
            while messages.count(db)[messages.NEW][0]:
                _route_a_new_job(db)
            counts, paused = messages.count(db), queue.is_paused(db)
            self.ready = {name: 0 if paused else ready for name, (ready, _) in counts.items()}
            [due] = db.column("SELECT min(not_before) FROM jobs WHERE state = 'queued' AND not_before > 0")
            self.next_due = due if any(postponed for _, postponed in counts.values()) else None
            self._running = db.column("SELECT id FROM jobs WHERE state = 'running'")
        self._revision, self._read_at = revision, time.monotonic()


def _queued(db: Database) -> int:
    return len(db.column("SELECT id FROM jobs WHERE state = 'queued'"))


def _messages_match_jobs(db: Database) -> bool:
    """They differ only in a file that an earlier release or another program has written."""
    with db.connection:
        db.connection.execute("BEGIN")  # Both counts must be of the same instant.
        return _queued(db) == sum(map(sum, messages.count(db).values()))


def _route_a_new_job(db: Database) -> None:
    with messages.using(db), db.write() as sql:
        if task := messages.named(messages.NEW).dequeue():
            [job_id] = task.args
            for experiment_id in db.column("SELECT experiment FROM jobs WHERE id = ?", [job_id]):
                sql.execute("UPDATE jobs SET needs_device = ? WHERE id = ?", [_needs_device(db, experiment_id), job_id])
                messages.update(db, job_id)


def _needs_device(db: Database, experiment_id: str) -> bool:
    with suppress(Exception):  # The job's attempt meets the same error, and reports it as the job's own.
        return packing.needs_device(Spec.from_stored(experiments.get(db, experiment_id).spec))
    return False
