"""How soon the everyday commands answer, and how fast metrics are recorded: `python -m benchmarks.commands`."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.graphs import seconds
from graphstore.storage import snapshots
from jobs.database import connect
from jobs.ledger import curves, registration
from jobs.queueing import inline, queue, worker
from jobs.queueing.recorder import Recorder
from tests.samples import sample_graph, sample_spec

COMMAND_SECONDS = 0.35
POINTS_PER_SECOND = 100_000
SHARE = 0.02
TRIES = 7
NAMES = ["loss", "grad_norm", "gate/8", "gate/12", "gate/16"]


def command(db, *arguments, each_time=lambda attempt: ()):
    times = []
    for attempt in range(TRIES):
        began = time.perf_counter()
        line = [Path(sys.executable).with_name("kg"), "--db", db.path, *arguments, *each_time(attempt)]
        subprocess.run(line, check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    print(f"kg {' '.join(arguments)}: {statistics.median(times):.2f} s (target {COMMAND_SECONDS})")


def recording(db, runs, steps):
    """In events of `steps` steps, as a trainer sends them five times a second. Each is synced to disk."""
    values, first = [[[0.5] * steps] * len(NAMES)] * len(runs), db.column("SELECT max(step) + 1 FROM metrics")[0]
    events, began = 2000 // steps, time.perf_counter()
    for event in range(events):
        curves.append(db, runs, NAMES, first + event * steps, values)
    took = time.perf_counter() - began
    rate = events * steps * len(runs) * len(NAMES) / took
    print(
        f"Recording {len(runs)} runs × {steps} steps at a time: {rate:,.0f} "
        f"points/s (target {POINTS_PER_SECOND:,}), {1000 * took / events:.1f} ms an event"
    )


def share_of_training(db):
    """Every event of a real sweep is recorded at once, in the trainer's own process, and the two are timed apart."""
    spec = sample_spec(id="longer", seeds=[0, 1, 2, 3], train={"steps": 300, "batch_size": 16})
    record, spent = Recorder.record, []

    def timed(*arguments):
        spent.append(seconds(lambda: record(*arguments)))

    registration.register(db, spec)
    with patch.object(Recorder, "record", timed):
        whole = seconds(lambda: inline.run(db, spec["id"]))
    print(f"Recording took {sum(spent) / whole:.1%} of a {whole:.0f} s sweep of a tiny model (target {SHARE:.0%})")


def main():
    with tempfile.TemporaryDirectory() as folder, connect(Path(folder) / "experiments.sqlite", create=True) as db:
        snapshots.save(db, "sample", sample_graph())
        inline.run(db, registration.register(db, sample_spec(seeds=[0, 1, 2, 3])).id, lambda event: None)
        for attempt in range(TRIES):
            registration.register(db, sample_spec(id=f"new-{attempt}", train={"steps": 5 + attempt}))
        share_of_training(db)
        queue.pause(db)
        worker.start(db)
        try:
            command(db, "--help")
            command(db, "jobs", "list")
            command(db, "exp", "show", "tiny")
            command(db, "jobs", "submit", each_time=lambda attempt: [f"new-{attempt}"])
        finally:
            worker.stop(db)
        for steps in (20, 200):
            recording(db, db.column("SELECT id FROM runs WHERE experiment = 'tiny'"), steps)


if __name__ == "__main__":
    main()
