"""A run's result, recorded once, and the verdicts that it completes."""

import json
import math
from statistics import fmean
from typing import Any

from graphstore.database import Database
from jobs.ledger import experiments, question_sets
from jobs.numbers import stored, valid_json
from kernel.analysis import verdicts
from kernel.orders import Finished, Scores
from kernel.specs.spec import Spec


def record(db: Database, finished: Finished, environment: dict[str, Any]) -> None:
    figures = {probe: _figures(scores) for probe, scores in finished.scores.items()}
    figures[""] |= finished.metrics
    finite = all(math.isfinite(value) for value in figures[""].values()) and -1 not in finished.scores[""].choices
    with db.write() as sql:
        first = sql.execute(
            "UPDATE runs SET outcome = ?, environment = ?, finished_at = strftime('%Y-%m-%dT%H:%M:%SZ')"
            " WHERE id = ? AND outcome IS NULL",
            ["done" if finite else "diverged", json.dumps(environment), finished.run],
        ).rowcount
        if not first:
            return
        for probe, scores in finished.scores.items():
            losses = map(stored, scores.losses) if scores.losses else [None] * len(scores.answers)
            rows = zip(scores.answers, scores.choices, losses, map(valid_json, scores.options), strict=True)
            sql.executemany(
                "INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?, ?)",
                ((finished.run, probe, item, *row) for item, row in enumerate(rows)),
            )
            sql.executemany(
                "INSERT INTO results VALUES (?, ?, ?, ?)",
                ((finished.run, probe, metric, stored(value)) for metric, value in figures[probe].items()),
            )


def _figures(scores: Scores) -> dict[str, float]:
    accuracy = {"accuracy": fmean(verdicts.per_question(scores, "accuracy"))}
    return accuracy | ({"loss": sum(scores.losses) / len(scores.losses)} if scores.losses else {})


def load(db: Database, experiment_id: str, target: str) -> list[verdicts.Result]:
    """An arm's or probe's finished runs, in seed order."""
    arm, _, probe = target.partition(":")
    results = []
    for run, outcome in db.rows(
        "SELECT id, outcome FROM runs WHERE experiment = ? AND arm = ? AND outcome IS NOT NULL ORDER BY seed",
        [experiment_id, arm],
    ):
        rows = db.rows("SELECT * FROM scores WHERE run = ? AND probe = ? ORDER BY item", [run, probe])
        scores = Scores(
            [[float(score) for score in json.loads(row["options"])] for row in rows],
            [row["answer"] for row in rows],
            [row["choice"] for row in rows],
            None if rows[0]["loss"] is None else [float(row["loss"]) for row in rows],
        )
        metrics = db.rows("SELECT metric, value FROM results WHERE run = ? AND probe = ?", [run, probe])
        results.append(verdicts.Result(scores, {k: float(v) for k, v in metrics}, outcome == "diverged"))
    return results


def settle(db: Database, experiment_id: str) -> None:
    """Write each verdict whose runs all have results. Safe to call at any time, and again."""
    experiment = experiments.get(db, experiment_id)
    spec = Spec.model_validate(experiment.spec)
    open_arms = set(db.column("SELECT arm FROM runs WHERE experiment = ? AND outcome IS NULL", [spec.id]))
    settled = db.column("SELECT hypothesis FROM verdicts WHERE experiment = ?", [spec.id])
    for name, hypothesis in spec.hypotheses.items():
        if name in settled or verdicts.arms_needed(hypothesis) & open_arms:
            continue
        results = {target: load(db, spec.id, target) for target in (hypothesis.arm, hypothesis.versus) if target}
        entities = [question.source for question in question_sets.load(db, experiment.question_set, "test")]
        word, *numbers, sentence = verdicts.decide(spec, name, results, entities)
        with db.write() as sql:
            sql.execute(
                "INSERT OR IGNORE INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?)",
                [spec.id, name, word, *map(stored, numbers), sentence],
            )
