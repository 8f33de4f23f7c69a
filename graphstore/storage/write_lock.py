"""This module has the lock that every write to a database holds, and the stamp that each leaves in its file.

The stamp says how kg last left the database. Reading it opens no connection, and it answers two questions:

- Has anything been written since the last look? Idle processes poll this, so that they can keep the database closed.
- Is this still the file that kg last wrote under this name? If not, it is a copy, a restored backup or a moved file,
  and it begins a new *lineage*. Job and pack ids repeat between such files, so each lineage has its own folders for
  logs and checkpoints.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

STAMP_BYTES = 128  # It has a fixed size and is overwritten in place, so that it can be written on a full disk.
QUIET_SECONDS = 0.5  # A file that is being overwritten counts as whole once it has not changed for this long.
WRITING = -1


class FileState(NamedTuple):
    inode: int
    size: int
    modified_ns: int

    @classmethod
    def of(cls, path: Path) -> Self | None:
        try:
            found = path.stat()
        except FileNotFoundError, NotADirectoryError:
            return None
        return cls(found.st_ino, found.st_size, found.st_mtime_ns)


class Stamp(NamedTuple):
    lineage: str
    writes: int  # It counts up at the start of a write and again at its end.
    file: FileState  # Its size is WRITING during a write, and after a writer was killed.

    def describes(self, file: FileState | None) -> bool:
        return file == self.file or (file is not None and self.file.size == WRITING and file.inode == self.file.inode)


class WriteLock:
    def __init__(self, database: Path, path: Path) -> None:
        self.database, self.path = database, path

    def stamp(self) -> Stamp | None:
        try:
            found = re.fullmatch(rb"([0-9a-f]{8}) (\d+) (\d+) (-?\d+) (-?\d+) *", self.path.read_bytes())
        except OSError:
            return None
        return found and Stamp(found[1].decode(), int(found[2]), FileState(*map(int, found.groups()[2:])))

    def changed_by_another_program(self) -> FileState | None:
        """Return the database's state if something other than kg has changed it since kg's last write."""
        before, stamp, after = FileState.of(self.database), self.stamp(), FileState.of(self.database)
        return after if stamp and before == after and not stamp.describes(after) else None

    def wait_for_any_copy(self) -> None:
        """Wait while `cp` is overwriting the database, which would look damaged, or empty and so new."""
        while (file := self.changed_by_another_program()) and (stamp := self.stamp()):
            if file.inode != stamp.file.inode or not 0 <= time.time() - file.modified_ns / 1e9 < QUIET_SECONDS:
                return
            time.sleep(0.05)

    @contextmanager
    def stamping(self, lock: BinaryIO, *, new_data: bool = True) -> Iterator[str]:
        """Record a write, and give the database's lineage. The caller holds the lock."""
        stamp, file = self.stamp(), FileState.of(self.database) or FileState(0, 0, 0)
        lineage = stamp.lineage if stamp and stamp.describes(file) else os.urandom(4).hex()
        writes = stamp.writes if stamp else 0
        _write(lock, Stamp(lineage, writes + new_data, file._replace(size=WRITING)))
        try:
            yield lineage
        finally:
            after = FileState.of(self.database)
            _write(lock, Stamp(lineage, writes + 2 * new_data, after if after and after.inode == file.inode else file))


def _write(lock: BinaryIO, stamp: Stamp) -> None:
    text = " ".join(map(str, [stamp.lineage, stamp.writes, *stamp.file]))
    with suppress(OSError):  # Without a stamp, the next write begins a new lineage, which loses nothing.
        os.pwrite(lock.fileno(), text.encode().ljust(STAMP_BYTES), 0)
