"""This module writes what trainers report into the database. Nothing else writes it."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from graphstore.storage import sharing
from jobs.ledger import curves, results, weights
from jobs.queueing.claims import Claim
from kernel import orders

# Looking for verdicts reads every result so far. In a sweep of thousands of runs, it keeps to this much of the time.
SETTLING_SECONDS = 2.0
SETTLING_SHARE = 0.01
NEARLY_DONE = 0.99  # Only a job that is done shows 100%.


class Recorder:
    """This class records one attempt's events.

    With several trainers, each has a number, and the job's progress sums theirs up.
    """

    def __init__(self, claim: Claim) -> None:
        self.claim, self.db = claim, claim.db
        self.environments: dict[int, dict[str, Any]] = defaultdict(dict)
        self.progress: dict[int, orders.Progress] = {}
        self.unsaved: set[int] = set()  # trainers that have steps past their last checkpoint
        self.unsettled, self.settling, self.began = False, 0.0, time.monotonic()
        self.fraction, self.advanced = claim.job.fraction, self.began
        self.finished = set(
            self.db.column("SELECT id FROM runs WHERE experiment = ? AND outcome IS NOT NULL", [claim.job.experiment])
        )

    def record_all(self, events: Iterable[orders.Event], trainer: int) -> None:
        """Record events in order. Responses can come by thousands, so those that came together are one write."""
        for together, some in groupby(events, lambda event: isinstance(event, orders.Responded)):
            if together:
                responses = {
                    k: v for each in some if isinstance(each, orders.Responded) for k, v in each.responses.items()
                }
                self.record(orders.Responded(responses), trainer)
            else:
                for event in some:
                    self.record(event, trainer)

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
                self._checkpoint(event, self.environments[trainer])
                self.unsaved.discard(trainer)
            case orders.Responded():
                self._responses(event)
                self.unsaved.add(trainer)  # It is given time to collect the responses that it has asked for.
            case orders.Finished() if event.run not in self.finished:
                self._result(event, self.environments[trainer])
        if self.unsettled and self.settling < SETTLING_SECONDS + SETTLING_SHARE * (time.monotonic() - self.began):
            self._settle()

    def _result(self, event: orders.Finished, environment: dict[str, Any]) -> None:
        self.claim.update("stalls = 1")
        [[checkpoint, earlier_code]] = self.db.rows(
            "SELECT checkpoint, code FROM runs LEFT JOIN packs ON packs.id = pack WHERE runs.id = ?", [event.run]
        )
        if checkpoint:  # This comes first, so that no run has a result while its weights could still be lost.
            weights.keep(self.db, checkpoint)
        if len(versions := _code_versions(earlier_code, environment)) > 1:
            # No code has this fingerprint, so the run is never reused as the work of one version.
            mixed = "+".join(version["fingerprint"] for version in versions)
            environment = environment | {"code": environment["code"] | {"fingerprint": mixed, "versions": versions}}
        results.record(self.db, event, environment)  # It keeps only a run's first result.
        self.finished.add(event.run)
        self.unsettled = True

    def _responses(self, event: orders.Responded) -> None:
        if rows := [(self.claim.job.experiment, key, json.dumps(each)) for key, each in event.responses.items()]:
            with self.claim.write():
                self.db.connection.executemany("INSERT OR IGNORE INTO responses VALUES (?, ?, ?)", rows)
                self.claim.update("stalls = 1")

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
            estimates = [one.seconds_left for one in each if one.seconds_left is not None]
            left = max(estimates) if len(estimates) == len(each) else None
            self.claim.update(
                "activity = ?, packs = ?, fraction = ?, seconds_left = ?",
                activity,
                json.dumps([one.pack for one in each if one.pack is not None]),
                self._advance(min(one.fraction for one in each), left),
                left,
            )

    def _advance(self, reported: float, seconds_left: float | None) -> float:
        """Return the job's share done, which never falls, although a trainer's estimate can and a retry starts at 0.

        When the estimate falls, what is left of the bar is spread over the time that is left, so that it still moves.
        """
        earlier_attempts, paced, now = self.claim.job.fraction, self.fraction, time.monotonic()
        if seconds_left:
            elapsed = now - self.advanced
            paced += (1 - paced) * elapsed / (elapsed + seconds_left)
        self.advanced = now
        reached = max(paced, earlier_attempts + (1 - earlier_attempts) * reported)
        self.fraction = max(self.fraction, min(reached, NEARLY_DONE))
        return self.fraction

    def _metrics(self, event: orders.Metrics) -> None:
        """Record curves. A pack trains whole, so it may take a run along whose curves are recorded already."""
        new = [index for index, run in enumerate(event.runs) if run not in self.finished]
        runs, values = [event.runs[i] for i in new], [event.values[i] for i in new]
        with self.claim.write():
            curves.append(self.db, runs, event.names, event.first_step, values)

    def _checkpoint(self, event: orders.Checkpointed, environment: dict[str, Any]) -> None:
        sharing.share(path := Path(event.path))
        with self.claim.write():
            [[earlier, code]] = self.db.rows("SELECT checkpoint, code FROM packs WHERE id = ?", [event.pack])
            if earlier == path.name:
                return
            self.db.connection.execute(
                "UPDATE packs SET checkpoint = ?, warmup_step = ?, step = ?, code = ? WHERE id = ?",
                [path.name, event.warmup_step, event.step, json.dumps(_code_versions(code, environment)), event.pack],
            )
            self.claim.update("stalls = 1")
        if earlier:
            path.with_name(earlier).unlink(missing_ok=True)


def _code_versions(earlier: str | None, environment: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the versions of the code that a pack's row lists, and then the trainer's own if it is a new one."""
    versions: list[dict[str, Any]] = json.loads(earlier or "[]")
    own = environment.get("code")
    return [*versions, own] if own and all(own["fingerprint"] != each["fingerprint"] for each in versions) else versions
