"""Control groups as Slurm, Docker and systemd lay them out, in a folder that stands in for /proc and /sys."""

import os
from types import SimpleNamespace

import psutil
import pytest
import torch

from jobs.queueing import devices
from kernel.training import hardware, limits

GIB = 2**30
V2 = "30 24 0:26 {root} {folder} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = "35 25 0:31 {root} {folder} rw,nosuid shared:14 - cgroup cgroup rw,cpu,cpuacct,memory"


@pytest.fixture
def grant(tmp_path, monkeypatch):
    """The machine has 64 GiB, of which 60 are free, and 16 cores with two threads each."""
    monkeypatch.setattr(limits, "PROCESS", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GIB, available=60 * GIB))
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 16)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(32)))

    def write(mount, path, files, root="/"):
        (tmp_path / "cgroup").write_text(f"0::{path}\n" if mount == V2 else f"4:cpu,cpuacct,memory:{path}\n0::/\n")
        other = "22 1 8:1 / / rw - ext4 /dev/sda1 rw"
        (tmp_path / "mountinfo").write_text(f"{other}\n{mount.format(root=root, folder=tmp_path / 'sys')}\n")
        for name, text in files.items():
            (tmp_path / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "sys" / name).write_text(f"{text}\n")

    return write


def v2(group, limit, used, cached=0):
    stat = f"anon 1\nactive_file {cached // 2}\ninactive_file {cached // 2}"
    return {f"{group}memory.max": limit, f"{group}memory.current": used, f"{group}memory.stat": stat}


def v1(group, limit, used, cached=0):
    stat = f"inactive_file 0\ntotal_active_file 0\ntotal_inactive_file {cached}"
    names = "limit_in_bytes", "usage_in_bytes", "stat"
    return {f"{group}memory.{name}": text for name, text in zip(names, (limit, used, stat), strict=True)}


@pytest.mark.parametrize(
    ("mount", "path", "root", "files", "total", "available"),
    [
        (V2, "/", "/", v2("", 8 * GIB, 7 * GIB, cached=4 * GIB), 8, 5),
        (V2, "/job/step", "/", v2("job/", 16 * GIB, 6 * GIB) | v2("job/step/", "max", GIB), 16, 10),
        (V2, "/a", "/", v2("a/", "max", GIB) | {"a/memory.high": 4 * GIB}, 4, 3),
        (V2, "/a", "/", v2("a/", "max", GIB), 64, 60),
        (V1, "/docker/abc", "/docker/abc", v1("", 8 * GIB, 7 * GIB, cached=2 * GIB), 8, 3),
        (V1, "/job/step", "/", v1("job/", 16 * GIB, 17 * GIB) | v1("job/step/", 2**63 - 4096, GIB), 16, 0),
    ],
    ids=["docker", "slurm", "systemd", "no limit", "docker v1", "slurm v1"],
)
def test_memory_is_the_least_that_any_group_above_leaves(grant, mount, path, root, files, total, available):
    grant(mount, path, files, root)
    assert hardware.free_memory(torch.device("cpu")) == available * GIB
    assert devices.readings()[-1][1:3] == ((total - available) * GIB, total * GIB)


@pytest.mark.parametrize(
    ("mount", "files", "cores"),
    [
        (V2, {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        (V2, {"job/step/cpu.max": "max 100000"}, 16),
        (V1, {"job/step/cpu.cfs_quota_us": 50000, "job/step/cpu.cfs_period_us": 100000}, 1),
        (V1, {"job/step/cpu.cfs_quota_us": -1, "job/step/cpu.cfs_period_us": 100000}, 16),
    ],
)
def test_torch_gets_no_more_threads_than_the_quota_unless_the_user_sets_them(grant, monkeypatch, mount, files, cores):
    grant(mount, "/job/step", files)
    threads = []
    monkeypatch.setattr(torch, "get_num_threads", lambda: 16)
    monkeypatch.setattr(torch, "set_num_threads", threads.append)
    hardware.choose_device("cpu")
    monkeypatch.delenv("OMP_NUM_THREADS")
    hardware.choose_device("cpu")
    assert threads == [cores]


def test_cores_that_the_process_is_not_bound_to_do_not_count(grant, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {4, 5})
    assert limits.cores() == 2
