"""The huey consumer, with a thread for each job that can run at once.

huey deletes a message before it runs it, so the `jobs` table is the truth. A message that comes out of turn, or
when no device is free, is dropped, and `serve` sends one again as soon as the job can start.
"""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from graphstore.storage import disk
from graphstore.storage.database import Database, is_full_disk
from jobs.database import connect
from jobs.queueing import claims, queue, worker
from jobs.queueing.attempts import Attempt
from jobs.queueing.messages import Messages
from jobs.queueing.trainers import Pool

POLL_SECONDS = 0.1
RETRY_SECONDS = 1.0  # after a write that failed
log = logging.getLogger("kg.worker")


class Dispatcher:
    def __init__(
        self, db: Database, pool: Pool, stopping: threading.Event, outdated: Callable[[], bool] = lambda: False
    ) -> None:
        self.db, self.pool, self.stopping, self.outdated = db, pool, stopping, outdated
        self.upgraded = False
        self._turn = threading.Lock()  # so that a look at the devices never makes a job miss one
        self._at_work: set[int] = set()
        self._hindered: dict[int, str] = {}  # jobs whose start or ending cannot be written, and why

    def serve(self, lock: BinaryIO) -> None:
        """Until `stopping` is set, or new code is found and the running jobs have ended."""
        own_files = {path: path.stat() for path in (self.db.path, worker.lock_path(self.db))}
        with Messages(self.db, self._handle) as messages:
            # Threads, because CUDA does not survive huey's fork; each job gets fresh processes anyway.
            consumer = messages.huey.create_consumer(
                workers=self.pool.most_jobs,
                worker_type="thread",
                periodic=False,
                initial_delay=POLL_SECONDS,
                max_delay=POLL_SECONDS,
            )
            for _, thread in consumer.worker_threads:
                thread.start()
            try:
                said = None
                while not self.stopping.is_set() and not (self.upgraded and not self._at_work):
                    if not all(_is_still(path, seen) for path, seen in own_files.items()):
                        log.info("The database or its lock has been removed.")
                        break
                    if (now := (self.pool.name, self._tend(messages))) != said:
                        worker.publish(lock, *(said := now))
                    time.sleep(RETRY_SECONDS if now[1] == worker.FULL_DISK else POLL_SECONDS)
            finally:
                if not self.upgraded or self._at_work:
                    self.stopping.set()
                consumer.stop_flag.set()
                for _, thread in consumer.worker_threads:
                    thread.join()

    def _tend(self, messages: Messages) -> str:
        """See that the next job has a message if it can start. Returns why it cannot, if so."""
        for obstacle in list(self._hindered.values()):
            return obstacle
        try:
            claims.release_the_dead(self.db)
            with self._turn:
                if not (job := claims.next_in_turn(self.db)):
                    return ""
                if self.upgraded:
                    return "waiting for the worker to restart with new code"
                if not (free := self.pool.take()):
                    return self.pool.obstacle()
                free.close()
                if not disk.has_room(self.db.path.parent):
                    return worker.FULL_DISK
                if job.id not in messages.waiting():
                    messages.send(job.id, job.priority)
        except (OSError, sqlite3.OperationalError) as error:
            return _obstacle(error)
        return ""

    def _handle(self, job_id: int) -> None:
        try:
            self._attempt(job_id)
        except (OSError, sqlite3.OperationalError) as error:
            self._hindered[job_id] = _obstacle(error)
            time.sleep(RETRY_SECONDS)
        finally:
            self._hindered.pop(job_id, None)

    def _attempt(self, job_id: int) -> None:
        with connect(self.db.path) as db, ExitStack() as stack:
            with self._turn:
                job = claims.next_in_turn(db)
                if self.stopping.is_set() or not job or job.id != job_id or not disk.has_room(db.path.parent):
                    return
                self.upgraded = self.upgraded or self.outdated()
                if self.upgraded or not (first := self.pool.take()):
                    return
                stack.callback(first.close)
                if not (claim := claims.take(db, job_id)):
                    return
                stack.enter_context(claim.lock)
                self._at_work.add(job_id)
                stack.callback(self._at_work.discard, job_id)
            log.info("Job %d (%s): attempt %d.", job_id, job.experiment, claim.job.attempts)
            attempt = Attempt(claim, self.stopping.is_set)
            attempt.run(first, self.pool)
            while (obstacle := _conclude(attempt)) and not self.stopping.is_set():
                self._hindered[job_id] = obstacle
                time.sleep(RETRY_SECONDS)
            log.info("Job %d is %s.", job_id, queue.get(db, job_id).state)


def _conclude(attempt: Attempt) -> str | None:
    """Returns what prevents it, if anything."""
    try:
        with suppress(claims.LostClaimError):
            attempt.conclude()
    except (OSError, sqlite3.OperationalError) as error:
        return _obstacle(error)
    return None


def _obstacle(error: Exception) -> str:
    """The worker outlasts these, since nobody may be there to start another."""
    return worker.FULL_DISK if is_full_disk(error) else f"waiting to be able to write ({error})"


def _is_still(path: Path, seen: os.stat_result) -> bool:
    try:
        return os.path.samestat(path.stat(), seen)
    except FileNotFoundError:
        return False
