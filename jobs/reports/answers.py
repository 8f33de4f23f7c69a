"""This module reads how a run answered each question, and why its wrong answers are wrong."""

import json
from collections import Counter

from graphstore.storage.database import Database
from jobs.ledger import experiments
from jobs.reports.summary_types import ExperimentSummary, QuestionScore
from jobs.reports.tables import Table
from kernel.predictions import CAUSES, Trace

SCORES = "runs JOIN scores ON run = coalesce(reused_from, id)"


def _trace(detail: str | None) -> Trace | None:
    found = json.loads(detail or "{}").get("trace")
    return Trace(**found) if found else None


def question_scores(db: Database, experiment_id: str, target: str, seed: int) -> list[QuestionScore]:
    """Return how one run of an arm or probe answered each held-out question, or nothing until it has finished."""
    experiment = experiments.get(db, experiment_id)
    arm, _, probe = target.partition(":")
    rows = db.rows(
        f"SELECT scores.*, body FROM {SCORES}"
        " JOIN questions ON (question_set, split, questions.item) = (?, ?, scores.item)"
        " WHERE (experiment, arm, seed, probe) = (?, ?, ?, ?) ORDER BY scores.item",
        [experiment.question_set, experiment.split, experiment.id, arm, seed, probe],
    )
    return [
        {
            "item": row["item"],
            "text": (question := json.loads(row["body"]))["text"],
            "options": question["options"],
            "answer": row["answer"],
            "choice": row["choice"],
            "generated": row["text"],
            "correct": (correct := row["answer"] == row["choice"]),
            "cause": trace.cause if not correct and (trace := _trace(row["detail"])) else None,
            "loss": None if row["loss"] is None else float(row["loss"]),
            "scores": [float(score) for score in json.loads(row["options"])],
        }
        for row in rows
    ]


def trace_of(db: Database, experiment_id: str, arm: str, seed: int, item: int) -> Trace | None:
    query = f"SELECT detail FROM {SCORES} WHERE (experiment, arm, seed, probe, item) = (?, ?, ?, '', ?)"
    return _trace(next(iter(db.column(query, [experiment_id, arm, seed, item])), None))


def errors_by_cause(db: Database, summary: ExperimentSummary) -> Table:
    """Count each arm's wrong answers by the first step that failed. An arm that reads no evidence has no row."""
    query = f"SELECT arm, detail FROM {SCORES} WHERE experiment = ? AND probe = '' AND answer != choice"
    counts = Counter((arm, trace.cause) for arm, detail in db.rows(query, [summary["id"]]) if (trace := _trace(detail)))
    causes = [cause for cause in CAUSES if any(counts[arm, cause] for arm in summary["arms"])]
    arms = [arm for arm in summary["arms"] if any(counts[arm, cause] for cause in causes)]
    return Table(["arm", *causes], [[arm, *(f"{counts[arm, cause]:,}" for cause in causes)] for arm in arms])
