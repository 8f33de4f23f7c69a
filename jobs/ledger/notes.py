"""This module stores an experiment's notes and tags, and whether it is archived. None of it is frozen."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypedDict

from graphstore.errors import InputError
from graphstore.storage.database import Database
from jobs.ledger import experiments

LONGEST_NOTE, LONGEST_TAG = 10_000, 50  # characters
ARCHIVING = "An archived experiment is hidden from lists. It stays on record, and still counts as a precedent."


class Note(TypedDict):
    number: int  # counted within its experiment
    written_at: str
    text: str
    imported: bool  # whether it came in a shared file


class Annotations(TypedDict):
    notes: list[Note]
    tags: list[str]
    archived_at: str | None
    imported_at: str | None


def blank() -> Annotations:
    return {"notes": [], "tags": [], "archived_at": None, "imported_at": None}


def by_experiment(db: Database, only: str | None = None) -> defaultdict[str, Annotations]:
    found: defaultdict[str, Annotations] = defaultdict(blank)
    where = "WHERE experiment = coalesce(?, experiment)"
    for name, number, at, text, imported in db.rows(
        f"SELECT experiment, number, written_at, text, imported FROM notes {where} ORDER BY written_at, number", [only]
    ):
        found[name]["notes"].append({"number": number, "written_at": at, "text": text, "imported": bool(imported)})
    for name, each in db.rows(f"SELECT experiment, tag FROM tags {where} ORDER BY tag", [only]):
        found[name]["tags"].append(each)
    for name, at in db.rows(f"SELECT experiment, archived_at FROM archived {where}", [only]):
        found[name]["archived_at"] = at
    for name, at in db.rows(f"SELECT experiment, imported_at FROM imports {where}", [only]):
        found[name]["imported_at"] = at
    return found


def of(db: Database, experiment_id: str) -> Annotations:
    return by_experiment(db, experiment_id)[experiment_id]


def check_note(text: str) -> None:
    if not text.strip() or len(text) > LONGEST_NOTE:
        raise InputError(f"A note has 1 to {LONGEST_NOTE:,} characters, and this one has {len(text.strip()):,}.")


def add(db: Database, experiment_id: str, text: str, imported_as_of: str | None = None) -> int:
    """Add a note, and return its number. One that comes from a shared file keeps the date that it has there."""
    check_note(text)
    with db.write() as sql:
        experiments.get(db, experiment_id)
        [number] = db.column("SELECT coalesce(max(number), 0) + 1 FROM notes WHERE experiment = ?", [experiment_id])
        sql.execute(
            "INSERT INTO notes VALUES (?, ?, coalesce(?, strftime('%Y-%m-%dT%H:%M:%SZ')), ?, ?)",
            [experiment_id, number, imported_as_of, text.strip(), imported_as_of is not None],
        )
    return int(number)


def delete(db: Database, experiment_id: str, number: int) -> None:
    with db.write() as sql:
        experiments.get(db, experiment_id)
        if number not in db.column("SELECT number FROM notes WHERE experiment = ?", [experiment_id]):
            raise InputError(f"{experiment_id} has no note {number}. `kg exp note {experiment_id}` lists its notes.")
        sql.execute("DELETE FROM notes WHERE (experiment, number) = (?, ?)", [experiment_id, number])


def check_tag(word: str) -> None:
    if not 0 < len(word) <= LONGEST_TAG or not word.isprintable() or {" ", ","} & set(word) or word[0] == "#":
        raise InputError(
            f"{word[:100]!r} cannot be a tag. Use up to {LONGEST_TAG} characters, with no space, comma or leading #."
        )


def tag(db: Database, experiment_id: str, added: Sequence[str] = (), removed: Sequence[str] = ()) -> list[str]:
    """Add and remove tags, and return those that the experiment then has."""
    for word in added:
        check_tag(word)
    with db.write() as sql:
        experiments.get(db, experiment_id)
        sql.executemany(
            "INSERT OR IGNORE INTO tags (experiment, tag) VALUES (?, ?)", [(experiment_id, t) for t in added]
        )
        for word in dict.fromkeys(removed):
            if not sql.execute("DELETE FROM tags WHERE (experiment, tag) = (?, ?)", [experiment_id, word]).rowcount:
                raise InputError(f"{experiment_id} has no tag {word!r}. `kg exp tag {experiment_id}` lists its tags.")
        return of(db, experiment_id)["tags"]


def archive(db: Database, ids: Sequence[str], *, archived: bool = True) -> None:
    """Hide experiments from lists, or show them again. Nothing else treats an archived one differently."""
    change = (
        "INSERT OR IGNORE INTO archived (experiment) VALUES (?)"
        if archived
        else "DELETE FROM archived WHERE experiment = ?"
    )
    with db.write() as sql:
        for each in ids:
            sql.execute(change, [experiments.get(db, each).id])
