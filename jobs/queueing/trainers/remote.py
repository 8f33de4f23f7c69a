"""What runs on a Dask worker: the ordinary trainer process, with its checkpoints in a temporary folder.

`train` is a Dask task that lasts as long as the trainer. The desktop calls `exchange` a few times a second, to
collect what has happened and to say what it wants. If the calls stop, so does the trainer.
"""

import tempfile
import time
from collections import deque
from contextlib import closing
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import distributed

from graphstore.storage import locks
from jobs.queueing import devices, logs, worker
from jobs.queueing.trainers.local import LocalTrainer
from kernel import orders, provenance, trainer

LEASE_SECONDS = 60
POLL_SECONDS = 0.1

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
    """What must be the same at both ends."""
    return {"kg's code": provenance.fingerprint(worker.OWN_CODE), "distributed": version("distributed")}


def describe() -> dict[str, Any]:
    return {"versions": versions(), "devices": [(device.name, device.uuid) for device in devices.discover(Path())]}


def exchange(token: str, wish: Wish) -> list[Parcel]:
    """Runs in the Dask worker's event loop, so it must not wait."""
    mailbox = _mailboxes.setdefault(token, Mailbox())  # a wish may come before its task has begun
    mailbox.wish, mailbox.asked = wish, time.monotonic()
    return [mailbox.parcels.popleft() for _ in range(len(mailbox.parcels))]


def train(token: str, uuid: str | None, order_json: str, checkpoints: dict[str, bytes]) -> None:
    distributed.secede()  # so that a Dask worker with one thread can still use all its GPUs
    mailbox = _mailboxes.setdefault(token, Mailbox())
    try:
        try:
            with tempfile.TemporaryDirectory(prefix="kg-") as folder:
                _train(mailbox, uuid, _unpacked(order_json, checkpoints, Path(folder)), Path(folder))
        except Exception as error:
            mailbox.parcels.append(("event", orders.encode(trainer.failure(error)), b""))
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


def _train(mailbox: Mailbox, uuid: str | None, order: orders.WorkOrder, folder: Path) -> None:
    [device] = [device for device in devices.discover(folder / "cpu.lock") if device.uuid == uuid]
    if not (lock := locks.take(device.lock)):
        waiting = orders.Progress(f"waiting for {device.name}, which another trainer holds", None, 0, None)
        mailbox.parcels.append(("event", orders.encode(waiting), b""))
    while not (lock := lock or locks.take(device.lock)):
        if mailbox.abandoned():
            return
        time.sleep(POLL_SECONDS)
    with closing(LocalTrainer(device, lock)) as own:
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
