"""This module reads registered experiments back. Nothing here loads numpy or torch."""

import json
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from graphstore.errors import InputError, suggestion
from graphstore.storage.database import Database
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


def find(db: Database, experiment_id: str) -> Experiment | None:
    row = db.row(f"SELECT {', '.join(Experiment._fields)} FROM experiments WHERE id = ?", [experiment_id])
    if row is None:
        return None
    decoded = {column: json.loads(row[column]) for column in ("written", "spec", "varied")}
    decoded["precedents"] = json.loads(row["precedents"] or "null") or Precedents(experiments=[], post_hoc={})
    decoded["spec"] = versions.completed(decoded["spec"])
    return Experiment(*row)._replace(pilot=bool(row["pilot"]), **decoded)


def get(db: Database, experiment_id: str) -> Experiment:
    if experiment := find(db, experiment_id):
        return experiment
    if experiment_id in specfiles.builtin():
        raise InputError(f"{experiment_id} is not registered yet. Run it with `kg jobs submit {experiment_id}`.")
    raise InputError(f"There is no experiment {experiment_id!r}. {suggestion(experiment_id, ids(db))}")


def family(db: Database, experiment_id: str) -> list[str]:
    """Return an experiment and its relatives by `supersedes`, on any branch, the oldest first."""
    return db.column(
        "WITH RECURSIVE links AS (SELECT id AS child, json_extract(spec, '$.supersedes') AS parent FROM experiments),"
        " family (member) AS (SELECT ? UNION SELECT CASE child WHEN member THEN parent ELSE child END"
        "  FROM links, family WHERE parent != '' AND member IN (child, parent))"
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
