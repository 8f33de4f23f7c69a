"""This module removes a pilot. A registered experiment can only be archived, so that a null result cannot vanish.

A pilot's scores, curves, tripwires, jobs and notes go. The fact of it stays: its spec moves to `removed_pilots`, and
its runs keep their rows. So the chain still verifies, reports still count it, and what it saw can still make a
hypothesis post hoc. A run that another pilot reused keeps everything, for as long as that pilot stays.
"""

import json
from collections.abc import Sequence

from graphstore.errors import InputError
from graphstore.storage import locks
from graphstore.storage.database import Database
from jobs.ledger import chain, experiments
from jobs.ledger.experiments import Experiment
from jobs.queueing import queue

OF_A_RUN = ("scores", "results", "metrics", "metric_blocks")
CONSEQUENCE = (
    "A pilot's scores, curves, notes and jobs are deleted for good, and its id cannot be used again. "
    "Runs that other pilots reused stay, and reports still count it."
)


def check(db: Database, ids: Sequence[str]) -> None:
    for pilot in (experiments.get(db, each) for each in ids):
        if not pilot.pilot:
            raise InputError(
                f"{pilot.id} is a registered experiment, and its result must stay on record. "
                f"Hide it with `kg exp archive {pilot.id}`."
            )
        for successor in db.column("SELECT child FROM successions WHERE parent = ?", [pilot.id]):
            if successor not in ids:
                raise InputError(f"{successor} supersedes {pilot.id}. Hide it with `kg exp archive {pilot.id}`.")
        for job, state in db.rows("SELECT id, state FROM jobs WHERE experiment = ?", [pilot.id]):
            if state in queue.OPEN:
                raise InputError(f"Job {job} of {pilot.id} is {state}. Wait for it, or `kg jobs cancel {job}`.")
            if locks.is_held(queue.lock_path(db, job)):
                raise InputError(f"Job {job} of {pilot.id} is still stopping. Try again in a few seconds.")


def remove(db: Database, ids: Sequence[str]) -> None:
    """Remove all of these pilots, or none."""
    check(db, ids)
    from jobs.ledger import precedents  # which loads numpy

    asked = {each: precedents.question_keys(db, experiments.get(db, each)) for each in ids}
    columns = ", ".join(Experiment._fields)
    with db.write() as sql:
        check(db, ids)
        for each, keys in asked.items():
            sql.execute(
                f"INSERT INTO removed_pilots ({columns}, asked) SELECT {columns}, ? FROM experiments WHERE id = ?",
                [json.dumps(sorted(keys)), each],
            )
            sql.execute("INSERT INTO removed_jobs SELECT id, log FROM jobs WHERE experiment = ?", [each])
            for table in ("jobs", "tripwires"):
                sql.execute(f"DELETE FROM {table} WHERE experiment = ?", [each])
            sql.execute("DELETE FROM experiments WHERE id = ?", [each])
            chain.append(db, "removal", each)
    empty_dropped_runs(db)


def runs_to_empty(db: Database) -> list[int]:
    holds_rows = " OR ".join(f"EXISTS (SELECT 1 FROM {table} WHERE run = id)" for table in OF_A_RUN)
    return db.column(f"SELECT id FROM dropped_runs WHERE {holds_rows}")


def empty_dropped_runs(db: Database) -> None:
    """Delete a run's rows in each transaction, so that no worker waits long. After a kill, `kg db gc` does the rest."""
    for run in runs_to_empty(db):
        with db.write() as sql:
            for table in OF_A_RUN:
                sql.execute(f"DELETE FROM {table} WHERE run = ?", [run])
