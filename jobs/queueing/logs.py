"""A job's log says what the worker did with the job, and holds whatever its trainers printed."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from graphstore.storage import sharing
from graphstore.storage.database import Database

TAIL_BYTES = 1 << 18
FOLDER = "jobs"
# A name may come from someone else's database, so nothing else is ever made part of a path.
_NAME = re.compile(r"[0-9a-f]{8}/\d+\.log")


def path(db: Database, job_id: int) -> Path:
    """Return the file to read, which is in an earlier folder if the database has been renamed or moved."""
    name: str | None = next(iter(db.column("SELECT log FROM jobs WHERE id = ?", [job_id])), None)
    if not name or not _NAME.fullmatch(name):
        return db.beside(FOLDER) / f"{job_id}.log"  # This is where format 1 kept it.
    if (own := db.beside(FOLDER) / name).exists():
        return own
    return next(filter(os.path.exists, (folder / name for folder in db.earlier_folders(FOLDER))), own)


def path_to_write(db: Database, job_id: int) -> Path:
    """Return the file to add to. A log that a copy of this database may also have is left, and a new one begun."""
    with db.write() as sql:
        own = db.own_folder(FOLDER) / f"{job_id}.log"
        name = own.relative_to(db.beside(FOLDER)).as_posix()
        [recorded] = db.column("SELECT log FROM jobs WHERE id = ?", [job_id])
        if recorded != name:
            if recorded and (earlier := path(db, job_id)).exists():
                write(own, f"The database was moved, copied, restored or upgraded. The log so far is {earlier}.")
            sql.execute("UPDATE jobs SET log = ? WHERE id = ?", [name, job_id])
        return own


def write(log: Path, text: str) -> None:
    """Add a line. A full disk loses the line, and nothing else."""
    with suppress(OSError), sharing.append_to(log) as file:
        file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}\n".encode(errors="backslashreplace"))


def read(log: Path, offset: int = 0) -> tuple[list[str], int]:
    """Return the whole lines from a byte offset on, and the offset to go on from."""
    try:
        with log.open("rb") as file:
            file.seek(offset)
            data = file.read()
    except FileNotFoundError:
        return [], offset
    whole = data[: data.rfind(b"\n") + 1]
    return whole.decode(errors="replace").splitlines(), offset + len(whole)


def tail(db: Database, job_id: int, lines: int = 200) -> list[str]:
    """Return the last lines, at a cost that does not grow with the log. They are raw: show them through `printable`."""
    log = path(db, job_id)
    start = max(0, log.stat().st_size - TAIL_BYTES) if log.exists() else 0
    return read(log, start)[0][1 if start else 0 :][-lines:]
