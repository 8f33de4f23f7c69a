"""A job's log: what the worker did with it, and whatever its trainers printed."""

import time
from contextlib import suppress
from pathlib import Path

from graphstore.storage.database import Database

TAIL_BYTES = 1 << 18


def path(db: Database, job_id: int) -> Path:
    return db.beside("jobs") / f"{job_id}.log"


def write(log: Path, text: str) -> None:
    """A full disk loses the line, and nothing else."""
    with suppress(OSError):
        log.parent.mkdir(exist_ok=True)
        with log.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}\n")


def read(log: Path, offset: int = 0) -> tuple[list[str], int]:
    """The whole lines from a byte offset on, and the offset to go on from."""
    try:
        with log.open("rb") as file:
            file.seek(offset)
            data = file.read()
    except FileNotFoundError:
        return [], offset
    whole = data[: data.rfind(b"\n") + 1]
    return whole.decode(errors="replace").splitlines(), offset + len(whole)


def tail(db: Database, job_id: int, lines: int = 200) -> list[str]:
    """The last lines, at a cost that does not grow with the log. They are raw: show them through `printable`."""
    log = path(db, job_id)
    start = max(0, log.stat().st_size - TAIL_BYTES) if log.exists() else 0
    return read(log, start)[0][1 if start else 0 :][-lines:]
