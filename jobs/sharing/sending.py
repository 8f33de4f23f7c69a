"""This module writes one finished experiment to a file, with just what is needed to verify it and ask its runs."""

import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from graphstore.errors import InputError
from graphstore.storage import snapshots
from graphstore.storage.database import Database
from jobs.ledger import experiments, notes, places, weights
from jobs.ledger.experiments import Experiment
from jobs.queueing import queue
from jobs.sharing import container, proof
from jobs.wording import counted

WORKED = "SELECT coalesce(reused_from, id) FROM runs WHERE experiment = :id"  # the runs that hold its scores


class Shared(TypedDict):
    id: str
    file: str
    bytes: int
    head: str  # the last hash of the sender's chain that the proof leads to
    weights: int  # sets
    notes: int
    tags: int
    models: list[str]  # folders that the colleague needs too, in order to ask its runs


class _Pack(NamedTuple):
    file: Path
    rows: dict[int, int]  # by run


def share(
    db: Database,
    experiment_id: str,
    path: Path,
    *,
    replace: bool = False,
    with_weights: bool = True,
    with_notes: bool = True,
    keep_paths: bool = False,
) -> Shared:
    experiment = experiments.get(db, experiment_id)
    _check_target(db, path, replace)
    if queue.lacks_runs(db, experiment.id):
        raise InputError(f"{experiment.id} has unfinished runs. Finish them: `kg jobs submit {experiment.id} --wait`.")
    with tempfile.TemporaryDirectory(prefix="kg-share-") as scratch, container.writing(path) as archive, db.connection:
        db.connection.execute("BEGIN")  # one view of the file, while a worker goes on writing
        steps = proof.of(db, experiment.id)
        try:
            *_, head = proof.check(db, experiment.id, steps)
        except InputError as error:
            raise InputError(f"{experiment.id} does not verify: {error}. Restore a backup.") from error
        about = {"format": container.FORMAT, "predecessor": _predecessor(db, experiment), "proof": steps}
        container.write_lines(archive, container.ABOUT, [about])
        container.write_lines(archive, container.GRAPH, [snapshots.load(db, experiment.snapshot).to_json()])
        packs = list(_packs(db, experiment, Path(scratch))) if with_weights else []
        _write_tables(archive, db, experiment, with_notes, keep_paths)
        _write_runs(archive, db, experiment, packs)
        said = notes.of(db, experiment.id) if with_notes else notes.blank()
    folders = {name: revision for name, revision in places.models(experiment.spec) if Path(name).is_absolute()}
    for folder, revision in folders.items():
        places.remember(Path(folder), revision)  # so that this user's other databases find it
    return {
        "id": experiment.id,
        "file": str(path),
        "bytes": path.stat().st_size,
        "head": head,
        "weights": len(packs),
        "notes": len(said["notes"]),
        "tags": len(said["tags"]),
        "models": list(folders),
    }


def described(shared: Shared) -> str:
    held = [counted(shared["weights"], "set of weights", "sets of weights"), counted(shared["notes"], "note")]
    said = [
        f"{shared['file']} ({shared['bytes'] / 1e6:,.1f} MB) holds {shared['id']} with its whole graph and questions, "
        f"{', '.join(held)} and {counted(shared['tags'], 'tag')}. Its proof leads to the head {shared['head']}."
    ]
    return " ".join(
        said + [f"To ask its runs, your colleague also needs the model {each}." for each in shared["models"]]
    )


def _check_target(db: Database, path: Path, replace: bool) -> None:
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Make it first.")
    if path.exists() and path.samefile(db.path):
        raise InputError(f"{path} is the database itself. Name another file.")
    if path.is_file() and not replace:
        raise InputError(f"{path} exists. Name another file, or replace it with --force.")


def _predecessor(db: Database, experiment: Experiment) -> str | None:
    """Return the hash of what it supersedes, since the same id may stand for something else in another database."""
    query = "SELECT predecessor FROM imports WHERE experiment = ? UNION ALL SELECT hash FROM experiments WHERE id = ?"
    return next(iter(db.column(query, [experiment.id, experiment.spec["supersedes"]])), None)


def _write_tables(
    archive: zipfile.ZipFile, db: Database, experiment: Experiment, with_notes: bool, keep_paths: bool
) -> None:
    conditions = {
        "questions": "question_set = :questions",
        "question_sets": "hash = :questions",
        "experiments": "id = :id",
        **dict.fromkeys(["scores", "results", "metrics"], f"run IN ({WORKED})"),
        **dict.fromkeys(["tripwires", "verdicts"], "experiment = :id"),
        **dict.fromkeys(["notes", "tags"], "experiment = :id AND :with_notes"),
    }
    values = {"id": experiment.id, "questions": experiment.question_set, "with_notes": with_notes}
    for table, condition in conditions.items():
        cursor = db.connection.execute(f"SELECT * FROM {table} WHERE {condition}", values)
        rows = (map(places.cut, row) if table == "experiments" and not keep_paths else row for row in cursor)
        container.write_table(archive, table, [column[0] for column in cursor.description], rows)


def _packs(db: Database, experiment: Experiment, scratch: Path) -> Iterator[_Pack]:
    """Yield the trained weights. A reused run may have trained beside runs that are not shared, which are cut out."""
    members: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for pack, run, arm in db.rows(
        "SELECT done.pack, done.id, min(own.arm) FROM runs AS own"
        " JOIN runs AS done ON done.id = coalesce(own.reused_from, own.id) JOIN packs ON packs.id = done.pack"
        " WHERE own.experiment = ? AND checkpoint IS NOT NULL GROUP BY done.id",
        [experiment.id],
    ):
        members[pack].append((run, arm))
    for pack, own in members.items():
        try:
            located = {run: weights.locate(db, run) for run, _ in own}
            file, rows = located[own[0][0]][0], sorted({row for _, row in located.values()})
            if not weights.is_sound(file):
                raise InputError(f"The trained weights {file.name} are damaged. Restore a backup.")
        except InputError as error:
            raise InputError(f"{error} To share the results alone, add --no-weights.") from error
        if len(own) < db.column("SELECT count(*) FROM runs WHERE pack = ?", [pack])[0]:
            from kernel.systems import SYSTEMS

            file = SYSTEMS[experiment.spec["arms"][own[0][1]]["system"]].weights_of(file, rows, pack, scratch)
        yield _Pack(file, {run: rows.index(row) for run, (_, row) in located.items()})


def _write_runs(archive: zipfile.ZipFile, db: Database, experiment: Experiment, packs: list[_Pack]) -> None:
    """A reused run's source is written without its experiment, arm and seed, which are no part of its own record."""
    place = {run: [number, row] for number, pack in enumerate(packs, 1) for run, row in pack.rows.items()}
    columns = ["id", "reused_from", "outcome", "environment", "finished_at"]
    rows: list[Any] = db.rows(
        f"SELECT {', '.join(columns)}, '', id, 0, NULL FROM runs WHERE id IN ({WORKED}) AND experiment != :id UNION ALL"
        f" SELECT {', '.join(columns)}, experiment, arm, seed, inputs FROM runs WHERE experiment = :id",
        {"id": experiment.id},
    )
    columns += ["experiment", "arm", "seed", "inputs", "pack", "pack_row"]
    container.write_table(archive, "runs", columns, ([*row, *place.get(row[0], [None, None])] for row in rows))
    container.write_table(archive, "packs", ["id", "checkpoint"], enumerate((pack.file.name for pack in packs), 1))
    for name, file in {pack.file.name: pack.file for pack in packs}.items():
        stored = zipfile.ZipInfo(container.WEIGHTS + name)  # which is not compressed
        with file.open("rb") as source, archive.open(stored, "w", force_zip64=True) as member:
            shutil.copyfileobj(source, member)
