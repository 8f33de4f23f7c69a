"""This module checks that this machine is fit to run experiments."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import platformdirs
import psutil

from graphstore.errors import InputError
from graphstore.storage import disk, maintenance
from graphstore.storage.database import Database, is_full_disk
from graphstore.storage.maintenance import Check
from jobs.database import connect
from jobs.queueing import queue, worker
from kernel.training import gpu_faults, limits

LEAST_FREE_BYTES = 10**9
OLDEST_SQLITE = (3, 26)  # RHEL 8 has this one.
NETWORK_FILE_SYSTEMS = {
    *("9p", "afpfs", "afs", "beegfs", "ceph", "cifs", "davfs", "gcsfuse", "glusterfs", "gpfs", "lustre"),
    *("nfs", "nfs4", "panfs", "rclone", "s3fs", "smb3", "smbfs", "sshfs", "webdav", "wekafs"),
}


def examine(path: Path) -> list[Check]:
    """Return the checks. `path` is the database's, which need not exist."""
    return [*_devices(), *_disks(path), file_system(path), _sqlite(), *_database_and_worker(path)]


def _sqlite() -> Check:
    name, remedy = f"SQLite {sqlite3.sqlite_version}", "Use a Python with a newer one, such as conda-forge's or uv's."
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        return Check("sqlite", False, f"{name} is older than {'.'.join(map(str, OLDEST_SQLITE))}. {remedy}")
    try:
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute("SELECT json_array()")
    except sqlite3.OperationalError:
        return Check("sqlite", False, f"{name} was built without its JSON functions. {remedy}")
    return Check("sqlite", True, f"{name} has all that kg uses.")


def _devices() -> Iterator[Check]:
    try:
        import torch
    except Exception as error:  # a missing shared library raises any of several kinds
        yield Check("device", False, f"torch cannot be loaded: {error}. Install it again.")
        return
    build = f"torch {torch.__version__}"
    if fault := gpu_faults.find():
        yield Check("device", False, fault)
    elif torch.cuda.is_available():
        for card in map(torch.cuda.get_device_properties, range(torch.cuda.device_count())):
            name = f"{card.name} ({card.total_memory / 2**30:.0f} GiB, sm_{card.major}{card.minor})"
            yield Check("device", True, f"{build} has kernels for {name}.")
    else:
        from kernel.training import hardware

        hardware.choose_device("cpu")  # which sets the number of threads as a job does
        granted = f"threads: {torch.get_num_threads()}, {limits.memory().total / 2**30:.0f} GiB"
        yield Check("device", True, f"No GPU is visible. {build} uses the CPU ({granted}).")


def _existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def _disks(path: Path) -> Iterator[Check]:
    from huggingface_hub.constants import HF_HUB_CACHE

    uses = {"the database": path, "the cache": platformdirs.user_cache_path("kg"), "models": Path(HF_HUB_CACHE)}
    by_disk: dict[int, list[str]] = {}
    for use, place in uses.items():
        by_disk.setdefault(_existing(place).stat().st_dev, []).append(use)
    for shared in by_disk.values():
        folder = _existing(uses[shared[0]])
        free = shutil.disk_usage(folder).free
        detail = f"{free / 1e9:,.1f} GB free at {folder}, for {', '.join(shared)}."
        try:
            roomy = free >= LEAST_FREE_BYTES and disk.has_room(folder)
            yield Check("disk", roomy, detail if roomy else f"{detail} Make room, or check your quota.")
        except OSError as error:
            yield Check("disk", False, f"{detail} It cannot be written: {error.strerror}.")


def file_system(path: Path) -> Check:
    mounts = [part for part in psutil.disk_partitions(all=True) if path.is_relative_to(part.mountpoint)]
    kind = max(reversed(mounts), key=lambda part: len(part.mountpoint)).fstype if mounts else "an unknown kind"
    if kind.removeprefix("fuse.") in NETWORK_FILE_SYSTEMS:
        cause = f"{path.parent} is on a network file system ({kind}), where SQLite's log can be corrupted."
        return Check("file system", False, f"{cause} Keep the database on a local disk, with --db or KG_DB.")
    return Check("file system", True, f"{path.parent} is not on a network file system ({kind}).")


def _database_and_worker(path: Path) -> Iterator[Check]:
    if not path.exists():
        yield Check("database", True, f"There is none yet. `kg demo` makes {path}.")
        yield Check("worker", True, "None is running. Submitting a job starts one.")
        return
    try:
        db = connect(path)
    except (InputError, OSError, sqlite3.Error) as error:
        yield Check("database", False, "It cannot be opened on a full disk." if is_full_disk(error) else str(error))
        return
    with db:
        [pages] = maintenance.check(db, quick=True)
        yield Check("database", pages.passed, f"{path} ({path.stat().st_size / 1e6:,.1f} MB): {pages.detail}")
        if pages.passed:
            yield _worker(db)


def _worker(db: Database) -> Check:
    status, waiting = worker.status(db), sum(job.state == "queued" for job in queue.listing(db))
    paused = " The queue is paused: `kg jobs resume`." if queue.is_paused(db) else ""
    if not status.running and waiting:
        return Check("worker", False, f"None is running, and jobs are waiting ({waiting}): `kg worker start`.{paused}")
    if not status.running:
        return Check("worker", True, f"None is running. Submitting a job starts one.{paused}")
    if status.obstacle == worker.FULL_DISK:
        return Check("worker", False, f"Process {status.pid} is {status.obstacle}, and goes on once there is some.")
    return Check("worker", True, f"Process {status.pid} is running.{paused}")
