"""This module runs on a Dask worker, and starts the ordinary trainer with its checkpoints in a temporary folder.

`train` is a Dask task that lasts as long as the trainer. The desktop calls `exchange` a few times a second, to
collect what has happened and to say what it wants. If the calls stop, so does the trainer.
"""

import os
import socket
import tempfile
import time
from collections import deque
from contextlib import closing
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import distributed
import psutil

from graphstore.storage import locks
from jobs.queueing import devices, logs, worker
from jobs.queueing.trainers.local import LocalTrainer
from kernel import failures, orders, provenance
from kernel.training import limits

LEASE_SECONDS = 60
POLL_SECONDS = 0.1
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

Wish = Literal["go on", "stop", "close"]
# ("event", line, a checkpoint's bytes or none), ("log", line, none), and lastly ("end", "", none).
Parcel = tuple[str, str, bytes]


@dataclass
class Mailbox:
    parcels: deque[Parcel] = field(default_factory=deque)
    wish: Wish = "go on"
    asked: float = field(default_factory=time.monotonic)

    def abandoned(self) -> bool:
        return self.wish == "close" or time.monotonic() - self.asked > LEASE_SECONDS


_mailboxes: dict[str, Mailbox] = {}


def versions() -> dict[str, str]:
    """Return the versions that must be the same at both ends."""
    return {"kg's code": provenance.fingerprint(worker.OWN_CODE), "distributed": version("distributed")}


def describe() -> dict[str, Any]:
    cores = sorted(psutil.Process().cpu_affinity()) if psutil.LINUX else []  # Slurm gives each allocation its own.
    return {
        "versions": versions(),
        "devices": [(device.name, device.uuid) for device in devices.discover(Path())],
        "cores": f"{socket.gethostname()} {cores}",
    }


def thread_variables(sharers: int, *, under_a_nanny: bool) -> dict[str, str]:
    """Return the variables that give a trainer its share of the cores, unless the user has chosen a number.

    Dask's nanny sets them all to 1, which suits many small tasks, and would leave a trainer with one thread.
    """
    chosen = os.environ.get(THREAD_VARIABLES[0])
    if not chosen or (under_a_nanny and chosen == "1"):
        chosen = str(max(1, limits.cores() // sharers))
    return dict.fromkeys(THREAD_VARIABLES, chosen)


def exchange(token: str, wish: Wish) -> list[Parcel]:
    """Take the desktop's wish, and return what has happened. It runs in Dask's event loop, so it must not wait."""
    mailbox = _mailboxes.setdefault(token, Mailbox())  # a wish may come before its task has begun
    mailbox.wish, mailbox.asked = wish, time.monotonic()
    return [mailbox.parcels.popleft() for _ in range(len(mailbox.parcels))]


def train(token: str, uuid: str | None, sharers: int, order_json: str, checkpoints: dict[str, bytes]) -> None:
    """Run one trainer. `sharers` is the number of trainers that can run on these cores at once."""
    threads = thread_variables(sharers, under_a_nanny=bool(distributed.get_worker().nanny))
    distributed.secede()  # so that a Dask worker with one thread can still use all its GPUs
    mailbox = _mailboxes.setdefault(token, Mailbox())
    try:
        try:
            with tempfile.TemporaryDirectory(prefix="kg-") as folder:
                _train(mailbox, uuid, threads, _unpacked(order_json, checkpoints, Path(folder)), Path(folder))
        except Exception as error:
            mailbox.parcels.append(("event", orders.encode(failures.from_error(error)), b""))
        mailbox.parcels.append(("end", "", b""))
        while mailbox.parcels and not mailbox.abandoned():
            time.sleep(POLL_SECONDS)
    finally:
        del _mailboxes[token]


def _unpacked(order_json: str, checkpoints: dict[str, bytes], folder: Path) -> orders.WorkOrder:
    order = orders.WorkOrder.from_json(order_json)
    while checkpoints:
        name, data = checkpoints.popitem()
        (folder / name).write_bytes(data)
    packs = [p._replace(checkpoint=p.checkpoint and str(folder / Path(p.checkpoint).name)) for p in order.packs]
    return replace(order, packs=packs, checkpoints=str(folder))


def _train(mailbox: Mailbox, uuid: str | None, threads: dict[str, str], order: orders.WorkOrder, folder: Path) -> None:
    [device] = [device for device in devices.discover(folder / "cpu.lock") if device.uuid == uuid]
    if not (lock := locks.take(device.lock)):
        waiting = orders.Progress(f"waiting for {device.name}, which another trainer holds", None, 0, None)
        mailbox.parcels.append(("event", orders.encode(waiting), b""))
    while not (lock := lock or locks.take(device.lock)):
        if mailbox.abandoned():
            return
        time.sleep(POLL_SECONDS)
    with closing(LocalTrainer(device, lock, threads)) as own:
        own.start(order, log := folder / "log")
        offset = 0
        while not own.ended and not mailbox.abandoned():
            time.sleep(POLL_SECONDS)
            if mailbox.wish == "stop":
                own.stop()
            events = own.poll()
            lines, offset = logs.read(log, offset)
            mailbox.parcels.extend(("log", line, b"") for line in lines)
            for event in events:
                data = b""
                if isinstance(event, orders.Checkpointed):
                    data = Path(event.path).read_bytes()
                    Path(event.path).unlink()
                mailbox.parcels.append(("event", orders.encode(event), data))
