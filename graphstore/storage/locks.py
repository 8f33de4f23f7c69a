"""This module provides file locks. The kernel drops them when their process dies, so they also tell who is alive."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from graphstore.storage import sharing


def _open(path: Path) -> BinaryIO:
    return sharing.open_file(path, os.O_RDWR, "r+b")


@contextmanager
def exclusive(path: Path) -> Iterator[BinaryIO]:
    """Wait for the lock, and hold it."""
    with _open(path) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


@contextmanager
def shared(path: Path) -> Iterator[None]:
    """Wait until nobody holds the lock alone, and hold it together with any others."""
    with _open(path) as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


def take(path: Path) -> BinaryIO | None:
    """Return the locked file, or None if someone holds it. The lock lasts until every copy of the file is closed."""
    sharing.make_folder(path.parent)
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
    """Return whether someone holds the lock. The probe is a shared lock, so that it is not mistaken for a holder."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError, NotADirectoryError:
        pass
    return False
