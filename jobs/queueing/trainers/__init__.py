"""Where work orders are carried out. A worker has one pool of devices, and starts a trainer on each that it takes."""

from pathlib import Path
from typing import Protocol

from kernel.orders import Event, WorkOrder

NO_FREE_DEVICE = "waiting for a free device"

# How the message of a `Failed` begins, for what no trainer can report of itself.
KILLED = "The trainer was killed"
CROWDED = "Other programs hold the GPU's memory"


class Trainer(Protocol):
    name: str  # of its device
    ended: bool  # once `poll` has given its last event

    def start(self, order: WorkOrder, log: Path) -> None: ...

    def poll(self) -> list[Event]:
        """The events since the last call. If the trainer dies or hangs, the last one is a `Failed`."""

    def stop(self) -> None:
        """Ask it to checkpoint and end."""

    def close(self) -> None:
        """End it at once, and free its device. Safe before `start`, and twice."""


class Pool(Protocol):
    most_jobs: int  # at once

    @property
    def name(self) -> str: ...

    def take(self) -> Trainer | None:
        """A trainer, not yet started, that holds a device which was free."""

    def obstacle(self) -> str:
        """Why `take` found none, for a job that waits."""

    def close(self) -> None: ...
