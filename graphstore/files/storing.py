"""This module stores an imported graph and reports on it, in the same way for the command and for Python."""

from typing import Any

from graphstore.files import preview
from graphstore.files.importing import Imported
from graphstore.files.options import Progress
from graphstore.queries.stats import stats
from graphstore.storage import snapshots
from graphstore.storage.database import Database


def store(db: Database, name: str, imported: Imported, progress: Progress | None = None) -> None:
    """Point `name` at the graph. If it named another snapshot, a note is added to `imported`."""
    graph = imported.graph
    before = snapshots.names(db).get(name, graph.hash)
    snapshots.save(db, name, graph, progress and (lambda done, total: progress("Storing", done, total)))
    if before != graph.hash:
        imported.notes.append(
            f"{name} was {before[:12]} until now. That snapshot stays, for the experiments that use it."
        )


def report(name: str, imported: Imported, *, stored: bool) -> dict[str, Any]:
    """Return what `kg graph import --json` prints."""
    graph, notes, columns = imported
    examples = preview.examples(graph)
    return {"name": name, **stats(graph), "notes": notes, "columns": columns, "examples": examples, "stored": stored}
