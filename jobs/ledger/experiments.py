"""Registered experiments, as they are read back. Nothing here loads numpy or torch."""

import json
from typing import Any, Literal, NamedTuple

from graphstore.errors import InputError, suggestion
from graphstore.storage.database import Database
from kernel.specs import specfiles, versions

CEILING = "exact traversal"  # tasks list it with their shortcuts, but it is what a perfect reasoner scores


class Experiment(NamedTuple):
    id: str
    hash: str
    pilot: bool
    written: specfiles.Written
    spec: dict[str, Any]  # a `kernel.specs.spec.Spec`, as plain data
    snapshot: str
    question_set: str
    registered_at: str
    look: int  # at its test questions, counting the experiments that it supersedes
    varied: dict[str, Any]  # what a pilot's grid changed, by dotted key

    @property
    def split(self) -> Literal["dev", "test"]:
        """The questions that its runs are scored on."""
        return "dev" if self.pilot else "test"


def ids(db: Database) -> list[str]:
    return db.column("SELECT id FROM experiments ORDER BY rowid")


def find(db: Database, experiment_id: str) -> Experiment | None:
    row = db.row(f"SELECT {', '.join(Experiment._fields)} FROM experiments WHERE id = ?", [experiment_id])
    if row is None:
        return None
    decoded = {column: json.loads(row[column]) for column in ("written", "spec", "varied")}
    decoded["spec"] = versions.completed(decoded["spec"])
    return Experiment(*row)._replace(pilot=bool(row["pilot"]), **decoded)


def get(db: Database, experiment_id: str) -> Experiment:
    if experiment := find(db, experiment_id):
        return experiment
    if experiment_id in specfiles.builtin():
        raise InputError(f"{experiment_id} is not registered yet. Run it with `kg jobs submit {experiment_id}`.")
    raise InputError(f"There is no experiment {experiment_id!r}. {suggestion(experiment_id, ids(db))}")


def baselines(summary: dict[str, Any], split: str) -> dict[str, Any]:
    """From a question set's summary, what scores on one split with no model: chance, shortcuts and a ceiling."""
    shortcuts = dict(summary.get("shortcuts", {}).get(split, {}))
    ceiling = shortcuts.pop(CEILING, None)
    ranked = dict(sorted(shortcuts.items(), key=lambda pair: -pair[1]))
    return {"chance": summary.get("chance"), "shortcuts": ranked, "ceiling": ceiling}


def question_summary(db: Database, experiment: Experiment) -> dict[str, Any]:
    """What the task reported about its questions. A pilot is told nothing of the test split."""
    [stored] = db.column("SELECT summary FROM question_sets WHERE hash = ?", [experiment.question_set])
    summary: dict[str, Any] = json.loads(stored)
    if experiment.pilot:
        summary.get("shortcuts", {}).pop("test", None)
    return summary
