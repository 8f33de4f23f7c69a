"""The hash chain. Each link holds a digest of one record's rows, and the hash of the link before it."""

import json
from datetime import UTC, datetime
from typing import NamedTuple

from graphstore.hashing import canonical_json, content_hash
from graphstore.storage.database import Database

Key = list[str | int]


class Kind(NamedTuple):
    keys: str  # selects the key of every record that must be on the chain
    rows: tuple[str, ...]  # select one record's content. Columns are named, so that adding one breaks no link.
    later: tuple[str, ...] = ()  # select what later formats added, which counts only in a record that has it


KINDS = {
    "experiment": Kind(
        "SELECT id FROM experiments",
        (
            "SELECT hash, pilot, varied, look, written, spec, snapshot, question_set, registered_at"
            " FROM experiments WHERE id = ?",
            "SELECT id, arm, seed, inputs FROM runs WHERE experiment = ? ORDER BY id",
        ),
        ("SELECT precedents FROM experiments WHERE id = ? AND precedents IS NOT NULL",),
    ),
    "run": Kind(
        "SELECT id FROM runs WHERE outcome IS NOT NULL OR reused_from IS NOT NULL"
        " OR EXISTS (SELECT 1 FROM results WHERE run = id) OR EXISTS (SELECT 1 FROM scores WHERE run = id)",
        (
            "SELECT outcome, reused_from, environment, finished_at FROM runs WHERE id = ?",
            "SELECT probe, metric, value FROM results WHERE run = ? ORDER BY probe, metric",
            "SELECT probe, item, answer, choice, loss, options, text FROM scores WHERE run = ? ORDER BY probe, item",
        ),
        ("SELECT probe, item, detail FROM scores WHERE run = ? AND detail IS NOT NULL ORDER BY probe, item",),
    ),
    "tripwire": Kind(
        "SELECT experiment, name, arm, subject FROM tripwires",
        ("SELECT detail FROM tripwires WHERE (experiment, name, arm, subject) = (?, ?, ?, ?)",),
    ),
    "verdict": Kind(
        "SELECT experiment, hypothesis FROM verdicts",
        (
            "SELECT verdict, difference, low, high, alpha, sentence FROM verdicts"
            " WHERE (experiment, hypothesis) = (?, ?)",
        ),
        ("SELECT caveat FROM verdicts WHERE (experiment, hypothesis) = (?, ?) AND caveat IS NOT NULL",),
    ),
}


class Link(NamedTuple):
    position: int
    kind: str
    key: Key
    digest: str
    written_at: str
    hash: str

    def hash_after(self, previous: str) -> str:
        return content_hash([previous, *self[:-1]])


def digest(db: Database, kind: str, key: Key) -> str:
    first, later = ([list(map(tuple, db.rows(query, key))) for query in queries] for queries in KINDS[kind][1:])
    return content_hash(first + later if any(later) else first)


def head(db: Database) -> tuple[int, str]:
    """Return the number of links, and the last one's hash, which stands for them all."""
    position, last = db.row("SELECT position, hash FROM chain ORDER BY position DESC LIMIT 1") or (0, "")
    return position, last


def append(db: Database, kind: str, *key: str | int) -> None:
    """Call it in the transaction that wrote the record."""
    with db.write() as sql:
        length, previous = head(db)
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        link = Link(length + 1, kind, list(key), digest(db, kind, list(key)), now, "")
        sql.execute(
            "INSERT INTO chain VALUES (?, ?, ?, ?, ?, ?)",
            [link.position, kind, canonical_json(key), link.digest, now, link.hash_after(previous)],
        )


def links(db: Database) -> list[Link]:
    rows = db.rows(f"SELECT {', '.join(Link._fields)} FROM chain ORDER BY position")
    return [Link(*row)._replace(key=json.loads(row["key"])) for row in rows]
