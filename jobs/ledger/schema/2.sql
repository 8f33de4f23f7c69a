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
