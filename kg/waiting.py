"""Following a job from the command line, with a bar on a terminal and a line for each stage in a log."""

import sys
import time
from collections.abc import Iterator, Sequence

import typer

from graphstore.storage.database import Database
from jobs.queueing import notifications, queue
from jobs.wording import printable, time_left
from kg.output import say

TIMED_OUT, INTERRUPTED = 124, 130  # as timeout(1) and shells report them
REMEDIES = {queue.NO_WORKER: "`kg worker start`", queue.PAUSED: "`kg jobs resume`"}


def follow(db: Database, job_id: int) -> bool:
    """Wait for the job to end. Return whether it is done, and say why if it is not."""
    return all(job.state == "done" for job in follow_all(db, [job_id]))


def follow_all(db: Database, job_ids: Sequence[int], timeout: float | None = None) -> list[queue.Job]:
    """Return the jobs once all have ended. Neither Ctrl-C nor the timeout touches them."""
    began, ended = time.monotonic(), []
    try:
        for job in [queue.get(db, job_id) for job_id in job_ids]:
            if job.state in queue.OPEN:
                left = None if timeout is None else timeout - (time.monotonic() - began)
                (_bar if sys.stderr.isatty() else _lines)(queue.watch(db, job.id, timeout=left))
            else:
                notifications.wait(db, job.id)
            ended.append(job := queue.get(db, job.id))
            if job.state in queue.OPEN:
                say(f"Timed out. {_goes_on(db, job_ids)}")
                raise typer.Exit(TIMED_OUT)
            if job.state == "failed":
                say(f"Job {job.id} ({job.experiment}) failed. {job.cause}\n`kg jobs show {job.id}` has the details.")
            elif job.state == "cancelled":
                say(f"Job {job.id} ({job.experiment}) was cancelled.")
    except KeyboardInterrupt:
        say(f"\n{_goes_on(db, job_ids)}")
        raise typer.Exit(INTERRUPTED) from None
    return ended


def _goes_on(db: Database, job_ids: Sequence[int]) -> str:
    ids = [str(job_id) for job_id in job_ids if queue.get(db, job_id).state in queue.OPEN]
    subject = f"Jobs {', '.join(ids)} keep" if len(ids) > 1 else f"Job {''.join(ids)} keeps"
    return f"{subject} running in the background. Follow with `kg jobs wait {' '.join(ids)}`." if ids else ""


def doing(job: queue.Job) -> str:
    """Return what a job is doing, with the command that would end its wait."""
    activity = job.activity or job.state
    return f"{activity} ({REMEDIES[activity]})" if activity in REMEDIES else activity


def _lines(states: Iterator[queue.Job]) -> None:
    said = None
    for job in states:
        if said != (now := (doing(job), int(job.fraction * 10))):
            say(f"{job.experiment}: {job.fraction:4.0%} {now[0]}, {time_left(job.seconds_left)}".rstrip(", "))
            said = now


def _bar(states: Iterator[queue.Job]) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as progress:
        task = progress.add_task("", total=1)
        for job in states:
            words = filter(None, [time_left(job.seconds_left), doing(job)])
            progress.update(task, completed=job.fraction, description=printable(" · ".join(words)))
