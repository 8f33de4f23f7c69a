"""This module reads registered experiments back. Nothing here loads numpy or torch."""

import json
import sqlite3
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from graphstore.errors import InputError, suggestion
from graphstore.storage.database import Database
from jobs.ledger import places
from kernel.questions import Split
from kernel.specs import specfiles, versions
from kernel.specs.stored import StoredSpec

CEILING = "exact traversal"  # tasks list it with their shortcuts, but it is what a perfect reasoner scores


class Precedents(TypedDict):
    """This is what had been scored when an experiment was registered."""

    experiments: list[str]  # those that had scored any of its test entities
    post_hoc: dict[str, list[str]]  # by hypothesis, those that had scored its arms


class Experiment(NamedTuple):
    id: str
    hash: str
    pilot: bool
    written: specfiles.Written
    spec: StoredSpec
    snapshot: str
    question_set: str
    registered_at: str
    look: int  # one more than the related experiments whose test scores were known at its registration
    varied: dict[str, Any]  # what a pilot's grid changed, by dotted key
    precedents: Precedents

    @property
    def split(self) -> Literal["dev", "test"]:
        """Name the questions that its runs are scored on."""
        return "dev" if self.pilot else "test"


class Overlap(TypedDict):
    questions: int
    sources: int  # the number of topic entities


class QuestionFileSummary(TypedDict):
    """This says how a user's own file of questions fits the graph."""

    questions: int
    linked: int
    answers: int
    answers_that_are_nodes: int
    overlap: dict[str, Overlap]  # what two splits share, by such names as "train and test"
    unused_columns: NotRequired[list[str]]
    unanswered: NotRequired[int]  # questions that were left out because their list of answers is empty
    repeats_dropped: NotRequired[int]  # from train and dev, because a later split has the same question


class QuestionSetSummary(TypedDict):
    """A task reports whichever of these apply to its questions."""

    chance: NotRequired[float]
    linked: NotRequired[float]  # the share of the questions that name a node
    coverage: NotRequired[float]  # the share whose answer is among the nodes that spreading activation retrieves
    hops: NotRequired[dict[str, float]]  # the share whose path has each number of hops
    hidden_edges: NotRequired[int]  # that the graph keeps for validation and testing
    shortcuts: NotRequired[dict[Split, dict[str, float]]]  # the scores of rules that need no model
    file: NotRequired[QuestionFileSummary]


class Baselines(TypedDict):
    """These are the scores on one split that need no model."""

    chance: float | None
    shortcuts: dict[str, float]  # the best first
    ceiling: float | None


def ids(db: Database) -> list[str]:
    return db.column("SELECT id FROM experiments ORDER BY rowid")


def used_ids(db: Database) -> set[str]:
    """The chain names a removed pilot for good, so its id stays taken."""
    return set(db.column("SELECT id FROM experiments UNION SELECT id FROM removed_pilots"))


def check_not_removed(db: Database, experiment_id: str) -> None:
    for removed_at in db.column("SELECT removed_at FROM removed_pilots WHERE id = ?", [experiment_id]):
        raise InputError(
            f"The pilot {experiment_id} was removed on {removed_at[:10]}. An id is never used again, so a spec needs "
            "a new one."
        )


def find(db: Database, experiment_id: str) -> Experiment | None:
    row = db.row(f"SELECT {', '.join(Experiment._fields)} FROM experiments WHERE id = ?", [experiment_id])
    return _decoded(row) if row else None


def removed(db: Database) -> list[tuple[Experiment, list[str]]]:
    """Return each removed pilot, with the keys of the questions that it was scored on."""
    rows = db.rows(f"SELECT {', '.join(Experiment._fields)}, asked FROM removed_pilots ORDER BY registered_at")
    return [(_decoded(row), json.loads(row["asked"])) for row in rows]


def _decoded(row: sqlite3.Row) -> Experiment:
    decoded = {column: json.loads(row[column]) for column in ("written", "spec", "varied")}
    decoded["precedents"] = json.loads(row["precedents"] or "null") or Precedents(experiments=[], post_hoc={})
    # An imported spec is stored as it came, with the sender's id and without the sender's folders.
    if decoded["written"].get("id") == decoded["spec"]["id"]:
        decoded["written"]["id"] = row["id"]
    spec = versions.completed(decoded["spec"]) | {"id": row["id"]}
    decoded["spec"], decoded["written"] = places.with_own_folders(spec, decoded["written"])
    return Experiment(*row[: len(Experiment._fields)])._replace(pilot=bool(row["pilot"]), **decoded)


def get(db: Database, experiment_id: str) -> Experiment:
    if experiment := find(db, experiment_id):
        return experiment
    check_not_removed(db, experiment_id)
    if experiment_id in specfiles.builtin():
        raise InputError(f"{experiment_id} is not registered yet. Run it with `kg jobs submit {experiment_id}`.")
    raise InputError(f"There is no experiment {experiment_id!r}. {suggestion(experiment_id, ids(db))}")


def family(db: Database, experiment_id: str) -> list[str]:
    """Return an experiment and its relatives by `supersedes`, on any branch, the oldest first."""
    return db.column(
        "WITH RECURSIVE family (member) AS (SELECT ? UNION SELECT CASE child WHEN member THEN parent ELSE child END"
        "  FROM successions, family WHERE member IN (child, parent))"
        " SELECT id FROM experiments JOIN family ON id = member ORDER BY experiments.rowid",
        [experiment_id],
    )


def baselines(summary: QuestionSetSummary, split: Split) -> Baselines:
    shortcuts = dict(summary.get("shortcuts", {}).get(split, {}))
    ceiling = shortcuts.pop(CEILING, None)
    ranked = dict(sorted(shortcuts.items(), key=lambda pair: -pair[1]))
    return {"chance": summary.get("chance"), "shortcuts": ranked, "ceiling": ceiling}


def question_summary(db: Database, experiment: Experiment) -> QuestionSetSummary:
    """Return what the task reported about its questions. A pilot is told nothing of the test split."""
    [stored] = db.column("SELECT summary FROM question_sets WHERE hash = ?", [experiment.question_set])
    summary: QuestionSetSummary = json.loads(stored)
    if experiment.pilot:
        summary.get("shortcuts", {}).pop("test", None)
    return summary
