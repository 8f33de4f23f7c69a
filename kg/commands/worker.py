import typer

from jobs.queueing import worker
from kg.options import Db, Json, database, database_path
from kg.output import say, show, show_json

app = typer.Typer(help="Control the process that trains.")


@app.command()
def start(db: Db = None) -> None:
    """Start the worker, detached from this terminal."""
    with database(db, create=True) as store:
        say("The worker has started." if worker.start(store) else "A worker is running already.")


@app.command()
def stop(db: Db = None) -> None:
    """Checkpoint, put the work back in the queue, and stop the worker."""
    with database(db) as store:
        say("The worker has stopped." if worker.stop(store) else "No worker is running.")


@app.command()
def status(db: Db = None, as_json: Json = False) -> None:
    """Say whether a worker is running."""
    with database(db) as store:
        running, pid = worker.is_running(store), worker.pid(store)
    if as_json:
        show_json({"running": running, "pid": pid})
    else:
        show(f"A worker is running, as process {pid}." if running else "No worker is running.")


@app.command()
def run(db: Db = None) -> None:
    """Run the worker in the foreground, for systemd or tmux."""
    from jobs.queueing import consumer

    consumer.run(database_path(db))
