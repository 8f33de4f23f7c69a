"""Following a job from the terminal: a bar where there is one, and a line per stage in a log."""

import sys
from collections.abc import Iterator

import typer

from graphstore.database import Database
from jobs.queueing import queue
from jobs.wording import printable, time_left
from kg.output import say


def follow(db: Database, job_id: int) -> bool:
    """Wait for the job to end. Returns whether it is done, having said why not."""
    job = queue.get(db, job_id)
    if job.state in queue.OPEN:
        try:
            (_bar if sys.stderr.isatty() else _lines)(queue.watch(db, job_id))
        except KeyboardInterrupt:
            say(f"\nJob {job_id} goes on in the background. Follow it again with `kg jobs wait {job_id}`.")
            raise typer.Exit(130) from None
        job = queue.get(db, job_id)
    if job.state != "done":
        cause = (job.error or "").partition("\n")[0]
        say(f"Job {job.id} ({job.experiment}) {job.state}. {cause}".strip())
    return job.state == "done"


def _lines(states: Iterator[queue.Job]) -> None:
    said = None
    for job in states:
        if said != (now := (job.activity or job.state, int(job.fraction * 10))):
            say(f"{job.experiment}: {job.fraction:4.0%} {now[0]}, {time_left(job.seconds_left)}".rstrip(", "))
            said = now


def _bar(states: Iterator[queue.Job]) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as progress:
        task = progress.add_task("", total=1)
        for job in states:
            words = filter(None, [time_left(job.seconds_left), job.activity or job.state])
            progress.update(task, completed=job.fraction, description=printable(" · ".join(words)))
