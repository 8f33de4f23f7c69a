"""This module gives back the disk space that nothing needs.

Each thing is first withdrawn, in one transaction, and its rows are then deleted a few at a time. So a kill leaves it
either whole or invisible, and the next collection finishes the work.
"""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from graphstore.storage import snapshots, staging
from graphstore.storage.database import Database
from jobs.ledger import weights
from jobs.queueing import logs
from jobs.removal import files, pilots
from jobs.wording import counted

QUESTIONS_AT_ONCE = 20_000  # in a transaction


class Garbage(TypedDict):
    snapshots: list[str]  # that no graph's name points at, and no experiment uses
    question_sets: list[str]
    weights: list[str]  # the sets in the database
    runs: list[int]  # of removed pilots, whose rows a kill left behind
    files: list[str]  # checkpoints and logs beside the database
    file_bytes: int
    files_left: str | None  # why no file can be deleted, if so


class Collected(Garbage):
    bytes_before: int  # of the database
    bytes_after: int


def find(db: Database) -> Garbage:
    try:
        paths, left = files.unused(db), None
    except files.UnreadableError as error:
        paths, left = [], f"The checkpoints and logs stay, because {error}."
    return {
        "snapshots": db.column(
            "SELECT hash FROM snapshots WHERE published AND id NOT IN (SELECT snapshot FROM graphs)"
            " AND hash NOT IN (SELECT snapshot FROM experiments) ORDER BY id"
        ),
        "question_sets": db.column(
            "SELECT question_set FROM questions UNION SELECT hash FROM question_sets"
            " EXCEPT SELECT question_set FROM experiments"
        ),
        "weights": db.column(
            "SELECT checkpoint FROM weight_chunks UNION SELECT checkpoint FROM weights"
            " EXCEPT SELECT checkpoint FROM needed_checkpoints"
        ),
        "runs": pilots.runs_to_empty(db),
        "files": list(map(str, paths)),
        "file_bytes": sum(map(_size, paths)),
        "files_left": left,
    }


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):
        return sum(each.stat().st_size for each in (path.glob("*") if path.is_dir() else [path]))
    return 0


def described(found: Garbage) -> str:
    """Return what was found in words, or nothing if that is nothing."""
    parts = [
        (len(found["snapshots"]), "unused snapshot", ""),
        (len(found["question_sets"]), "unused question set", ""),
        (len(found["weights"]), "set of weights", "sets of weights"),
        (len(found["runs"]), "removed run", ""),
        (len(found["files"]), "checkpoint or log", "checkpoints and logs"),
    ]
    return ", ".join(counted(*part) for part in parts if part[0])


def preview(found: Garbage) -> str:
    lines = [f"No longer needed: {described(found) or 'nothing'}."]
    lines += [f"  snapshot {digest[:12]}" for digest in found["snapshots"]] + [f"  {each}" for each in found["files"]]
    return "\n".join([*lines, found["files_left"] or ""]).strip()


def outcome(done: Collected) -> str:
    before, after, beside = (done[key] / 1e6 for key in ("bytes_before", "bytes_after", "file_bytes"))
    said = [f"Deleted {described(done) or 'nothing'}.", f"The database went from {before:,.1f} MB to {after:,.1f} MB."]
    said += [f"The files beside it freed {beside:,.1f} MB."] * bool(done["files"])
    return " ".join([*said, done["files_left"] or ""]).strip()


def collect(db: Database) -> Collected:
    with staging.nothing_staged(db):
        before, found = _database_bytes(db), find(db)
        pilots.empty_dropped_runs(db)
        snapshots.discard(db, found["snapshots"])
        for digest in found["question_sets"]:
            _discard_questions(db, digest)
        for name in found["weights"]:
            weights.discard(db, name)
        gone = {path: size for path in found["files"] if (size := _delete(db, Path(path))) is not None}
        found["files"], found["file_bytes"] = list(gone), sum(gone.values())
    for name in (weights.FOLDER, logs.FOLDER):
        for folder in set(files.lineages(db.beside(name))) - {db.own_folder(name)}:
            with suppress(OSError):  # It is not empty.
                folder.rmdir()
    if described(found) or db.column("PRAGMA freelist_count")[0]:
        with db.write_lock():
            db.connection.execute("VACUUM")
    return {**found, "bytes_before": before, "bytes_after": _database_bytes(db)}


def _database_bytes(db: Database) -> int:
    """The file has this size once its readers let the log be emptied."""
    return int(db.column("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0])


def _discard_questions(db: Database, digest: str) -> None:
    with db.write() as sql:
        sql.execute("DELETE FROM question_sets WHERE hash = ?", [digest])
    for split, last in db.rows("SELECT split, max(item) FROM questions WHERE question_set = ? GROUP BY 1", [digest]):
        for start in reversed(range(0, last + 1, QUESTIONS_AT_ONCE)):
            with db.write() as sql:
                sql.execute(
                    "DELETE FROM questions WHERE (question_set, split) = (?, ?) AND item >= ?", [digest, split, start]
                )


def _delete(db: Database, path: Path) -> int | None:
    """Return the bytes that were freed, or None if the file stays."""
    with db.write():  # No job can be submitted between the look and the deletion.
        if files.in_use_now(db, path):
            return None
        size = _size(path)
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        return size
