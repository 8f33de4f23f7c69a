"""This module finds this machine's devices, and their memory and load, without loading torch."""

from pathlib import Path
from typing import NamedTuple

import platformdirs
import psutil

from kernel.training import limits
from kernel.training.cards import DeviceUsage, gpus

__all__ = ["Device", "DeviceUsage", "discover", "gpus", "readings"]


class Device(NamedTuple):
    name: str
    lock: Path  # held by the device's one trainer
    uuid: str | None = None


def discover(cpu_lock: Path) -> list[Device]:
    """Return the visible GPUs, whose locks are shared by all of a user's databases, or else the CPU."""
    folder = platformdirs.user_state_path("kg") / "devices"
    found = [Device(gpu.name, folder / f"{str(gpu.uuid).replace('/', '-')}.lock", gpu.uuid) for gpu in gpus()]
    return found or [Device("CPU", cpu_lock)]


def readings() -> list[DeviceUsage]:
    """Return each visible GPU, then the CPU, whose load is that since the last call. A GPU can be slow to answer."""
    memory = limits.memory()
    return [*gpus(), DeviceUsage("CPU", memory.total - memory.available, memory.total, psutil.cpu_percent() / 100)]
