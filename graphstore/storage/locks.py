"""File locks. The kernel drops them when their process dies, so they also tell who is alive."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def _open(path: Path) -> BinaryIO:
    return os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b", buffering=0)


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Wait for the lock, and hold it."""
    with _open(path) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def take(path: Path) -> BinaryIO | None:
    """The locked file, or None if someone holds it. The lock lasts until every copy of the file is closed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = _open(path)
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        except BlockingIOError:
            if is_held(path):  # otherwise it was only someone's probe
                file.close()
                return None
            time.sleep(0.001)


def is_held(path: Path) -> bool:
    """Probe with a shared lock, so that two probes never mistake each other for a holder."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
