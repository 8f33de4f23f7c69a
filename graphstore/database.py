"""Finding, opening and writing the SQLite file.

- Every write transaction, huey's and migrations included, holds one file lock. That rules out
  "database is locked", races on first open, and two connections checkpointing the WAL at once.
- A `Database` is one connection, for one thread.
"""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Self

from graphstore import locks
from graphstore.errors import InputError

FILE_NAME = "experiments.sqlite"
APPLICATION_ID = 0x6B677762  # "kgwb"
FORMAT_VERSION = 1

Parameters = Sequence[Any] | Mapping[str, Any]


def locate(given: Path | None = None) -> Path:
    """`given`, else $KG_DB, else the nearest experiments.sqlite here or above, else a new one here."""
    if named := given or os.environ.get("KG_DB"):
        return Path(named).expanduser().resolve()
    here = Path.cwd()
    found = (folder / FILE_NAME for folder in (here, *here.parents))
    return next((path for path in found if path.is_file()), here / FILE_NAME).resolve()


class Database:
    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path.resolve()
        if not create and not path.exists():
            raise InputError(
                f"There is no database at {path}. Make one with `kg demo` or `kg graph build`, or name yours with --db."
            )
        try:
            self.connection = sqlite3.connect(path, timeout=60, isolation_level=None)
            outdated = self._version() < FORMAT_VERSION
        except sqlite3.DatabaseError as error:
            raise InputError(f"Cannot open {path}: {error}. Name another file with --db.") from error
        if outdated:
            self._migrate()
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
        if version > FORMAT_VERSION:
            raise InputError(f"{self.path} has format {version}, and this kg reads up to {FORMAT_VERSION}. Upgrade kg.")
        return int(version)

    def _migrate(self) -> None:
        from graphstore.migrations import migrate  # sqlite-utils takes 0.3 s to import

        with self.write_lock():
            self.connection.execute("PRAGMA journal_mode = WAL")
            migrate(self.connection)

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
