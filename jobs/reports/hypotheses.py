"""Every view states a hypothesis and its outcome through these functions, so that all of them use the same words."""

import math
from typing import NamedTuple

from jobs.reports.summary_types import HypothesisSummary, Outcome
from jobs.wording import metric_title
from kernel.analysis import words
from kernel.specs.stored import StoredHypothesis


class Estimate(NamedTuple):
    difference: float
    low: float
    high: float


def statement(hypothesis: StoredHypothesis) -> str:
    """Say in words what the hypothesis tests."""
    arm, versus, margin = hypothesis["arm"], hypothesis["versus"], hypothesis["margin"]
    metric = metric_title(hypothesis["metric"])
    match hypothesis["test"]:
        case "greater":
            return f"{arm} beats {versus} in {metric} by at least {margin:g}"
        case "not-worse":
            return f"{arm} is no more than {margin:g} worse than {versus} in {metric}"
        case "equivalent":
            return f"{arm} is within {margin:g} of {versus} in {metric}"
        case "at-most":
            return f"the {metric} of {arm} is at most {hypothesis['bound']:g} at every seed"


def claim(hypothesis: StoredHypothesis) -> str:
    """Return the author's own words, or the test in words if they gave none."""
    return hypothesis["claim"] or statement(hypothesis)


def formula(hypothesis: StoredHypothesis) -> str:
    """Give the test in symbols, for a table's cell or a plot's label."""
    if hypothesis["test"] == "at-most":
        return f"{hypothesis['arm']} ≤ {hypothesis['bound']:g}"
    relation = {"greater": ">", "not-worse": "≥", "equivalent": "≈"}[hypothesis["test"]]
    return f"{hypothesis['arm']} {relation} {hypothesis['versus']}"


def tone(outcome: Outcome) -> str:
    """Return the verdict whose colour it has. Support with a caveat looks as unsettled as no verdict either way."""
    if outcome["verdict"] == "below-margin" or (outcome["verdict"] == "supported" and outcome["caveat"]):
        return "inconclusive"
    return outcome["verdict"] or "pending"


def headline(name: str, hypothesis: HypothesisSummary) -> str:
    said = words.label(hypothesis["verdict"], hypothesis["caveat"], hypothesis["method"], capitals=True)
    return f"{name} {said}{'' if hypothesis['primary'] else ' (secondary)'}: {claim(hypothesis)}"


def margins(hypothesis: StoredHypothesis) -> list[float]:
    """Return the differences at which a plot marks this test's margin."""
    signs = {"greater": [1], "not-worse": [-1], "equivalent": [-1, 1], "at-most": []}[hypothesis["test"]]
    return [sign * hypothesis["margin"] for sign in signs]


def estimate(outcome: Outcome) -> Estimate | None:
    """Return the difference and its interval. There is none while it is pending, or if a run diverged."""
    if outcome["difference"] is None or outcome["interval"] is None:
        return None
    found = Estimate(outcome["difference"], *outcome["interval"])
    return None if any(map(math.isnan, found)) else found


def interval(outcome: Outcome) -> str:
    return f"{found.low:+.3f} to {found.high:+.3f}" if (found := estimate(outcome)) else ""
