"""Two huey consumers run the jobs: one those that need a device, and the other those that do not.

A consumer's thread takes the next message only when it has a place to run it, and claims the job in the same
transaction. huey deletes a message before it runs it, so after a kill the `jobs` table is what says that the job was
running. `claims.release_the_dead` then sends its message again.
"""

import errno
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from typing import BinaryIO, NamedTuple

from huey.api import Task

from graphstore.errors import InputError
from graphstore.storage import disk
from graphstore.storage.database import Database, MovedError, is_full_disk
from graphstore.storage.write_lock import FileState
from jobs.database import connect
from jobs.queueing import claims, messages, queue, worker
from jobs.queueing.attempts import Attempt
from jobs.queueing.backlog import Backlog
from jobs.queueing.trainers import Pool, Trainer
from jobs.queueing.trainers.local import DevicelessPool

POLL_SECONDS = 0.05  # A poll reads only the database's stamp, unless that has changed.
RETRY_SECONDS = 1.0  # This is the wait after a write that failed, or for a job whose last attempt has not quite gone.
RESTARTING = "waiting for the worker to restart with new code"
log = logging.getLogger("kg.worker")


class Dispatcher:
    def __init__(
        self, db: Database, pool: Pool, stopping: threading.Event, outdated: Callable[[], bool] = lambda: False
    ) -> None:
        self.db, self.pool, self.stopping, self.outdated = db, pool, stopping, outdated
        self.upgraded = False
        self.backlog = Backlog(db)
        self.turn = threading.Lock()  # One thread at a time picks a job, so that jobs start in huey's order.
        self.at_work: set[int] = set()
        self._hindered: dict[int, str] = {}  # These are the threads that cannot write, and why.

    def serve(self, lock: BinaryIO) -> None:
        """Run jobs until `stopping` is set, or until new code is found and the running jobs have ended."""
        self.db.close()
        inodes = self._inodes()
        lanes = _Lane(messages.ON_A_DEVICE, self, self.pool), _Lane(messages.WITHOUT_A_DEVICE, self, DevicelessPool())
        # They use threads, because CUDA does not survive huey's fork. Each job gets fresh processes anyway.
        options = {"worker_type": "thread", "periodic": False, "initial_delay": POLL_SECONDS, "max_delay": POLL_SECONDS}
        consumers = [lane.create_consumer(workers=lane.pool.most_jobs, **options) for lane in lanes]
        for consumer in consumers:  # `Consumer.start` would also take over the process's signals.
            for thread in (consumer.scheduler, *(thread for _, thread in consumer.worker_threads)):
                thread.start()
        try:
            published = None
            while not self.stopping.is_set() and not (self.upgraded and not self.at_work):
                if self._inodes() != inodes:
                    log.info("The database or its lock has been removed, moved or replaced.")
                    self.stopping.set()
                elif (now := (self.pool.name, *self._obstacle())) != published:
                    worker.publish(lock, inodes[0], *(published := now))
                # A signal's handler sets `stopping` in this thread, and would deadlock on the lock that `wait` takes.
                time.sleep(POLL_SECONDS)
        finally:
            if not self.upgraded or self.at_work:
                self.stopping.set()
            for consumer in consumers:
                consumer.stop(graceful=True)

    def _inodes(self) -> list[int | None]:
        states = map(FileState.of, (self.db.path, worker.lock_path(self.db)))
        return [state.inode if state else None for state in states]

    def _obstacle(self) -> tuple[str, bool]:
        """Return why the next job cannot start, and whether that also holds up the jobs that need no device."""
        for obstacle in list(self._hindered.values()):
            return obstacle, True
        with suppress(OSError, sqlite3.DatabaseError, InputError), self.turn:  # The consumers' threads report these.
            self.backlog.refresh()
            if self.upgraded:
                return RESTARTING, True
            if self.backlog.ready[messages.ON_A_DEVICE]:
                if not (free := self.pool.take()):
                    return self.pool.obstacle(), False
                free.close()
        return "", False

    @contextmanager
    def outlasting_errors(self) -> Iterator[None]:
        """Show an error in reading or writing as an obstacle, and wait. Nobody may be there to start another worker."""
        thread = threading.get_ident()
        try:
            yield
        except (OSError, sqlite3.DatabaseError, InputError) as error:
            self.upgraded = self.upgraded or (isinstance(error, InputError) and self.outdated())  # It is a new format.
            full = is_full_disk(error)
            self._hindered[thread] = worker.FULL_DISK if full else f"waiting to be able to write ({error})"
            self.stopping.wait(RETRY_SECONDS)
        else:
            self._hindered.pop(thread, None)


class _Start(NamedTuple):
    """This is what a thread holds between taking a message and running it."""

    claim: claims.Claim
    trainer: Trainer
    release: ExitStack


class _Lane(messages.JobQueue):
    """This is one of huey's queues, with the pool of places where its jobs run."""

    def __init__(self, name: str, dispatcher: Dispatcher, pool: Pool) -> None:
        super().__init__(name)
        self.dispatcher, self.pool = dispatcher, pool
        self._starts: dict[int, _Start] = {}

    def dequeue(self) -> Task | None:
        """Return the next message if its job can start now. huey calls this in each of the consumer's threads."""
        dispatcher = self.dispatcher
        with dispatcher.outlasting_errors(), dispatcher.turn, ExitStack() as stack:
            if dispatcher.stopping.is_set() or dispatcher.upgraded:
                return None
            dispatcher.backlog.refresh()
            if not dispatcher.backlog.ready[self.name] or not (trainer := self.pool.take()):
                return None
            stack.callback(trainer.close)
            if not disk.has_room(dispatcher.db.path.parent):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if dispatcher.outdated():
                dispatcher.upgraded = True
                return None
            db = stack.enter_context(connect(dispatcher.db.path))
            stack.enter_context(messages.using(db))
            with db.write():
                if not (task := super().dequeue()):
                    return None
                [job_id] = task.args
                if not (claim := claims.take(db, job_id)):
                    queue.postpone(db, job_id, RETRY_SECONDS)
                    return None
                stack.enter_context(claim.lock)
            # A thread that still saw this job as ready would hold a device for it, just as the job spreads its packs.
            dispatcher.backlog.expire()
            dispatcher.at_work.add(job_id)
            stack.callback(dispatcher.at_work.discard, job_id)
            self._starts[job_id] = _Start(claim, trainer, stack.pop_all())
            return task
        return None

    def execute(self, task: Task, timestamp: datetime | None = None) -> None:
        task.eta = None  # The job is claimed, so huey must not put it off again if the clock has been set back.
        with self.dispatcher.outlasting_errors(), self._starts[task.args[0]].release, suppress(MovedError):
            super().execute(task, timestamp)

    def run(self, job_id: int) -> None:
        claim, trainer, _ = self._starts.pop(job_id)
        log.info("Job %d (%s) begins attempt %d.", job_id, claim.job.experiment, claim.job.attempts)
        attempt = Attempt(claim, self.dispatcher.stopping.is_set)
        attempt.run(trainer, self.pool)
        while True:
            with self.dispatcher.outlasting_errors():
                try:
                    with suppress(claims.LostClaimError):
                        attempt.conclude()
                    log.info("Job %d is %s.", job_id, queue.get(claim.db, job_id).state)
                except MovedError:
                    log.info("Job %d is left as it was, because its database was moved or replaced.", job_id)
                return
            if self.dispatcher.stopping.is_set():
                return

    def enqueue_scheduled(self, timestamp: datetime | None = None) -> list[Task]:
        """Move the postponed messages that are due into the queue. huey's scheduler calls this every second."""
        with self.dispatcher.outlasting_errors():
            if (due := self.dispatcher.backlog.next_due) and due <= time.time():
                with connect(self.dispatcher.db.path) as db, messages.using(db), db.write() as sql:
                    tasks: list[Task] = super().enqueue_scheduled(timestamp)
                    sql.executemany("UPDATE jobs SET not_before = 0 WHERE id = ?", [task.args for task in tasks])
                    return tasks
        return []
