"""Jobs: one submission of an experiment, standing for the runs that it still lacks."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from graphstore.errors import InputError
from graphstore.storage import locks
from graphstore.storage.database import Database
from jobs.queueing import logs, worker

OPEN = ("queued", "running")
NO_WORKER = "waiting for a worker"
PAUSED = "the queue is paused"
LARGEST_PRIORITY = 10**9
NOW = "strftime('%Y-%m-%dT%H:%M:%SZ')"
AT_REST = "activity = NULL, packs = '[]', seconds_left = NULL"


class Job(NamedTuple):
    id: int
    experiment: str
    state: str
    priority: int
    attempts: int
    error: str | None  # the cause on one line, then any traceback
    activity: str | None  # what it is doing, or what it waits for
    packs: list[int]  # those at work, one for each device
    fraction: float
    seconds_left: float | None
    submitted_at: str
    started_at: str | None
    finished_at: str | None

    @property
    def cause(self) -> str:
        return (self.error or "").partition("\n")[0]


def lock_path(db: Database, job_id: int) -> Path:
    """An attempt holds this lock for as long as it lives."""
    return logs.path(db, job_id).with_suffix(".lock")


def _select(db: Database, rest: str, *parameters: object) -> list[Job]:
    """Jobs as they really are: one whose process has died is waiting, whatever its row says."""
    rows = db.rows(f"SELECT {', '.join(Job._fields)} FROM jobs {rest}", parameters)
    jobs = [Job(*row)._replace(packs=json.loads(row["packs"])) for row in rows]
    if not any(job.state in OPEN for job in jobs):
        return jobs
    status = worker.status(db)
    obstacle = PAUSED if is_paused(db) else status.obstacle if status.running else NO_WORKER
    for index, job in enumerate(jobs):
        if job.state == "running" and (status.obstacle == worker.FULL_DISK or not locks.is_held(lock_path(db, job.id))):
            job = job._replace(state="queued", activity=None, packs=[], seconds_left=None)
        if job.state == "queued":
            jobs[index] = job._replace(activity=obstacle or job.activity)
    return jobs


def listing(db: Database) -> list[Job]:
    return _select(db, "ORDER BY id")


def get(db: Database, job_id: int) -> Job:
    for job in _select(db, "WHERE id = ?", job_id) if 0 < job_id < 2**63 else ():
        return job
    raise InputError(f"There is no job {job_id}. `kg jobs list` shows them.")


def latest(db: Database, experiment_id: str) -> Job | None:
    """The experiment's open job, or else its last."""
    rest = "WHERE experiment = ? ORDER BY state IN ('queued', 'running') DESC, id DESC LIMIT 1"
    return next(iter(_select(db, rest, experiment_id)), None)


def lacks_runs(db: Database, experiment_id: str) -> bool:
    return bool(db.row("SELECT 1 FROM runs WHERE experiment = ? AND outcome IS NULL LIMIT 1", [experiment_id]))


def add(db: Database, experiment_id: str) -> tuple[Job, bool]:
    """The job that stands for the experiment, and whether it is new. No worker is told of it."""
    with db.write() as sql:
        job = latest(db, experiment_id)
        if job and (job.state in OPEN or (job.state == "done" and not lacks_runs(db, experiment_id))):
            return job, False
        [[job_id]] = sql.execute("INSERT INTO jobs (experiment) VALUES (?) RETURNING id", [experiment_id])
        return get(db, job_id), True


def submit(db: Database, experiment_id: str, priority: int | None = None) -> Job:
    """Queue the experiment. If it has an open job, or is done, that job is returned and no work is added."""
    with db.write():
        job, new = add(db, experiment_id)
        if priority is not None and job.state in OPEN:
            job = set_priority(db, job.id, priority)
    if new:
        _announce(db, job)
    return job


def _announce(db: Database, job: Job) -> None:
    from jobs.queueing.messages import Messages  # only a new job needs huey

    # The job is accepted already, and the worker sends any message that is missing.
    with suppress(sqlite3.OperationalError), Messages(db) as messages:
        messages.send(job.id, job.priority)


def set_priority(db: Database, job_id: int, priority: int) -> Job:
    """Higher goes first, and equals go in the order of submission. A running job is not interrupted."""
    if abs(priority) > LARGEST_PRIORITY:
        raise InputError(f"A priority lies between -{LARGEST_PRIORITY:,} and {LARGEST_PRIORITY:,}.")
    with db.write() as sql:
        if (job := get(db, job_id)).state not in OPEN:
            raise InputError(f"Job {job_id} is {job.state}, so it has no place in the queue.")
        sql.execute("UPDATE jobs SET priority = ? WHERE id = ?", [priority, job_id])
        return get(db, job_id)


def cancel(db: Database, job_id: int) -> Job:
    """End an open job. Its finished runs and checkpoints are kept for `retry`. Cancelling twice is harmless."""
    with db.write() as sql:
        job = get(db, job_id)
        if job.state in OPEN:
            sql.execute(f"UPDATE jobs SET state = 'cancelled', finished_at = {NOW}, {AT_REST} WHERE id = ?", [job_id])
            logs.write(logs.path(db, job_id), "Cancelled.")
        elif job.state != "cancelled":
            raise InputError(f"Job {job_id} is {job.state}, so there is nothing to cancel.")
        return get(db, job_id)


def retry(db: Database, job_id: int) -> Job:
    """Queue a failed or cancelled job again, from its checkpoints. The caller sees that a worker is running."""
    with db.write() as sql:
        job = get(db, job_id)
        if job.state not in ("failed", "cancelled"):
            raise InputError(f"Job {job_id} is {job.state}. Only a failed or cancelled job can be retried.")
        if (last := latest(db, job.experiment)) and last.id != job_id:
            raise InputError(f"Job {last.id} ({last.state}) has taken over {job.experiment} from job {job_id}.")
        sql.execute(
            "UPDATE jobs SET state = 'queued', stalls = 0, not_before = 0, error = NULL, finished_at = NULL"
            " WHERE id = ?",
            [job_id],
        )
        logs.write(logs.path(db, job_id), "Queued again.")
        job = get(db, job_id)
    _announce(db, job)
    return job


def pause(db: Database) -> None:
    """Running jobs checkpoint and free their devices, and none starts until `resume`."""
    with db.write() as sql:
        sql.execute("INSERT OR IGNORE INTO pause (id) VALUES (1)")


def resume(db: Database) -> None:
    """Also ends any wait for disk space or GPU memory. The caller sees that a worker is running."""
    with db.write() as sql:
        sql.execute("DELETE FROM pause")
        sql.execute("UPDATE jobs SET not_before = 0 WHERE state = 'queued'")


def is_paused(db: Database) -> bool:
    return bool(db.row("SELECT 1 FROM pause"))


def watch(db: Database, job_id: int, interval: float = 0.1, timeout: float | None = None) -> Iterator[Job]:
    """The job as it goes, ending with its final state, or with an open one when `timeout` seconds are up."""
    began = time.monotonic()
    while (job := get(db, job_id)).state in OPEN and (timeout is None or time.monotonic() - began < timeout):
        yield job
        time.sleep(interval)
    yield job
