"""This module finds, opens and writes the SQLite file.

- Every write transaction, huey's and migrations included, holds one file lock. That rules out
  "database is locked", races on first open, and two connections checkpointing the WAL at once.
- Every write ends by moving SQLite's write-ahead log into the file itself. So between writes the one file holds
  everything, and it can be moved or copied.
- A `Database` is one connection, for one thread. A process that sits idle closes it and polls `revision`, because
  SQLite's `-wal` and `-shm` files of an open connection would be applied to any file that is put in its place.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import platformdirs

from graphstore.errors import InputError
from graphstore.storage import disk, locks, sharing
from graphstore.storage.write_lock import FileState, WriteLock

FILE_NAME = "experiments.sqlite"
APPLICATION_ID = 0x6B677762  # "kgwb"
MOST_RECENT = 20
BUSY_MILLISECONDS = 60_000
READER_MILLISECONDS = 20  # A write waits this long for readers to leave the log. Otherwise the last of them empties it.

Parameters = Sequence[Any] | Mapping[str, Any]


class MovedError(InputError):
    """The file that a connection opened is no longer the one at its path."""


class Format(NamedTuple):
    """A format names the tables that a file holds: those of each owning package, as they are at this version."""

    version: int
    owners: tuple[str, ...]


GRAPHS_ONLY = Format(version=2, owners=("graphstore.storage",))


def locate(given: Path | None = None) -> Path:
    """Return `given`, else $KG_DB, else the nearest experiments.sqlite here or above, else a new one here."""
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
        for old in _recent_folder().iterdir():
            # The link to a moved file stays for as long as it shows where that file's checkpoints were left.
            if not old.exists() and not Path(f"{old.readlink()}-checkpoints").exists():
                old.unlink()


def recent() -> list[Path]:
    """Return the databases that were used lately and still exist, the latest first."""
    return list(filter(os.path.exists, remembered()))[:MOST_RECENT]


def _recent_folder() -> Path:
    return platformdirs.user_state_path("kg") / "recent"


def remembered() -> list[Path]:
    try:
        links = sorted(_recent_folder().iterdir(), key=lambda link: -link.lstat().st_mtime_ns)
        return [link.readlink() for link in links]
    except OSError:
        return []


def is_full_disk(error: BaseException) -> bool:
    """Return whether the error means a full disk. SQLite reports a spent quota as an I/O error."""
    codes = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
    return getattr(error, "sqlite_errorcode", None) in codes or disk.is_full(error)


def _why_not(path: Path, error: sqlite3.DatabaseError) -> str:
    if not path.parent.is_dir():
        return "its folder does not exist. Make the folder, or name another file with --db."
    if not os.access(path.parent, os.W_OK):
        return "its folder is read-only, and SQLite keeps files there even to read. Copy it to a folder of yours."
    if path.exists() and not os.access(path, os.R_OK):
        return f"you may not read it. {sharing.advice(path)}"
    return f"{error}. Name another file with --db."


class Database:
    def __init__(self, path: Path, file_format: Format, *, create: bool = False) -> None:
        self._connection: sqlite3.Connection | None = None
        self.path, self.format = path.resolve(), file_format
        self.upgraded = False  # It is true if opening the file brought it up from an earlier release's format.
        self._lock = WriteLock(self.path, self.beside("write.lock"))
        self._lineage: str | None = None
        self._open(create=create)

    @property
    def connection(self) -> sqlite3.Connection:
        """Return the connection. After `close`, it is a new one to whichever file is at the path by then."""
        return self._connection or self._open(create=False)

    def _open(self, *, create: bool) -> sqlite3.Connection:
        self._lock.wait_for_any_copy()
        if (new := not self.path.exists()) and not create:
            raise InputError(
                f"There is no database at {self.path}."
                " Make one with `kg demo` or `kg graph build`, or name yours with --db."
            )
        with ExitStack() as on_refusal:
            try:
                connection = sqlite3.connect(
                    f"{self.path.as_uri()}?mode={'rwc' if create else 'rw'}",
                    uri=True,
                    timeout=BUSY_MILLISECONDS / 1000,
                    isolation_level=None,
                )
                on_refusal.callback(connection.close)
                if new:
                    sharing.share(self.path)
                version = self._version(connection)
            except sqlite3.DatabaseError as error:
                if is_full_disk(error):
                    raise
                raise InputError(f"Cannot open {self.path}: {_why_not(self.path, error)}") from error
            self._connection, self._opened_as = connection, FileState.of(self.path)
            on_refusal.callback(setattr, self, "_connection", None)
            if version < self.format.version:
                self._migrate()
                self.upgraded = version > 0
            on_refusal.pop_all()
        for suffix in ("wal", "shm"):
            sharing.share(self.beside(suffix))
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        owner, version, tables = connection.execute(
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
        """Return a file or folder that goes with this database's name, as SQLite's own `-wal` does."""
        return self.path.with_name(f"{self.path.name}-{suffix}")

    def own_folder(self, suffix: str) -> Path:
        """Return the part of `beside(suffix)` that no copy or backup of this file writes to or deletes from."""
        if self._lineage is None:
            with self.write():
                pass
        return self.beside(suffix) / str(self._lineage)

    def earlier_folders(self, suffix: str) -> list[Path]:
        """Return `beside(suffix)`, and then every such folder that this file may have had under another name."""
        elsewhere = [Path(f"{path}-{suffix}") for path in remembered()]
        folders = [self.beside(suffix), *sorted(self.path.parent.glob(f"*-{suffix}")), *elsewhere]
        return list(filter(os.path.isdir, dict.fromkeys(folders)))

    def revision(self) -> object:
        """Return a value that changes whenever the file is written, moved or replaced. It opens no connection."""
        return (stamp := self._lock.stamp()) and stamp.writes, FileState.of(self.path), self.log_bytes()

    def log_bytes(self) -> int:
        """Return the size of SQLite's write-ahead log, which is 0 when the one file holds everything."""
        return log.size if (log := FileState.of(self.beside("wal"))) else 0

    def check_in_place(self) -> None:
        """Raise `MovedError` if the open file has been moved, deleted, replaced or overwritten."""
        if not self._connection:
            self._open(create=False)
        now, opened = FileState.of(self.path), self._opened_as
        if now == opened and now:
            return
        moved = not now or not opened or now.inode != opened.inode
        written_since_replaced = (stamp := self._lock.stamp()) and self._lineage not in (None, stamp.lineage)
        if moved or written_since_replaced or self._lock.changed_by_another_program():
            raise MovedError(
                f"{self.path} was moved, replaced or changed by another program while it was open."
                " Run the command again, with --db if the file has a new name."
            )

    def _is_read_only(self) -> bool:
        return self.path.exists() and not os.access(self.path, os.W_OK)

    def check_writable(self) -> None:
        if self._is_read_only():
            raise InputError(f"You may not write to {self.path}. {sharing.advice(self.path)}")

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """Hold the lock for a write that cannot be a transaction, such as VACUUM. Other writes use `write`."""
        self.check_writable()
        with locks.exclusive(self._lock.path) as lock:
            self.check_in_place()
            with self._lock.stamping(lock) as self._lineage:
                try:
                    yield
                finally:
                    self._empty_the_log()

    def _empty_the_log(self, wait_milliseconds: int = READER_MILLISECONDS) -> None:
        # The transaction is safe in the log whatever happens here, so a full disk only puts this off.
        with suppress(sqlite3.Error):
            self.connection.execute(f"PRAGMA busy_timeout = {wait_milliseconds}")
            try:
                self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            finally:
                self.connection.execute(f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """Make one transaction, or join the one that is open. Keep it under about 0.2 s."""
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

    def close(self) -> None:
        """Let go of the file. Any later use opens it again."""
        if not self._connection:
            return
        try:
            if self.log_bytes():
                self._finish_others_writes()
        finally:
            self._connection.close()
            self._connection = self._lineage = None
        if self._is_read_only():
            sharing.remove_if_in_the_way(self.beside("wal"), self.beside("shm"))

    def _finish_others_writes(self) -> None:
        """Empty the log, which this connection's reading may have kept a writer from doing."""
        with suppress(OSError, MovedError):
            if not self.path.exists():  # The log has stayed behind, and only an open connection can take it along.
                self._empty_the_log()
            elif not self._is_read_only() and (lock := locks.take(self._lock.path)):
                with lock:
                    self.check_in_place()
                    with self._lock.stamping(lock, new_data=False):
                        self._empty_the_log(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
