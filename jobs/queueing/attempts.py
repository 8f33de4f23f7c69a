"""One attempt at a job: claim it, run a trainer, and record what that reports."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphstore.database import Database
from jobs.ledger import curves, results
from jobs.queueing import queue, work_orders
from kernel import orders

MOST_ATTEMPTS = 3
log = logging.getLogger("kg.worker")


def attempt(db: Database, job_id: int, stopping: threading.Event) -> None:
    with db.write() as sql:
        claimed = sql.execute(
            "UPDATE jobs SET state = 'running', attempts = attempts + 1, activity = 'starting'"
            " WHERE id = ? AND state = 'queued'",
            [job_id],
        ).rowcount
    if not claimed:
        return
    job = queue.get(db, job_id)
    log.info("job %d (%s): attempt %d", job.id, job.experiment, job.attempts)
    recorder = Recorder(db, job)
    try:
        order = work_orders.prepare(db, job.experiment)
        for event in _events(order, db.beside(f"job-{job.id}.log"), stopping) if order.packs else ():
            recorder.record(event)
        results.settle(db, job.experiment)
    except Exception as error:
        log.exception("job %d", job.id)
        recorder.failure = orders.Failed(f"{type(error).__name__}: {error}", "", retry=True)

    failure = recorder.failure or orders.Failed("The trainer ended before its work was done.", "", retry=True)
    unfinished = db.row("SELECT 1 FROM runs WHERE experiment = ? AND outcome IS NULL", [job.experiment])
    if not unfinished and not recorder.failure:
        change = "state = 'done', error = NULL, fraction = 1, finished_at = strftime('%Y-%m-%dT%H:%M:%SZ')"
    elif stopping.is_set():
        change = "state = 'queued', attempts = attempts - 1"
    elif failure.retry and job.attempts < MOST_ATTEMPTS:
        change = "state = 'queued', error = :error"
    else:
        change = "state = 'failed', error = :error, finished_at = strftime('%Y-%m-%dT%H:%M:%SZ')"
    with db.write() as sql:
        sql.execute(
            f"UPDATE jobs SET {change}, activity = NULL, pack = NULL, seconds_left = NULL WHERE id = :id",
            {"id": job.id, "error": f"{failure.message}\n{failure.traceback}".strip()},
        )


def _events(order: orders.WorkOrder, log_path: Path, stopping: threading.Event) -> Iterator[orders.Event]:
    reading, writing = os.pipe()
    with log_path.open("ab") as output:
        trainer = subprocess.Popen(
            [sys.executable, "-P", "-m", "kernel.trainer", str(writing)],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            pass_fds=[writing],
            start_new_session=True,
        )
    os.close(writing)
    assert trainer.stdin
    with trainer, os.fdopen(reading, "rb") as pipe:
        trainer.stdin.write(order.to_json().encode() + b"\n")
        trainer.stdin.flush()
        for line in pipe:
            if stopping.is_set():
                trainer.terminate()
            if line.endswith(b"\n"):
                yield orders.decode(line)


class Recorder:
    """The only writer of what a trainer reports."""

    def __init__(self, db: Database, job: queue.Job) -> None:
        self.db, self.job = db, job
        self.environment: dict[str, Any] = {}
        self.failure: orders.Failed | None = None

    def record(self, event: orders.Event) -> None:
        db = self.db
        match event:
            case orders.Started(environment):
                self.environment = environment
            case orders.Progress(activity, pack, fraction, seconds_left):
                with db.write() as sql:
                    sql.execute(
                        "UPDATE jobs SET activity = ?, pack = ?, fraction = ?, seconds_left = ? WHERE id = ?",
                        [activity, pack, fraction, seconds_left, self.job.id],
                    )
            case orders.Metrics(runs, names, first_step, values):
                curves.append(db, runs, names, first_step, values)
            case orders.Checkpointed(pack, path, warmup_step, step):
                with db.write() as sql:
                    [earlier] = db.column("SELECT checkpoint FROM packs WHERE id = ?", [pack])
                    sql.execute(
                        "UPDATE packs SET checkpoint = ?, warmup_step = ?, step = ? WHERE id = ?",
                        [Path(path).name, warmup_step, step, pack],
                    )
                if earlier and earlier != Path(path).name:
                    Path(path).with_name(earlier).unlink(missing_ok=True)
            case orders.Finished():
                results.record(db, event, self.environment)
                results.settle(db, self.job.experiment)
            case orders.Failed():
                self.failure = event
