"""A real Dask scheduler and two worker processes, on 127.0.0.1 only."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import psutil
import pytest

from graphstore.errors import InputError
from jobs.ledger import registration
from jobs.queueing import logs, queue, worker
from kernel import provenance
from kernel.training import limits
from tests import faults
from tests.faults import until
from tests.usercode.sources import WALKER

pytest.importorskip("distributed", reason="the extra `cluster` is not installed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
TWO_PACKS = {
    "train": {"steps": 300},  # so that a trainer is still at work when news of its first checkpoint arrives
    "arms": {name: {"mechanism": "core", "layers": [layer], "warmup_steps": 3} for name, layer in [("a", 1), ("b", 2)]},
    "hypotheses": {"H1": {"arm": "a", "versus": "b"}},
}


@contextmanager
def dask(folder, program, *arguments):
    """Each has a folder of its own, for its temporary files too."""
    folder.mkdir()
    command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments, *LOOPBACK]
    with subprocess.Popen(command, cwd=folder, env=os.environ | {"TMPDIR": str(folder)}) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def trainers_of(machine):
    return [child for child in machine.children() if faults.is_alive(child)]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with mock.patch.dict(os.environ, faults.environment(folder)), ExitStack() as stack:
        card = folder / "scheduler.json"
        stack.enter_context(dask(folder / "scheduler", "scheduler", "--port", "0", "--scheduler-file", str(card)))
        options = "--scheduler-file", str(card), "--no-nanny", "--nthreads", "1", "--memory-limit", "0"
        machines = [stack.enter_context(dask(folder / name, "worker", *options)) for name in ("one", "two")]
        address = until(lambda: card.exists() and re.search(r"tcp://127\.0\.0\.1:\d+", card.read_text()))[0]
        yield folder, address, machines


@pytest.fixture(scope="module")
def seen(cluster):
    folder, address, machines = cluster
    seen = {}
    with faults.Lab(folder / "desktop", steps=0) as lab:
        worker.start(db := lab.db, address, until_ready=True)
        until(lambda: "2 devices" in worker.status(db).devices)
        lab.specs.append(faults.unique_spec("spread", 0, **TWO_PACKS))
        job = queue.submit(db, registration.register(db, lab.specs[0]).id).id

        until(lambda: all(map(trainers_of, machines)))
        queue.cancel(db, job)
        until(lambda: not any(map(trainers_of, machines)), 30)  # well before the lease would end them
        queue.retry(db, job)

        in_mid_run = "SELECT arm FROM runs JOIN packs ON packs.id = pack WHERE step BETWEEN 1 AND 299"
        lost_arm = until(lambda: db.column(in_mid_run))[0]
        seen["live metrics"] = db.column("SELECT count(*) FROM metrics JOIN runs ON id = run WHERE outcome IS NULL")[0]
        seen["trainers"] = [len(trainers_of(machine)) for machine in machines]
        seen["here"] = lab.processes()[1]
        log = "\n".join(logs.tail(db, job))
        port = int(re.findall(rf":(\d+) takes 3 runs of {lost_arm}\.", log)[-1])
        [lost] = [one for one in machines if port in [link.laddr.port for link in one.net_connections()]]
        [orphan] = trainers_of(lost)
        lost.kill()
        until(lambda: not faults.is_alive(orphan))

        seen["audit"] = lab.audit(folder / "local")
        seen["log"] = "\n".join(logs.tail(db, job))
        seen["weights"] = [
            bool(kept) for kept in db.column("SELECT bytes FROM packs LEFT JOIN weights USING (checkpoint)")
        ]
    return seen


def test_a_lost_machine_s_runs_are_finished_elsewhere_with_the_results_of_a_local_sweep(seen):
    assert "killed with its machine" in seen["log"]
    assert "resumes after step" in seen["log"]
    assert "from step 0" not in seen["log"]
    assert seen["audit"]["jobs"] == ["done"]
    assert all(seen["audit"]["rows"].values())
    assert seen["audit"]["tables that differ"] == seen["audit"]["failed checks"] == []


def test_each_machine_runs_one_trainer_and_the_desktop_none(seen):
    assert (seen["trainers"], seen["here"]) == ([1, 1], [])


def test_curves_are_live_and_the_trained_weights_come_home(seen):
    assert seen["live metrics"] > 0
    assert seen["weights"] == [True, True]


def test_frozen_code_runs_on_a_machine_that_has_neither_its_files_nor_the_consent(cluster, seen, db, kg, spec_file):
    Path("walker.py").write_text(WALKER)
    Path("mine.py").write_text("from walker import build")
    registration.register_named(db, str(spec_file(arms={"x": {"system": "mine.py:build"}}, seeds=[0])))
    for name in ("walker.py", "mine.py"):
        Path(name).unlink()
    worker.start(db, cluster[1])
    assert kg("jobs", "submit", "tiny", "--wait").code == 0
    assert "at tcp://127.0.0.1" in "\n".join(logs.tail(db, 1))
    assert db.column("SELECT value FROM results WHERE (probe, metric) = ('', 'accuracy')") == [1]
    assert not (cluster[0] / "state/kg/trust").exists()


def test_other_code_on_the_cluster_is_refused_with_its_cause(cluster, seen, monkeypatch):
    from jobs.queueing.trainers.cluster import ClusterPool

    theirs = provenance.fingerprint(worker.OWN_CODE)
    monkeypatch.setattr(provenance, "fingerprint", lambda packages: "0123")
    with pytest.raises(InputError, match=f"has version {theirs} of kg's code, and this machine has 0123"):
        ClusterPool(cluster[1])


@pytest.mark.parametrize(
    ("given", "under_a_nanny", "sharers", "threads"),
    [("1", True, 1, "8"), ("1", True, 3, "2"), (None, False, 16, "1"), ("1", False, 1, "1"), ("5", True, 1, "5")],
)
def test_a_trainer_gets_its_share_of_the_cores_unless_the_user_chose(
    monkeypatch, given, under_a_nanny, sharers, threads
):
    from jobs.queueing.trainers import remote

    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(16)))
    monkeypatch.setattr(limits, "PROCESS", Path("no control groups"))
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", given or "")
    assert set(remote.thread_variables(sharers, under_a_nanny=under_a_nanny).values()) == {threads}


def test_what_is_no_address_is_refused(db, kg):
    refused = kg("worker", "start", "--cluster", "")
    assert (refused.code, "is no Dask address" in refused.err) == (2, True)
    assert not worker.is_running(db)
