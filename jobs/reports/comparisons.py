"""This module puts two experiments side by side, as plain data."""

from collections.abc import Callable, Mapping
from typing import Any, TypedDict

from graphstore.storage.database import Database
from jobs.ledger import differences
from jobs.ledger.differences import Change
from jobs.reports import hypotheses, summaries
from jobs.reports.summary_types import ArmScores, ExperimentSummary, FiredTripwire, HypothesisSummary, Outcome
from kernel.specs.versions import without_traits


class Sides[T](TypedDict):
    a: T
    b: T


class ClaimedOutcome(Outcome):
    claim: str  # what the hypothesis states on this side


class Comparison(TypedDict):
    """A side that lacks an arm or a hypothesis has None for it."""

    a: str
    b: str
    same_questions: bool
    changes: list[Change]
    metrics: list[str]
    arms: dict[str, Sides[ArmScores | None]]
    hypotheses: dict[str, Sides[ClaimedOutcome | None]]
    tripwires: Sides[list[FiredTripwire]]


def compare(db: Database, first: str, second: str) -> Comparison:
    a, b = summaries.show(db, first), summaries.show(db, second)
    return {
        "a": a["id"],
        "b": b["id"],
        "same_questions": (a["question_set"], a["split"]) == (b["question_set"], b["split"]),
        "changes": differences.between(_frozen(a), _frozen(b)),
        "metrics": list(dict.fromkeys(summaries.headline_metrics(a) + summaries.headline_metrics(b))),
        "arms": _paired(a["arms"], b["arms"], lambda arm: ArmScores(mean=arm["mean"], sd=arm["sd"])),
        "hypotheses": _paired(a["hypotheses"], b["hypotheses"], _outcome),
        "tripwires": {"a": a["tripwires"], "b": b["tripwires"]},
    }


def _frozen(summary: ExperimentSummary) -> dict[str, Any]:
    inputs = {"split": summary["split"], "snapshot": summary["snapshot"], "question_set": summary["question_set"]}
    return {key: value for key, value in without_traits(summary["spec"]).items() if key != "id"} | inputs


def _paired[T, U](a: Mapping[str, T], b: Mapping[str, T], part: Callable[[T], U]) -> dict[str, Sides[U | None]]:
    return {
        name: {"a": part(a[name]) if name in a else None, "b": part(b[name]) if name in b else None}
        for name in {**a, **b}
    }


def _outcome(hypothesis: HypothesisSummary) -> ClaimedOutcome:
    return {
        "verdict": hypothesis["verdict"],
        "caveat": hypothesis["caveat"],
        "headline": hypothesis["headline"],
        "difference": hypothesis["difference"],
        "interval": hypothesis["interval"],
        "claim": hypotheses.claim(hypothesis),
    }
