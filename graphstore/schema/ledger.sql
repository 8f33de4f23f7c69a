-- A value that is not a number is stored as the text 'NaN': SQLite would make it NULL, which aggregates skip.

CREATE TABLE question_sets (
    hash TEXT PRIMARY KEY,
    summary TEXT NOT NULL  -- JSON: chance, coverage and shortcut scores
);

CREATE TABLE questions (
    question_set TEXT NOT NULL REFERENCES question_sets DEFERRABLE INITIALLY DEFERRED,
    split TEXT NOT NULL CHECK (split IN ('train', 'dev', 'test')),
    item INTEGER NOT NULL,
    body TEXT NOT NULL,  -- JSON
    PRIMARY KEY (question_set, split, item)
) WITHOUT ROWID;

CREATE TABLE experiments (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL,  -- of the spec, the snapshot and the questions
    pilot INTEGER NOT NULL DEFAULT 0,  -- scored on the dev split, with no verdicts
    written TEXT NOT NULL,  -- JSON: the spec as its author wrote it
    spec TEXT NOT NULL,  -- JSON: with every default filled in and models pinned
    snapshot TEXT NOT NULL REFERENCES snapshots (hash),
    question_set TEXT NOT NULL REFERENCES question_sets,
    registered_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    experiment TEXT NOT NULL REFERENCES experiments,
    arm TEXT NOT NULL,
    seed INTEGER NOT NULL,
    pack INTEGER REFERENCES packs,
    outcome TEXT CHECK (outcome IN ('done', 'diverged')),  -- NULL until it has a result
    environment TEXT,  -- JSON: code, libraries, device and precision
    finished_at TEXT,
    UNIQUE (experiment, arm, seed)
);

-- A run on each held-out question. The probe '' is the run itself.
CREATE TABLE scores (
    run INTEGER NOT NULL REFERENCES runs,
    probe TEXT NOT NULL,
    item INTEGER NOT NULL,
    answer INTEGER NOT NULL,
    choice INTEGER NOT NULL,  -- -1 where the scores are not finite
    loss REAL,
    options TEXT NOT NULL,  -- JSON: each option's score
    PRIMARY KEY (run, probe, item)
) WITHOUT ROWID;

-- A run's final figures.
CREATE TABLE results (
    run INTEGER NOT NULL REFERENCES runs,
    probe TEXT NOT NULL,
    metric TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (run, probe, metric)
) WITHOUT ROWID;

CREATE TABLE verdicts (
    experiment TEXT NOT NULL REFERENCES experiments,
    hypothesis TEXT NOT NULL,
    verdict TEXT NOT NULL CHECK (verdict IN ('supported', 'refuted', 'inconclusive', 'invalid')),
    difference REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    sentence TEXT NOT NULL,
    PRIMARY KEY (experiment, hypothesis)
);
