"""Starting, stopping and finding the database's one worker. It is alive exactly while it holds its lock."""

import os
import signal
import subprocess
import sys
import time

from graphstore import locks
from graphstore.database import Database

START_SECONDS = 30


class WorkerError(Exception):
    pass


def is_running(db: Database) -> bool:
    return locks.is_held(db.beside("worker.lock"))


def pid(db: Database) -> int | None:
    written = db.beside("worker.lock").read_text() if is_running(db) else ""
    return int(written) if written else None


def start(db: Database) -> bool:
    """Start a worker, detached from the terminal, unless one is running. Returns whether it did."""
    with locks.exclusive(db.beside("start.lock")):
        if is_running(db):
            return False
        with db.beside("worker.log").open("ab") as log:
            # -P, because a researcher's folder often holds a jobs.py or kernel.py of its own.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "jobs.queueing.consumer", str(db.path)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + START_SECONDS
        while not is_running(db):
            if process.poll() is not None or time.monotonic() > deadline:
                raise WorkerError(f"The worker did not start. Its log is {db.beside('worker.log')}.")
            time.sleep(0.01)
        return True


def stop(db: Database) -> bool:
    """Have the worker checkpoint, put its job back and exit. Returns whether there was one."""
    while (process := pid(db)) is None:
        if not is_running(db):
            return False
        time.sleep(0.01)
    os.kill(process, signal.SIGTERM)
    while pid(db) == process:
        time.sleep(0.05)
    return True
