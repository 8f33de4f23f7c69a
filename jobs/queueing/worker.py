"""Starting, stopping and finding the database's one worker. It is alive exactly while it holds its lock.

The lock file also says who the worker is and what holds it up. That record has a fixed size and is
overwritten in place, so it can still be written when the disk is full.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from graphstore.errors import InputError
from graphstore.storage import disk, locks
from graphstore.storage.database import Database

OWN_CODE = ("graphstore", "kernel", "jobs")  # the packages that a worker runs
START_SECONDS = 60
BAD_INPUT = 2  # its exit status, with the cause last in its log
RECORD_BYTES = 1024
FULL_DISK = "waiting for disk space"


class WorkerError(Exception):
    pass


class Status(NamedTuple):
    running: bool
    pid: int | None = None
    devices: str | None = None
    obstacle: str | None = None  # why it starts no job


def lock_path(db: Database) -> Path:
    return db.beside("worker.lock")


def log_path(db: Database) -> Path:
    return db.beside("worker.log")


def is_running(db: Database) -> bool:
    return locks.is_held(lock_path(db))


def status(db: Database) -> Status:
    if not is_running(db):
        return Status(False)
    number, devices, obstacle, *_ = [*lock_path(db).read_text("utf-8", "replace").rstrip().split("\n"), "", ""]
    return Status(True, int(number) if number else None, devices or None, obstacle or None)


def publish(lock: BinaryIO, devices: str = "", obstacle: str = "") -> None:
    record = f"{os.getpid()}\n{devices[:200]}\n{obstacle}".encode()
    os.pwrite(lock.fileno(), record[:RECORD_BYTES].ljust(RECORD_BYTES), 0)


def pid(db: Database) -> int | None:
    return status(db).pid


def command(path: Path, cluster: str | None) -> list[str]:
    # -P, because a researcher's folder often holds a jobs.py or kernel.py of its own.
    return [sys.executable, "-P", "-m", "jobs.queueing.consumer", str(path), *([] if cluster is None else [cluster])]


def start(db: Database, cluster: str | None = None, *, until_ready: bool = False) -> bool:
    """Start a worker, detached from the terminal, unless one is running. Returns whether it did.

    A worker is ready about a second after it is running, once it has found its devices.
    """
    if is_running(db):
        return False
    import subprocess

    with locks.exclusive(db.beside("start.lock")):
        if is_running(db):
            return False
        with log_path(db).open("ab") as log:
            process = subprocess.Popen(
                command(db.path, cluster),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=db.path.parent,
                start_new_session=True,
            )
        deadline = time.monotonic() + START_SECONDS
        while (found := status(db)).pid != process.pid or (until_ready and not found.devices):
            if process.poll() is not None or time.monotonic() > deadline:
                process.kill()
                process.wait()
                if found.pid not in (None, process.pid) and is_running(db):  # `kg worker run` came first
                    return False
                if not disk.has_room(db.path.parent):
                    raise WorkerError("The disk is too full for a worker to start. Make room, then `kg worker start`.")
                last = log_path(db).read_text("utf-8", "replace").rstrip().rpartition("\n")[2]
                if process.returncode == BAD_INPUT:
                    raise InputError(last)
                raise WorkerError(f"The worker did not start. Its log, {log_path(db)}, ends: {last}")
            time.sleep(0.01)
        return True


def stop(db: Database) -> bool:
    """Have the worker checkpoint, put its jobs back and exit. Returns whether there was one."""
    signalled = None
    while (now := status(db)).running and (signalled is None or now.pid == signalled):
        # Just after a worker takes the lock, the record may still be that of a killed one.
        if signalled is None and now.pid and _is_worker(now.pid, db):
            with suppress(ProcessLookupError):
                os.kill(now.pid, signal.SIGTERM)
            signalled = now.pid
        time.sleep(0.02)
    return signalled is not None


def _is_worker(number: int, db: Database) -> bool:
    import psutil

    try:
        return str(lock_path(db)) in [file.path for file in psutil.Process(number).open_files()]
    except psutil.AccessDenied as error:
        raise WorkerError(f"The worker, process {number}, is another user's. Ask them to stop it.") from error
    except psutil.NoSuchProcess:
        time.sleep(1)
        if pid(db) == number:
            raise WorkerError("The worker runs on another machine or in another container. Stop it there.") from None
        return False
