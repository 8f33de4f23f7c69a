"""These tables of plain text show an experiment in the same way in the terminal, in reports and in LaTeX."""

import re
from typing import NamedTuple

from jobs.ledger.experiments import CEILING, Baselines
from jobs.reports import hypotheses, tripwires
from jobs.reports.summary_types import ExperimentSummary
from jobs.wording import figure, metric_title
from kernel.metrics import MAIN
from kernel.probes import PROBES

NUMBER = re.compile(r"[-+]?\d[\d,.]*%?( (to|±) .*| \*| \(dev\).*)?")

MOST_ARMS_ACROSS = 6  # past which a table with fewer tags than arms has a row for each arm


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    @property
    def numeric(self) -> list[bool]:
        """Say which columns hold numbers, and so are set flush right."""
        return [any(NUMBER.fullmatch(row[column]) for row in self.rows) for column in range(len(self.header))]


def by_seed(summary: ExperimentSummary, metric: str, *, probes_as_rows: bool = False) -> Table:
    """Tabulate every seed, the mean and the SD. A probe is a column of its arm's row, or has a row of its own."""
    spec, arms = summary["spec"], summary["arms"]
    means = {name: arm["mean"][metric] for name, arm in arms.items() if metric in arm["mean"]}
    probes = [] if probes_as_rows else list(dict.fromkeys(p for arm in spec["arms"].values() for p in arm["probes"]))
    probes = [probe for probe in probes if any(f"{name}:{probe}" in means for name in spec["arms"])]
    rows = [
        [
            name,
            *(figure(r["metrics"].get(metric)) if r["state"] == "done" else r["state"] for r in arms[name]["runs"]),
            figure(means.get(name)),
            figure(arms[name]["sd"].get(metric)),
            *(figure(means.get(f"{name}:{probe}")) for probe in probes),
        ]
        for name in (arms if probes_as_rows else spec["arms"])
        if name in means or not arms[name]["mean"]
    ]
    seeds = [f"seed {seed}" for seed in spec["seeds"]]
    header = ["arm", *seeds, "mean", "SD", *(PROBES[probe].title or probe for probe in probes)]
    return Table(header, rows)


def by_tag(summary: ExperimentSummary) -> Table:
    """Tabulate the mean main score on each tag's questions. The table has no rows if they have no tags."""
    arms = {name: summary["arms"][name]["mean"] for name in summary["spec"]["arms"]}
    rows = [
        [tag, str(count), *(figure(mean.get(f"{MAIN}/{tag}")) for mean in arms.values())]
        for tag, count in summary["questions"]["tags"].items()
    ]
    header = ["tag", "questions", *arms]
    if rows and len(arms) > max(len(rows), MOST_ARMS_ACROSS):
        header, *rows = map(list, zip(header, *rows, strict=True))
    return Table(header, rows)


def no_model_scores(found: Baselines) -> dict[str, float]:
    scores = {"chance": found["chance"], **found["shortcuts"], CEILING: found["ceiling"]}
    return {name: score for name, score in scores.items() if score is not None}


def without_model(found: Baselines, split: str) -> Table:
    rows = [[name, figure(score)] for name, score in no_model_scores(found).items()]
    return Table(["with no model", f"{split} {metric_title(MAIN)}"], rows)


def verdicts(summary: ExperimentSummary) -> Table:
    rows = []
    for name, each in summary["hypotheses"].items():
        found = hypotheses.estimate(each)
        rows.append(
            [
                name if each["primary"] else f"{name} (secondary)",
                hypotheses.formula(each),
                metric_title(each["metric"]),
                f"{each['margin']:g}" if each["versus"] else "",
                f"{found.difference:+.3f}" if found else "",
                hypotheses.interval(each),
                f"{each['alpha']:.2%}" if found and each["versus"] else "",
                each["headline"],
            ]
        )
    return Table(["hypothesis", "test", "metric", "margin", "difference", "interval", "one-sided", "verdict"], rows)


def fired_tripwires(summary: ExperimentSummary) -> Table:
    rows = [[tripwires.title(wire["name"]), wire["arm"], wire["detail"]] for wire in summary["tripwires"]]
    return Table(["tripwire", "arm", "detail"], rows)
