"""This is the one training loop.

It reports every step, scores a pilot on the way, saves checkpoints and stops when asked.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from kernel.orders import Emit, Metrics, WorkOrder
from kernel.training.progress import ProgressEstimator

REPORT_SECONDS = 0.2
SLOW_CHECKPOINT_SECONDS = 3  # checkpoints that take longer come as much less often


class Job(NamedTuple):
    """This holds a work order, with the functions that report progress and say when to stop."""

    order: WorkOrder
    progress: ProgressEstimator
    emit: Emit
    stopping: Callable[[], bool]

    @classmethod
    def of(cls, order: WorkOrder, emit: Emit, stopping: Callable[[], bool]) -> Job:
        return cls(order, ProgressEstimator(emit), emit, stopping)


class Report(NamedTuple):
    first_step: int  # counted from 1
    values: Tensor  # [runs, names, steps]


class Stage(Protocol):
    """A stage is a fixed number of optimiser steps, for one run or for several at once."""

    steps: int
    done: int
    names: list[str]  # of the values that each step reports

    def run(self, last: int, stopping: Callable[[], bool], due: float) -> Iterator[Report]:
        """Train to step `last`, until `stopping()`, or until the monotonic clock is `due`."""

    def release(self) -> None:
        """Free whatever memory the next call to `run` can do without."""


class DevScore(NamedTuple):
    name: str
    of_each_run: Callable[[], list[float]]


def train(
    job: Job,
    stage: Stage,
    runs: Sequence[int],
    work: tuple[str, float],
    save: Callable[[], None],
    dev: DevScore | None = None,
) -> None:
    """Take a stage to its end, or to a stop. `work` is the kind of work that a step is, and how much of it."""
    job.progress.planned[work[0]] -= stage.done * work[1]
    advance = job.progress.counter(*work)
    checks = job.order.progress_checks if dev else 0
    stops = {stage.steps * (i + 1) // checks for i in range(checks)}
    due = time.monotonic() + job.order.checkpoint_seconds
    while stage.done < stage.steps and not job.stopping():
        last = min((stop for stop in stops if stop > stage.done), default=stage.steps)
        for report in stage.run(last, job.stopping, due):
            job.emit(Metrics(list(runs), stage.names, report.first_step, report.values.tolist()))
            advance(report.values.shape[2])
        if dev and stage.done in stops:
            stage.release()  # a step that only just fits leaves no room to score beside it
            job.emit(Metrics(list(runs), [dev.name], stage.done, [[[score]] for score in dev.of_each_run()]))
        if stage.done == stage.steps or job.stopping() or time.monotonic() >= due:
            began = time.monotonic()
            save()
            slowness = max(1, (time.monotonic() - began) / SLOW_CHECKPOINT_SECONDS)
            due = time.monotonic() + slowness * job.order.checkpoint_seconds
    stage.release()


def schedule(lengths: Tensor, seed: int, steps: int, size: int) -> Tensor:
    """Return each step's items, [steps, size]. They depend on the seed alone, so resuming needs only the step.

    An epoch sorts the items by length into `size` bands, and a batch takes one at random from each band.
    Every batch then has about the same number of tokens, and a fixed shape wastes next to nothing.
    """
    rng = np.random.default_rng([seed, size])
    batches = max(1, len(lengths) // size)
    epochs = [np.zeros((0, size), dtype=np.int64)]
    for _ in range(-(-steps // batches)):
        items = np.resize(rng.permutation(len(lengths)), batches * size)
        bands = items[np.argsort(lengths.numpy()[items], kind="stable")].reshape(size, batches)
        epochs.append(rng.permuted(bands, axis=1).T)
    return torch.from_numpy(np.concatenate(epochs)[:steps])
