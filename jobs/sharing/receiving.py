"""This module adds the experiment of a checked file to a database.

Its graph, questions and weights are staged first, and count for nothing until one transaction adds its record. The
record gets links of its own on this database's chain, and one more that says that it was imported.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import TypedDict

from pydantic import TypeAdapter, ValidationError

from graphstore.errors import InputError
from graphstore.hashing import content_hash
from graphstore.storage import snapshots, staging
from graphstore.storage.database import Database
from jobs.ledger import chain, curves, experiments, notes, places, question_sets, weights
from jobs.sharing import container, proof
from jobs.sharing.checking import Checked
from kernel.specs.spec import Backbone, Name


class Received(TypedDict):
    id: str
    new: bool  # It is false if the database had this very experiment already.
    head: str  # the last hash of the sender's chain that the proof leads to
    vouched: dict[str, bool] | None  # whether the published head covers its `registration` and its `results`
    missing_models: list[str]  # folders without which its runs cannot be asked


class TakenIdError(InputError):
    """The experiment can be imported under another id."""


@staging.stages
def store(db: Database, file: Checked, new_id: str | None = None, models: Sequence[Path] = ()) -> Received:
    """`models` are this user's copies of the model folders that the experiment ran on."""
    name = file.experiment.id if new_id is None else new_id
    if new := not (known := _same_experiment(db, file)):
        _check_id(db, name)
    _find_models(file, models)
    if new:
        snapshots.save(db, None, file.graph)
        [summary] = file.db.column("SELECT summary FROM question_sets WHERE hash = ?", [file.experiment.question_set])
        question_sets.save_rows(db, summary, question_sets.rows_of(file.db, file.experiment.question_set))
        packs = {pack: _add_pack(db, file, each) for pack, each in file.db.rows("SELECT id, checkpoint FROM packs")}
    with db.write():
        if new := new and not (known := _same_experiment(db, file)):  # Another import may have been first.
            _check_id(db, name)
            _add_record(db, file, name, packs)
        name = known or name
        if notes.of(db, name)["imported_at"]:
            _merge_notes(db, file, name)
    return {
        "id": name,
        "new": new,
        "head": file.head,
        "vouched": file.vouched._asdict() if file.vouched else None,
        "missing_models": list(places.missing(experiments.get(db, name).spec).values()),
    }


def described(received: Received) -> str:
    name, vouched = received["id"], received["vouched"]
    said = [
        f"Imported {name}, whose verdicts follow from its scores." if received["new"] else f"{name} is here already."
    ]
    if vouched:
        covered = "and all its results" if vouched["results"] else "but not all its results"
        said.append(f"The published head vouches for its registration, {covered}.")
    return " ".join([*said, *map(places.advice, received["missing_models"])])


def _check_id(db: Database, name: str) -> None:
    try:
        TypeAdapter(Name).validate_python(name)
    except ValidationError:
        raise InputError(f"{name!r} cannot be an id. Use up to 100 letters, digits, '-', '_' and '.'.") from None
    if name in experiments.used_ids(db):
        holder = "another experiment here" if experiments.find(db, name) else "a pilot that was removed"
        raise TakenIdError(f"{name} is the id of {holder}. Import this one under a new id, with --as NEW-ID.")


def _same_experiment(db: Database, file: Checked) -> str | None:
    """Return the id under which the database has the file's experiment. Another run of the same spec is not it."""
    alike = db.column("SELECT id FROM experiments WHERE hash = ?", [file.experiment.hash])
    wanted = alike and _identity(file.db, file.experiment.id)
    return next((each for each in alike if _identity(db, each) == wanted), None)


def _identity(db: Database, name: str) -> str:
    worked = "runs JOIN {} ON run = coalesce(reused_from, id) WHERE experiment = ? ORDER BY 1, 2, 3, 4"
    queries = (
        "SELECT pilot, look, spec, precedents, snapshot, question_set, registered_at FROM experiments WHERE id = ?",
        "SELECT arm, seed, outcome, environment, finished_at FROM runs WHERE experiment = ? ORDER BY 1, 2",
        f"SELECT arm, seed, probe, metric, value FROM {worked.format('results')}",
        f"SELECT arm, seed, probe, item, choice, options, text FROM {worked.format('scores')}",
    )
    frozen, *rest = (list(map(tuple, db.rows(query, [name]))) for query in queries)
    return content_hash([list(map(places.cut, frozen[0])), *rest])


def _find_models(file: Checked, given: Sequence[Path]) -> None:
    """Remember the folders that hold its models: those that are given, or else any of the same name beside the file."""
    wanted = {revision for _, revision in places.models(file.experiment.spec)}
    missing = places.missing(file.experiment.spec).values()
    nearby = [file.path.parent / Path(name).name for name in missing]
    for folder in [*given, *filter(Path.is_dir, nearby)]:
        from kernel import models  # which loads torch

        revision = ""
        with suppress(InputError):
            revision = models.pin(Backbone(model=str(folder.resolve())), "--model").revision if folder.is_dir() else ""
        if revision in wanted:
            places.remember(folder, revision)
        elif folder in given:
            raise InputError(f"{folder} does not hold the very files of a model that {file.experiment.id} ran on.")


def _add_pack(db: Database, file: Checked, checkpoint: str) -> int | None:
    """The pack's row comes first, so that `kg db gc` knows the weights as its own if the import gets no further."""
    with db.write() as sql:
        pack = sql.execute("INSERT INTO packs (checkpoint) VALUES (?)", [checkpoint]).lastrowid
    member = file.archive.getinfo(container.WEIGHTS + checkpoint)
    with file.archive.open(member) as content:
        weights.take_in(db, checkpoint, content, member.file_size)
    return pack


def _add_record(db: Database, file: Checked, name: str, packs: dict[int, int | None]) -> None:
    """A reused run gets its source's rows as its own, since that run's experiment is not here."""
    theirs, sql, original = file.db, db.connection, file.experiment.id
    _copy(theirs, sql, "experiments", "id", original, name)
    for source, pack, *values in theirs.rows(
        "SELECT done.id, done.pack, done.pack_row, own.arm, own.seed, own.inputs, own.outcome, own.environment,"
        " own.finished_at FROM runs AS own JOIN runs AS done ON done.id = coalesce(own.reused_from, own.id)"
        " WHERE own.experiment = ? ORDER BY own.id",
        [original],
    ):
        run = sql.execute(
            "INSERT INTO runs (experiment, pack, pack_row, arm, seed, inputs, outcome, environment, finished_at)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [name, packs.get(pack), *values],
        ).lastrowid
        assert run
        for table in ("scores", "results"):
            _copy(theirs, sql, table, "run", source, run)
        _copy_curves(theirs, db, source, run)
    for table in ("tripwires", "verdicts"):
        _copy(theirs, sql, table, "experiment", original, name)
    sql.execute(
        "INSERT INTO imports (experiment, original_id, head, predecessor, reused) VALUES (?, ?, ?, ?, ?)",
        [name, original, file.head, file.predecessor, *theirs.column("SELECT count(reused_from) FROM runs")],
    )
    for kind, key in proof.records(db, name):
        chain.append(db, kind, *key)
    chain.append(db, "import", name)


def _copy(theirs: Database, sql: sqlite3.Connection, table: str, column: str, old: object, new: object) -> None:
    """Copy the rows that have `old` in a column, with `new` in its place."""
    others = theirs.column("SELECT name FROM pragma_table_info(?) WHERE name != ?", [table, column])
    rows = theirs.connection.execute(f"SELECT ?, {', '.join(others)} FROM {table} WHERE {column} = ?", [new, old])
    sql.executemany(f"INSERT INTO {table} ({column}, {', '.join(others)}) VALUES (?{', ?' * len(others)})", rows)


def _copy_curves(theirs: Database, db: Database, source: int, run: int) -> None:
    for name in curves.names(theirs, source):
        for _, group in groupby(enumerate(curves.read(theirs, source, name)), lambda each: each[1][0] - each[0]):
            steps, values = zip(*(point for _, point in group), strict=True)  # which are consecutive
            curves.append(db, [run], [name], steps[0], [[list(values)]])


def _merge_notes(db: Database, file: Checked, name: str) -> None:
    theirs = notes.of(file.db, file.experiment.id)
    ours = {(note["written_at"], note["text"]) for note in notes.of(db, name)["notes"]}
    for note in theirs["notes"]:
        if (note["written_at"], note["text"].strip()) not in ours:
            notes.add(db, name, note["text"], note["written_at"])
    notes.tag(db, name, theirs["tags"])
