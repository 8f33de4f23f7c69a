"""This module removes a graph's name, and its snapshot too unless something else uses that."""

from graphstore.errors import InputError, suggestion
from graphstore.storage import snapshots, staging
from graphstore.storage.database import Database
from jobs.wording import listed


def consequence(db: Database, name: str) -> str:
    """Say what removing the graph does. It refuses a name that is not a graph's."""
    if name not in (known := snapshots.names(db)):
        raise InputError(f"There is no graph named {name!r}. {suggestion(name, known)}")
    snapshot = f"Its snapshot {known[name][:12]}"
    if users := _users(db, name, known[name]):
        return f"{snapshot} stays, for {listed(users)}."
    return f"{snapshot} goes with it, since no experiment uses that."


def remove(db: Database, name: str) -> list[str]:
    """Return the experiments and other graphs for which its snapshot stays."""
    with staging.nothing_staged(db):
        with db.write() as sql:
            consequence(db, name)
            users = _users(db, name, digest := snapshots.resolve(db, name))
            sql.execute("DELETE FROM graphs WHERE name = ?", [name])
        snapshots.discard(db, [] if users else [digest])
    return users


def _users(db: Database, name: str, digest: str) -> list[str]:
    twins = [f"the graph {other}" for other, its in snapshots.names(db).items() if its == digest and other != name]
    return db.column("SELECT id FROM experiments WHERE snapshot = ? ORDER BY rowid", [digest]) + twins
