-- Curves. A value that is not a number is the text 'NaN', which SQLite sorts above every number.
CREATE TABLE metrics (
    run INTEGER NOT NULL REFERENCES runs,
    name TEXT NOT NULL,
    step INTEGER NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (run, name, step)
) WITHOUT ROWID;

CREATE INDEX metrics_not_finite ON metrics (run, name, step) WHERE value >= 9e999 OR value <= -9e999;

-- A packed copy of each complete block of 512 steps, so that a long curve is read without visiting its rows.
CREATE TABLE metric_blocks (
    run INTEGER NOT NULL REFERENCES runs,
    name TEXT NOT NULL,
    last_step INTEGER NOT NULL,
    packed BLOB NOT NULL,  -- little-endian doubles
    PRIMARY KEY (run, name, last_step)
);
