"""What a worker does with its jobs, with scripted trainer processes."""

import json
import math
from types import SimpleNamespace

import pytest

from graphstore.errors import InputError
from graphstore.storage import locks
from jobs.ledger import curves, registration, results
from jobs.queueing import attempts, claims, devices, inline, logs, queue, recorder, work_orders, worker
from jobs.queueing.recorder import Recorder
from jobs.queueing.trainers import watchdog
from jobs.reports import summaries
from kernel import orders, trainer
from kernel.engine import unfrozen
from kernel.training import hardware
from tests.faults import QUICK_TASK, until
from tests.kernel.pretend_gpu import pretend_gpu
from tests.samples import sample_spec

THREE_PACKS = {
    "arms": {name: {"mechanism": "core", "layers": [layer]} for layer, name in enumerate(["core", "b", "c"], 1)},
    "hypotheses": {"H1": {"arm": "core", "versus": "b"}},
}


def log_of(db, job_id):
    return "\n".join(logs.tail(db, job_id))


def test_a_failing_job_is_tried_three_times_keeps_its_traceback_and_lets_the_next_run(db, submit, serve, ended):
    failing, refused, fine = submit("raises"), submit("refuses"), submit("fine")
    serve()
    job = ended(failing)
    assert (job.state, job.attempts, job.cause) == ("failed", 3, "ZeroDivisionError: on purpose")
    assert "in misbehave" in job.error
    assert (ended(refused).attempts, ended(refused).cause) == (1, "The model has changed.")
    assert ended(fine).state == "done"


def test_a_pack_that_always_fails_costs_only_its_own_runs(db, submit, serve, ended):
    serve()
    assert ended(submit("core-raises", **THREE_PACKS)).state == "failed"
    assert db.column("SELECT DISTINCT arm FROM runs WHERE outcome IS NULL") == ["core"]


def test_crashes_and_kills_are_named_and_bounded(db, submit, serve, ended, monkeypatch):
    monkeypatch.setattr(claims, "MOST_FAILURES", 1)
    monkeypatch.setattr(claims, "MOST_KILLS", 2)
    serve()
    crashed, killed = ended(submit("crashes")), ended(submit("is-killed"))
    assert (crashed.state, crashed.attempts, killed.state, killed.attempts) == ("failed", 1, "failed", 2)
    assert "crashed (Segmentation fault)" in crashed.cause
    assert "in misbehave" in log_of(db, crashed.id)
    assert "killed from outside" in killed.cause


def test_a_hung_trainer_is_ended_and_one_that_is_silent_at_work_is_not(db, submit, serve, ended, monkeypatch):
    monkeypatch.setenv("KG_HANG_SECONDS", "1")
    monkeypatch.setattr(watchdog, "BUSY_FACTOR", 600)  # A trainer is also busy and silent while it starts.
    monkeypatch.setattr(claims, "MOST_FAILURES", 1)
    one_pack = {"arms": {"core": {"mechanism": "core"}}, "hypotheses": {"H1": {"arm": "core", "versus": "core:off"}}}
    hung, busy = submit("hangs", **one_pack), submit("compiles", **one_pack)
    serve(slots=2)
    assert ended(hung).cause == "The trainer hung: it did nothing for 1 s, and was ended."
    assert "in misbehave" in log_of(db, hung)
    assert (ended(busy).state, ended(busy).attempts) == ("done", 1)


def test_a_fault_in_the_verdicts_fails_the_job_only_after_its_training(db, submit, serve, ended, monkeypatch):
    job = submit("fine")
    monkeypatch.setattr(results, "settle", lambda *_: 1 / 0)
    serve()
    assert (ended(job).attempts, ended(job).cause) == (3, "ZeroDivisionError: division by zero")
    assert (queue.lacks_runs(db, "fine"), log_of(db, job).count(" takes ")) == (False, 1)


def test_a_diverged_run_is_a_result_and_is_not_tried_again(db, submit, serve, ended):
    serve()
    job = ended(submit("diverges"))
    assert (job.state, job.attempts) == ("done", 1)
    assert db.column("SELECT DISTINCT outcome FROM runs") == ["diverged"]
    assert math.isnan(curves.read(db, 1, "loss")[0][1])
    assert queue.submit(db, "diverges").id == job.id


def test_jobs_start_by_priority_and_then_in_order(db, submit, serve, ended):
    jobs = [submit("a"), submit("b", priority=5), submit("c", priority=9), submit("d", priority=5)]
    queue.set_priority(db, jobs[2], -1)
    serve()
    assert [ended(job).state for job in jobs] == ["done"] * 4
    assert db.column("SELECT experiment FROM runs GROUP BY experiment ORDER BY min(pack)") == ["b", "d", "a", "c"]


def test_packs_spread_over_the_free_devices_with_one_trainer_on_each(db, submit, serve, ended, tmp_path):
    serve(slots=3)
    with locks.take(tmp_path / "slot-1.lock"):  # another database's trainer
        job = submit("waits", **THREE_PACKS)
        until(lambda: len(queue.get(db, job).packs) == 2)
        arms = summaries.show(db, "waits")["arms"]
        assert sorted(arms[name]["runs"][0]["state"] for name in THREE_PACKS["arms"]) == ["queued", *["running"] * 2]
        later = submit("later")
        until(lambda: queue.get(db, later).activity == "waiting for a free device")
    assert ended(later).state == "done"
    (tmp_path / "go").touch()
    assert (ended(job).state, ended(job).attempts) == ("done", 1)
    used = map(json.loads, db.column("SELECT DISTINCT environment FROM runs"))
    assert sorted(environment["device"] for environment in used) == ["GPU-0", "GPU-1", "GPU-2"]


def test_pausing_and_stopping_checkpoint_and_spend_no_attempt(db, submit, serve, ended, tmp_path):
    stopping, job = serve(), submit("waits")
    until(lambda: curves.read(db, 1, "loss"))
    queue.pause(db)
    until(lambda: queue.get(db, job).activity == queue.PAUSED and not locks.is_held(tmp_path / "slot-0.lock"))
    queue.resume(db)
    until(lambda: len(curves.read(db, 1, "loss")) == 2)
    stopping.set()
    until(lambda: not worker.is_running(db))
    assert queue.get(db, job)[2:7] == ("queued", 0, 0, None, queue.NO_WORKER)
    assert db.column("SELECT max(step) FROM packs") == [2]
    assert len(list(db.beside("checkpoints").rglob("pack-*"))) == 1
    (tmp_path / "go").touch()
    serve()
    assert (ended(job).state, ended(job).attempts) == ("done", 1)


def test_a_cancel_frees_the_device_and_a_retry_goes_on(db, submit, serve, ended, tmp_path):
    serve()
    job, next_ = submit("waits"), submit("next")
    until(lambda: queue.get(db, job).packs)
    assert queue.cancel(db, job).state == "cancelled"
    assert ended(next_).state == "done"
    assert summaries.show(db, "waits")["hypotheses"]["H1"]["verdict"] is None
    (tmp_path / "go").touch()
    queue.retry(db, job)
    assert ended(job).state == "done"
    assert curves.read(db, 1, "loss") == [(1, 1.0)]


def test_a_gpu_that_others_fill_is_waited_for_and_a_model_too_large_fails(db, submit, serve, ended, monkeypatch):
    used = [7]
    monkeypatch.setattr(devices, "gpus", lambda: [devices.DeviceUsage("GPU 0", used[0] << 30, 8 << 30, 1, "GPU-0")])
    monkeypatch.setattr(claims, "MOST_FAILURES", 1)
    serve()
    job = submit("overflows")
    until(lambda: queue.get(db, job).activity == "waiting for GPU memory")
    assert queue.get(db, job).attempts == 0
    assert "Other programs hold the GPU's memory (7.0 GiB on GPU 0)" in log_of(db, job)
    used[0] = 0
    queue.resume(db)
    assert ended(job).cause.startswith("Out of memory. Use a smaller model")


def test_a_pack_that_does_not_fit_is_halved_until_it_does_at_the_cost_of_no_attempt(db, submit, serve, ended):
    serve()
    job = ended(submit("fits-two-runs"))
    assert (job.state, job.attempts) == ("done", 1)
    assert "The 6 runs of core and core-rewired do not fit in memory together" in log_of(db, job.id)
    assert db.column("SELECT count(*) FROM runs WHERE arm != 'base' GROUP BY pack ORDER BY min(id)") == [1, 2, 1, 2]


@pytest.mark.parametrize("progress", ["UPDATE packs SET step = 1", "UPDATE runs SET outcome = 'done' WHERE id = 1"])
def test_a_pack_with_work_to_lose_is_not_halved(db, register, progress):
    pack = work_orders.prepare(db, register("a")).packs[0]
    with db.write() as sql:
        sql.execute(progress)
    assert work_orders.halve(db, pack.id) is None
    assert work_orders.prepare(db, "a").packs[0] == pack


def test_what_a_killed_trainer_left_of_a_checkpoint_is_cleared(db, register):
    pack = work_orders.prepare(db, register("a")).packs[0]
    (drafts := db.own_folder("checkpoints") / f"pack-{pack.id}-drafts").mkdir(parents=True)
    (drafts / ".half").touch()
    work_orders.prepare(db, "a")
    assert not drafts.exists()


def test_an_inline_job_halves_a_pack_whose_unfrozen_weights_do_not_fit(db, register, monkeypatch):
    layer = 36_992  # weights in one of fresh-tiny's
    monkeypatch.setattr(hardware, "free_memory", lambda device: 2.5 * layer * unfrozen.CPU_BYTES_PER_WEIGHT)
    arms = {"core": {"mechanism": "pooled", "unfreeze": [2]}}
    assert inline.run(db, register("a", arms=arms, hypotheses={})).state == "done"
    assert db.column("SELECT count(*) FROM runs GROUP BY pack") == [1, 2]


def test_an_inline_job_on_a_small_card_halves_its_pack_and_finishes(db):
    task = QUICK_TASK | {"eval_items": 2}
    arms = {"a": {"mechanism": "none", "unfreeze": [0, 1, 2, 3], "steps": 1, "batch_size": 1}}
    spec = sample_spec(seeds=[0, 1, 2, 3], task=task, arms=arms)
    with pretend_gpu(10e6):  # the weights, moments and gradients of four runs take 9.5 MB, and the model more
        assert inline.run(db, registration.register(db, spec).id).state == "done"
    assert db.column("SELECT count(*) FROM runs GROUP BY pack") == [2, 2]


def test_another_disk_that_is_full_holds_up_only_its_job(db, submit, serve, ended, tmp_path, monkeypatch):
    monkeypatch.setattr(attempts, "DISK_RETRY_SECONDS", 600)  # It must not fall due while the next job runs.
    serve()
    job = submit("downloads")
    assert ended(submit("next")).state == "done"
    assert (queue.get(db, job).activity, queue.get(db, job).attempts) == (worker.FULL_DISK, 0)
    (tmp_path / "go").touch()
    queue.resume(db)
    assert ended(job).state == "done"


def test_a_worker_with_old_code_finishes_its_job_and_starts_no_other(db, submit, serve, ended, tmp_path):
    upgraded = []
    stopping, first = serve(slots=2, outdated=lambda: bool(upgraded)), submit("waits")
    until(lambda: queue.get(db, first).packs)
    upgraded.append(True)
    second = submit("second")
    until(lambda: "new code" in (queue.get(db, second).activity or ""))
    (tmp_path / "go").touch()
    until(lambda: not worker.is_running(db))
    assert (ended(first).state, queue.get(db, second).attempts, stopping.is_set()) == ("done", 0, False)


def test_a_worker_outlasts_a_file_that_it_cannot_make(db, submit, serve, ended):
    db.beside("jobs").touch()
    serve()
    job = submit("fine")
    until(lambda: "File exists" in (queue.get(db, job).activity or ""))
    db.beside("jobs").unlink()
    assert (ended(job).state, ended(job).attempts) == ("done", 1)


def test_a_job_whose_message_is_lost_still_runs(db, submit, serve, ended):
    job = submit("fine")
    assert json.loads(db.column("SELECT data FROM task")[0])  # JSON, and not a pickle
    with db.write() as sql:
        sql.execute("DELETE FROM task")
    serve()
    assert ended(job).state == "done"


def test_a_job_has_one_live_attempt_and_a_stale_one_writes_nothing(db, submit):
    job = submit("a")
    old = claims.take(db, job)
    assert claims.take(db, job) is None
    assert queue.get(db, job).state == "running"
    queue.cancel(db, job)
    queue.retry(db, job)
    assert claims.take(db, job) is None
    old.lock.close()
    with claims.take(db, job).lock, pytest.raises(claims.LostClaimError):
        Recorder(old).record(orders.Metrics([1], ["loss"], 1, [[[1.0]]]))
    assert not curves.read(db, 1, "loss")
    assert (queue.get(db, job).state, queue.get(db, job).activity) == ("queued", queue.NO_WORKER)


def test_the_curves_of_a_finished_run_stay_when_its_pack_trains_again(db, submit):
    job = submit("a")
    curves.append(db, [1], ["loss"], 1, [[[5.0]]])
    with db.write() as sql:
        sql.execute("UPDATE runs SET outcome = 'done' WHERE id = 1")
    with (claim := claims.take(db, job)).lock:
        Recorder(claim).record(orders.Metrics([1, 2], ["loss"], 1, [[[1.0]], [[2.0]]]))
    assert [curves.read(db, run, "loss") for run in (1, 2)] == [[(1, 5.0)], [(1, 2.0)]]


def test_looking_for_verdicts_keeps_to_its_share_of_the_time(db, submit, monkeypatch):
    now, settled = [0.0], []

    def slow(db, experiment):
        settled.append(now[0])
        now[0] += 3

    monkeypatch.setattr(recorder, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(recorder, "results", SimpleNamespace(record=lambda *result: None, settle=slow))
    with (claim := claims.take(db, submit("a"))).lock:
        recording = Recorder(claim)
        for run in (1, 2, 3):
            recording.record(orders.Finished(run, {}))
        for now[0] in (50, 200, 1000):
            recording.record(orders.Progress("training", None, 0.5, None))
    assert settled == [0, 200]


@pytest.mark.parametrize(("error", "state"), [(ZeroDivisionError, "failed"), (KeyboardInterrupt, "cancelled")])
def test_an_inline_job_raises_in_the_caller_and_is_not_left_for_a_worker(db, register, monkeypatch, error, state):
    def carry_out(order, emit):
        assert queue.latest(db, "a").state == "running"
        with pytest.raises(InputError, match="Job 1 is running a"):
            inline.run(db, "a")
        raise error

    monkeypatch.setattr(trainer, "carry_out", carry_out)
    with pytest.raises(error):
        inline.run(db, register("a"))
    assert queue.latest(db, "a").state == state
