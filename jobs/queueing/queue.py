"""This module submits, lists and changes jobs. A job stands for the runs that one experiment still lacks."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from graphstore.errors import InputError
from graphstore.storage import locks
from graphstore.storage.database import Database
from jobs.ledger import experiments
from jobs.queueing import environment, logs, notifications, worker
from kernel import consent
from kernel.specs import ownfiles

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
    """Return the lock that an attempt at this job holds for as long as it lives."""
    return db.beside(logs.FOLDER) / f"{job_id}.lock"


def _select(db: Database, rest: str, *parameters: object) -> list[Job]:
    """Return jobs as they really are. One whose process has died is waiting, whatever its row says."""
    rows = db.rows(f"SELECT {', '.join(Job._fields)}, needs_device FROM jobs {rest}", parameters)
    jobs = [Job(*row[:-1])._replace(packs=json.loads(row["packs"])) for row in rows]
    if not any(job.state in OPEN for job in jobs):
        return jobs
    status = worker.status(db)
    for_all = PAUSED if is_paused(db) else None if status.running else NO_WORKER
    for index, job in enumerate(jobs):
        if job.state == "running" and (status.obstacle == worker.FULL_DISK or not locks.is_held(lock_path(db, job.id))):
            job = job._replace(state="queued", activity=None, packs=[], seconds_left=None)
        if job.state == "queued":
            held_up = status.holds_every_job or rows[index]["needs_device"]
            jobs[index] = job._replace(activity=for_all or (held_up and status.obstacle) or job.activity)
    return jobs


def listing(db: Database) -> list[Job]:
    return _select(db, "ORDER BY id")


def get(db: Database, job_id: int) -> Job:
    for job in _select(db, "WHERE id = ?", job_id) if 0 < job_id < 2**63 else ():
        return job
    raise InputError(f"There is no job {job_id}. `kg jobs list` shows them.")


def latest(db: Database, experiment_id: str) -> Job | None:
    """Return the experiment's open job, or else its last."""
    rest = "WHERE experiment = ? ORDER BY state IN ('queued', 'running') DESC, id DESC LIMIT 1"
    return next(iter(_select(db, rest, experiment_id)), None)


def lacks_runs(db: Database, experiment_id: str) -> bool:
    return bool(db.row("SELECT 1 FROM runs WHERE experiment = ? AND outcome IS NULL LIMIT 1", [experiment_id]))


def move(db: Database, job_id: int, change: str, *parameters: object, log: str | None = None) -> None:
    """Change a job's state, priority or time to start, and its message in huey's queue with it."""
    from jobs.queueing import messages  # Commands that only read are spared the import of huey.

    with db.write() as sql:
        sql.execute(f"UPDATE jobs SET {change} WHERE id = ?", [*parameters, job_id])
        messages.update(db, job_id)
        if log:
            logs.write(logs.path_to_write(db, job_id), log)


def add(db: Database, experiment_id: str) -> tuple[Job, bool]:
    """Return the job that stands for the experiment, and whether it had to be made."""
    with db.write() as sql:
        if db.row("SELECT 1 FROM imports WHERE experiment = ?", [experiment_id]):
            raise InputError(
                f"{experiment_id} was imported, so its results are someone else's. To run it yourself, give its spec "
                f"a new id, or copy it with `kg exp new NEW-ID --from {experiment_id}`."
            )
        job = latest(db, experiment_id)
        if job and (job.state in OPEN or (job.state == "done" and not lacks_runs(db, experiment_id))):
            return job, False
        job_id = 1 + max(db.column(f"SELECT max(id) FROM {table}")[0] or 0 for table in ("jobs", "removed_jobs"))
        sql.execute("INSERT INTO jobs (id, experiment) VALUES (?, ?)", [job_id, experiment_id])
        logs.path_to_write(db, job_id)
        move(db, job_id, "state = 'queued'")
        return get(db, job_id), True


def check_can_run(db: Database, experiment_id: str) -> None:
    """See that this user has allowed the experiment's code and endpoints, and that a worker would have its keys."""
    if lacks_runs(db, experiment_id):
        spec = experiments.get(db, experiment_id).spec
        consent.require(ownfiles.requests(spec))
        environment.hand_over(db, {name for arm in spec["arms"].values() for name in arm["traits"]["variables"]})


def submit(db: Database, experiment_id: str, priority: int | None = None, notify: str | None = None) -> Job:
    """Queue the experiment. If it has an open job, or is done, that job is returned and no work is added.

    `notify` is a shell command to run when the job ends.
    """
    check_can_run(db, experiment_id)
    with db.write():
        job, _ = add(db, experiment_id)
        if priority is not None and job.state in OPEN:
            job = set_priority(db, job.id, priority)
        if notify is not None:
            notifications.request(db, job.id, notify)
    if notify is not None:
        notifications.start(db)
    return job


def set_priority(db: Database, job_id: int, priority: int) -> Job:
    """Set a priority. Higher goes first, and equals go in the order of submission. No job is interrupted."""
    if abs(priority) > LARGEST_PRIORITY:
        raise InputError(f"A priority lies between -{LARGEST_PRIORITY:,} and {LARGEST_PRIORITY:,}.")
    with db.write():
        if (job := get(db, job_id)).state not in OPEN:
            raise InputError(f"Job {job_id} is {job.state}, so it has no place in the queue.")
        move(db, job_id, "priority = ?", priority)
        return get(db, job_id)


def cancel(db: Database, job_id: int) -> Job:
    """End an open job. Its finished runs and checkpoints are kept for `retry`. Cancelling twice is harmless."""
    with db.write():
        job = get(db, job_id)
        if job.state in OPEN:
            move(db, job_id, f"state = 'cancelled', finished_at = {NOW}, {AT_REST}", log="Cancelled.")
        elif job.state != "cancelled":
            raise InputError(f"Job {job_id} is {job.state}, so there is nothing to cancel.")
        return get(db, job_id)


def retry(db: Database, job_id: int) -> Job:
    """Queue a failed or cancelled job again, from its checkpoints. The caller sees that a worker is running."""
    if (job := get(db, job_id)).state in ("failed", "cancelled"):
        check_can_run(db, job.experiment)
    with db.write() as sql:
        job = get(db, job_id)
        if job.state not in ("failed", "cancelled"):
            raise InputError(f"Job {job_id} is {job.state}. Only a failed or cancelled job can be retried.")
        if (last := latest(db, job.experiment)) and last.id != job_id:
            raise InputError(f"Job {last.id} ({last.state}) has taken over {job.experiment} from job {job_id}.")
        afresh = "state = 'queued', stalls = 0, not_before = 0, error = NULL, finished_at = NULL"
        move(db, job_id, afresh, log="Queued again.")
        sql.execute("UPDATE notifications SET state = 'waiting' WHERE job = ?", [job_id])
        job = get(db, job_id)
    notifications.start(db)
    return job


def postpone(db: Database, job_id: int, seconds: float) -> None:
    """Have huey hold a queued job back, while other jobs go ahead."""
    if db.row("SELECT 1 FROM jobs WHERE id = ? AND state = 'queued'", [job_id]):
        move(db, job_id, "not_before = ?", time.time() + seconds)


def pause(db: Database) -> None:
    """Have the running jobs checkpoint and free their devices, and start none until `resume`."""
    with db.write() as sql:
        sql.execute("INSERT OR IGNORE INTO pause (id) VALUES (1)")


def resume(db: Database) -> None:
    """End a pause, and any wait for disk space or GPU memory. The caller sees that a worker is running."""
    with db.write() as sql:
        sql.execute("DELETE FROM pause")
        for job_id in db.column("SELECT id FROM jobs WHERE state = 'queued' AND not_before > 0"):
            move(db, job_id, "not_before = 0")


def is_paused(db: Database) -> bool:
    return bool(db.row("SELECT 1 FROM pause"))


def watch(db: Database, job_id: int, interval: float = 0.1, timeout: float | None = None) -> Iterator[Job]:
    """Yield the job as it goes, until its final state, or until `timeout` seconds are up."""
    began = time.monotonic()
    while (job := get(db, job_id)).state in OPEN and (timeout is None or time.monotonic() - began < timeout):
        yield job
        time.sleep(interval)
        db.check_in_place()
    notifications.wait(db, job_id)
    yield job
