"""What a watcher must see at once: tripwires, and values that are not finite."""

from graphstore.database import Database
from jobs.ledger import curves
from jobs.ledger.summaries import Summary


def of(db: Database, summary: Summary) -> list[str]:
    """A NaN is in the curves long before its run ends and the `diverged` tripwire can fire."""
    alerts = []
    for arm in summary["spec"]["arms"]:
        for run in summary["arms"][arm]["runs"]:
            if run["state"] not in ("done", "diverged") and (broken := curves.first_not_finite(db, run["id"])):
                name, step, value = broken
                shown = "NaN" if value != value else value
                alerts.append(f"{arm}, seed {run['seed']}: {name} became {shown} at step {step:,}")
    return alerts + [f"{wire['name']} ({wire['arm']}): {wire['detail']}" for wire in summary["tripwires"]]
