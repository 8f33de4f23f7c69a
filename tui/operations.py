"""The app runs these functions in a child process, because they may load torch and must outlive it.

Each takes a spec's `name` as the command does: a file, a registered id or a built-in id.
"""

from pathlib import Path
from typing import NamedTuple

from graphstore.storage.database import Database
from jobs.ledger import registration
from jobs.planning import pilots
from jobs.queueing import queue, worker
from jobs.reports.summary_types import Check


class Registered(NamedTuple):
    experiment: str
    job: queue.Job | None  # if it was submitted too
    notices: list[str]  # about frozen inputs that have a newer version


def write_copy(db: Database, name: str, new_id: str, path: Path) -> list[str]:
    """Write a spec to edit, and return what was changed to fit it to its graph."""
    from jobs.planning import drafts

    changes: list[str] = []
    text = drafts.new(db, new_id, name, None, changes.append)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    return changes


def check(db: Database, name: str, profile: str | None) -> Check:
    written = registration.written_as(db, name, profile)
    from jobs.planning import checks

    return checks.check(db, written)


def pilot(db: Database, name: str, profile: str | None) -> queue.Job:
    [started] = pilots.start(db, registration.written_as(db, name, profile))
    return _submit(db, started.id)


def register(db: Database, name: str, profile: str | None, *, submit: bool) -> Registered:
    experiment = registration.register_named(db, name, profile)
    return Registered(experiment.id, _submit(db, experiment.id) if submit else None, registration.newer(db, experiment))


def _submit(db: Database, experiment_id: str) -> queue.Job:
    job = queue.submit(db, experiment_id)
    if job.state in queue.OPEN:
        worker.start(db)
    return job
