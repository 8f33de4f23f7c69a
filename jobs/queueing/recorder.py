"""The only writer of what trainers report."""

import json
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from jobs.ledger import curves, results
from jobs.queueing.claims import Claim
from kernel import orders

# Looking for verdicts reads every result so far. In a sweep of thousands of runs, it keeps to this much of the time.
SETTLING_SECONDS = 2.0
SETTLING_SHARE = 0.01


class Recorder:
    """One attempt's events. With several trainers, each has a number, and the job's progress sums up theirs."""

    def __init__(self, claim: Claim) -> None:
        self.claim, self.db = claim, claim.db
        self.environments: dict[int, dict[str, Any]] = defaultdict(dict)
        self.progress: dict[int, orders.Progress] = {}
        self.unsaved: set[int] = set()  # trainers that have steps past their last checkpoint
        self.unsettled, self.settling, self.began = False, 0.0, time.monotonic()
        self.finished = set(
            self.db.column("SELECT id FROM runs WHERE experiment = ? AND outcome IS NOT NULL", [claim.job.experiment])
        )

    def record(self, event: orders.Event, trainer: int = 0) -> None:
        match event:
            case orders.Started() if event.environment != self.environments[trainer]:
                self.environments[trainer] = event.environment
                self.claim.log(f"Training on {event.environment['device']} in {event.environment['precision']}.")
            case orders.Progress():
                self._progress(event, trainer)
            case orders.Metrics():
                self._metrics(event)
                self.unsaved.add(trainer)
            case orders.Checkpointed():
                self._checkpoint(event)
                self.unsaved.discard(trainer)
            case orders.Finished() if event.run not in self.finished:
                self.claim.update("stalls = 1")
                results.record(self.db, event, self.environments[trainer])  # which keeps only a run's first result
                self.finished.add(event.run)
                self.unsettled = True
        if self.unsettled and self.settling < SETTLING_SECONDS + SETTLING_SHARE * (time.monotonic() - self.began):
            self._settle()

    def _settle(self) -> None:
        began = time.monotonic()
        # A fault here must not stop the training. It is reported when the attempt settles again, at its end.
        with suppress(Exception):
            results.settle(self.db, self.claim.job.experiment)
        self.unsettled, self.settling = False, self.settling + time.monotonic() - began

    def ended(self, trainer: int) -> None:
        self._progress(orders.Progress("", None, 1, 0), trainer)

    def _progress(self, event: orders.Progress, trainer: int) -> None:
        before = self.progress.get(trainer)
        if event.activity and (before is None or before.activity != event.activity):
            self.claim.log(f"{event.activity[0].upper()}{event.activity[1:]}.")
        self.progress[trainer] = event
        each = self.progress.values()
        if activity := "; ".join(dict.fromkeys(one.activity for one in each if one.activity)):
            left = [one.seconds_left for one in each if one.seconds_left is not None]
            self.claim.update(
                "activity = ?, packs = ?, fraction = ?, seconds_left = ?",
                activity,
                json.dumps([one.pack for one in each if one.pack is not None]),
                min(one.fraction for one in each),
                max(left) if len(left) == len(each) else None,
            )

    def _metrics(self, event: orders.Metrics) -> None:
        """A pack trains whole, so it may take a run along whose curves are recorded already."""
        new = [index for index, run in enumerate(event.runs) if run not in self.finished]
        runs, values = [event.runs[i] for i in new], [event.values[i] for i in new]
        with self.claim.write():
            curves.append(self.db, runs, event.names, event.first_step, values)

    def _checkpoint(self, event: orders.Checkpointed) -> None:
        path = Path(event.path)
        with self.claim.write():
            [earlier] = self.db.column("SELECT checkpoint FROM packs WHERE id = ?", [event.pack])
            if earlier == path.name:
                return
            self.db.connection.execute(
                "UPDATE packs SET checkpoint = ?, warmup_step = ?, step = ? WHERE id = ?",
                [path.name, event.warmup_step, event.step, event.pack],
            )
            self.claim.update("stalls = 1")
        if earlier:
            path.with_name(earlier).unlink(missing_ok=True)
