import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
import typer

from graphstore.storage import snapshots
from jobs.queueing import inline, logs, queue, worker
from kernel.training import torch_builds
from kg import cli
from tests.faults import KG, until
from tests.samples import sample_graph


def test_submit_prints_only_ids_and_does_no_work_twice(db, kg, serve, spec_file):
    serve()
    files = spec_file(id="a"), spec_file(id="b", seeds=[4, 5, 6])
    assert kg("jobs", "submit", *files, "a", "--wait", "--priority", "3")[:2] == (0, "1\n2\n1\n")
    again = kg("jobs", "submit", files[0], "--wait")
    assert again[:2] == (0, "1\n")
    assert "done already" in again.err
    assert "newer snapshot" not in again.err
    listed = json.loads(kg("jobs", "list", "--json").out)
    assert [(job["experiment"], job["state"], job["attempts"], job["priority"]) for job in listed] == [
        ("a", "done", 1, 3),
        ("b", "done", 1, 3),
    ]
    snapshots.save(db, "sample", sample_graph(seed=1))
    assert "has a newer snapshot" in kg("jobs", "submit", files[0]).err


def test_one_bad_spec_or_hypothesis_queues_nothing(db, kg, spec_file):
    assert kg("jobs", "submit", spec_file(), "missing.toml").code == 2
    mistyped = kg("jobs", "submit", spec_file(), "--require", "H2")
    assert (mistyped.code, "no hypothesis 'H2'" in mistyped.err) == (2, True)
    assert kg("jobs", "submit", spec_file(), "--priority", 10**30).code == 2
    assert queue.listing(db) == []


def test_require_exits_with_3_unless_the_hypothesis_is_supported(db, kg, serve, register):
    serve()
    bounded = {"arm": "base", "test": "at-most", "metric": "loss"}
    hypotheses = {"low": bounded | {"bound": 0.5}, "high": bounded | {"bound": 2.0}}
    register("a", arms={"base": {"mechanism": "none"}}, hypotheses=hypotheses)
    refuted = kg("jobs", "submit", "a", "--require", "low")
    assert (refuted.code, refuted.out, "low is refuted" in refuted.err) == (3, "1\n", True)
    assert kg("jobs", "wait", 1, "--require", "high").code == 0


def test_a_failed_job_exits_with_1_and_shows_its_traceback_and_log(db, kg, serve, register):
    serve()
    failed = kg("jobs", "submit", register("refuses"), "--wait")
    assert (failed.code, "The model has changed." in failed.err, "Traceback" in failed.err) == (1, True, False)
    assert "Traceback" in kg("jobs", "show", 1).out
    assert json.loads(kg("jobs", "show", 1, "--json").out)["runs"] == {"failed": 9}
    assert kg("jobs", "retry", 1).code == 0
    assert kg("jobs", "logs", 1, "-f").out.count("Failed. `kg jobs retry 1` resumes it.") == 2


def test_without_a_worker_every_view_says_so_and_a_wait_can_time_out(db, kg, submit):
    submit("a")
    for view in (["jobs", "list"], ["jobs", "show", 1], ["worker", "status"]):
        assert "waiting for a worker (`kg worker start`)" in kg(*view).out
    assert json.loads(kg("worker", "status", "--json").out).items() >= {"running": False, "pid": None}.items()
    assert kg("jobs", "wait", 1, "--timeout", 0).code == 124
    examined = kg("doctor", "--json")
    assert (examined.code, json.loads(examined.out)[-1]["passed"]) == (1, False)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["retry", 2], "Only a failed or cancelled job"),
        (["retry", 1], "Job 2 (queued) has taken over a"),
        (["priority", 1, -5], "no place in the queue"),
        (["cancel", 9], "There is no job 9"),
        (["logs", 10**30], "There is no job"),
    ],
)
def test_a_command_that_does_not_fit_its_job_says_why(db, kg, submit, command, message):
    queue.cancel(db, submit("a"))
    queue.submit(db, "a")
    refused = kg("jobs", *command)
    assert (refused.code, message in refused.err) == (2, True)


def test_ctrl_c_on_a_wait_leaves_the_job_and_says_so(db, submit):
    def default_ctrl_c():  # a shell has background jobs ignore it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [*KG, "jobs", "wait", str(submit("a"))]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=default_ctrl_c) as waiting:
        waiting.stderr.readline()
        waiting.send_signal(signal.SIGINT)
        assert "Job 1 keeps running in the background" in waiting.stderr.read()
    assert (waiting.returncode, queue.get(db, 1).state) == (130, "queued")


def test_there_is_one_worker_whether_detached_or_in_the_foreground(db, kg, kg_process):
    with subprocess.Popen([*KG, "worker", "run"]) as foreground:
        until(lambda: worker.pid(db) == foreground.pid)
        assert "running already" in kg("worker", "start").err
        assert kg_process("worker", "run").code == 2
        assert "has stopped" in kg("worker", "stop").err
    assert foreground.returncode == 0


def test_a_log_s_escape_codes_are_shown_and_its_tail_is_bounded(db, kg, submit):
    job = submit("a")
    logs.write(logs.path(db, job), "\n".join(f"line {number} \x1b[2J" for number in range(50_000)))
    assert logs.tail(db, job, 2) == ["line 49998 \x1b[2J", "line 49999 \x1b[2J"]
    assert "\x1b" not in kg("jobs", "logs", job).out


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("jobs logs ", ["1"]), ("jobs submit ti", ["tidy", "tiny.toml"]), ("jobs cancel --db none.sqlite ", [])],
)
def test_the_shell_completes_ids(db, submit, spec_file, monkeypatch, capsys, typed, offered):
    submit("tidy")
    spec_file()
    monkeypatch.setenv("_KG_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"kg {typed}")
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ") + 1))
    with pytest.raises(SystemExit):
        typer.main.get_command(cli.app).main([], "kg")
    assert capsys.readouterr().out.split() == offered


def test_listing_showing_and_submitting_never_load_torch_or_dask(db, register, serve, spec_file, kg):
    inline.run(db, register("done"))
    kg("exp", "register", spec_file(seeds=[7, 8, 9]))
    serve()
    script = """
import sys
from kg.cli import app
for line in sys.argv[1:]:
    assert app(line.split(), standalone_mode=False) in (None, 0), line
loaded = {"torch", "transformers", "distributed"} & set(sys.modules)
sys.exit(", ".join(loaded) or 0)
"""
    lines = ["--help", "jobs list", "exp show done", "jobs submit tiny.toml", "jobs submit tiny --wait", "jobs show 2"]
    ran = subprocess.run([sys.executable, "-P", "-c", script, *lines], capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr


def test_a_closed_pipe_is_silent_and_a_full_one_gets_a_line(db):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as closed, open("/dev/full", "w") as full:  # noqa: PTH123
        said = [
            subprocess.run([*KG, "jobs", "list"], stdout=out, stderr=subprocess.PIPE, text=True, check=False).stderr
            for out in (closed, full)
        ]
    assert said == ["", "kg: The disk is full. Nothing recorded is lost. Make room, and run the command again.\n"]


@pytest.mark.parametrize(
    ("capability", "built", "runs"),
    [
        ((6, 1), "sm_75 sm_80 sm_90 compute_90", False),
        ((6, 1), "sm_50 sm_60 sm_70", True),
        ((8, 0), "sm_86", False),
        ((12, 0), "sm_90 compute_90", True),
        ((10, 3), "sm_100a", False),
    ],
)
def test_the_doctor_knows_which_cards_a_torch_build_runs_on(capability, built, runs):
    assert torch_builds.has_kernels(capability, built.split()) == runs


def test_the_doctor_finds_a_network_file_system_and_makes_no_database(kg, tmp_path, monkeypatch):
    [root, *_] = psutil.disk_partitions(all=True)
    mounts = [root._replace(mountpoint="/", fstype="ext4"), root._replace(mountpoint=str(tmp_path), fstype="nfs4")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    examined = kg("doctor")
    assert examined.code == 1
    assert f"FAIL  file system  {tmp_path} is on a network file system (nfs4)" in examined.out
    assert not list(tmp_path.glob("experiments.sqlite*"))
