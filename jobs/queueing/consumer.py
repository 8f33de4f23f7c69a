"""The worker process: a huey consumer that starts a trainer for each job. `python -m jobs.queueing.consumer DB`.

huey deletes a message before it runs it, so the `jobs` table is the truth, and any queued job that has no
message is sent one again.
"""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from graphstore import locks
from graphstore.database import Database
from graphstore.errors import InputError
from jobs.queueing.messages import Messages

POLL_SECONDS = 0.1
RESEND_SECONDS = 1.0


def run(path: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    logging.getLogger("huey").setLevel(logging.WARNING)
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())

    def handle(job_id: int) -> None:
        from jobs.queueing.attempts import attempt  # after the lock is held, so that `worker.start` returns sooner

        with Database(path) as own:
            attempt(own, job_id, stopping)

    with Database(path) as db, _only_worker(db), Messages(db, handle) as messages:
        with db.write() as sql:
            sql.execute("UPDATE jobs SET state = 'queued' WHERE state = 'running'")
        # Threads, because CUDA does not survive huey's fork; each job gets a fresh process anyway.
        consumer = messages.huey.create_consumer(
            worker_type="thread", periodic=False, initial_delay=POLL_SECONDS, max_delay=POLL_SECONDS
        )
        for _, thread in consumer.worker_threads:
            thread.start()
        while not stopping.is_set() and path.exists():
            for job_id in set(db.column("SELECT id FROM jobs WHERE state = 'queued'")) - messages.waiting():
                messages.send(job_id)
            stopping.wait(RESEND_SECONDS)
        stopping.set()
        consumer.stop_flag.set()
        for _, thread in consumer.worker_threads:
            thread.join()


@contextmanager
def _only_worker(db: Database) -> Iterator[None]:
    path = db.beside("worker.lock")
    with ExitStack() as stack:
        # A reader's probe holds the lock for an instant, so one refusal does not prove another worker.
        for _ in range(50):
            try:
                stack.enter_context(locks.exclusive(path, wait=False))
                break
            except BlockingIOError:
                time.sleep(0.01)
        else:
            raise InputError(f"{db.path.name} has a worker already. Stop it with `kg worker stop`.")
        path.write_text(str(os.getpid()))
        stack.callback(os.truncate, path, 0)
        yield


if __name__ == "__main__":
    run(Path(sys.argv[1]))
