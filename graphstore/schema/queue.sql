-- The truth about the queue. huey's own tables, in this same file, only carry job ids.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    experiment TEXT NOT NULL REFERENCES experiments,
    state TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'done', 'failed', 'cancelled')),
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    activity TEXT,
    pack INTEGER REFERENCES packs,  -- the one at work
    fraction REAL NOT NULL DEFAULT 0,
    seconds_left REAL,
    submitted_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    finished_at TEXT
);

CREATE UNIQUE INDEX one_open_job ON jobs (experiment) WHERE state IN ('queued', 'running');

-- Runs that train together, and the checkpoint that all their recorded metrics lead up to.
CREATE TABLE packs (
    id INTEGER PRIMARY KEY,
    checkpoint TEXT,  -- a file in the checkpoints folder beside the database
    warmup_step INTEGER NOT NULL DEFAULT 0,
    step INTEGER NOT NULL DEFAULT 0
);
