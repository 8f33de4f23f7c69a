"""This module keeps curves up to date with the database, and averages and smooths them for a chart."""

from collections.abc import Iterable, Sequence

import numpy as np

from graphstore.storage.database import Database
from jobs.ledger import curves
from jobs.ledger.curves import Curve

Key = tuple[int, str]  # a run and a metric


class _GrowingCurve:
    """This curve has spare room behind it. A copy for each new point would leave every thread's heap holding one."""

    def __init__(self, curve: Curve) -> None:
        self.curve = self._room = curve

    def extend(self, new: Curve) -> None:
        had, size = len(self.curve.steps), len(self.curve.steps) + len(new.steps)
        if size > len(self._room.steps):
            self._room = Curve._make(np.pad(part, (0, size // 2 + size - had)) for part in self.curve)
        if size > had:
            self._room.steps[had:size], self._room.values[had:size] = new
            self.curve = Curve._make(part[:size] for part in self._room)


class CurveCache:
    """This holds only the curves that are on screen. Each refresh reads only the points that are new."""

    def __init__(self) -> None:
        self._curves: dict[Key, _GrowingCurve] = {}

    def refresh(self, db: Database, keys: Iterable[Key]) -> dict[Key, Curve]:
        self._curves = {key: self._extended(db, key) or _GrowingCurve(curves.arrays(db, *key)) for key in keys}
        return {key: growing.curve for key, growing in self._curves.items()}

    def _extended(self, db: Database, key: Key) -> _GrowingCurve | None:
        known = self._curves.get(key)
        if known is None or not len(known.curve.steps):
            return None
        # The last known point is read again: if it has gone or changed, the run went back to a checkpoint.
        new = curves.arrays(db, *key, after=int(known.curve.steps[-1]) - 1)
        pairs = zip(known.curve, new, strict=True)
        if not all(np.array_equal(old[-1:], now[:1], equal_nan=True) for old, now in pairs):
            return None
        known.extend(Curve(new.steps[1:], new.values[1:]))
        return known


def mean(seeds: Sequence[Curve]) -> Curve:
    """Average each step over the seeds that have reached it. One NaN gives NaN, so divergence is never hidden."""
    steps = max((curve.steps for curve in seeds), key=len)
    aligned = all(np.array_equal(curve.steps, steps[: len(curve.steps)]) for curve in seeds)
    if not aligned:
        steps = np.unique(np.concatenate([curve.steps for curve in seeds]))
    total, count = np.zeros(len(steps)), np.zeros(len(steps))
    with np.errstate(invalid="ignore", over="ignore"):
        for curve in seeds:
            places = slice(len(curve.steps)) if aligned else np.searchsorted(steps, curve.steps)
            total[places] += curve.values
            count[places] += 1
    return Curve(steps, total / count)


def smoothed(curve: Curve, window: int) -> Curve:
    """Take the mean of the last `window` finite points. The others stay as they are, to be marked."""
    finite = np.isfinite(curve.values)
    if window <= 1 or not finite.any():
        return curve
    # Sums restart in each stretch of `window` points. One running sum would lose all that follows a huge spike.
    count = int(finite.sum())
    stretches = np.append(curve.values[finite], np.zeros(-count % window)).reshape(-1, window) / window
    sums = stretches.cumsum(1)
    sums[1:, :-1] += stretches[:-1, :0:-1].cumsum(1)[:, ::-1]
    sums[0] *= window / np.arange(1, window + 1)
    values = curve.values.copy()
    values[finite] = sums.ravel()[:count]
    return Curve(curve.steps, values)
