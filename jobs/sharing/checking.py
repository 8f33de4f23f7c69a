"""This module reads a shared file into a scratch database and checks it there, before the user's own is touched."""

import hashlib
import json
import re
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, cast

from graphstore.errors import InputError
from graphstore.graph import Graph
from graphstore.storage import snapshots
from graphstore.storage.database import Database, is_full_disk
from jobs.database import connect
from jobs.ledger import experiments, notes, precedents, results, verification, weights
from jobs.ledger.experiments import Experiment
from jobs.reports import sentences, summaries
from jobs.sharing import container, proof
from kernel.specs.spec import METHOD, Spec

# A file that someone made by hand can hold anything.
MALFORMED = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError, StopIteration, EOFError),
    *(sqlite3.DatabaseError, sqlite3.InterfaceError, zipfile.BadZipFile, zlib.error),
)
_DATE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


class Checked(NamedTuple):
    """This is a file that has passed every check. Its records are in `db`, under the sender's ids."""

    path: Path
    archive: zipfile.ZipFile
    db: Database
    experiment: Experiment
    graph: Graph
    predecessor: str | None
    head: str
    vouched: proof.Vouched | None  # by the published head, if one was given


@contextmanager
def opened(path: Path, published: str | None = None) -> Iterator[Checked]:
    """`published` is a head that the sender has made known, to which the file's proof must lead."""
    verification.check_head(published)
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(container.reading(path))
            about = json.loads(archive.read(container.ABOUT))
            if about["format"] != container.FORMAT:
                raise InputError(f"{path} was written by a newer kg. Upgrade kg.")
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kg-import-")))
            db = stack.enter_context(connect(scratch / "shared.sqlite", create=True))
            try:
                checked, heads = _checked(path, archive, about, db)
            except InputError as error:
                raise InputError(
                    f"{path} does not verify, so nothing was imported: {str(error).rstrip('.')}."
                ) from error
        except MALFORMED as error:
            if is_full_disk(error):
                raise
            cause = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
            raise InputError(
                f"{path} cannot be read ({cause}), so nothing was imported. If a newer kg wrote it, upgrade kg."
            ) from error
        yield checked._replace(vouched=_vouched(path, heads, published) if published else None)


def _vouched(path: Path, heads: dict[str, proof.Vouched], published: str) -> proof.Vouched:
    for head, vouched in heads.items():
        if head.startswith(published.lower()) and vouched.registration:
            return vouched
    raise InputError(
        f"{path} does not prove that its experiment was registered by the head {published}, so nothing was imported. "
        "The head is another database's, or is older than the experiment or newer than the file, or the record was "
        "rewritten. A spec from release 0.1.0 that names a path can be proved only if it is shared with --keep-paths."
    )


def _checked(
    path: Path, archive: zipfile.ZipFile, about: dict[str, Any], db: Database
) -> tuple[Checked, dict[str, proof.Vouched]]:
    graph = Graph.from_json(json.loads(archive.read(container.GRAPH)))
    snapshots.save(db, None, graph)
    db.connection.execute("PRAGMA foreign_keys = OFF")  # so that a missing row is named below, and not by SQLite
    with db.write():
        for table in container.TABLES:
            _insert(db, table, *container.read_table(archive, table))
    [name] = experiments.ids(db)
    experiment = experiments.get(db, name)
    if experiment.snapshot != graph.hash:
        raise InputError("its graph is not the snapshot that the experiment froze")
    heads = proof.check(db, name, about["proof"])
    _check_shape(db, experiment)
    for record, detail in verification.of_experiment(db, experiment):
        raise InputError(f"{record}: {detail}")
    for each in db.column("SELECT checkpoint FROM packs"):
        with archive.open(container.WEIGHTS + each) as member:
            digest = hashlib.file_digest(cast(zipfile.ZipExtFile, member), "sha256").hexdigest()
            if not weights.is_named_for(each, digest):
                raise InputError(f"the trained weights {each} do not have the hash that they are named for")
    results.settle(db, name)  # A tripwire or a verdict that was left out comes back from the scores.
    # Lists and registrations read every experiment, so one that they cannot read must never get in.
    precedents.question_keys(db, experiment)
    sentences.notes(summaries.show(db, name))
    summaries.listing(db)
    predecessor = about["predecessor"] and str(about["predecessor"])
    return Checked(path, archive, db, experiment, graph, predecessor, list(heads)[-1], None), heads


def _insert(db: Database, table: str, columns: list[str], rows: Iterator[list[Any]]) -> None:
    for unknown in set(columns) - set(db.column("SELECT name FROM pragma_table_info(?)", [table])):
        raise LookupError(f"{table} has no column {unknown}")
    marks = ", ".join("?" * len(columns))
    db.connection.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows)


def _check_shape(db: Database, experiment: Experiment) -> None:
    """Check what registering would have seen to, and what the proof does not cover."""
    spec, said = Spec.from_stored(experiment.spec), notes.of(db, experiment.id)
    if spec.method > METHOD:
        raise ValueError(f"it ran under method {spec.method}")
    finished = db.rows(
        "SELECT own.arm, own.seed FROM runs AS own JOIN runs AS done ON done.id = coalesce(own.reused_from, own.id)"
        " WHERE own.experiment = ? AND own.outcome = done.outcome AND done.reused_from IS NULL"
        " AND EXISTS (SELECT 1 FROM results WHERE run = done.id)",
        [experiment.id],
    )
    [runs] = db.column("SELECT count(*) FROM runs WHERE experiment = ?", [experiment.id])
    if len(finished) != runs or set(map(tuple, finished)) != {(arm, seed) for arm in spec.arms for seed in spec.seeds}:
        raise InputError("it does not have one finished run for each arm and seed")
    if db.row("PRAGMA foreign_key_check"):
        raise InputError("one of its rows refers to another that is missing")
    if db.row("SELECT 1 FROM metrics WHERE typeof(step) != 'integer' OR typeof(value) != 'real' AND value != 'NaN'"):
        raise InputError("a curve holds something that is not a number")
    dates = [experiment.registered_at, *(note["written_at"] for note in said["notes"])]
    if not all(map(_DATE.fullmatch, dates)):
        raise InputError("it has a date that is not one")
    for note in said["notes"]:
        notes.check_note(note["text"])
    for tag in said["tags"]:
        notes.check_tag(tag)
