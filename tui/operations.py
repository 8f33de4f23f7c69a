"""The app runs these functions in a child process, because they may load torch and must outlive it.

Each takes a spec's `name` as the command does: a file, a registered id or a built-in id.
"""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from graphstore.storage.database import Database
from jobs.ledger import registration, trained
from jobs.planning import pilots
from jobs.queueing import queue, worker
from jobs.reports.summary_types import Check
from kernel.asking.reply import Reply

if TYPE_CHECKING:
    from kernel.systems.system import TrainedRun


class Registered(NamedTuple):
    experiment: str
    job: queue.Job | None  # if it was submitted too
    notices: list[str]  # about frozen inputs that have a newer version


class Imported(NamedTuple):
    id: str
    message: str = ""
    id_is_taken: bool = False


class RunToAsk(NamedTuple):
    experiment: str
    hash: str  # of the experiment, since a removed pilot's id can be used again
    arm: str
    seed: int
    snapshot: str


_loaded: dict[RunToAsk, TrainedRun] = {}


def ask(db: Database, run: RunToAsk, question: str) -> tuple[Reply, list[str]]:
    """Return the reply and the run's notices. The last run stays loaded, for as long as this process does."""
    if run not in _loaded:
        _loaded.clear()
        _loaded[run] = trained.load(db, run.experiment, run.arm, run.seed, graph=run.snapshot)
    return _loaded[run].ask(question), _loaded[run].notices


def write_copy(db: Database, name: str, new_id: str, path: Path) -> list[str]:
    """Write a spec to edit, and return what was changed to fit it to its graph."""
    from jobs.planning import drafts

    changes: list[str] = []
    drafts.write(db, new_id, path, changes.append, source=name)
    return changes


def task_kinds(db: Database) -> dict[str, bool]:
    from jobs.planning import fitting

    return fitting.takes_questions()


def write_new(
    db: Database, spec_id: str, path: Path, kind: str, graph: str | None, questions: Path | None
) -> list[str]:
    from jobs.planning import drafts

    changes: list[str] = []
    drafts.write(db, spec_id, path, changes.append, graph=graph, kind=kind, questions=questions)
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


def share(db: Database, name: str, path: Path) -> str:
    from jobs.sharing import sending

    return sending.described(sending.share(db, name, path, replace=True))


def import_file(db: Database, path: Path, new_id: str | None) -> Imported:
    from jobs.sharing import checking, receiving

    with checking.opened(path) as checked:
        try:
            received = receiving.store(db, checked, new_id)
        except receiving.TakenIdError:
            return Imported(new_id or checked.experiment.id, id_is_taken=True)
    return Imported(received["id"], receiving.described(received))
