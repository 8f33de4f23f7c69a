"""Trainers carry out work orders. A worker has one pool of devices, and starts a trainer on each that it takes."""

from pathlib import Path
from typing import Protocol

from kernel.orders import Event, WorkOrder

NO_FREE_DEVICE = "waiting for a free device"


class Trainer(Protocol):
    name: str  # of its device
    ended: bool  # once `poll` has given its last event

    def start(self, order: WorkOrder, log: Path) -> None: ...

    def poll(self) -> list[Event]:
        """Return the events since the last call. If the trainer dies or hangs, the last one is a `Failed`."""

    def stop(self) -> None:
        """Ask it to checkpoint and end."""

    def close(self) -> None:
        """End it at once, and free its device. It is safe to call before `start`, and twice."""


class Pool(Protocol):
    most_jobs: int  # at once
    spreads_jobs: bool  # whether one job may take several trainers

    @property
    def name(self) -> str: ...

    def take(self) -> Trainer | None:
        """Return a trainer that holds a free device and has not started, or None if no device is free."""

    def obstacle(self) -> str:
        """Return why `take` found none, in words for a job that waits."""

    def close(self) -> None: ...
