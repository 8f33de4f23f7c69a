"""One attempt at a job: spread its packs over free devices, record what the trainers report, and say how it ended."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from graphstore.storage import disk
from graphstore.storage.database import is_full_disk
from jobs.ledger import results
from jobs.queueing import queue, work_orders
from jobs.queueing.claims import Claim, LostClaimError
from jobs.queueing.recorder import Recorder
from jobs.queueing.trainers import CROWDED, KILLED, Pool, Trainer
from jobs.queueing.worker import FULL_DISK
from kernel import orders, trainer
from kernel.failures import Failed

POLL_SECONDS = 0.05
GRACE_SECONDS = 60  # for a trainer to checkpoint when asked
DISK_RETRY_SECONDS = 15
GPU_RETRY_SECONDS = 60


class Attempt:
    def __init__(self, claim: Claim, stopping: Callable[[], bool] = lambda: False) -> None:
        self.claim, self.db, self.stopping = claim, claim.db, stopping
        self.packs: list[orders.Pack] = []
        self.failure: Failed | None = None
        self.failed_pack: int | None = None
        self.interruption: str | None = None

    def prepare(self) -> orders.WorkOrder:
        self.claim.log(f"Attempt {self.claim.job.attempts} at {self.claim.job.experiment}.")
        order = work_orders.prepare(self.db, self.claim.job.experiment, self.claim.log)
        self.packs, self.recorder = order.packs, Recorder(self.claim)
        return order

    def run(self, first: Trainer, pool: Pool) -> None:
        """Returns once every trainer has gone. `conclude` comes next."""
        try:
            with ExitStack() as stack:
                stack.callback(first.close)
                if (order := self.prepare()).packs:
                    trainers = [first]
                    while len(trainers) < work_orders.packs_that_train(order) and (another := pool.take()):
                        stack.callback(another.close)
                        trainers.append(another)
                    for one, share in zip(trainers, work_orders.spread(order, len(trainers)), strict=True):
                        self.claim.log(f"{one.name} takes packs {', '.join(str(pack.id) for pack in share.packs)}.")
                        one.start(share, self.claim.log_path)
                    self._follow(dict(enumerate(trainers)))
            results.settle(self.db, self.claim.job.experiment)  # an earlier attempt may have died just before this
        except LostClaimError:
            pass
        except Exception as error:
            self.blame(error)

    def blame(self, error: BaseException, number: int = 0) -> None:
        failure = trainer.failure(error)
        self._failed(replace(failure, message=f"{trainer.FULL_DISK}.") if is_full_disk(error) else failure, number)

    def _failed(self, failure: Failed, number: int) -> None:
        if self.failure is None:
            progress = self.recorder.progress.get(number) if self.packs else None
            self.failure, self.failed_pack = failure, progress.pack if progress else None

    def _follow(self, live: dict[int, Trainer]) -> None:
        """When one trainer fails, the others go on to the end of their shares."""
        deadline = None
        while live:
            time.sleep(POLL_SECONDS)
            self.claim.check()
            if deadline is None and (self.stopping() or queue.is_paused(self.db)):
                self.interruption = "The worker was stopped." if self.stopping() else "The queue was paused."
                deadline = time.monotonic() + GRACE_SECONDS
                for one in live.values():
                    one.stop()
            for number, one in list(live.items()):
                for event in one.poll():
                    if not isinstance(event, Failed):
                        self.recorder.record(event, number)
                    elif not self.interruption:
                        self._failed(event, number)
                # One that is loading, caching or scoring has nothing to save, and might not answer for minutes.
                if one.ended or (deadline and (number not in self.recorder.unsaved or time.monotonic() > deadline)):
                    live.pop(number).close()
                    self.recorder.ended(number)

    def conclude(self) -> None:
        """One transaction, so it can be tried again when the disk has room."""
        claim, failure = self.claim, self.failure
        left = any(run.id not in self.recorder.finished for pack in self.packs for run in pack.runs)
        with claim.write():
            if failure is None and not left:
                claim.finish()
            elif failure is None and self.interruption:
                claim.put_back(self.interruption)
            elif failure is None:
                claim.fail(Failed(f"{KILLED} before its work was done.", "", retry=True), killed=True)
            elif not self._postponed(failure) and not self.mended():
                self.db.connection.execute("UPDATE packs SET failures = failures + 1 WHERE id = ?", [self.failed_pack])
                claim.fail(failure, killed=failure.message.startswith(KILLED))

    def _postponed(self, failure: Failed) -> bool:
        """Wait out a failure that is not the job's own, at the cost of no attempt."""
        if failure.message.startswith(trainer.FULL_DISK):
            # The worker watches the database's disk. Any other, such as the model cache's, is tried now and then.
            seconds = DISK_RETRY_SECONDS if disk.has_room(self.db.path.parent) else 0
            self.claim.put_back(failure.message, waiting_for=FULL_DISK, seconds=seconds)
        elif failure.message.startswith(CROWDED):
            self.claim.put_back(failure.message, waiting_for="waiting for GPU memory", seconds=GPU_RETRY_SECONDS)
        else:
            return False
        return True

    def mended(self) -> bool:
        """Put the job back, at the cost of no attempt, if a change to one of its packs cures the failure."""
        assert self.failure
        message, cure = self.failure.message, None
        named = [pack.id for pack in self.packs if pack.checkpoint and Path(pack.checkpoint).name in message]
        with self.claim.write():
            if message.startswith(trainer.DAMAGED_CHECKPOINT) and named:
                cure = f"{message.partition(': ')[2]}. {work_orders.start_over(self.db, named[0])}"
            elif message.startswith(trainer.OUT_OF_MEMORY) and self.failed_pack is not None:
                cure = work_orders.halve(self.db, self.failed_pack)
            if cure:
                self.claim.put_back(cure)
        return bool(cure)
