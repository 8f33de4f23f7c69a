"""How huey orders and delays jobs, how failures are told apart, and what a resumed job records."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from graphstore.storage import locks
from jobs.ledger import curves, registration
from jobs.queueing import attempts, claims, logs, messages, queue, recorder
from kernel import failures, orders, packing, provenance
from kernel.failures import Cause
from tests.faults import QUICK_TASK, unique_spec, until


def in_huey(db):
    with messages.using(db):
        return [task.args[0] for name in messages.QUEUES for task in messages.named(name).pending()]


def test_huey_holds_one_message_for_each_queued_job_in_the_order_that_they_will_start(db, submit):
    jobs = [submit("a"), submit("b"), submit("c", priority=1), submit("d")]
    assert in_huey(db) == [3, 1, 2, 4]
    queue.cancel(db, jobs[0])
    queue.set_priority(db, jobs[2], -1)
    assert in_huey(db) == [2, 4, 3]
    queue.retry(db, jobs[0])
    assert in_huey(db) == [1, 2, 4, 3]
    claims.take(db, jobs[1]).lock.close()
    assert in_huey(db) == [1, 4, 3]
    claims.release_the_dead(db)
    assert in_huey(db) == [1, 2, 4, 3]


def test_huey_s_schedule_brings_a_postponed_job_back(db, submit, serve, ended, tmp_path, monkeypatch):
    monkeypatch.setattr(attempts, "DISK_RETRY_SECONDS", 0.5)
    serve()
    job = submit("downloads")
    until(lambda: messages.count(db)[messages.ON_A_DEVICE] == (0, 1))
    (tmp_path / "go").touch()
    assert (ended(job).state, ended(job).attempts, in_huey(db)) == ("done", 1, [])


def test_a_job_that_needs_no_device_neither_waits_for_one_nor_sees_one(db, submit, serve, ended, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "needs_device", lambda spec: spec.id == "trains")
    serve()
    with locks.take(tmp_path / "slot-0.lock"):
        trains = submit("trains", priority=9)
        assert ended(submit("served")).state == "done"
        until(lambda: queue.get(db, trains).activity == "waiting for a free device")
        waits = submit("waits")
        until(lambda: queue.get(db, waits).packs)
    assert (ended(trains).state, queue.get(db, waits).state) == ("done", "running")
    assert db.column("SELECT DISTINCT device FROM tidy_runs WHERE experiment = 'served'") == [""]


def test_recovery_follows_the_cause_and_not_the_words(db, submit, serve, ended):
    serve()
    job = ended(submit("imitates"))
    assert (job.state, job.attempts) == ("failed", 1)
    assert "back in the queue" not in "".join(logs.tail(db, job.id))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", Cause.OUT_OF_MEMORY),
        ("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", Cause.OUT_OF_MEMORY),
        ("cuFFT error: CUFFT_ALLOC_FAILED", Cause.OUT_OF_MEMORY),
        ("CUDA error: out of memory", Cause.OUT_OF_MEMORY),
        ("CUDA driver error: out of memory", Cause.OUT_OF_MEMORY),
        ("Triton Error [CUDA]: out of memory", Cause.OUT_OF_MEMORY),
        ("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes", Cause.OUT_OF_MEMORY),
        ("CUDA error: CUBLAS_STATUS_EXECUTION_FAILED", Cause.ERROR),
        ("CUDA error: an illegal memory access was encountered", Cause.ERROR),
    ],
)
def test_every_failed_allocation_counts_as_out_of_memory(message, cause):
    wrapped = ValueError("Compiling failed.")
    wrapped.__cause__ = RuntimeError(message)
    assert [failures.from_error(error).cause for error in (RuntimeError(message), wrapped)] == [cause, cause]


def test_a_failure_keeps_its_cause_and_checkpoint_on_its_way_to_the_worker():
    sent = failures.from_error(failures.DamagedCheckpointError(Path("/there/pack-1-ab.safetensors")))
    received = orders.decode(orders.encode(sent))
    assert (received.cause is Cause.DAMAGED_CHECKPOINT, received.checkpoint) == (True, "pack-1-ab.safetensors")


def test_a_run_resumed_on_new_code_records_both_versions_and_is_not_reused(db, serve, ended, tmp_path, monkeypatch):
    new, spec = provenance.fingerprint(), unique_spec("waits", 0, task=QUICK_TASK)
    monkeypatch.setenv("SCRIPTED_CODE", "old")
    serve()
    job = queue.submit(db, registration.register(db, spec).id).id
    until(lambda: curves.read(db, 1, "loss"))
    queue.pause(db)
    until(lambda: queue.get(db, job).activity == queue.PAUSED)
    monkeypatch.setenv("SCRIPTED_CODE", new)
    (tmp_path / "go").touch()
    queue.resume(db)
    ended(job)
    [resumed, whole] = (json.loads(db.column("SELECT environment FROM runs")[run])["code"] for run in (0, -1))
    assert resumed == {"fingerprint": f"old+{new}", "versions": [{"fingerprint": "old"}, {"fingerprint": new}]}
    assert whole == {"fingerprint": new}
    registration.register(db, spec | {"id": "again"})
    assert db.column("SELECT DISTINCT arm FROM runs WHERE experiment = 'again' AND outcome IS NULL") == ["base"]


def test_progress_never_falls_and_keeps_moving_when_the_estimate_or_the_attempt_starts_over(db, submit, monkeypatch):
    now, shown, job = [0.0], [], submit("a")
    monkeypatch.setattr(recorder, "time", SimpleNamespace(monotonic=lambda: now[0]))
    for reports in ([(10, 0.5, 10), (15, 0.6, 10), (20, 0.2, 80), (60, 0.6, 40)], [(61, 0, None), (70, 0.5, 9)]):
        with (claim := claims.take(db, job)).lock:
            recording = recorder.Recorder(claim)
            for now[0], fraction, left in reports:
                recording.record(orders.Progress("training", None, fraction, left))
                shown.append(queue.get(db, job).fraction)
            claim.put_back("Paused.")
    assert shown == pytest.approx([0.5, 0.667, 0.686, 0.843, 0.843, 0.922], abs=0.001)
