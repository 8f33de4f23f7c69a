-- A value that is not a number is stored as the text 'NaN': SQLite would make it NULL, which aggregates skip.

CREATE TABLE question_sets (
    hash TEXT PRIMARY KEY,
    summary TEXT NOT NULL  -- JSON: chance, coverage and shortcut scores
);

CREATE TABLE questions (
    question_set TEXT NOT NULL,  -- its row in question_sets is written last
    split TEXT NOT NULL CHECK (split IN ('train', 'dev', 'test')),
    item INTEGER NOT NULL,
    body TEXT NOT NULL,  -- JSON
    PRIMARY KEY (question_set, split, item)
) WITHOUT ROWID;

CREATE TABLE experiments (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL,  -- of the spec, the snapshot and the questions
    pilot INTEGER NOT NULL DEFAULT 0,  -- scored on the dev split, with no verdicts
    varied TEXT NOT NULL DEFAULT '{}',  -- JSON: what `kg exp pilot --set` changed
    look INTEGER NOT NULL DEFAULT 1,  -- 2 and up when it supersedes experiments that have results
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
    inputs TEXT,  -- a hash of all that decides its result, but for the code
    pack INTEGER REFERENCES packs,
    reused_from INTEGER REFERENCES runs,  -- the run that did the work, and holds the scores, results and curves
    outcome TEXT CHECK (outcome IN ('done', 'diverged')),  -- NULL until it has a result
    environment TEXT,  -- JSON: code, libraries, device and precision
    finished_at TEXT,
    UNIQUE (experiment, arm, seed)
);

CREATE INDEX runs_by_inputs ON runs (inputs);

-- A run on each held-out question. The probe '' is the run itself.
CREATE TABLE scores (
    run INTEGER NOT NULL REFERENCES runs,
    probe TEXT NOT NULL,
    item INTEGER NOT NULL,
    answer INTEGER NOT NULL,
    choice INTEGER NOT NULL,  -- -1 where the scores are not finite
    loss REAL,
    options TEXT NOT NULL,  -- JSON: each option's score
    text TEXT,  -- a generated answer; the choice is then 0 for a hit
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
    alpha REAL NOT NULL,  -- each bound's one-sided error rate
    sentence TEXT NOT NULL,
    PRIMARY KEY (experiment, hypothesis)
);

CREATE TABLE tripwires (
    experiment TEXT NOT NULL REFERENCES experiments,
    name TEXT NOT NULL,
    arm TEXT NOT NULL,
    subject TEXT NOT NULL,  -- the seed or the other arm that it is about, if any
    detail TEXT NOT NULL,
    PRIMARY KEY (experiment, name, arm, subject)
);

-- One link for each experiment, finished run, tripwire and verdict, in the order that they were written.
CREATE TABLE chain (
    position INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,  -- JSON: the record's primary key
    digest TEXT NOT NULL,  -- of the record's rows
    written_at TEXT NOT NULL,
    hash TEXT NOT NULL,  -- of this link and the hash before it
    UNIQUE (kind, key)
);

-- Tidy views, for Datasette, pandas and `kg exp export`. They see through reused runs.

CREATE VIEW tidy_runs AS
SELECT runs.experiment, runs.arm, runs.seed, coalesce(runs.reused_from, runs.id) AS run,
    iif(pilot, 'dev', 'test') AS split,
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
SELECT experiment, arm, probe, seed, iif(pilot, 'dev', 'test') AS split, outcome, metric, value
FROM runs
JOIN experiments ON experiments.id = experiment
JOIN results ON run = coalesce(reused_from, runs.id);

CREATE VIEW tidy_scores AS
SELECT experiment, arm, probe, seed, split, scores.item, json_extract(body, '$.source') AS source, json_extract(body, '$.text') AS question,
    json_extract(body, '$.options[' || iif(text IS NULL, answer, json_extract(body, '$.answer')) || ']') AS answer,
    coalesce(text, CASE WHEN choice >= 0 THEN json_extract(body, '$.options[' || choice || ']') END) AS choice,
    answer = choice AS correct, loss, json_extract(body, '$.tags') AS tags
FROM runs
JOIN experiments ON experiments.id = experiment
JOIN scores ON run = coalesce(reused_from, runs.id)
JOIN questions ON questions.question_set = experiments.question_set
    AND split = iif(pilot, 'dev', 'test') AND questions.item = scores.item;

CREATE VIEW tidy_verdicts AS
SELECT experiments.id AS experiment, stated.key AS hypothesis, json_extract(stated.value, '$.claim') AS claim,
    json_extract(stated.value, '$.arm') AS arm, json_extract(stated.value, '$.versus') AS versus, json_extract(stated.value, '$.test') AS test,
    json_extract(stated.value, '$.metric') AS metric, json_extract(stated.value, '$.margin') AS margin, json_extract(stated.value, '$.bound') AS bound,
    json_extract(stated.value, '$.primary') AS is_primary, look, verdict, difference, low, high, alpha, sentence
FROM experiments
JOIN json_each(spec, '$.hypotheses') AS stated
LEFT JOIN verdicts ON verdicts.experiment = experiments.id AND hypothesis = stated.key
WHERE NOT pilot;

-- What is on record stays as it is. INSERT OR REPLACE fires no DELETE trigger, so inserts are guarded too.

CREATE TRIGGER frozen_question_sets_insert BEFORE INSERT ON question_sets
WHEN EXISTS (SELECT 1 FROM question_sets WHERE hash = NEW.hash)
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;
CREATE TRIGGER frozen_question_sets_update BEFORE UPDATE ON question_sets
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;
CREATE TRIGGER frozen_question_sets_delete BEFORE DELETE ON question_sets
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;

CREATE TRIGGER frozen_questions_insert BEFORE INSERT ON questions
WHEN EXISTS (SELECT 1 FROM question_sets WHERE hash = NEW.question_set)
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;
CREATE TRIGGER frozen_questions_update BEFORE UPDATE ON questions
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;
CREATE TRIGGER frozen_questions_delete BEFORE DELETE ON questions
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;

CREATE TRIGGER frozen_experiments_insert BEFORE INSERT ON experiments
WHEN EXISTS (SELECT 1 FROM experiments WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'A registered experiment cannot change.'); END;
CREATE TRIGGER frozen_experiments_update BEFORE UPDATE ON experiments
BEGIN SELECT RAISE(ABORT, 'A registered experiment cannot change.'); END;
CREATE TRIGGER frozen_experiments_delete BEFORE DELETE ON experiments
BEGIN SELECT RAISE(ABORT, 'A registered experiment cannot change.'); END;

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

CREATE TRIGGER frozen_scores_insert BEFORE INSERT ON scores
WHEN EXISTS (SELECT 1 FROM chain WHERE kind = 'run' AND key = json_array(NEW.run))
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;
CREATE TRIGGER frozen_scores_update BEFORE UPDATE ON scores
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;
CREATE TRIGGER frozen_scores_delete BEFORE DELETE ON scores
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;

CREATE TRIGGER frozen_results_insert BEFORE INSERT ON results
WHEN EXISTS (SELECT 1 FROM chain WHERE kind = 'run' AND key = json_array(NEW.run))
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;
CREATE TRIGGER frozen_results_update BEFORE UPDATE ON results
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;
CREATE TRIGGER frozen_results_delete BEFORE DELETE ON results
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;

CREATE TRIGGER frozen_verdicts_insert BEFORE INSERT ON verdicts
WHEN EXISTS (SELECT 1 FROM verdicts WHERE (experiment, hypothesis) = (NEW.experiment, NEW.hypothesis))
BEGIN SELECT RAISE(ABORT, 'A verdict is written once.'); END;
CREATE TRIGGER frozen_verdicts_update BEFORE UPDATE ON verdicts
BEGIN SELECT RAISE(ABORT, 'A verdict is written once.'); END;
CREATE TRIGGER frozen_verdicts_delete BEFORE DELETE ON verdicts
BEGIN SELECT RAISE(ABORT, 'A verdict is written once.'); END;

CREATE TRIGGER frozen_tripwires_insert BEFORE INSERT ON tripwires
WHEN EXISTS (
    SELECT 1 FROM tripwires WHERE (experiment, name, arm, subject) = (NEW.experiment, NEW.name, NEW.arm, NEW.subject)
)
BEGIN SELECT RAISE(ABORT, 'A tripwire that fired stays fired.'); END;
CREATE TRIGGER frozen_tripwires_update BEFORE UPDATE ON tripwires
BEGIN SELECT RAISE(ABORT, 'A tripwire that fired stays fired.'); END;
CREATE TRIGGER frozen_tripwires_delete BEFORE DELETE ON tripwires
BEGIN SELECT RAISE(ABORT, 'A tripwire that fired stays fired.'); END;

CREATE TRIGGER frozen_chain_insert BEFORE INSERT ON chain
WHEN EXISTS (SELECT 1 FROM chain WHERE position = NEW.position OR (kind, key) = (NEW.kind, NEW.key))
BEGIN SELECT RAISE(ABORT, 'The chain only grows.'); END;
CREATE TRIGGER frozen_chain_update BEFORE UPDATE ON chain
BEGIN SELECT RAISE(ABORT, 'The chain only grows.'); END;
CREATE TRIGGER frozen_chain_delete BEFORE DELETE ON chain
BEGIN SELECT RAISE(ABORT, 'The chain only grows.'); END;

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
