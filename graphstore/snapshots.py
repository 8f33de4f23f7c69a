"""Graphs in the database. A snapshot is named by the hash of its content and never changes."""

from graphstore.database import Database
from graphstore.errors import InputError, suggestion
from graphstore.graph import Graph


def save(db: Database, name: str, graph: Graph) -> None:
    """Store the graph unless it is there already, and point `name` at it."""
    digest = graph.hash
    with db.write() as sql:
        added = sql.execute("INSERT OR IGNORE INTO snapshots (hash) VALUES (?)", [digest]).rowcount
        [snapshot] = db.column("SELECT id FROM snapshots WHERE hash = ?", [digest])
        if added:
            sql.executemany(
                "INSERT INTO nodes VALUES (?, ?, ?, ?, ?, ?)",
                ((snapshot, i, *node) for i, node in enumerate(graph.nodes)),
            )
            sql.executemany(
                "INSERT INTO relations VALUES (?, ?, ?, ?)",
                ((snapshot, i, *relation) for i, relation in enumerate(graph.relations)),
            )
            sql.executemany("INSERT INTO edges VALUES (?, ?, ?, ?)", ((snapshot, *t) for t in graph.triples.tolist()))
        sql.execute("INSERT OR REPLACE INTO graphs VALUES (?, ?)", [name, snapshot])


def names(db: Database) -> dict[str, str]:
    """Each graph's name, with the hash of its newest snapshot."""
    rows = db.rows("SELECT name, hash FROM graphs JOIN snapshots ON snapshots.id = snapshot ORDER BY name")
    return {row["name"]: row["hash"] for row in rows}


def resolve(db: Database, name: str) -> str:
    known = names(db)
    if name not in known:
        offer = f" {suggestion(name, known)}" if known else ""
        raise InputError(f"There is no graph named {name!r}.{offer} `kg graph build` makes the canonical one.")
    return known[name]


def load(db: Database, digest: str) -> Graph:
    def select(columns: str, table: str) -> list[tuple[object, ...]]:
        where = "snapshot = (SELECT id FROM snapshots WHERE hash = ?)"
        return [tuple(row) for row in db.rows(f"SELECT {columns} FROM {table} WHERE {where}", [digest])]

    return Graph.from_json(
        {
            "nodes": select("key, name, kind, description", "nodes"),
            "relations": select("name, inverse", "relations"),
            "triples": select("head, relation, tail", "edges"),
        }
    )
