"""This module keeps the hash chain. Each link holds a digest of one record's rows, and the hash of the link before it.

Two things let one experiment's part of the chain be shared. A link's hash is made from its *seal*, which is a hash of
its fields, so the links of other experiments can be given as seals alone. And a spec's digest leaves out the folders
of its paths. Format 1 did neither, and its links are checked as they were written.
"""

import json
from datetime import UTC, datetime
from typing import NamedTuple

from graphstore.hashing import canonical_json, content_hash
from graphstore.storage.database import Database
from jobs.ledger import places

Key = list[str | int]


class Kind(NamedTuple):
    keys: str  # selects the key of every record that must be on the chain
    rows: tuple[str, ...]  # select one record's content. Columns are named, so that adding one breaks no link.
    later: tuple[str, ...] = ()  # select what later formats added, which counts only in a record that has it


_FROZEN = "id, hash, pilot, varied, look, written, spec, snapshot, question_set, registered_at, precedents"
EVER_REGISTERED = f"(SELECT {_FROZEN} FROM experiments UNION ALL SELECT {_FROZEN} FROM removed_pilots)"

KINDS = {
    "experiment": Kind(
        f"SELECT id FROM {EVER_REGISTERED}",
        (
            "SELECT hash, pilot, varied, look, written, spec, snapshot, question_set, registered_at"
            f" FROM {EVER_REGISTERED} WHERE id = ?",
            "SELECT id, arm, seed, inputs FROM runs WHERE experiment = ? ORDER BY id",
        ),
        (f"SELECT precedents FROM {EVER_REGISTERED} WHERE id = ? AND precedents IS NOT NULL",),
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
    "import": Kind(
        "SELECT experiment FROM imports",
        ("SELECT original_id, head, predecessor, reused, imported_at FROM imports WHERE experiment = ?",),
    ),
    "removal": Kind("SELECT id FROM removed_pilots", ("SELECT asked, removed_at FROM removed_pilots WHERE id = ?",)),
}


class Link(NamedTuple):
    position: int
    kind: str
    key: Key
    digest: str
    written_at: str
    hash: str

    @property
    def seal(self) -> str:
        return content_hash(self[:-1])

    def follows(self, previous: str) -> bool:
        return self.hash in (extended(previous, self.seal), content_hash([previous, *self[:-1]]))


def extended(previous: str, seal: str) -> str:
    """Return the hash of the link that has this seal."""
    return content_hash([previous, seal])


def digest(db: Database, kind: str, key: Key, *, whole_paths: bool = False) -> str:
    first, later = ([list(map(tuple, db.rows(query, key))) for query in queries] for queries in KINDS[kind][1:])
    if kind == "experiment" and not whole_paths:
        first[0] = [tuple(map(places.cut, row)) for row in first[0]]
    return content_hash(first + later if any(later) else first)


def holds(db: Database, link: Link) -> bool:
    """Return whether a link's record is as it was when the link was written."""
    return any(link.digest == digest(db, link.kind, link.key, whole_paths=whole) for whole in (False, True))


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
            [link.position, kind, canonical_json(key), link.digest, now, extended(previous, link.seal)],
        )


def links(db: Database) -> list[Link]:
    rows = db.rows(f"SELECT {', '.join(Link._fields)} FROM chain ORDER BY position")
    return [Link(*row)._replace(key=json.loads(row["key"])) for row in rows]
