"""This module stores graphs in the database. A snapshot is named by the hash of its content and never changes.

A snapshot is staged in short transactions and published by the last, so a large one neither holds up a worker
nor is ever seen half-written.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any

from graphstore.errors import InputError, suggestion
from graphstore.hashing import canonical_json
from graphstore.records import Claim, Node, Relation, Source
from graphstore.storage import locks
from graphstore.storage.database import Database

if TYPE_CHECKING:
    from graphstore.graph import Graph

CANONICAL = "canonical"
CHUNK = 20_000  # One transaction holds this many rows.
MOST_PARAMETERS = 999  # SQLite before 3.32 takes no more in a statement.
SHORTEST_HASH = 8
COLUMNS = {
    "sources": Source._fields,
    "relations": Relation._fields,
    "claims": Claim._fields,
    "nodes": Node._fields,
    "edges": ("head", "relation", "tail", "claim"),
}
JSON_COLUMNS = {"aliases", "sources", "sides", "lenses", "attributes", "heads", "tails"}


def save(db: Database, name: str | None, graph: Graph, progress: Callable[[int, int], None] | None = None) -> None:
    """Store the graph unless it is there already, and point any `name` at it. `progress` gets rows done and in all."""
    if name is not None:
        check_name(name)
    digest = graph.hash
    # One save at a time, so whatever is unpublished was left by a process that died.
    with locks.exclusive(db.beside("graphs.lock")):
        _discard_unpublished(db)
        try:
            if not db.row("SELECT 1 FROM snapshots WHERE hash = ?", [digest]):
                _stage(db, graph, progress)
            with db.write() as sql:
                sql.execute("UPDATE snapshots SET published = 1 WHERE hash = ? AND NOT published", [digest])
                if name is not None:
                    point = "INSERT OR REPLACE INTO graphs SELECT ?, id FROM snapshots WHERE hash = ?"
                    sql.execute(point, [name, digest])
        finally:
            _discard_unpublished(db)


def _stage(db: Database, graph: Graph, progress: Callable[[int, int], None] | None) -> None:
    with db.write() as sql:
        snapshot = sql.execute(
            "INSERT INTO snapshots (hash, nodes, edges, relations) VALUES (?, ?, ?, ?)",
            [graph.hash, len(graph.nodes), len(graph.edges), len(graph.relations)],
        ).lastrowid
    done, total = 0, sum(len(getattr(graph, table)) for table in COLUMNS)
    for table, columns in COLUMNS.items():
        width, row = len(columns) + 1, f"({snapshot}{', ?' * (len(columns) + 1)})"
        for cells in _chunks(getattr(graph, table), columns):
            # Many rows in one statement are stored in half the time.
            step = MOST_PARAMETERS // width * width
            with db.write() as sql:
                for start in range(0, len(cells), step):
                    part = cells[start : start + step]
                    sql.execute(f"INSERT INTO {table} VALUES {', '.join([row] * (len(part) // width))}", part)
            done += len(cells) // width
            if progress:
                progress(done, total)


def _chunks(records: Any, columns: Sequence[str]) -> Iterator[list[Any]]:
    """Yield the cells of one transaction's rows at a time, row after row, with each row's id first."""
    for start in range(0, len(records), CHUNK):
        chunk = records[start : start + CHUNK]
        values = list(zip(*chunk, strict=True)) if isinstance(chunk, list) else chunk.T.tolist()
        for i, column in enumerate(columns):
            if column in JSON_COLUMNS:
                values[i] = list(map(cache(canonical_json), values[i]))
        yield list(chain.from_iterable(zip(range(start, start + len(chunk)), *values, strict=True)))


def discard(db: Database, digests: Sequence[str]) -> None:
    """Delete these snapshots, except any that a name points at. Each is withdrawn first, so none is seen in part."""
    withdraw = "UPDATE snapshots SET published = 0 WHERE hash = ? AND id NOT IN (SELECT snapshot FROM graphs)"
    with locks.exclusive(db.beside("graphs.lock")):
        with db.write() as sql:
            sql.executemany(withdraw, [[digest] for digest in digests])
        _discard_unpublished(db)


def _discard_unpublished(db: Database) -> None:
    for snapshot in db.column("SELECT id FROM snapshots WHERE NOT published"):
        for table in COLUMNS:
            [last] = db.column(f"SELECT coalesce(max(id), -1) FROM {table} WHERE snapshot = ?", [snapshot])
            for start in reversed(range(0, last + 1, CHUNK)):
                with db.write() as sql:
                    sql.execute(f"DELETE FROM {table} WHERE snapshot = ? AND id >= ?", [snapshot, start])
        with db.write() as sql:
            sql.execute("DELETE FROM snapshots WHERE id = ?", [snapshot])


def listing(db: Database) -> list[dict[str, Any]]:
    """Return each graph's name, with the hash, size and date of its newest snapshot."""
    rows = db.rows(
        "SELECT name, hash, nodes, edges, relations, created_at"
        " FROM graphs JOIN snapshots ON snapshots.id = snapshot ORDER BY name"
    )
    return [dict(row) for row in rows]


def names(db: Database) -> dict[str, str]:
    """Return each graph's name, with the hash of its newest snapshot."""
    return {row["name"]: row["hash"] for row in listing(db)}


def check_name(name: str) -> None:
    if not name or name != name.strip() or not name.isprintable():
        raise InputError(f"{name!r} cannot name a graph. Use printable characters, with no space at either end.")


def default_name(db: Database) -> str:
    """Return the graph that is meant when none is named: the only one, or else the canonical one."""
    known = names(db)
    if len(known) > 1 and CANONICAL not in known:
        raise InputError(f"There are {len(known)} graphs, so name one. {suggestion('', known)}")
    return next(iter(known)) if len(known) == 1 else CANONICAL


def resolve(db: Database, name: str) -> str:
    """Return the hash that a graph's name points at. The start of a hash names an older snapshot."""
    known = names(db)
    if name in known:
        return known[name]
    if len(name) >= SHORTEST_HASH:
        found = db.column("SELECT hash FROM snapshots WHERE published AND instr(hash, ?) = 1", [name])
        if len(found) == 1:
            return str(found[0])
    offer = f" {suggestion(name, known)}" if known else ""
    raise InputError(
        f"There is no graph named {name!r}.{offer} `kg graph build` makes the canonical one, "
        "and `kg graph import` reads yours."
    )


def node_names(db: Database, digest: str) -> list[str]:
    query = "SELECT name FROM nodes WHERE snapshot = (SELECT id FROM snapshots WHERE hash = ?) ORDER BY id"
    return db.column(query, [digest])


def load(db: Database, digest: str) -> Graph:
    import numpy as np

    from graphstore.graph import Graph

    snapshot = db.row("SELECT id FROM snapshots WHERE hash = ? AND published", [digest])
    if snapshot is None:
        raise InputError(f"{db.path} has no snapshot {digest[:12]}. `kg graph list` shows its graphs.")
    cursor = db.connection.cursor()
    cursor.row_factory = None
    data: dict[str, Any] = {}
    for table, columns in COLUMNS.items():
        cursor.execute(f"SELECT {', '.join(columns)} FROM {table} WHERE snapshot = ? ORDER BY id", [snapshot["id"]])
        if table == "edges":
            data[table] = np.fromiter(chain.from_iterable(cursor), dtype=np.int64).reshape(-1, 4).T
            continue
        values: list[Sequence[Any]] = list(zip(*cursor, strict=True))
        for i, texts in enumerate(values):
            if columns[i] in JSON_COLUMNS:
                values[i] = list(map(cache(json.loads), texts))
        data[table] = zip(*values, strict=True)
    return Graph.from_json(data)
