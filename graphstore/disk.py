"""Disks that may be full."""

import errno
import os
import tempfile
from pathlib import Path

PROBE_BYTES = 1 << 20


def is_full(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, means that a file could not grow."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return True
        error = error.__cause__ or error.__context__
    return False


def write_whole(path: Path, data: bytes) -> None:
    """The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def has_room(folder: Path) -> bool:
    """Found by writing, since a count of free blocks knows nothing of quotas."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(PROBE_BYTES))  # zeros would take no room on a disk that compresses
    except OSError as error:
        if is_full(error):
            return False
        raise
    return True
