"""Jobs: one submission of an experiment, standing for the runs that it still lacks."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from graphstore.database import Database
from graphstore.errors import InputError
from jobs.queueing import worker

OPEN = ("queued", "running")


class Job(NamedTuple):
    id: int
    experiment: str
    state: str
    attempts: int
    error: str | None
    activity: str | None
    pack: int | None
    fraction: float
    seconds_left: float | None
    submitted_at: str
    finished_at: str | None


def _select(db: Database, rest: str, *parameters: object) -> list[Job]:
    jobs = [Job(*row) for row in db.rows(f"SELECT {', '.join(Job._fields)} FROM jobs {rest}", parameters)]
    if any(job.state in OPEN for job in jobs) and not worker.is_running(db):
        waiting: dict[str, Any] = {"state": "queued", "activity": "waiting for a worker", "seconds_left": None}
        return [job._replace(**waiting) if job.state in OPEN else job for job in jobs]
    return jobs


def listing(db: Database) -> list[Job]:
    return _select(db, "ORDER BY id")


def get(db: Database, job_id: int) -> Job:
    for job in _select(db, "WHERE id = ?", job_id):
        return job
    raise InputError(f"There is no job {job_id}. `kg jobs list` shows them.")


def latest(db: Database, experiment_id: str) -> Job | None:
    return next(iter(_select(db, "WHERE experiment = ? ORDER BY id DESC LIMIT 1", experiment_id)), None)


def submit(db: Database, experiment_id: str) -> Job:
    """Queue the experiment, unless its last job is open or done: then that one is returned."""
    with db.write() as sql:
        job = latest(db, experiment_id)
        if job and job.state in (*OPEN, "done"):
            return job
        job_id = sql.execute("INSERT INTO jobs (experiment) VALUES (?)", [experiment_id]).lastrowid
    assert job_id is not None
    from jobs.queueing.messages import Messages  # only a new job needs huey

    with Messages(db) as messages:
        messages.send(job_id)
    return get(db, job_id)


def watch(db: Database, job_id: int, interval: float = 0.2) -> Iterator[Job]:
    """The job as it goes, ending with its final state."""
    while (job := get(db, job_id)).state in OPEN:
        yield job
        time.sleep(interval)
    yield job
