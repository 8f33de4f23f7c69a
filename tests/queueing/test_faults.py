"""The short form of `benchmarks/faults.py`. Trainers are slow to start, so one sweep suffers every fault."""

import os
from unittest import mock

import psutil
import pytest

from graphstore.storage import maintenance
from jobs.database import connect
from jobs.queueing import queue, worker
from tests import faults


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ordeal")
    with mock.patch.dict(os.environ, faults.environment(folder)), faults.Lab(folder / "lab", steps=60) as lab:
        seen = {"terminal": lab.close_the_terminal()}
        own, trainers = lab.processes()
        seen["sockets"] = [one for process in (own, *trainers) for one in process.net_connections("inet")]
        seen["torch in the worker"] = any("libtorch" in region.path for region in own.memory_maps())
        maintenance.backup(lab.db, folder / "backup.sqlite")
        seen["disk"] = lab.fill_the_disk()
        seen["kills"] = lab.kill_at_random(3, seed=0, start_seconds=0)
        seen["damaged"] = lab.damage_the_checkpoint()
        seen["deleted"] = lab.delete_the_caches()
        seen["audit"] = lab.audit(folder / "undisturbed")
        seen["left over"] = list(lab.db.own_folder("checkpoints").iterdir())
        seen["checkpoints"] = lab.db.column("SELECT checkpoint FROM weights ORDER BY 1")
        seen["last checkpoints"] = lab.db.column("SELECT checkpoint FROM packs WHERE step = 60 ORDER BY 1")
    return seen | {"backup": folder / "backup.sqlite"}


def test_after_every_fault_the_results_are_those_of_an_undisturbed_sweep(seen):
    audit = seen["audit"]
    assert audit["jobs"] == ["done"] * audit["experiments"]
    assert all(audit["rows"].values())
    assert audit["tables that differ"] == audit["failed checks"] == []


def test_closing_the_terminal_ends_the_wait_and_not_the_work(seen):
    assert seen["terminal"] == {"hung up": True, "same worker": True}


def test_a_job_is_seen_as_waiting_as_soon_as_its_worker_is_killed(seen):
    assert sorted(victim for victim, _, _ in seen["kills"]) == sorted(faults.VICTIMS)
    assert "running" not in [state for victim, _, state in seen["kills"] if victim != "trainer"]


def test_a_full_disk_pauses_the_work_and_spends_no_attempt(seen):
    before, during, after = seen["disk"]
    assert (during.state, during.activity) == ("queued", "waiting for disk space")
    assert after.attempts == before.attempts


def test_a_damaged_or_deleted_checkpoint_restarts_its_pack_and_the_log_says_so(seen):
    assert ".safetensors is damaged. Training starts again from step 0 for 6 runs of core" in seen["damaged"]
    assert ".safetensors is missing. Training starts again from step 0 for 6 runs of core" in seen["deleted"]


def test_only_the_last_checkpoint_of_each_pack_is_kept(seen):
    assert seen["checkpoints"]
    assert (seen["checkpoints"], seen["left over"]) == (seen["last checkpoints"], [])


def test_the_worker_opens_no_port_and_never_loads_torch(seen):
    assert (seen["sockets"], seen["torch in the worker"]) == ([], False)


def test_a_backup_made_during_training_is_sound_and_shows_its_job_waiting(seen):
    with connect(seen["backup"]) as copy:
        assert all(check.passed for check in maintenance.check(copy))
        assert copy.row("SELECT 1 FROM metrics")
        assert queue.listing(copy)[-1].state == "queued"


def test_32_submitters_on_a_new_file_each_get_their_job_once(tmp_path):
    try:
        assert faults.crowd(tmp_path) == {
            "exit codes": {0},
            "jobs": 33,
            "wrong ids printed": [],
            "workers started": 1,
            "mentions of locked": 0,
        }
    finally:
        with connect(tmp_path / "experiments.sqlite") as db:
            worker.stop(db)


def test_a_worker_leaves_when_its_database_is_deleted(db):
    worker.start(db, until_ready=True)
    process = psutil.Process(worker.pid(db))
    db.path.unlink()
    faults.until(lambda: not faults.is_alive(process))
    assert "has been removed" in worker.log_path(db).read_text()
