"""Two experiments side by side, as plain data."""

from graphstore.storage.database import Database
from jobs.ledger import differences
from jobs.reports import summaries, tables
from jobs.reports.summaries import Summary
from kernel.specs.versions import without_traits


def compare(db: Database, first: str, second: str) -> Summary:
    """Wherever there is an `a` and a `b`, the side that lacks the thing has None."""
    a, b = summaries.show(db, first), summaries.show(db, second)

    def frozen(summary: Summary) -> Summary:
        inputs = {key: summary[key] for key in ("split", "snapshot", "question_set")}
        return {key: value for key, value in without_traits(summary["spec"]).items() if key != "id"} | inputs

    def paired(section: str, *keys: str) -> dict[str, Summary]:
        sides = {"a": a[section], "b": b[section]}
        return {
            name: {side: {key: own[name][key] for key in keys} if name in own else None for side, own in sides.items()}
            for name in a[section] | b[section]
        }

    return {
        "a": a["id"],
        "b": b["id"],
        "same_questions": all(a[key] == b[key] for key in ("question_set", "split")),
        "changes": differences.between(frozen(a), frozen(b)),
        "metrics": list(dict.fromkeys(tables.headline_metrics(a) + tables.headline_metrics(b))),
        "arms": paired("arms", "mean", "sd"),
        "hypotheses": paired("hypotheses", "verdict", "difference", "interval"),
        "tripwires": {"a": a["tripwires"], "b": b["tripwires"]},
    }
