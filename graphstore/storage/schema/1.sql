-- The tables below hold graphstore/records.py's records, numbered from 0 within each snapshot.
-- Lists and mappings are JSON. A snapshot counts only once it is published, and then never changes.
CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    nodes INTEGER NOT NULL,
    edges INTEGER NOT NULL,
    relations INTEGER NOT NULL,
    published INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

-- A graph's name points at its newest snapshot.
CREATE TABLE graphs (
    name TEXT PRIMARY KEY,
    snapshot INTEGER NOT NULL REFERENCES snapshots
);

CREATE TABLE sources (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    id INTEGER NOT NULL,
    key TEXT NOT NULL,
    citation TEXT NOT NULL,
    url TEXT NOT NULL,
    doi TEXT NOT NULL,
    licence TEXT NOT NULL,
    credit TEXT NOT NULL,
    PRIMARY KEY (snapshot, id)
) WITHOUT ROWID;

CREATE TABLE relations (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    inverse TEXT NOT NULL,
    heads TEXT NOT NULL,
    tails TEXT NOT NULL,
    hierarchy INTEGER NOT NULL,
    contradiction INTEGER NOT NULL,
    PRIMARY KEY (snapshot, id)
) WITHOUT ROWID;

-- What is known of an edge besides its ends and relation. Edges with equal claims share a row.
CREATE TABLE claims (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    id INTEGER NOT NULL,
    confidence REAL NOT NULL,
    status TEXT NOT NULL,
    split TEXT NOT NULL,
    sources TEXT NOT NULL,
    sides TEXT NOT NULL,
    attributes TEXT NOT NULL,
    PRIMARY KEY (snapshot, id)
) WITHOUT ROWID;

CREATE TABLE nodes (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    id INTEGER NOT NULL,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    description TEXT NOT NULL,
    half TEXT NOT NULL,
    region TEXT NOT NULL,
    cluster TEXT NOT NULL,
    status TEXT NOT NULL,
    aliases TEXT NOT NULL,
    sources TEXT NOT NULL,
    sides TEXT NOT NULL,
    lenses TEXT NOT NULL,
    attributes TEXT NOT NULL,
    PRIMARY KEY (snapshot, id)
) WITHOUT ROWID;

-- Each column is an id in nodes, relations or claims. Inverse edges are derived, never stored.
CREATE TABLE edges (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    id INTEGER NOT NULL,
    head INTEGER NOT NULL,
    relation INTEGER NOT NULL,
    tail INTEGER NOT NULL,
    claim INTEGER NOT NULL,
    PRIMARY KEY (snapshot, id)
) WITHOUT ROWID;

CREATE TRIGGER snapshots_no_update BEFORE UPDATE ON snapshots WHEN old.published
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER snapshots_no_delete BEFORE DELETE ON snapshots WHEN old.published
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;

CREATE TRIGGER sources_no_insert BEFORE INSERT ON sources WHEN (SELECT published FROM snapshots WHERE id = new.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER sources_no_delete BEFORE DELETE ON sources WHEN (SELECT published FROM snapshots WHERE id = old.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER sources_no_update BEFORE UPDATE ON sources
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;

CREATE TRIGGER relations_no_insert BEFORE INSERT ON relations WHEN (SELECT published FROM snapshots WHERE id = new.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER relations_no_delete BEFORE DELETE ON relations WHEN (SELECT published FROM snapshots WHERE id = old.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER relations_no_update BEFORE UPDATE ON relations
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;

CREATE TRIGGER claims_no_insert BEFORE INSERT ON claims WHEN (SELECT published FROM snapshots WHERE id = new.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER claims_no_delete BEFORE DELETE ON claims WHEN (SELECT published FROM snapshots WHERE id = old.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER claims_no_update BEFORE UPDATE ON claims
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;

CREATE TRIGGER nodes_no_insert BEFORE INSERT ON nodes WHEN (SELECT published FROM snapshots WHERE id = new.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER nodes_no_delete BEFORE DELETE ON nodes WHEN (SELECT published FROM snapshots WHERE id = old.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER nodes_no_update BEFORE UPDATE ON nodes
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;

CREATE TRIGGER edges_no_insert BEFORE INSERT ON edges WHEN (SELECT published FROM snapshots WHERE id = new.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER edges_no_delete BEFORE DELETE ON edges WHEN (SELECT published FROM snapshots WHERE id = old.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER edges_no_update BEFORE UPDATE ON edges
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
