"""This is the worker process: `python -m jobs.queueing.consumer DB [CLUSTER]`.

It takes the lock, then dispatches jobs.
"""

import logging
import os
import signal
import sys
import threading
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from graphstore.errors import InputError
from graphstore.storage import locks
from graphstore.storage.database import Database, remember
from jobs.database import connect
from jobs.queueing import notifications, worker
from kernel import consent, provenance

if TYPE_CHECKING:
    from jobs.queueing.trainers import Pool

log = logging.getLogger("kg.worker")


def run(path: Path, cluster: str | None = None) -> None:
    """Serve until SIGTERM, SIGINT or SIGHUP, or until the database is moved, replaced or deleted."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # the log may be on the disk that is full
    consent.ask = None  # Under `kg worker run` there is a terminal, but a question there would hold up every job.
    stopping = threading.Event()
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    for number in (signal.SIGTERM, signal.SIGINT, *([] if under_nohup else [signal.SIGHUP])):
        signal.signal(number, lambda *_: stopping.set())
    with connect(path) as db:
        if not (lock := locks.take(worker.lock_path(db))):
            raise InputError(f"{db.path.name} has a worker already. Stop it with `kg worker stop`.")
        with lock:
            worker.publish(lock, db.path.stat().st_ino)
            remember(db.path)  # This is how its checkpoints and logs are found if it moves to another folder.
            notifications.start(db)  # A reboot also ends the process that waits to run this user's commands.
            db.close()
            code = provenance.fingerprint(worker.OWN_CODE)
            from jobs.queueing.dispatcher import Dispatcher  # only now, so that whoever started us need not wait

            pool = _pool(db, cluster)
            log.info("Worker %d serves %s on %s.", os.getpid(), db.path, pool.name)
            dispatcher = Dispatcher(
                db, pool, stopping, outdated=lambda: provenance.fingerprint(worker.OWN_CODE) != code
            )
            with closing(pool):
                dispatcher.serve(lock)
    if dispatcher.upgraded and not stopping.is_set():
        log.info("kg's code has changed, so the worker restarts.")
        os.execv(sys.executable, worker.command(path, cluster))
    log.info("The worker has stopped.")


def _pool(db: Database, cluster: str | None) -> Pool:
    if cluster is None:
        from jobs.queueing import devices
        from jobs.queueing.trainers.local import LocalPool

        return LocalPool(devices.discover(db.beside("cpu.lock")))
    if not find_spec("distributed"):
        raise InputError("--cluster needs Dask. Install it with `pip install distributed`.")
    from jobs.queueing.trainers.cluster import ClusterPool

    return ClusterPool(cluster)


if __name__ == "__main__":
    try:
        run(Path(sys.argv[1]), *sys.argv[2:])
    except InputError as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(worker.BAD_INPUT)  # at once, so that no library has the last word in the log
