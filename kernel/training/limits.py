"""This module finds the memory and cores that this process may use. It loads no torch.

Slurm, Docker and systemd grant less than the machine has, through control groups (cgroups), and kill a process that
takes more. A group's limit also binds every group below it, so each group above this process is read too.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

PROCESS = Path("/proc/self")
# Each is the file of a limit, the file of what counts against it, and the prefix of the keys in memory.stat.
MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.high", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),  # version 1
)
QUOTA_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))  # version 2, and version 1


class Memory(NamedTuple):
    total: int  # bytes
    available: int


def memory() -> Memory:
    machine = psutil.virtual_memory()
    total, available = machine.total, machine.available
    for group in _groups("memory"):
        for limit_file, usage_file, prefix in MEMORY_FILES:
            with suppress(OSError, ValueError):  # The file is the other version's, or it says "max".
                limit, used = (int((group / name).read_text()) for name in (limit_file, usage_file))
                counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                # Cached files count as used, but the kernel drops them before it kills anything.
                cached = sum(int(counts.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
                total, available = min(total, limit), min(available, max(0, limit - used + cached))
    return Memory(total, min(total, available))


def cores() -> int:
    """Return how many threads can compute at once. A second thread on one core adds nothing to a matrix product."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    counts = [allowed, psutil.cpu_count(logical=False) or allowed]
    for group in _groups("cpu"):
        for names in QUOTA_FILES:
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((group / name).read_text() for name in names).split())
                if quota > 0:
                    counts.append(math.ceil(quota / period))
    return min(counts)


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folder of this process's group and of each one above it, in whichever versions are mounted."""
    try:
        memberships, mounts = (
            os.fsdecode((PROCESS / name).read_bytes()).splitlines() for name in ("cgroup", "mountinfo")
        )
    except OSError:  # This is not Linux.
        return
    paths = {name: path for _, names, path in (line.split(":", 2) for line in memberships) for name in names.split(",")}
    for mount in mounts:
        _, _, _, root, folder, *_, kind, _, options = mount.split(" ")
        name = (
            "" if kind == "cgroup2" else controller if kind == "cgroup" and controller in options.split(",") else None
        )
        if name is not None and name in paths:
            # A container mounts only its own part of the tree.
            inside = Path(paths[name]).relative_to(root) if Path(paths[name]).is_relative_to(root) else Path()
            yield from (Path(folder) / part for part in (inside, *inside.parents))
