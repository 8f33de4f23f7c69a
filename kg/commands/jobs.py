from typing import Annotated

import typer

from jobs.ledger import registration
from jobs.queueing import queue, worker
from jobs.wording import time_left
from kg import output
from kg.options import Db, Json, Profile, database
from kg.waiting import follow

app = typer.Typer(help="Queue experiments and follow them.")


@app.command()
def submit(
    specs: Annotated[list[str], typer.Argument(metavar="ID|FILE...", help="Spec files or experiment ids.")],
    wait: Annotated[bool, typer.Option("--wait", help="Return when the work has ended.")] = False,
    profile: Profile = None,
    db: Db = None,
) -> None:
    """Register and queue experiments, start a worker if none is running, and print the job ids."""
    with database(db) as store:
        experiments = [registration.register_named(store, spec, profile) for spec in specs]
        jobs = [queue.submit(store, experiment.id) for experiment in experiments]
        for job in jobs:
            output.show(job.id)
        if any(job.state in queue.OPEN for job in jobs):
            worker.start(store)
        if wait and False in [follow(store, job.id) for job in jobs]:
            raise typer.Exit(1)


@app.command("list")
def list_(db: Db = None, as_json: Json = False) -> None:
    """List the jobs."""
    with database(db) as store:
        jobs = queue.listing(store)
    if as_json:
        output.show_json([job._asdict() for job in jobs])
        return
    output.show_table(
        ["job", "experiment", "state", "attempts", "progress"],
        ([j.id, j.experiment, j.state, j.attempts, f"{j.activity or ''} {time_left(j.seconds_left)}"] for j in jobs),
    )


@app.command()
def wait(job: int, db: Db = None) -> None:
    """Follow a job until it ends."""
    with database(db) as store:
        if not follow(store, job):
            raise typer.Exit(1)
