"""This module stores trained weights, and finds them again after the database is moved, copied or restored.

A pack's last checkpoint holds its runs' weights. One of up to `LARGEST_KEPT_BYTES` is kept in the database itself.
A larger one lies in the checkpoints folder beside the database, where no job ever deletes it. A checkpoint's name ends
with a hash of its content, so a file of that name in any database's checkpoints folder is the right one.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import IO

from graphstore.errors import InputError
from graphstore.hashing import file_hash
from graphstore.storage import disk, sharing
from graphstore.storage.database import Database, remember
from graphstore.storage.maintenance import Check

LARGEST_KEPT_BYTES = 256 << 20
CHUNK_BYTES = 4 << 20  # Each is a transaction of its own, so that other writers never wait long.
FOLDER = "checkpoints"
# A name may come from someone else's database, so nothing else is ever made part of a path.
_NAME = re.compile(r"pack-\d+-([0-9a-f]{16})\.safetensors")


def locate(db: Database, run: int) -> tuple[Path, int]:
    """Return the last checkpoint of the pack that trained this run, and the run's row in it.

    Weights that are kept in the database are written to a temporary file, which lasts as long as this process.
    """
    [(name, row)] = db.rows(
        "SELECT checkpoint, coalesce(pack_row, (SELECT count(*) FROM runs WHERE pack = done.pack AND id < done.id))"
        " FROM runs AS done LEFT JOIN packs ON packs.id = done.pack WHERE done.id = ?",
        [run],
    )
    if name is None:
        raise InputError("This run has no trained weights. If it was imported, it was shared without them.")
    if path := fetch(db, name, Path(_temporary_folder().name)) if _is_kept(db, name) else _find(db, name):
        return path, row
    raise InputError(
        f"The file {name}, which held this run's weights, is neither in the database nor in a checkpoints folder"
        f" that kg knows. Copy it into {db.beside(FOLDER)}, or run the spec again in a new database."
    )


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="kg-weights-")


def fetch(db: Database, name: str, folder: Path) -> Path | None:
    """Put a checkpoint into `folder` from wherever it is, and return it. Return None if it is nowhere."""
    if not _NAME.fullmatch(name):
        return None
    if (path := folder / name).exists():
        return path
    sharing.make_folder(folder)
    if _is_kept(db, name):
        disk.write_whole(path, _chunks(db, name))
    elif found := _find(db, name):
        try:
            os.link(found, path)
        except OSError:  # It is on another disk, or it is another user's.
            disk.copy_whole(found, path)
    return path if path.exists() else None


def keep(db: Database, name: str) -> None:
    """Put a pack's last checkpoint where it is safe, and remove the trainer's own copy. It can be called again."""
    if not _NAME.fullmatch(name):
        return
    working = db.own_folder(FOLDER) / name
    if not _is_kept(db, name):
        if not (found := working if working.exists() else _find(db, name)):
            return
        if found.stat().st_size <= LARGEST_KEPT_BYTES and is_sound(found):
            with found.open("rb") as file:
                _store(db, name, file)
        elif found == working:
            working.replace(db.beside(FOLDER) / name)
            remember(db.path)  # This is how the folder is found once the database has moved away from it.
    working.unlink(missing_ok=True)


def take_in(db: Database, name: str, file: IO[bytes], size: int) -> None:
    """Keep weights that were not trained here. The caller has checked them against their name."""
    if size > LARGEST_KEPT_BYTES:
        sharing.make_folder(db.beside(FOLDER))
        disk.write_whole(db.beside(FOLDER) / name, iter(lambda: file.read(CHUNK_BYTES), b""))
        remember(db.path)
    elif not _is_kept(db, name):
        _store(db, name, file)


def discard(db: Database, name: str) -> None:
    """Delete a set from the database, unless a run needs it. It stops counting as kept before any piece of it goes."""
    unused = "checkpoint = :name AND :name NOT IN (SELECT checkpoint FROM needed_checkpoints)"
    with db.write() as sql:
        sql.execute(f"DELETE FROM weights WHERE {unused}", {"name": name})
    for position in db.column("SELECT position FROM weight_chunks WHERE checkpoint = ?", [name]):
        with db.write() as sql:
            sql.execute(f"DELETE FROM weight_chunks WHERE position = :at AND {unused}", {"name": name, "at": position})


def keep_all(db: Database, experiment_id: str | None = None) -> None:
    """Keep the weights of every finished run, or of one experiment's, that are not in the database yet."""
    for name in _outside(db, experiment_id):
        keep(db, name)


def copy_beside(db: Database, backup: Path) -> list[Path]:
    """Copy the trained weights that are not in the database to the backup's checkpoints folder, and return them."""
    copies = []
    for found in filter(None, (_find(db, name) for name in _outside(db))):
        copies.append(copy := Path(f"{backup}-{FOLDER}") / found.name)
        if not (copy.exists() and is_sound(copy)):
            sharing.make_folder(copy.parent)
            disk.copy_whole(found, copy)
    return copies


def check(db: Database) -> Check:
    """Check the weights in the database against their hashes, and say how many others are outside it or lost."""
    kept = db.column("SELECT checkpoint FROM weights")
    for name in kept:
        if not is_whole_inside(db, name):
            return Check("weights", False, f"The trained weights {name} are damaged. Restore a backup.")
    outside = [_find(db, name) for name in _outside(db)]
    sentences = [f"Sets of trained weights that are sound and in the file: {len(kept)}."]
    if folders := sorted({str(path.parent) for path in outside if path}):
        sentences.append(f"Others are in {', '.join(folders)}, which must go with it to another machine.")
    if lost := outside.count(None):
        sentences.append(f"Sets that cannot be found: {lost}. Their runs keep their results, but cannot be asked.")
    return Check("weights", True, " ".join(sentences))


def is_whole_inside(db: Database, name: str) -> bool:
    digest = hashlib.sha256()
    for chunk in _chunks(db, name):
        digest.update(chunk)
    return _is_kept(db, name) and is_named_for(name, digest.hexdigest())


def _outside(db: Database, experiment_id: str | None = None) -> list[str]:
    return db.column(
        "SELECT DISTINCT checkpoint FROM needed_checkpoints WHERE outcome IS NOT NULL"
        " AND checkpoint NOT IN (SELECT checkpoint FROM weights) AND experiment = coalesce(?, experiment)",
        [experiment_id],
    )


def _is_kept(db: Database, name: str | None) -> bool:
    return bool(db.row("SELECT 1 FROM weights WHERE checkpoint = ?", [name]))


def _chunks(db: Database, name: str) -> Iterator[bytes]:
    for position in db.column("SELECT position FROM weight_chunks WHERE checkpoint = ? ORDER BY position", [name]):
        yield from db.column("SELECT data FROM weight_chunks WHERE checkpoint = ? AND position = ?", [name, position])


def _store(db: Database, name: str, file: IO[bytes]) -> None:
    for position, chunk in enumerate(iter(lambda: file.read(CHUNK_BYTES), b"")):
        with db.write() as sql:
            sql.execute("INSERT OR IGNORE INTO weight_chunks VALUES (?, ?, ?)", [name, position, chunk])
    with db.write() as sql:
        sql.execute("INSERT OR IGNORE INTO weights VALUES (?, ?)", [name, file.tell()])


def _find(db: Database, name: str | None) -> Path | None:
    """Return the checkpoint's file. Of several, it is the first that is not damaged."""
    if not name or not _NAME.fullmatch(name):
        return None
    places = [place for folder in db.earlier_folders(FOLDER) for place in (folder, *folder.glob("*/"))]
    found = [place / name for place in places if os.access(place / name, os.R_OK)]
    return next(filter(is_sound, found), found[0]) if len(found) > 1 else next(iter(found), None)


def is_sound(path: Path) -> bool:
    return is_named_for(path.name, file_hash(path))


def is_named_for(name: str, digest: str) -> bool:
    return bool((parts := _NAME.fullmatch(name)) and digest.startswith(parts[1]))
