"""This module makes files that a second user can also write, in a folder that is shared with them.

Whoever can write a folder can already replace any file in it, so letting them write the file gives nothing away.
That is not so in a sticky folder such as /tmp, where files keep the permissions that the umask gives them.
A file that the umask hides from others stays hidden.
"""

import os
import shlex
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal

OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH


def share(path: Path) -> None:
    """Let those who may write the folder, and may read this file or folder of ours, write it too."""
    with suppress(OSError):  # It may be gone, or on a file system that has no permissions.
        folder, own = path.parent.stat(), path.lstat()
        if own.st_uid != os.geteuid() or stat.S_ISLNK(own.st_mode) or folder.st_mode & stat.S_ISVTX:
            return
        if missing := folder.st_mode & OTHERS_WRITE & own.st_mode >> 1 & ~own.st_mode:  # Read is the bit above write.
            path.chmod(stat.S_IMODE(own.st_mode) | missing)
        if folder.st_mode & stat.S_IWGRP and own.st_gid != folder.st_gid:
            os.chown(path, -1, folder.st_gid)


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        share(path)


def open_file(path: Path, flags: int, mode: Literal["r+b", "ab"]) -> BinaryIO:
    """Open the file unbuffered, and create it if need be. A link is refused, since another user could have put it."""
    file = os.fdopen(os.open(path, flags | os.O_CREAT | os.O_NOFOLLOW, 0o666), mode, buffering=0)
    share(path)
    return file


def append_to(path: Path) -> BinaryIO:
    make_folder(path.parent)
    return open_file(path, os.O_WRONLY | os.O_APPEND, "ab")


def remove_if_in_the_way(log: Path, index: Path) -> None:
    """Remove the `-wal` and `-shm` files that SQLite leaves after reading another user's database.

    The database's owner could neither write nor delete them, and so could not write the database.
    """
    with suppress(OSError):
        found = log.stat()
        if found.st_uid == os.geteuid() and not found.st_size and not found.st_mode & OTHERS_WRITE:
            log.unlink()
            index.unlink()


def advice(database: Path) -> str:
    """Return the sentence that says how to get access to a database."""
    return f"Copy it, or have its owner run `chmod -R g+rwX {shlex.quote(str(database))}*`."
