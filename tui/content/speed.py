"""This module works out how far each run has come, and how fast it is seen to go."""

from collections import deque
from collections.abc import Mapping
from time import monotonic
from typing import NamedTuple

from jobs.ledger.curves import WARMUP
from kernel.specs.stored import StoredArm

WINDOW_SECONDS = 10


class Position(NamedTuple):
    warming_up: bool
    step: int
    steps: int


def position(arm: StoredArm, reached: Mapping[str, int]) -> Position:
    trained = [step for name, step in reached.items() if not name.startswith(WARMUP)]
    if reached and not trained:
        return Position(True, max(reached.values()), arm["traits"]["warmup_steps"])
    return Position(False, max(trained, default=0), arm["train"]["steps"])


class SpeedMeter:
    def __init__(self) -> None:
        self._seen: dict[int, deque[tuple[float, Position]]] = {}

    def observe(self, running: Mapping[int, Position]) -> dict[int, float]:
        """Return the steps a second of each run that has been seen to move twice in its present stage."""
        now, speeds = monotonic(), {}
        self._seen = {run: self._seen.get(run, deque()) for run in running}
        for run, at in running.items():
            seen = self._seen[run]
            if seen and (seen[-1][1].warming_up != at.warming_up or seen[-1][1].step > at.step):
                seen.clear()
            if at.step and (not seen or seen[-1][1] != at):
                seen.append((now, at))
            while len(seen) > 3 and now - seen[0][0] > WINDOW_SECONDS:
                seen.popleft()
            # The first sighting may have come long after its step, so the clock starts at the second.
            if len(seen) > 2 and at.step < at.steps:
                speeds[run] = (at.step - seen[1][1].step) / (seen[-1][0] - seen[1][0])
        return speeds
