DROP VIEW tidy_runs;
DROP VIEW tidy_results;
DROP VIEW tidy_scores;
DROP VIEW tidy_verdicts;

-- JSON: all the answers that were given, and how far the question got in the graph.
ALTER TABLE scores ADD COLUMN detail TEXT;

-- JSON: the experiments that had scored its test entities, and those that make each hypothesis post hoc.
ALTER TABLE experiments ADD COLUMN precedents TEXT;

CREATE TABLE new_verdicts (
    experiment TEXT NOT NULL REFERENCES experiments,
    hypothesis TEXT NOT NULL,
    verdict TEXT NOT NULL CHECK (verdict IN ('supported', 'below-margin', 'refuted', 'inconclusive', 'invalid')),
    difference REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    alpha REAL NOT NULL,  -- each bound's one-sided error rate
    sentence TEXT NOT NULL,
    caveat TEXT,  -- such as 'post hoc' or 'undercut by shortcut'
    PRIMARY KEY (experiment, hypothesis)
);
INSERT INTO new_verdicts SELECT *, NULL FROM verdicts ORDER BY rowid;
DROP TABLE verdicts;
ALTER TABLE new_verdicts RENAME TO verdicts;

CREATE TRIGGER frozen_verdicts_insert BEFORE INSERT ON verdicts
WHEN EXISTS (SELECT 1 FROM verdicts WHERE (experiment, hypothesis) = (NEW.experiment, NEW.hypothesis))
BEGIN SELECT RAISE(ABORT, 'A verdict is written once.'); END;
CREATE TRIGGER frozen_verdicts_update BEFORE UPDATE ON verdicts
BEGIN SELECT RAISE(ABORT, 'A verdict is written once.'); END;
CREATE TRIGGER frozen_verdicts_delete BEFORE DELETE ON verdicts
BEGIN SELECT RAISE(ABORT, 'A verdict is written once.'); END;

-- A removed pilot's runs keep their rows, so `experiment` is an id in either experiments or removed_pilots.
CREATE TABLE new_runs (
    id INTEGER PRIMARY KEY,
    experiment TEXT NOT NULL,
    arm TEXT NOT NULL,
    seed INTEGER NOT NULL,
    inputs TEXT,  -- a hash of all that decides its result, but for the code
    pack INTEGER REFERENCES packs,
    reused_from INTEGER REFERENCES runs,  -- the run that did the work, and holds the scores, results and curves
    outcome TEXT CHECK (outcome IN ('done', 'diverged')),  -- NULL until it has a result
    environment TEXT,  -- JSON: code, libraries, device and precision
    finished_at TEXT,
    pack_row INTEGER,  -- an imported run's row in its pack's weights; other runs have them in the order of their ids
    UNIQUE (experiment, arm, seed)
);
INSERT INTO new_runs SELECT *, NULL FROM runs;
DROP TABLE runs;
ALTER TABLE new_runs RENAME TO runs;
CREATE INDEX runs_by_inputs ON runs (inputs);
CREATE INDEX runs_by_source ON runs (reused_from);

CREATE TRIGGER frozen_runs_insert BEFORE INSERT ON runs
WHEN EXISTS (SELECT 1 FROM chain WHERE kind = 'experiment' AND key = json_array(NEW.experiment))
    OR EXISTS (SELECT 1 FROM runs WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'A registered run, or its result, cannot change.'); END;
CREATE TRIGGER frozen_runs_update BEFORE UPDATE OF id, experiment, arm, seed, inputs, reused_from, outcome, environment,
    finished_at ON runs
WHEN OLD.outcome IS NOT NULL OR (NEW.id, NEW.experiment, NEW.arm, NEW.seed, NEW.inputs)
    IS NOT (OLD.id, OLD.experiment, OLD.arm, OLD.seed, OLD.inputs)
BEGIN SELECT RAISE(ABORT, 'A registered run, or its result, cannot change.'); END;
CREATE TRIGGER frozen_runs_delete BEFORE DELETE ON runs
BEGIN SELECT RAISE(ABORT, 'A registered run, or its result, cannot change.'); END;

-- A pilot's row moves here from experiments when it is removed. Its snapshot and questions may be gone.
CREATE TABLE removed_pilots (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL,
    pilot INTEGER NOT NULL CHECK (pilot),
    varied TEXT NOT NULL,
    look INTEGER NOT NULL,
    written TEXT NOT NULL,
    spec TEXT NOT NULL,
    snapshot TEXT NOT NULL,
    question_set TEXT NOT NULL,
    registered_at TEXT NOT NULL,
    precedents TEXT,
    asked TEXT NOT NULL,  -- JSON: a hash of each question that it was scored on, for the precedents of later experiments
    removed_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

CREATE TRIGGER frozen_removed_pilots_insert BEFORE INSERT ON removed_pilots
WHEN EXISTS (SELECT 1 FROM removed_pilots WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'The record of a removal cannot change.'); END;
CREATE TRIGGER frozen_removed_pilots_update BEFORE UPDATE ON removed_pilots
BEGIN SELECT RAISE(ABORT, 'The record of a removal cannot change.'); END;
CREATE TRIGGER frozen_removed_pilots_delete BEFORE DELETE ON removed_pilots
BEGIN SELECT RAISE(ABORT, 'The record of a removal cannot change.'); END;

-- The experiments that came from a shared file. Their runs are never reused.
CREATE TABLE imports (
    experiment TEXT PRIMARY KEY,
    original_id TEXT NOT NULL,  -- in the sender's database
    head TEXT NOT NULL,  -- of the sender's chain, as far as the file's proof went
    predecessor TEXT,  -- the hash of the experiment that it supersedes
    reused INTEGER NOT NULL,  -- how many of its runs the sender had reused from other experiments
    imported_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

CREATE TRIGGER frozen_imports_insert BEFORE INSERT ON imports
WHEN EXISTS (SELECT 1 FROM imports WHERE experiment = NEW.experiment)
BEGIN SELECT RAISE(ABORT, 'The record of an import cannot change.'); END;
CREATE TRIGGER frozen_imports_update BEFORE UPDATE ON imports
BEGIN SELECT RAISE(ABORT, 'The record of an import cannot change.'); END;
CREATE TRIGGER frozen_imports_delete BEFORE DELETE ON imports
BEGIN SELECT RAISE(ABORT, 'The record of an import cannot change.'); END;

-- Notes, tags and archiving are outside the frozen record.
CREATE TABLE notes (
    experiment TEXT NOT NULL REFERENCES experiments ON DELETE CASCADE,
    number INTEGER NOT NULL,
    written_at TEXT NOT NULL,
    text TEXT NOT NULL,
    imported INTEGER NOT NULL,  -- whether it came in a shared file
    PRIMARY KEY (experiment, number)
);

CREATE TABLE tags (
    experiment TEXT NOT NULL REFERENCES experiments ON DELETE CASCADE,
    tag TEXT NOT NULL,
    tagged_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    PRIMARY KEY (experiment, tag)
);

CREATE TABLE archived (
    experiment TEXT PRIMARY KEY REFERENCES experiments ON DELETE CASCADE,
    archived_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

-- Which experiment supersedes which. An imported spec names the sender's ids, so its predecessor is known by its hash.
CREATE VIEW successions AS
SELECT id AS child, json_extract(spec, '$.supersedes') AS parent FROM experiments
WHERE json_extract(spec, '$.supersedes') != '' AND id NOT IN (SELECT experiment FROM imports)
UNION ALL
SELECT experiment, id FROM imports JOIN experiments ON hash = predecessor
WHERE experiment IN (SELECT id FROM experiments);

-- The runs of removed pilots that no remaining pilot has reused. Only their scores, results and curves can be deleted.
CREATE VIEW dropped_runs AS
SELECT id FROM runs WHERE experiment IN (SELECT id FROM removed_pilots) AND NOT EXISTS (
    SELECT 1 FROM runs AS heir WHERE heir.reused_from = runs.id AND heir.experiment NOT IN (SELECT id FROM removed_pilots)
);

CREATE VIEW needed_checkpoints AS
SELECT DISTINCT checkpoint, experiment, outcome FROM packs JOIN runs ON pack = packs.id
WHERE checkpoint IS NOT NULL AND runs.id NOT IN (SELECT id FROM dropped_runs);

DROP TRIGGER frozen_experiments_delete;
CREATE TRIGGER frozen_experiments_delete BEFORE DELETE ON experiments
WHEN NOT OLD.pilot OR OLD.id NOT IN (SELECT id FROM removed_pilots)
BEGIN SELECT RAISE(ABORT, 'A registered experiment cannot change.'); END;

DROP TRIGGER frozen_tripwires_delete;
CREATE TRIGGER frozen_tripwires_delete BEFORE DELETE ON tripwires
WHEN OLD.experiment NOT IN (SELECT id FROM removed_pilots)
BEGIN SELECT RAISE(ABORT, 'A tripwire that fired stays fired.'); END;

DROP TRIGGER frozen_scores_delete;
CREATE TRIGGER frozen_scores_delete BEFORE DELETE ON scores
WHEN NOT EXISTS (SELECT 1 FROM dropped_runs WHERE id = OLD.run)
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;

DROP TRIGGER frozen_results_delete;
CREATE TRIGGER frozen_results_delete BEFORE DELETE ON results
WHEN NOT EXISTS (SELECT 1 FROM dropped_runs WHERE id = OLD.run)
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;

DROP TRIGGER frozen_question_sets_delete;
CREATE TRIGGER frozen_question_sets_delete BEFORE DELETE ON question_sets
WHEN OLD.hash IN (SELECT question_set FROM experiments)
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;

DROP TRIGGER frozen_questions_delete;
CREATE TRIGGER frozen_questions_delete BEFORE DELETE ON questions
WHEN EXISTS (SELECT 1 FROM question_sets WHERE hash = OLD.question_set)
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;

CREATE TRIGGER frozen_snapshots_update BEFORE UPDATE ON snapshots
WHEN OLD.hash IN (SELECT snapshot FROM experiments)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;

-- Tidy views, for Datasette, pandas and `kg exp export`. They see through reused runs. Older SQLite has no iif.

CREATE VIEW tidy_runs AS
SELECT runs.experiment, runs.arm, runs.seed, coalesce(runs.reused_from, runs.id) AS run,
    CASE WHEN pilot THEN 'dev' ELSE 'test' END AS split,
    json_extract(arms.value, '$.mechanism') AS mechanism, json_extract(arms.value, '$.control') AS control,
    runs.outcome, source.experiment AS reused_from, runs.finished_at,
    json_extract(runs.environment, '$.device') AS device, json_extract(runs.environment, '$.precision') AS precision,
    json_extract(runs.environment, '$.code.commit') AS code_commit, json_extract(runs.environment, '$.code.dirty') AS code_dirty,
    json_extract(runs.environment, '$.code.fingerprint') AS code_fingerprint
FROM experiments
CROSS JOIN json_each(spec, '$.arms') AS arms
CROSS JOIN runs ON runs.experiment = experiments.id AND runs.arm = arms.key
LEFT JOIN runs AS source ON source.id = runs.reused_from;

CREATE VIEW tidy_results AS
SELECT experiment, arm, probe, seed, CASE WHEN pilot THEN 'dev' ELSE 'test' END AS split, outcome, metric, value
FROM runs
JOIN experiments ON experiments.id = experiment
JOIN results ON run = coalesce(reused_from, runs.id);

CREATE VIEW tidy_scores AS
SELECT experiment, arm, probe, seed, split, scores.item, json_extract(body, '$.source') AS source, json_extract(body, '$.text') AS question,
    json_extract(body, '$.options[' || CASE WHEN text IS NULL THEN answer ELSE json_extract(body, '$.answer') END || ']') AS answer,
    coalesce(text, CASE WHEN choice >= 0 THEN json_extract(body, '$.options[' || choice || ']') END) AS choice,
    answer = choice AS correct, loss, json_extract(body, '$.tags') AS tags, detail
FROM runs
JOIN experiments ON experiments.id = experiment
JOIN scores ON run = coalesce(reused_from, runs.id)
JOIN questions ON questions.question_set = experiments.question_set
    AND split = CASE WHEN pilot THEN 'dev' ELSE 'test' END AND questions.item = scores.item;

CREATE VIEW tidy_verdicts AS
SELECT experiments.id AS experiment, stated.key AS hypothesis, json_extract(stated.value, '$.claim') AS claim,
    json_extract(stated.value, '$.arm') AS arm, json_extract(stated.value, '$.versus') AS versus, json_extract(stated.value, '$.test') AS test,
    json_extract(stated.value, '$.metric') AS metric, json_extract(stated.value, '$.margin') AS margin, json_extract(stated.value, '$.bound') AS bound,
    json_extract(stated.value, '$.primary') AS is_primary, look, verdict, difference, low, high, alpha, sentence,
    caveat, coalesce(json_extract(spec, '$.method'), 1) AS method, verdict = 'supported' AND caveat IS NULL AS cleanly_supported
FROM experiments
JOIN json_each(spec, '$.hypotheses') AS stated
LEFT JOIN verdicts ON verdicts.experiment = experiments.id AND hypothesis = stated.key
WHERE NOT pilot;
