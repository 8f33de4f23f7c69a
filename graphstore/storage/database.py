"""Finding, opening and writing the SQLite file.

- Every write transaction, huey's and migrations included, holds one file lock. That rules out
  "database is locked", races on first open, and two connections checkpointing the WAL at once.
- A `Database` is one connection, for one thread.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import platformdirs

from graphstore.errors import InputError
from graphstore.storage import disk, locks

FILE_NAME = "experiments.sqlite"
APPLICATION_ID = 0x6B677762  # "kgwb"
MOST_RECENT = 20

Parameters = Sequence[Any] | Mapping[str, Any]


class Format(NamedTuple):
    """The tables that a file holds: those of each owning package, as they are at this version."""

    version: int
    owners: tuple[str, ...]


GRAPHS_ONLY = Format(version=1, owners=("graphstore.storage",))


def locate(given: Path | None = None) -> Path:
    """`given`, else $KG_DB, else the nearest experiments.sqlite here or above, else a new one here."""
    if named := given or os.environ.get("KG_DB"):
        return Path(named).expanduser().resolve()
    here = Path.cwd()
    found = (folder / FILE_NAME for folder in (here, *here.parents))
    return next((path for path in found if path.is_file()), here / FILE_NAME).resolve()


def remember(path: Path) -> None:
    """Put a database first among the recent ones. Each is a link of its own, so commands never race for a list."""
    with suppress(OSError):  # a read-only home must not stop a command
        link = _recent_folder() / f"{zlib.crc32(bytes(path)):08x}"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(path)
        for old in _recent_links()[MOST_RECENT:]:
            old.unlink()


def recent() -> list[Path]:
    """The databases used lately that still exist, the latest first."""
    try:
        return [link.readlink() for link in _recent_links()]
    except OSError:
        return []


def _recent_folder() -> Path:
    return platformdirs.user_state_path("kg") / "recent"


def _recent_links() -> list[Path]:
    links = list(_recent_folder().iterdir())
    for link in links:
        if not link.exists():
            link.unlink(missing_ok=True)
    return sorted(filter(Path.exists, links), key=lambda link: -link.lstat().st_mtime_ns)


def is_full_disk(error: BaseException) -> bool:
    """SQLite reports a spent quota, and no room for its shared-memory file, as I/O errors."""
    codes = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
    return getattr(error, "sqlite_errorcode", None) in codes or disk.is_full(error)


def _why_not(path: Path, error: sqlite3.DatabaseError) -> str:
    if not path.parent.is_dir():
        return "its folder does not exist. Make the folder, or name another file with --db."
    if not os.access(path.parent, os.W_OK):
        return "its folder is read-only, and SQLite keeps files there even to read. Copy it to a folder of yours."
    return f"{error}. Name another file with --db."


class Database:
    def __init__(self, path: Path, file_format: Format, *, create: bool = False) -> None:
        self.path, self.format = path.resolve(), file_format
        if not create and not path.exists():
            raise InputError(
                f"There is no database at {path}. Make one with `kg demo` or `kg graph build`, or name yours with --db."
            )
        with ExitStack() as on_refusal:
            try:
                self.connection = sqlite3.connect(path, timeout=60, isolation_level=None)
                on_refusal.callback(self.connection.close)
                outdated = self._version() < file_format.version
            except sqlite3.DatabaseError as error:
                if is_full_disk(error):
                    raise
                raise InputError(f"Cannot open {path}: {_why_not(self.path, error)}") from error
            if outdated:
                self._migrate()
            on_refusal.pop_all()
        self.connection.row_factory = sqlite3.Row
        self.connection.execute("PRAGMA foreign_keys = ON")
        self.connection.execute("PRAGMA synchronous = FULL")

    def _version(self) -> int:
        owner, version, tables = self.connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master"
            " WHERE tbl_name != '_sqlite_migrations') FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if owner != APPLICATION_ID and tables:
            raise InputError(f"{self.path} is another program's database. Name a new file with --db.")
        if version > (newest := self.format.version):
            raise InputError(f"{self.path} has format {version}, and this kg reads up to {newest}. Upgrade kg.")
        return int(version)

    def _migrate(self) -> None:
        from graphstore.storage.migrations import migrate  # sqlite-utils takes 0.3 s to import

        with self.write_lock():
            self.connection.execute("PRAGMA journal_mode = WAL")
            migrate(self.connection, APPLICATION_ID, *self.format)

    def beside(self, suffix: str) -> Path:
        """A file or folder that belongs to this database, named like SQLite's own `-wal`."""
        return self.path.with_name(f"{self.path.name}-{suffix}")

    def write_lock(self) -> AbstractContextManager[None]:
        return locks.exclusive(self.beside("write.lock"))

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """One transaction; inside another, part of that one. Keep it under about 0.2 s."""
        if self.connection.in_transaction:
            yield self.connection
            return
        with self.write_lock(), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield self.connection

    def rows(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        return self.connection.execute(sql, parameters).fetchall()

    def row(self, sql: str, parameters: Parameters = ()) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, parameters)), None)

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, parameters)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.connection.close()
