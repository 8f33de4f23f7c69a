"""The Python API: a thin layer, like the command, on the same functions."""

from pathlib import Path
from typing import Self

from graphstore.database import Database, locate
from jobs.ledger import curves, registration, summaries
from jobs.queueing import queue, worker


class Workbench:
    def __init__(self, path: str | Path | None = None) -> None:
        """Opens an existing database, found the way that the command finds it."""
        self.db = Database(locate(Path(path) if path else None))

    def experiments(self) -> list[summaries.Summary]:
        """As `kg exp list --json`."""
        return summaries.listing(self.db)

    def show(self, experiment: str) -> summaries.Summary:
        """As `kg exp show --json`."""
        return summaries.show(self.db, experiment)

    def curves(self, run: int) -> dict[str, list[tuple[int, float]]]:
        """A run's (step, value) pairs by metric. Its id is in `show`."""
        return {name: curves.read(self.db, run, name) for name in curves.names(self.db, run)}

    def submit(self, spec: str | Path, profile: str | None = None) -> queue.Job:
        """Register a spec file or built-in id if need be, queue it, and see that a worker is running."""
        job = queue.submit(self.db, registration.register_named(self.db, str(spec), profile).id)
        if job.state in queue.OPEN:
            worker.start(self.db)
        return job

    def wait(self, job: int) -> queue.Job:
        """Returns when the job is done, failed or cancelled."""
        *_, last = queue.watch(self.db, job)
        return last

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.db.connection.close()
