CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

-- A graph's name points at its newest snapshot.
CREATE TABLE graphs (
    name TEXT PRIMARY KEY,
    snapshot INTEGER NOT NULL REFERENCES snapshots
);

CREATE TABLE nodes (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    node INTEGER NOT NULL,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    description TEXT NOT NULL,
    PRIMARY KEY (snapshot, node)
) WITHOUT ROWID;

CREATE TABLE relations (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    relation INTEGER NOT NULL,
    name TEXT NOT NULL,
    inverse TEXT NOT NULL,
    PRIMARY KEY (snapshot, relation)
) WITHOUT ROWID;

CREATE TABLE edges (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    head INTEGER NOT NULL,
    relation INTEGER NOT NULL,
    tail INTEGER NOT NULL,
    PRIMARY KEY (snapshot, head, relation, tail)
) WITHOUT ROWID;
