"""This module runs one attempt at a job.

It spreads the work over free devices, records what they report, and recovers or ends.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from graphstore.storage import disk
from graphstore.storage.database import MovedError, is_full_disk
from jobs.ledger import results, weights
from jobs.queueing import queue, work_orders
from jobs.queueing.claims import Claim, LostClaimError
from jobs.queueing.recorder import Recorder
from jobs.queueing.trainers import Pool, Trainer
from jobs.queueing.worker import FULL_DISK
from kernel import failures, orders
from kernel.failures import Cause, Failed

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
        """Train, and return once every trainer has gone. `conclude` comes next."""
        try:
            with ExitStack() as stack:
                stack.callback(first.close)
                if (order := self.prepare()).packs:
                    trainers = [first]
                    most = work_orders.packs_that_train(order) if pool.spreads_jobs else 1
                    while len(trainers) < most and (another := pool.take()):
                        stack.callback(another.close)
                        trainers.append(another)
                    for one, share in zip(trainers, work_orders.spread(order, len(trainers)), strict=True):
                        runs = work_orders.describe(self.db, *(pack.id for pack in share.packs))
                        self.claim.log(f"{one.name} takes {runs}.")
                        one.start(share, self.claim.log_path)
                    self._follow(dict(enumerate(trainers)))
            self.settle()
        except LostClaimError, MovedError:
            pass
        except Exception as error:
            self.blame(error)

    def settle(self) -> None:
        """Keep the weights and write the verdicts, which an earlier attempt may have died just before doing."""
        weights.keep_all(self.db, self.claim.job.experiment)
        results.settle(self.db, self.claim.job.experiment)

    def blame(self, error: BaseException) -> None:
        """Take an error in this process as the attempt's failure."""
        failure = failures.from_error(error)
        self._failed(
            Failed("The disk is full.", failure.traceback, Cause.FULL_DISK) if is_full_disk(error) else failure
        )

    def _failed(self, failure: Failed, number: int = 0) -> None:
        if self.failure is None:
            progress = self.recorder.progress.get(number) if self.packs else None
            self.failure, self.failed_pack = failure, progress.pack if progress else None

    def _follow(self, live: dict[int, Trainer]) -> None:
        """Record events until all trainers end. When one fails, the others go on to the end of their shares."""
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
                events = one.poll()
                self.recorder.record_all((event for event in events if not isinstance(event, Failed)), number)
                for event in events:
                    if isinstance(event, Failed) and not self.interruption:
                        self._failed(event, number)
                # One that is loading, caching or scoring has nothing to save, and might not answer for minutes.
                if one.ended or (deadline and (number not in self.recorder.unsaved or time.monotonic() > deadline)):
                    live.pop(number).close()
                    self.recorder.ended(number)

    def conclude(self) -> None:
        """Record how the attempt ended. It is one transaction, so it can be tried again when the disk has room."""
        claim, failure = self.claim, self.failure
        left = any(run.id not in self.recorder.finished for pack in self.packs for run in pack.runs)
        with claim.write():
            if failure is None and not left:
                claim.finish()
            elif failure is None and self.interruption:
                claim.put_back(self.interruption)
            elif failure is None:
                claim.fail(Failed("The trainer was killed before its work was done.", cause=Cause.KILLED))
            elif not self._postponed(failure) and not self.mended():
                self.db.connection.execute("UPDATE packs SET failures = failures + 1 WHERE id = ?", [self.failed_pack])
                claim.fail(failure)

    def _postponed(self, failure: Failed) -> bool:
        """Wait out a failure that is not the job's own, at the cost of no attempt."""
        if failure.cause is Cause.FULL_DISK:
            # The worker watches the database's disk. Any other, such as the model cache's, is tried now and then.
            seconds = DISK_RETRY_SECONDS if disk.has_room(self.db.path.parent) else 0
            self.claim.put_back(failure.message, waiting_for=FULL_DISK, seconds=seconds)
        elif failure.cause is Cause.CROWDED_GPU:
            self.claim.put_back(failure.message, waiting_for="waiting for GPU memory", seconds=GPU_RETRY_SECONDS)
        else:
            return False
        return True

    def mended(self) -> bool:
        """Put the job back, at the cost of no attempt, if a change to one of its packs cures the failure."""
        assert self.failure
        failure, cure = self.failure, None
        named = [pack.id for pack in self.packs if pack.checkpoint and Path(pack.checkpoint).name == failure.checkpoint]
        with self.claim.write():
            if failure.cause is Cause.DAMAGED_CHECKPOINT and named:
                cure = f"{failure.message} {work_orders.start_over(self.db, named[0])}"
            elif failure.cause is Cause.OUT_OF_MEMORY and self.failed_pack is not None:
                cure = work_orders.halve(self.db, self.failed_pack)
            if cure:
                self.claim.put_back(cure)
        return bool(cure)
