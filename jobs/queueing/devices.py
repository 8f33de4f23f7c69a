"""This machine's devices, found without loading torch."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import platformdirs
import psutil

MIB = 1 << 20


class Reading(NamedTuple):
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
    """The visible GPUs, whose locks are shared by all of a user's databases, or else the CPU."""
    folder = platformdirs.user_state_path("kg") / "devices"
    found = [Device(gpu.name, folder / f"{str(gpu.uuid).replace('/', '-')}.lock", gpu.uuid) for gpu in gpus()]
    return found or [Device("CPU", cpu_lock)]


def readings() -> list[Reading]:
    """Each visible GPU, then the CPU, whose load is that since the last call. It runs nvidia-smi: use a thread."""
    memory = psutil.virtual_memory()
    return [*gpus(), Reading("CPU", memory.total - memory.available, memory.total, psutil.cpu_percent() / 100)]


def gpus() -> list[Reading]:
    """Those that CUDA_VISIBLE_DEVICES names, in its order. As in CUDA, the list ends at an entry that names none."""
    cards = _cards()
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return list(cards.values())
    chosen = []
    for entry in dict.fromkeys(entry.strip() for entry in visible.split(",")):
        matches = [c for i, c in cards.items() if entry == i or (entry[4:] and str(c.uuid).startswith(entry))]
        if entry.startswith("MIG-"):  # a slice of a card, which nvidia-smi's query leaves out
            matches = [Reading(entry, 0, 0, None, entry)]
        if len(matches) != 1:
            break
        chosen += matches
    return chosen


def _cards() -> dict[str, Reading]:
    if not shutil.which("nvidia-smi"):
        return {}
    query = "--query-gpu=index,uuid,memory.used,memory.total,utilization.gpu,name"
    try:
        listed = subprocess.check_output(["nvidia-smi", query, "--format=csv,noheader,nounits"], text=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return {}
    cards = {}
    for index, uuid, *figures, name in (line.split(", ", 5) for line in listed.splitlines() if line.count(", ") >= 5):
        used, total, load = (int(figure) if figure.isdigit() else None for figure in figures)  # or "[N/A]"
        share = None if load is None else load / 100
        cards[index] = Reading(f"GPU {index} ({name})", (used or 0) * MIB, (total or 0) * MIB, share, uuid)
    return cards
