"""An alert is something that a user must see at once: a tripwire, or a value that is not finite."""

from rich.text import Text

from graphstore.storage.database import Database
from jobs.ledger import curves
from jobs.reports import summaries
from jobs.reports.summary_types import ExperimentSummary
from tui.content import summary_text
from tui.text import BAD, line


def current(db: Database, summary: ExperimentSummary) -> list[Text]:
    """A NaN is in the curves long before its run ends and the `diverged` tripwire can fire."""
    alerts = []
    for arm, run in summaries.runs_of(summary):
        if run["state"] not in ("done", "diverged") and (broken := curves.first_not_finite(db, run["id"])):
            name, step, value = broken
            shown = "NaN" if value != value else value
            alerts.append(line(f"⚠ {arm}, seed {run['seed']}: {name} became {shown} at step {step:,}", BAD))
    gravest_first = sorted(summary["tripwires"], key=lambda wire: not wire["invalidates"])
    return [*alerts, *map(summary_text.tripwire, gravest_first)]
