"""This module moves a job from `queued` to `running` and on to its end. Only the job's one live attempt can write."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from graphstore.storage import locks
from graphstore.storage.database import Database
from jobs.queueing import logs, queue
from jobs.queueing.queue import AT_REST, NOW
from kernel.failures import Cause, Failed

# Both count attempts in a row that saved nothing. A kill is seldom the job's own fault, so it gets more.
MOST_FAILURES = 3
MOST_KILLS = 10


class LostClaimError(Exception):
    """The job was cancelled, or has a newer attempt."""


class Claim:
    """A claim is the right to work on a job. Others see it as running for as long as `lock` is open."""

    def __init__(self, db: Database, job: queue.Job, number: int, lock: BinaryIO) -> None:
        self.db, self.job, self.number, self.lock = db, job, number, lock
        self.log_path = logs.path_to_write(db, job.id)

    def log(self, text: str) -> None:
        logs.write(self.log_path, text)

    def check(self) -> None:
        self.db.check_in_place()
        live = "SELECT 1 FROM jobs WHERE id = ? AND claim = ? AND state = 'running'"
        if not self.db.row(live, [self.job.id, self.number]):
            raise LostClaimError

    @contextmanager
    def write(self) -> Iterator[None]:
        """Make a transaction that only the live attempt can make."""
        with self.db.write():
            self.check()
            yield

    def update(self, change: str, *parameters: object) -> None:
        with self.write():
            self.db.connection.execute(f"UPDATE jobs SET {change} WHERE id = ?", [*parameters, self.job.id])

    def finish(self) -> None:
        with self.write():
            if queue.lacks_runs(self.db, self.job.experiment):
                self.put_back("The experiment has gained runs.")
            else:
                done = f"state = 'done', error = NULL, fraction = 1, finished_at = {NOW}, {AT_REST}"
                queue.move(self.db, self.job.id, done, log="Done.")

    def put_back(self, why: str, *, waiting_for: str | None = None, seconds: float = 0) -> None:
        """Return the job to the queue with no attempt spent. huey holds it back for `seconds`."""
        unspent = f"state = 'queued', attempts = attempts - 1, stalls = stalls - 1, {AT_REST}"
        with self.write():
            queue.move(
                self.db,
                self.job.id,
                f"{unspent}, activity = ?, not_before = ?",
                waiting_for,
                time.time() + seconds if seconds else 0,
                log=f"{why} The job is back in the queue.",
            )

    def fail(self, failure: Failed, *, for_good: bool = False) -> None:
        """Count the attempt as failed.

        The job is tried again unless it has had as many as the failure's cause allows.
        """
        with self.write():
            most = 0 if for_good else {Cause.BAD_INPUT: 0, Cause.KILLED: MOST_KILLS}.get(failure.cause, MOST_FAILURES)
            # A path that is not valid in the locale's encoding has surrogates, which SQLite cannot store.
            error = f"{failure.message}\n{failure.traceback}".strip().encode(errors="backslashreplace").decode()
            _spend(self.db, self.job.id, error, most)


def take(db: Database, job_id: int) -> Claim | None:
    """Claim the job. Return None unless it is queued and its last attempt is wholly gone."""
    with db.write():
        if not db.row("SELECT 1 FROM jobs WHERE id = ? AND state = 'queued'", [job_id]):
            return None
        if not (lock := locks.take(queue.lock_path(db, job_id))):
            return None
        queue.move(
            db,
            job_id,
            "state = 'running', attempts = attempts + 1, stalls = stalls + 1, claim = claim + 1, not_before = 0,"
            f" activity = 'starting', started_at = coalesce(started_at, {NOW})",
        )
        [number] = db.column("SELECT claim FROM jobs WHERE id = ?", [job_id])
        return Claim(db, queue.get(db, job_id), number, lock)


def release_the_dead(db: Database) -> None:
    """Put back each running job whose attempt holds no lock."""

    def dead() -> list[int]:
        running = db.column("SELECT id FROM jobs WHERE state = 'running'")
        return [job_id for job_id in running if not locks.is_held(queue.lock_path(db, job_id))]

    if dead():
        with db.write():
            for job_id in dead():
                _spend(db, job_id, "The process that ran this job died.", MOST_KILLS)


def _spend(db: Database, job_id: int, error: str, most: int) -> None:
    [stalls] = db.column("SELECT stalls FROM jobs WHERE id = ?", [job_id])
    again = stalls < most
    change = "state = 'queued'" if again else f"state = 'failed', finished_at = {NOW}"
    then = "It will be tried again." if again else f"Failed. `kg jobs retry {job_id}` resumes it."
    queue.move(db, job_id, f"{change}, error = ?, {AT_REST}", error, log=f"{error}\n{then}")
