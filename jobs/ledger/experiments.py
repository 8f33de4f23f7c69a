"""Registered experiments, as they are read back. Nothing here loads numpy or torch."""

import json
from typing import Any, NamedTuple

from graphstore.database import Database
from graphstore.errors import InputError, suggestion
from kernel.specs import specfiles


class Experiment(NamedTuple):
    id: str
    hash: str
    pilot: bool
    written: specfiles.Written
    spec: dict[str, Any]  # a `kernel.specs.spec.Spec`, as plain data
    snapshot: str
    question_set: str
    registered_at: str


def ids(db: Database) -> list[str]:
    return db.column("SELECT id FROM experiments ORDER BY rowid")


def find(db: Database, experiment_id: str) -> Experiment | None:
    row = db.row(f"SELECT {', '.join(Experiment._fields)} FROM experiments WHERE id = ?", [experiment_id])
    if row is None:
        return None
    return Experiment(*row)._replace(
        pilot=bool(row["pilot"]), written=json.loads(row["written"]), spec=json.loads(row["spec"])
    )


def get(db: Database, experiment_id: str) -> Experiment:
    if experiment := find(db, experiment_id):
        return experiment
    if experiment_id in specfiles.builtin():
        raise InputError(f"{experiment_id} is not registered yet. Run it with `kg jobs submit {experiment_id}`.")
    raise InputError(f"There is no experiment {experiment_id!r}. {suggestion(experiment_id, ids(db))}")
