"""Finding this machine's devices, and their memory and load, without loading torch."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
import psutil
import pynvml


class DeviceUsage(NamedTuple):
    name: str
    memory_used: int  # bytes
    memory_total: int
    load: float | None  # from 0 to 1
    uuid: str | None = None  # a GPU's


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
    memory = psutil.virtual_memory()
    return [*gpus(), DeviceUsage("CPU", memory.total - memory.available, memory.total, psutil.cpu_percent() / 100)]


def gpus() -> list[DeviceUsage]:
    """Return the GPUs that CUDA_VISIBLE_DEVICES names, in order. As in CUDA, an entry that names none ends the list."""
    cards = _cards()
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return list(cards.values())
    chosen = []
    for entry in dict.fromkeys(entry.strip() for entry in visible.split(",")):
        matches = [c for i, c in cards.items() if entry == i or (entry[4:] and str(c.uuid).startswith(entry))]
        if entry.startswith("MIG-"):  # a slice of a card, which NVML does not count among the cards
            matches = [DeviceUsage(entry, 0, 0, None, entry)]
        if len(matches) != 1:
            break
        chosen += matches
    return chosen


def _cards() -> dict[str, DeviceUsage]:
    """Return the cards by the number that nvidia-smi shows for each."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:  # There is no NVIDIA driver.
        return {}
    cards = {}
    try:
        for index in range(pynvml.nvmlDeviceGetCount()):
            with suppress(pynvml.NVMLError):  # One card that has failed, or is not ours to use, leaves the others.
                cards[str(index)] = _card(index)
    finally:
        pynvml.nvmlShutdown()
    return cards


def _card(index: int) -> DeviceUsage:
    card = pynvml.nvmlDeviceGetHandleByIndex(index)
    memory = _if_reported(pynvml.nvmlDeviceGetMemoryInfo, card)
    rates = _if_reported(pynvml.nvmlDeviceGetUtilizationRates, card)
    return DeviceUsage(
        f"GPU {index} ({pynvml.nvmlDeviceGetName(card)})",
        memory.used if memory else 0,
        memory.total if memory else 0,
        rates.gpu / 100 if rates else None,
        pynvml.nvmlDeviceGetUUID(card),
    )


def _if_reported(query: Callable[[Any], Any], card: Any) -> Any:
    """Return None where a card has no such figure, as with the load of one that is cut into MIG slices."""
    try:
        return query(card)
    except pynvml.NVMLError:
        return None
