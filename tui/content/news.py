"""What has happened since the last look, whichever page is open: jobs that ended, tripwires and NaNs."""

from rich.text import Text
from textual.notifications import SeverityLevel

from graphstore.storage.database import Database
from jobs.ledger import experiments
from jobs.queueing import queue, worker
from jobs.reports import summaries
from tui.content import alerts
from tui.text import ACCENT, BAD, GOOD, MUTED, WARNING, joined, line

Item = tuple[str, SeverityLevel]
MOST_ALERTS = 3  # at once; a pack of sixteen runs can diverge together


class News:
    def __init__(self) -> None:
        self.experiments: list[str] = []
        self._states: dict[int, str] | None = None
        self._alerts: dict[int, list[str]] = {}  # of the jobs that were open at the last look

    def read(self, db: Database) -> tuple[Text, list[Item]]:
        """The top bar's status, and the items to announce."""
        self.experiments = experiments.ids(db)
        jobs = queue.listing(db)
        states = {job.id: job.state for job in jobs}
        before, self._states = states if self._states is None else self._states, states
        told, self._alerts = self._alerts, {}
        items: list[Item] = []
        for job in jobs:
            ended = job.state not in queue.OPEN and job.state != before.get(job.id)
            if not (ended or job.state == "running" or job.id in told):
                continue
            found = [alert.plain for alert in alerts.of(db, summaries.show(db, job.experiment))]
            fresh = [alert for alert in found if alert not in told.get(job.id, ())]
            items += [(f"{job.experiment}: {alert}", "error") for alert in fresh[:MOST_ALERTS]]
            if job.state in queue.OPEN:
                self._alerts[job.id] = found
            elif job.state == "failed":
                items.append((f"{job.experiment} failed. Its log is in Queue (4).", "error"))
            elif job.state == "done":
                items.append((f"{job.experiment} is done. See Results (3).", "information"))
        return self._status(db, jobs), items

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
