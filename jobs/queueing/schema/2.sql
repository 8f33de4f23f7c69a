-- Whether the job waits for a GPU or the CPU. It is NULL until a worker has read the job's spec.
ALTER TABLE jobs ADD COLUMN needs_device INTEGER;

-- The job's log, inside the jobs folder beside the database.
ALTER TABLE jobs ADD COLUMN log TEXT;
UPDATE jobs SET log = id || '.log';

-- JSON: each version of the code that trained the pack as far as its checkpoint. Format 1 did not record them.
ALTER TABLE packs ADD COLUMN code TEXT NOT NULL DEFAULT '[]';
UPDATE packs SET code = '[{"version": "0.1.0", "commit": null, "dirty": null, "fingerprint": "unknown"}]'
WHERE checkpoint IS NOT NULL;

-- The trained weights that are kept in this file. Each is a pack's last checkpoint, which is a safetensors file.
CREATE TABLE weights (
    checkpoint TEXT PRIMARY KEY,  -- as in packs; the name ends with a hash of the content
    bytes INTEGER NOT NULL
);

CREATE TABLE weight_chunks (
    checkpoint TEXT NOT NULL,  -- its row in weights is written last
    position INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (checkpoint, position)
);

-- A request to be told when a job ends. The command is not here: the token names a file in its giver's own home.
CREATE TABLE notifications (
    token TEXT PRIMARY KEY,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    state TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'running', 'sent'))
);

-- The jobs of removed pilots. Their ids are never used again, and `kg db gc` deletes their logs.
CREATE TABLE removed_jobs (
    id INTEGER PRIMARY KEY,
    log TEXT
);

-- What a served model or a user's Python system has replied, kept as it comes so that nothing is asked twice.
CREATE TABLE responses (
    experiment TEXT NOT NULL REFERENCES experiments ON DELETE CASCADE,
    request TEXT NOT NULL,  -- a hash of all that decides the response
    response TEXT NOT NULL,  -- JSON: the answer, the run that asked first, its tokens, and whether it was cut short
    PRIMARY KEY (experiment, request)
);
