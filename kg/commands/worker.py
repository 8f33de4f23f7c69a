from typing import Annotated

import typer

from graphstore.errors import InputError
from jobs.queueing import queue, worker
from kg.options import Db, Json, database
from kg.output import say, show, show_json
from kg.waiting import doing

app = typer.Typer(help="Control the process that trains.")

Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Train on the Dask cluster with this scheduler, and not here.")
]


@app.command()
def start(cluster: Cluster = None, db: Db = None) -> None:
    """Start the worker, detached from this terminal."""
    with database(db, create=True) as store:
        if worker.start(store, cluster, until_ready=True):
            say(f"The worker has started, on {worker.status(store).devices}.")
        elif cluster and not (worker.status(store).devices or "").startswith(f"{cluster} "):
            raise InputError("A worker is running already, and not on that cluster. `kg worker stop` it first.")
        else:
            say("A worker is running already.")


@app.command()
def stop(db: Db = None) -> None:
    """Checkpoint, put the work back in the queue, and stop the worker."""
    with database(db) as store:
        say("The worker has stopped." if worker.stop(store) else "No worker is running.")


@app.command()
def status(db: Db = None, as_json: Json = False) -> None:
    """Say whether a worker is running, on which devices, and what it is doing."""
    with database(db) as store:
        found, paused, log = worker.status(store), queue.is_paused(store), worker.log_path(store)
        jobs = [job for job in queue.listing(store) if job.state in queue.OPEN]
    running = [job for job in jobs if job.state == "running"]
    queued = len(jobs) - len(running)
    if as_json:
        work = {"paused": paused, "jobs": [job.id for job in running], "queued": queued, "log": str(log)}
        show_json(found._asdict() | work)
        return
    if found.running:
        show(f"A worker is running, as process {found.pid}, on {found.devices or 'devices that it is looking for'}.")
    else:
        show("No worker is running.")
    for job in running:
        show(f"Job {job.id} ({job.experiment}): {job.fraction:.0%} {doing(job)}")
    if queued:
        first = next(job for job in jobs if job.state == "queued")
        show(f"{queued} queued{f': {doing(first)}' if first.activity else ''}.")
    elif paused:
        show("The queue is paused.")


@app.command()
def run(cluster: Cluster = None, db: Db = None) -> None:
    """Run the worker in the foreground, for systemd or tmux."""
    from jobs.queueing import consumer

    with database(db, create=True) as store:
        path = store.path
    consumer.run(path, cluster)
