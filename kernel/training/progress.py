"""This module estimates how far a work order has come, and how long the rest will take."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kernel.orders import Emit, Progress

SECONDS_BETWEEN_REPORTS = 0.5
SECONDS_BEFORE_ESTIMATING = 2.0


class ProgressEstimator:
    """Work is planned in floating-point operations, by kind.

    A kind's speed is measured once it has begun, and until then taken to be the average so far.
    """

    def __init__(self, emit: Emit) -> None:
        self.emit = emit
        self.planned: dict[str, float] = defaultdict(float)
        self.done: dict[str, float] = defaultdict(float)
        self.spent: dict[str, float] = defaultdict(float)
        self.unplanned = 0.0  # work that cannot be planned yet, as a multiple of all that has been
        self.activity = ""
        self.pack: int | None = None
        self._began = self._marked = self._reported = time.monotonic()

    def announce(self, activity: str, pack: int | None = None) -> None:
        self.activity, self.pack = activity, pack
        self._marked = time.monotonic()
        self._report()

    @contextmanager
    def aside(self, activity: str) -> Iterator[None]:
        """Announce something that is done in the middle of something else."""
        before = self.activity
        self.announce(activity, self.pack)
        yield
        self.announce(before, self.pack)

    def counter(self, kind: str, cost: float) -> Callable[[int], None]:
        """Return a function to call with each count of units done, at `cost` operations a unit."""

        def advance(units: int) -> None:
            now = time.monotonic()
            self.done[kind] += units * cost
            self.spent[kind] += now - self._marked
            self._marked = now
            if now - self._reported >= SECONDS_BETWEEN_REPORTS:
                self._report()

        return advance

    def _report(self) -> None:
        self._reported = time.monotonic()
        spent, left = sum(self.spent.values()), None
        if spent >= SECONDS_BEFORE_ESTIMATING and (done := sum(self.done.values())):
            left = sum(
                max(0, planned - self.done[kind])
                * (self.spent[kind] / self.done[kind] if self.spent[kind] > 1 and self.done[kind] else spent / done)
                for kind, planned in self.planned.items()
            )
        elapsed = self._reported - self._began
        if left is not None:
            left += self.unplanned * (elapsed + left)
        self.emit(Progress(self.activity, self.pack, 0 if left is None else elapsed / (elapsed + left), left))
