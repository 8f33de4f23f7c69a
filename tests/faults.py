"""Faults done to real worker and trainer processes. The tests run a few, and `benchmarks/faults.py` many."""

import gc
import itertools
import multiprocessing
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from random import Random

import psutil
import tomli_w

from graphstore.hashing import file_hash
from graphstore.storage import locks, maintenance, snapshots
from jobs.database import connect
from jobs.ledger import registration, weights
from jobs.queueing import inline, logs, queue, worker
from jobs.reports import summaries
from kg import cli
from tests.samples import sample_graph, sample_spec

KG = [sys.executable, "-P", "-m", "kg"]
QUICK_TASK = {"kind": "fact-qa", "train_items": 8}  # the fastest to register
VICTIMS = ("trainer", "worker", "both")


def until(condition, seconds=180):
    """The condition's first true value. The limit only keeps a broken queue from hanging its test."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} s: {condition.__code__}")
        time.sleep(0.01)
    return value


def until_file_times_move_on():
    """Many kernels give one modification time to all the files that are written within a few milliseconds."""
    with tempfile.TemporaryFile() as probe:
        made = os.fstat(probe.fileno()).st_mtime_ns
        until(lambda: os.utime(probe.fileno()) or os.fstat(probe.fileno()).st_mtime_ns > made)


def environment(folder):
    """Checkpoints come often, and trainers round as this process does, so that their results can be compared."""
    import torch

    return {
        "KG_CHECKPOINT_SECONDS": "0.1",
        "OMP_NUM_THREADS": str(torch.get_num_threads()),
        "KG_CACHE": str(folder / "cache"),
        "XDG_STATE_HOME": str(folder / "state"),
        "CUDA_VISIBLE_DEVICES": "",
    }


def recorded(db):
    """All that training leaves in a database, with runs named by experiment, arm and seed."""
    return {
        table: sorted(
            map(tuple, db.rows(f"SELECT experiment, arm, seed, {columns} FROM {table} JOIN runs ON id = run"))
        )
        for table, columns in {
            "metrics": "name, step, value",
            "results": "probe, metric, value",
            "scores": "probe, item, choice, options",
        }.items()
    } | {
        "verdicts": sorted(map(tuple, db.rows("SELECT experiment, hypothesis, verdict, difference FROM verdicts"))),
        "weights": weights_of(db),
    }


def weights_of(db):
    """A hash of each finished run's weights, read as `kg ask` reads them."""
    trained = "SELECT experiment, arm, seed, runs.id FROM runs JOIN packs ON packs.id = pack"
    runs = db.rows(f"{trained} WHERE outcome NOT NULL AND arm != 'base'")
    return sorted((*run, file_hash(weights.locate(db, run_id)[0])) for *run, run_id in runs)


def failed_checks(db):
    return [check for check in (*maintenance.check(db), weights.check(db)) if not check.passed]


def unique_spec(name, number, **overrides):
    """With seeds of its own, so that no other experiment's runs can stand in for its."""
    return sample_spec(id=name, seeds=[3 * number + i for i in range(3)], **overrides)


def new_database(folder):
    folder.mkdir(parents=True, exist_ok=True)
    db = connect(folder / "experiments.sqlite", create=True)
    snapshots.save(db, "sample", sample_graph())
    return db


class Lab:
    """A database that is kept supplied with work, for as long as faults are done to it."""

    def __init__(self, folder, steps):
        self.folder, self.steps, self.specs = folder, steps, []
        self.db, self.numbers = new_database(folder), itertools.count()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        worker.stop(self.db)
        self.db.close()

    def job(self):
        """The open job, which is a new experiment's if the last has ended."""
        if opened := [job for job in queue.listing(self.db) if job.state in queue.OPEN]:
            return opened[0]
        number = next(self.numbers)
        self.specs.append(unique_spec(f"sweep-{number}", number, train={"steps": self.steps}))
        return queue.submit(self.db, registration.register(self.db, self.specs[-1]).id)

    def checkpoint(self):
        """The file that the pack at work would resume from."""
        lacking = "SELECT pack FROM runs WHERE outcome IS NULL"
        unkept = "checkpoint NOT IN (SELECT checkpoint FROM weights)"
        names = self.db.column(
            f"SELECT checkpoint FROM packs WHERE checkpoint NOT NULL AND {unkept} AND id IN ({lacking})"
        )
        return self.db.own_folder("checkpoints") / names[0] if names else None

    def in_mid_run(self):
        """Returns the job once a live trainer has made a new checkpoint."""
        before = self.checkpoint()
        worker.start(self.db)
        until(lambda: self.job().state == "running" and self.checkpoint() not in (None, before))
        return self.job()

    def processes(self):
        own = psutil.Process(until(lambda: worker.pid(self.db)))
        return own, own.children()

    def kill(self, victim):
        """Returns what the job was doing, and the state that a reader saw once the processes had gone."""
        own, trainers = self.processes()
        while victim != "worker" and not trainers:
            self.job()
            time.sleep(0.01)
            own, trainers = self.processes()
        job = self.job()
        for process in {"trainer": trainers, "worker": [own], "both": [*trainers, own]}[victim]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if victim != "trainer":
            until(lambda: not worker.is_running(self.db) and not locks.is_held(queue.lock_path(self.db, job.id)))
        until(lambda: not any(map(is_alive, trainers)))
        return (job.activity or job.state).split()[0], queue.get(self.db, job.id).state

    def kill_at_random(self, count, seed, start_seconds):
        """Half the kills fall anywhere in a restart, and the rest anywhere in the second after a checkpoint."""
        rng, kills = Random(seed), []
        for victim in rng.sample(VICTIMS * -(-count // 3), count):
            self.job()
            worker.start(self.db)
            if start_seconds and rng.random() < 0.5:
                time.sleep(rng.uniform(0, start_seconds))
            else:
                self.in_mid_run()
                time.sleep(rng.uniform(0, 1 if start_seconds else 0.1))
            kills.append((victim, *self.kill(victim)))
        return kills

    def close_the_terminal(self):
        """Submit with --wait from a terminal, which starts the worker, and hang up. Returns the two's fates."""
        worker.stop(self.db)
        terminal, its_end = pty.openpty()
        command = [*KG, "jobs", "submit", self.job().experiment, "--wait", "--db", str(self.db.path)]
        waiting = subprocess.Popen(command, preexec_fn=lambda: os.login_tty(its_end))
        os.close(its_end)
        started = until(lambda: worker.pid(self.db))
        self.in_mid_run()
        os.close(terminal)
        code = waiting.wait(60)
        self.in_mid_run()
        return {"hung up": code == -signal.SIGHUP, "same worker": worker.pid(self.db) == started}

    def fill_the_disk(self, really=False):
        """Returns the job before, during and after. Unless `really`, the processes' files merely cannot grow."""
        before, filler = self.in_mid_run(), self.folder / "filler"
        own, trainers = self.processes()
        limits = own.rlimit(resource.RLIMIT_FSIZE)
        if really:
            with suppress(OSError), filler.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(1 << 16))
        else:
            for process in (own, *trainers):
                process.rlimit(resource.RLIMIT_FSIZE, (worker.RECORD_BYTES, limits[1]))
        until(lambda: worker.status(self.db).obstacle == worker.FULL_DISK)
        during = queue.get(self.db, before.id)
        filler.unlink(missing_ok=True)
        own.rlimit(resource.RLIMIT_FSIZE, limits)
        until(lambda: not worker.status(self.db).obstacle)
        self.in_mid_run()
        return before, during, queue.get(self.db, before.id)

    def _spoil(self, spoil):
        """Returns the log's line about it."""
        while worker.stop(self.db) or not self.checkpoint():
            if not self.checkpoint():
                self.in_mid_run()
        job = self.job()
        _, offset = logs.read(log := logs.path(self.db, job.id))
        spoil(self.checkpoint())
        worker.start(self.db)
        return until(lambda: [line for line in logs.read(log, offset)[0] if "from step 0" in line])[0]

    def damage_the_checkpoint(self):
        return self._spoil(lambda path: path.write_bytes(path.read_bytes()[:-100] + os.urandom(100)))

    def delete_the_caches(self):
        def delete(path):
            shutil.rmtree(path.parent)
            shutil.rmtree(os.environ["KG_CACHE"], ignore_errors=True)

        return self._spoil(delete)

    def cancel(self):
        """Returns the seconds until the device is free. The job is then retried."""
        job = self.in_mid_run()
        began = time.monotonic()
        queue.cancel(self.db, job.id)
        until(lambda: not locks.is_held(self.db.beside("cpu.lock")))
        seconds = time.monotonic() - began
        queue.retry(self.db, job.id)
        return seconds

    def finish(self):
        worker.start(self.db)
        until(lambda: all(job.state not in queue.OPEN for job in queue.listing(self.db)), 600)

    def audit(self, folder):
        """Let the work end, and compare it with the same experiments run undisturbed in `folder`."""
        self.finish()
        with new_database(folder) as calm:
            for spec in self.specs:
                inline.run(calm, registration.register(calm, spec).id)
            expected, found = recorded(calm), recorded(self.db)
        return {
            "experiments": len(self.specs),
            "jobs": [job.state for job in queue.listing(self.db)],
            "rows": {table: len(rows) for table, rows in found.items()},
            "tables that differ": [table for table in expected if expected[table] != found[table]],
            "failed checks": failed_checks(self.db),
        }


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def crowd(folder, submitters=32, readers=2):
    """All start at once on a file that does not exist. Each submits an experiment of its own, and a shared one."""
    folder.mkdir(parents=True, exist_ok=True)
    names = [f"own-{number}" for number in range(submitters)]
    for number, name in enumerate(["shared", *names]):
        small = {"task": QUICK_TASK, "arms": {"base": {"mechanism": "none"}}}
        spec = unique_spec(name, number, **small, hypotheses={"H1": {"arm": "base", "test": "at-most", "bound": 0.9}})
        (folder / f"{name}.toml").write_text(tomli_w.dumps(spec))
    # They are forked from a process that has registered a spec already, which saves each 3 s of imports.
    with new_database(folder / "rehearsal") as db:
        queue.submit(db, registration.register(db, spec).id)
    context = multiprocessing.get_context("fork")
    start, done = context.Barrier(submitters + readers), context.Event()
    writing = [context.Process(target=_submit, args=[folder, start, name]) for name in names]
    reading = [context.Process(target=_read, args=[folder, start, done]) for _ in range(readers)]
    for process in writing + reading:
        process.start()
    for process in writing:
        process.join()
    done.set()
    for process in reading:
        process.join()
    with connect(folder / "experiments.sqlite") as db:
        until(lambda: worker.status(db).devices)  # A submitter leaves before the worker has written to its log.
        ids = {job.experiment: job.id for job in queue.listing(db)}
        return {
            "exit codes": {process.exitcode for process in writing + reading},
            "jobs": len(queue.listing(db)),
            "wrong ids printed": [
                name for name in names if (folder / f"{name}.out").read_text() != f"{ids[name]}\n{ids['shared']}\n"
            ],
            "workers started": worker.log_path(db).read_text().count(" serves "),
            "mentions of locked": sum(
                path.read_text().count("locked") for path in [*folder.glob("*.err"), *folder.rglob("*.log")]
            ),
        }


def _submit(folder, start, name):
    gc.freeze()  # a collection would copy every page of the parent's
    start.wait()
    with new_database(folder) as db:
        sys.argv = ["kg", "jobs", "submit", f"{folder}/{name}.toml", f"{folder}/shared.toml", "--db", str(db.path)]
    with (folder / f"{name}.out").open("w") as out, (folder / f"{name}.err").open("w") as err:  # noqa: SIM117
        with redirect_stdout(out), redirect_stderr(err):
            cli.main()


def _read(folder, start, done):
    start.wait()
    until((folder / "experiments.sqlite").exists)
    while not done.wait(0.02):
        with connect(folder / "experiments.sqlite") as db:
            queue.listing(db)
            summaries.listing(db)
