import os
import sys
import threading
from contextlib import ExitStack
from itertools import count

import pytest

from graphstore.storage import locks
from jobs.database import connect
from jobs.ledger import registration
from jobs.queueing import queue, worker
from jobs.queueing.devices import Device
from jobs.queueing.dispatcher import Dispatcher
from jobs.queueing.trainers import local
from kernel import provenance
from tests.faults import QUICK_TASK, unique_spec, until


@pytest.fixture
def register(db):
    numbers = count()

    def register(name, **overrides):
        return registration.register(db, unique_spec(name, next(numbers), task=QUICK_TASK, **overrides)).id

    return register


@pytest.fixture
def submit(db, register):
    return lambda name, priority=None, **overrides: queue.submit(db, register(name, **overrides), priority).id


@pytest.fixture
def ended(db):
    return lambda job_id: until(lambda: (job := queue.get(db, job_id)).state not in queue.OPEN and job)


@pytest.fixture
def serve(db, monkeypatch, tmp_path):
    """Starts a worker in a thread, with scripted trainers on stand-ins for GPUs. Returns the event that stops it."""
    monkeypatch.setattr(local, "COMMAND", [sys.executable, "-P", "-m", "tests.queueing.scripted_trainer"])
    monkeypatch.setenv("PYTHONPATH", str(provenance.ROOT), prepend=os.pathsep)

    def work(stopping, path, slots, options):
        pool = local.LocalPool([Device(f"slot {i}", tmp_path / f"slot-{i}.lock", f"GPU-{i}") for i in range(slots)])
        with connect(path or db.path) as own, locks.take(worker.lock_path(own)) as lock:
            Dispatcher(own, pool, stopping, **options).serve(lock)

    with ExitStack() as stack:

        def start(slots=1, path=None, **options):
            thread = threading.Thread(target=work, args=[stopping := threading.Event(), path, slots, options])
            thread.start()
            stack.callback(thread.join)
            stack.callback(stopping.set)
            with connect(path or db.path) as served:
                until(lambda: worker.status(served).devices)
            return stopping

        yield start
