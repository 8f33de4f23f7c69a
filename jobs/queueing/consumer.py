"""The worker process: `python -m jobs.queueing.consumer DB`. It takes the database's lock, then dispatches jobs."""

import logging
import os
import signal
import sys
import threading
from pathlib import Path

from graphstore import locks
from graphstore.database import Database
from graphstore.errors import InputError
from jobs.queueing import worker
from kernel import provenance

OWN_CODE = (*provenance.SCIENCE, "jobs")
log = logging.getLogger("kg.worker")


def run(path: Path, cluster: str | None = None) -> None:
    """Serve until SIGTERM, SIGINT or SIGHUP, or until the database is deleted."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # the log may be on the disk that is full
    stopping = threading.Event()
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    for number in (signal.SIGTERM, signal.SIGINT, *([] if under_nohup else [signal.SIGHUP])):
        signal.signal(number, lambda *_: stopping.set())
    with Database(path) as db:
        if not (lock := locks.take(worker.lock_path(db))):
            raise InputError(f"{db.path.name} has a worker already. Stop it with `kg worker stop`.")
        with lock:
            worker.publish(lock)
            code = provenance.fingerprint(OWN_CODE)
            # Only now, so that whoever started the worker does not wait for these imports.
            from jobs.queueing import devices
            from jobs.queueing.dispatcher import Dispatcher
            from jobs.queueing.trainers.local import LocalPool

            pool = LocalPool(devices.discover(db.beside("cpu.lock")))
            log.info("Worker %d serves %s on %s.", os.getpid(), db.path, pool.name)
            dispatcher = Dispatcher(db, pool, stopping, outdated=lambda: provenance.fingerprint(OWN_CODE) != code)
            dispatcher.serve(lock)
    if dispatcher.upgraded and not stopping.is_set():
        log.info("kg's code has changed, so the worker restarts.")
        os.execv(sys.executable, worker.command(path, cluster))
    log.info("The worker has stopped.")


if __name__ == "__main__":
    try:
        run(Path(sys.argv[1]), *sys.argv[2:])
    except InputError as error:
        sys.exit(str(error))
