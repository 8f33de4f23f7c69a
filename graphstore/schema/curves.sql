-- Curves.
CREATE TABLE metrics (
    run INTEGER NOT NULL REFERENCES runs,
    name TEXT NOT NULL,
    step INTEGER NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (run, name, step)
) WITHOUT ROWID;
