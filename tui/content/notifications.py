"""This module finds what to announce on whichever page is open: jobs that ended, tripwires and NaNs."""

from typing import NamedTuple

from rich.text import Text
from textual.notifications import SeverityLevel

from graphstore.storage.database import Database
from jobs.ledger import experiments
from jobs.queueing import queue, worker
from jobs.reports import summaries
from tui.content import alerts
from tui.text import ACCENT, BAD, GOOD, MUTED, WARNING, joined, line

Message = tuple[str, SeverityLevel]
MOST_ALERTS = 3  # at once; sixteen runs that train together can diverge together


class Update(NamedTuple):
    status: Text  # for the top bar
    messages: list[Message]
    job_ended: bool


class JobWatcher:
    def __init__(self) -> None:
        self.experiments: list[str] = []
        self._states: dict[int, str] | None = None
        self._alerts: dict[int, list[str]] = {}  # of the jobs that were open at the last call

    def read(self, db: Database) -> Update:
        """Return what has happened since the last call."""
        self.experiments = experiments.ids(db)
        jobs = queue.listing(db)
        states = {job.id: job.state for job in jobs}
        before, self._states = states if self._states is None else self._states, states
        told, self._alerts = self._alerts, {}
        messages: list[Message] = []
        ended = {job.id for job in jobs if job.state not in queue.OPEN and job.state != before.get(job.id)}
        for job in jobs:
            if not (job.id in ended or job.state == "running" or job.id in told):
                continue
            found = [alert.plain for alert in alerts.current(db, summaries.show(db, job.experiment))]
            fresh = [alert for alert in found if alert not in told.get(job.id, ())]
            messages += [(f"{job.experiment}: {alert}", "error") for alert in fresh[:MOST_ALERTS]]
            if job.state in queue.OPEN:
                self._alerts[job.id] = found
            elif job.state == "failed":
                messages.append((f"{job.experiment} failed. Its log is in Queue (4).", "error"))
            elif job.state == "done":
                messages.append((f"{job.experiment} is done. See Results (3).", "information"))
            else:
                messages.append((f"{job.experiment} was cancelled.", "information"))
        return Update(self._status(db, jobs), messages, bool(ended))

    def _status(self, db: Database, jobs: list[queue.Job]) -> Text:
        """The most urgent comes first, since a narrow terminal cuts the rest."""
        count = sum(map(len, self._alerts.values()))
        running = [job for job in jobs if job.state == "running"]
        if running:
            state = line(f"running {running[0].fraction:.0%}", ACCENT)
        elif queue.is_paused(db):
            state = line("paused", WARNING)
        elif worker.is_running(db):
            state = line("worker idle", GOOD)
        else:
            state = line("no worker", WARNING if any(job.state in queue.OPEN for job in jobs) else MUTED)
        return joined([line(f"⚠ {count}", f"bold {BAD}") if count else "", state, line(db.path.name, MUTED)])
