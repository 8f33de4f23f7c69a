"""This module starts trainers on a Dask cluster: one for each GPU, or for each Dask worker that has none.

Only this machine writes the database and keeps checkpoints. A task is pinned to its Dask worker, so Dask never
runs it again elsewhere: when a machine is lost, the queue resumes its packs from their checkpoints. Every call
to the cluster is made in a thread, since one to a machine that has lost power can take minutes to fail.
"""

import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from distributed import Client
from distributed.comm.addressing import get_address_host_port

from graphstore.errors import InputError
from graphstore.storage import disk
from jobs.queueing import logs
from jobs.queueing.trainers import NO_FREE_DEVICE, remote
from kernel import failures, orders
from kernel.failures import Cause, Failed

CONNECT_SECONDS = 10
SURVEY_SECONDS = 1.0
EXCHANGE_SECONDS = 0.2
log = logging.getLogger("kg.worker")


class Slot(NamedTuple):
    address: str  # the Dask worker's
    name: str
    uuid: str | None
    cores: str  # This names the machine and its cores, so it is equal for the trainers that share them.

    @property
    def key(self) -> str:
        """Return what identifies the device. Dask workers on one machine may all see the same card."""
        return self.uuid or self.address


class ClusterPool:
    most_jobs, spreads_jobs = 16, True

    def __init__(self, address: str) -> None:
        self.address, self.versions = address, remote.versions()
        self._slots: dict[str, list[Slot]] = {}  # by Dask worker
        self._refused: dict[str, str] = {}
        self._busy: set[str] = set()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._reachable = True
        try:
            get_address_host_port(address)
        except ValueError as error:
            raise InputError(f"{address!r} is no Dask address. One looks like tcp://HOST:8786.") from error
        try:
            self.client = self._connect()
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {' '.join(str(error).split())}") from error
        self._survey()
        if self._refused:
            self.client.close()
            raise InputError(next(iter(self._refused.values())))
        threading.Thread(target=self._keep_surveying, daemon=True).start()

    def _connect(self) -> Client:
        return Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False, name="kg")

    @property
    def name(self) -> str:
        count = len({slot.key for slots in self._slots.values() for slot in slots})
        return f"{self.address} ({count} device{'s' * (count != 1)})"

    def _survey(self) -> None:
        present = set(self.client.nthreads())
        self._slots = {address: slots for address, slots in self._slots.items() if address in present}
        self._refused = {address: why for address, why in self._refused.items() if address in present}
        if not (new := sorted(present - self._slots.keys() - self._refused.keys())):
            return
        for address, found in self.client.run(remote.describe, workers=new, on_error="return").items():
            if isinstance(found, OSError):  # it is on its way out
                continue
            if why := self._fault(found):
                self._refused[address] = (
                    f"The Dask worker at {address} {why}. Install the same kg there, and restart it."
                )
                log.info("%s", self._refused[address])
            else:
                slots = [Slot(address, f"{name} at {address}", card, found["cores"]) for name, card in found["devices"]]
                self._slots = self._slots | {address: slots}

    def _fault(self, found: dict[str, dict[str, str]] | Exception) -> str | None:
        if isinstance(found, Exception):
            return f"cannot run kg ({type(found).__name__}: {found})"
        for name, ours in self.versions.items():
            if (theirs := found["versions"].get(name)) != ours:
                return f"has version {theirs} of {name}, and this machine has {ours}"
        return None

    def _keep_surveying(self) -> None:
        while not self._closed.wait(SURVEY_SECONDS):
            try:
                if self.client.status == "closed":
                    self.client = self._connect()
                self._survey()
                self._reachable = True
            except Exception as error:  # Dask has many ways to say that the scheduler has gone
                if self._reachable and not self._closed.is_set():
                    log.info("The scheduler at %s does not answer: %s", self.address, error)
                self._slots, self._reachable = {}, False

    def take(self) -> ClusterTrainer | None:
        with self._lock:
            every = [slot for slots in self._slots.values() for slot in slots]
            for slot in (slot for slot in every if slot.key not in self._busy):
                self._busy.add(slot.key)
                sharers = len({other.key for other in every if other.cores == slot.cores})
                return ClusterTrainer(self.client, slot, sharers, self._has, self._free)
        return None

    def _has(self, slot: Slot) -> bool:
        return slot.address in self._slots

    def _free(self, slot: Slot) -> None:
        self._busy.discard(slot.key)

    def obstacle(self) -> str:
        if not self._reachable:
            return f"waiting for the scheduler at {self.address}"
        if self._slots:
            return NO_FREE_DEVICE
        return next(iter(list(self._refused.values())), "waiting for the cluster to have a Dask worker")

    def close(self) -> None:
        """Disconnect, after giving the trainers' threads a moment to say that they are closed."""
        deadline = time.monotonic() + CONNECT_SECONDS
        while self._busy and time.monotonic() < deadline:
            time.sleep(0.05)
        self._closed.set()
        with suppress(Exception):
            self.client.close(timeout=CONNECT_SECONDS)


class ClusterTrainer:
    def __init__(
        self, client: Client, slot: Slot, sharers: int, present: Callable[[Slot], bool], free: Callable[[Slot], None]
    ) -> None:
        self.client, self.slot, self.sharers, self.present, self.free = client, slot, sharers, present, free
        self.name, self.ended = slot.name, False
        self._wish: remote.Wish = "go on"
        self._events: deque[orders.Event] = deque()
        self._thread: threading.Thread | None = None

    def start(self, order: orders.WorkOrder, log: Path) -> None:
        saved = [Path(pack.checkpoint) for pack in order.packs if pack.checkpoint]
        checkpoints = {path.name: path.read_bytes() for path in saved}
        self._thread = threading.Thread(target=self._converse, args=[order, checkpoints, log], daemon=True)
        self._thread.start()

    def _converse(self, order: orders.WorkOrder, checkpoints: dict[str, bytes], log: Path) -> None:
        token, there = f"kg-{order.spec.id}-{uuid.uuid4().hex}", [self.slot.address]
        with ExitStack() as stack:
            stack.callback(self.free, self.slot)
            try:
                arguments = token, self.slot.uuid, self.sharers, order.to_json(), checkpoints
                task = self.client.submit(remote.train, *arguments, key=token, workers=there)
                stack.callback(task.release)
                while not self.ended:
                    time.sleep(EXCHANGE_SECONDS)
                    [parcels] = self.client.run(remote.exchange, token, self._wish, workers=there).values()
                    if not self.ended and not all(self._deliver(parcel, order, log) for parcel in parcels):
                        return
                    if task.status in ("error", "cancelled"):
                        task.result()
            except Exception as error:
                self._events.append(failures.from_error(error) if disk.is_full(error) else self._lost(repr(error)))
            if self.present(self.slot):
                with suppress(Exception):  # then its lease ends it
                    self.client.run(remote.exchange, token, "close", workers=there)

    def _deliver(self, parcel: remote.Parcel, order: orders.WorkOrder, log: Path) -> bool:
        """Pass on a log line or an event, and return whether there is more to come."""
        kind, line, data = parcel
        if kind == "log":
            logs.write(log, f"{self.name}: {line}")
        elif kind == "event":
            if isinstance(event := orders.decode(line), orders.Checkpointed):
                path = Path(str(order.checkpoints)) / Path(event.path).name
                disk.write_whole(path, [data])
                event = replace(event, path=str(path))
            self._events.append(event)
        return kind != "end"

    def _lost(self, cause: str) -> Failed:
        message = f"The trainer was killed with its machine, or cut off from it: {self.name} ({cause})."
        return Failed(message, cause=Cause.KILLED)

    def poll(self) -> list[orders.Event]:
        assert self._thread
        over, gone = not self._thread.is_alive(), not self.present(self.slot)
        events = [self._events.popleft() for _ in range(len(self._events))]
        self.ended = over or gone
        return [*events, self._lost("it has left the cluster")] if gone and not over else events

    def stop(self) -> None:
        self._wish = "stop"

    def close(self) -> None:
        """End the trainer. If it has started, its thread tells the cluster and frees the device."""
        if not self.ended and not self._thread:
            self.free(self.slot)
        self.ended = True
