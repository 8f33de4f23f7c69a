-- The truth about the queue. huey's own tables, in this same file, only carry job ids.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    experiment TEXT NOT NULL REFERENCES experiments,
    state TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'done', 'failed', 'cancelled')),
    priority INTEGER NOT NULL DEFAULT 0,  -- higher goes first
    attempts INTEGER NOT NULL DEFAULT 0,  -- without those that a stop, a pause or a full disk ended
    stalls INTEGER NOT NULL DEFAULT 0,  -- attempts since the last checkpoint or result, with the one that made it
    claim INTEGER NOT NULL DEFAULT 0,  -- the live attempt's id: what any other reports is dropped
    not_before REAL NOT NULL DEFAULT 0,  -- Unix time, for a job that waits for disk space or GPU memory
    error TEXT,  -- the cause on one line, then any traceback
    activity TEXT,
    packs TEXT NOT NULL DEFAULT '[]',  -- JSON: those at work, one for each device
    fraction REAL NOT NULL DEFAULT 0,
    seconds_left REAL,
    submitted_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    started_at TEXT,
    finished_at TEXT
);

CREATE UNIQUE INDEX one_open_job ON jobs (experiment) WHERE state IN ('queued', 'running');
CREATE INDEX jobs_in_turn ON jobs (state, priority DESC, id);

-- One row while the queue is paused.
CREATE TABLE pause (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    since TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

-- Runs that train together, and the checkpoint that all their recorded metrics lead up to.
CREATE TABLE packs (
    id INTEGER PRIMARY KEY,
    checkpoint TEXT,  -- a file in the checkpoints folder beside the database; the last holds the trained weights
    warmup_step INTEGER NOT NULL DEFAULT 0,
    step INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0  -- a pack that has failed goes last, so that the others get their results
);
