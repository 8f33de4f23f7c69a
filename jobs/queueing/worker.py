"""This module starts, stops and finds the database's one worker, which is alive exactly while it holds its lock.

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
from graphstore.storage import disk, locks, sharing
from graphstore.storage.database import Database
from graphstore.storage.write_lock import FileState

OWN_CODE = ("graphstore", "kernel", "jobs")  # the packages that a worker runs
START_SECONDS = 60
BAD_INPUT = 2  # its exit status, with the cause last in its log
RECORD_BYTES = 1024
FIELD_BYTES = 450
FULL_DISK = "waiting for disk space"


class WorkerError(Exception):
    pass


class Status(NamedTuple):
    running: bool
    pid: int | None = None
    devices: str | None = None
    obstacle: str | None = None  # This says why it starts no job.
    holds_every_job: bool = False  # It is false when the obstacle holds up only the jobs that need a device.


def lock_path(db: Database) -> Path:
    return db.beside("worker.lock")


def log_path(db: Database) -> Path:
    return db.beside("worker.log")


def is_running(db: Database) -> bool:
    return locks.is_held(lock_path(db))


def status(db: Database) -> Status:
    if not is_running(db):
        return Status(False)
    number, devices, obstacle, every_job, _ = _record(db)
    return Status(True, int(number) if number else None, devices or None, obstacle or None, every_job == "True")


def _record(db: Database) -> list[str]:
    return [*lock_path(db).read_text("utf-8", "replace").rstrip().split("\n"), "", "", "", ""][:5]


def publish(lock: BinaryIO, inode: int | None, devices: str = "", obstacle: str = "", every_job: bool = False) -> None:
    """Write the worker's record. `inode` is that of the database which it serves."""
    fields = (" ".join(str(field).split()) for field in (os.getpid(), devices, obstacle, every_job, inode))
    record = b"\n".join(field.encode(errors="replace")[:FIELD_BYTES] for field in fields)
    os.pwrite(lock.fileno(), record.ljust(RECORD_BYTES), 0)


def pid(db: Database) -> int | None:
    return status(db).pid


def command(path: Path, cluster: str | None) -> list[str]:
    # -P, because a researcher's folder often holds a jobs.py or kernel.py of its own.
    return [sys.executable, "-P", "-m", "jobs.queueing.consumer", str(path), *([] if cluster is None else [cluster])]


def start(
    db: Database, cluster: str | None = None, *, until_ready: bool = False, variables: dict[str, str] | None = None
) -> bool:
    """Start a worker, detached from the terminal, unless one is running. Return whether it did.

    A worker is ready about a second after it is running, once it has found its devices. Its environment is this
    process's, or else `variables`.
    """
    if _serves_this_file(db):
        return False
    import subprocess

    with locks.exclusive(db.beside("start.lock")):
        if is_running(db):
            return False
        with sharing.append_to(log_path(db)) as log:
            process = subprocess.Popen(
                command(db.path, cluster),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=db.path.parent,
                env=variables,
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


def _serves_this_file(db: Database) -> bool:
    """Return whether a worker runs for this very file. One whose file was moved away is leaving, and is waited for."""
    deadline = time.monotonic() + START_SECONDS
    while is_running(db):
        number, *_, inode = _record(db)
        if not number or ((file := FileState.of(db.path)) and inode == str(file.inode)):
            return True
        if not inode and _is_worker(int(number), db):
            raise WorkerError(
                "The worker is from an earlier release of kg. Run `kg worker stop`, then `kg worker start`."
            )
        if time.monotonic() > deadline:
            raise WorkerError(f"The worker, process {number}, still holds a file that has moved. Run `kg worker stop`.")
        time.sleep(0.02)
    return False


def stop(db: Database) -> bool:
    """Have the worker checkpoint, put its jobs back and exit. Return whether there was one."""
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
