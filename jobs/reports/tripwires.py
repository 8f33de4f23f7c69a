"""This module reads the tripwires that have fired, and gives each stored name a plain title."""

from collections import defaultdict

from graphstore.storage.database import Database
from jobs.reports.summary_types import FiredTripwire

INVALIDATING = ("diverged", "identical-arms", "dead-channel", "weak-control")  # the others undercut a verdict
TITLES = {
    "diverged": "training diverged",
    "identical-arms": "identical to another arm",
    "dead-channel": "the injection carries nothing",
    "weak-control": "its control changes too few answers",
    "follows-no-edge": "it follows no edge",
    "memorised": "memorised its training set",
    "side-channel": "a corrupted graph does as well",
    "air": "the graph makes no difference",
    "shortcut": "a rule with no model does as well",
    "collapsed": "the graph's signal is constant",
}


def fired(db: Database, experiment_id: str) -> list[FiredTripwire]:
    """Return those that have fired so far. An arm's diverged seeds, which are stored as they come, make one entry."""
    found: dict[object, FiredTripwire] = {}
    seeds: dict[str, list[str]] = defaultdict(list)
    for name, arm, subject, detail in db.rows(
        "SELECT name, arm, subject, detail FROM tripwires WHERE experiment = ? ORDER BY rowid", [experiment_id]
    ):
        if name == "diverged":
            seeds[arm].append(subject)
            subject, detail = "", f"Seed{'s' * (len(seeds[arm]) > 1)} {', '.join(seeds[arm])}. {detail}"
        found[name, arm, subject] = {"name": name, "arm": arm, "detail": detail, "invalidates": name in INVALIDATING}
    return list(found.values())


def title(name: str) -> str:
    """Say what a tripwire means, followed by the name that JSON, SQL and the manual know it by."""
    return f"{TITLES[name]} ({name})" if name in TITLES else name


def heading(wire: FiredTripwire) -> str:
    return f"{wire['arm']}: {title(wire['name'])}"


def sentence(wire: FiredTripwire) -> str:
    return f"{heading(wire)}. {wire['detail']}"
