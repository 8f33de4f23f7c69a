"""A summary as tables and sentences of plain text, the same in the terminal, in reports and in LaTeX."""

import math
import re
from collections import Counter
from typing import NamedTuple

from jobs.ledger.experiments import CEILING
from jobs.reports.summaries import Summary
from jobs.wording import figure
from kernel.metrics import METRICS
from kernel.probes import PROBES

NUMBER = re.compile(r"[-+]?\d[\d,.]*%?( to .*)?")
MOST_NAMES = 5  # in a sentence


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, to be set flush right."""
        return [any(NUMBER.fullmatch(row[column]) for row in self.rows) for column in range(len(self.header))]


def words(metric: str) -> str:
    return METRICS[metric].title if metric in METRICS else metric.replace("_", " ")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMES]) + (f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else "")


def runs_of(summary: Summary) -> list[tuple[str, Summary]]:
    return [(name, run) for name in summary["spec"]["arms"] for run in summary["arms"][name]["runs"]]


def headline_metrics(summary: Summary) -> list[str]:
    """Accuracy, whatever else the hypotheses are judged by, and the task's own measure."""
    stated = [each["metric"] for each in summary["spec"]["hypotheses"].values()]
    own = [
        name
        for name, metric in METRICS.items()
        if metric.headline and any(name in arm["mean"] for arm in summary["arms"].values())
    ]
    return list(dict.fromkeys(["accuracy", *stated, *own]))


def caption(summary: Summary, metric: str) -> str:
    questions = summary["questions"]
    if metric in METRICS and METRICS[metric].measures_channel:
        return f"{words(metric).capitalize()} after training"
    asked = counted(questions["count"], f"{summary['split']} question")
    entities = counted(questions["sources"], "topic entity", "topic entities")
    return f"{words(metric)[0].upper()}{words(metric)[1:]} on {asked} about {entities}"


def by_seed(summary: Summary, metric: str, *, probes_as_rows: bool = False) -> Table:
    """Every seed, the mean and the SD. A probe is a column of its arm's row, or has a row of its own."""
    spec, arms = summary["spec"], summary["arms"]
    probes = [] if probes_as_rows else list(dict.fromkeys(p for arm in spec["arms"].values() for p in arm["probes"]))
    probes = [p for p in probes if any(metric in arms.get(f"{name}:{p}", {}).get("mean", ()) for name in spec["arms"])]
    rows = [
        [
            name,
            *(figure(r["metrics"].get(metric)) if r["state"] == "done" else r["state"] for r in arms[name]["runs"]),
            figure(arms[name]["mean"].get(metric)),
            figure(arms[name]["sd"].get(metric)),
            *(figure(arms.get(f"{name}:{probe}", {}).get("mean", {}).get(metric)) for probe in probes),
        ]
        for name in (arms if probes_as_rows else spec["arms"])
        if metric in arms[name]["mean"] or not arms[name]["mean"]
    ]
    seeds = [f"seed {seed}" for seed in spec["seeds"]]
    header = ["arm", *seeds, "mean", "SD", *(PROBES[probe].title or probe for probe in probes)]
    return Table(header, rows)


def by_tag(summary: Summary) -> Table:
    """Mean accuracy on each tag's questions. It has no rows when they have no tags."""
    arms = {name: summary["arms"][name]["mean"] for name in summary["spec"]["arms"]}
    rows = [
        [tag, str(count), *(figure(mean.get(f"accuracy/{tag}")) for mean in arms.values())]
        for tag, count in summary["questions"]["tags"].items()
    ]
    return Table(["tag", "questions", *arms], rows)


def baselines(found: Summary) -> str:
    parts = [f"chance {found['chance']:.3f}"] if found["chance"] is not None else []
    parts += [f"best shortcut {score:.3f} ({name})" for name, score in found["shortcuts"].items()][:1]
    parts += [f"{CEILING} {found['ceiling']:.3f}"] if found["ceiling"] is not None else []
    return f"With no model: {'; '.join(parts)}." if parts else ""


def no_model_scores(found: Summary) -> dict[str, float]:
    scores = {"chance": found["chance"], **found["shortcuts"], CEILING: found["ceiling"]}
    return {name: score for name, score in scores.items() if score is not None}


def without_model(found: Summary, split: str) -> Table:
    rows = [[name, figure(score)] for name, score in no_model_scores(found).items()]
    return Table(["with no model", f"{split} accuracy"], rows)


def design(spec: Summary) -> str:
    runs = f"{counted(len(spec['arms']), 'arm')} × {counted(len(spec['seeds']), 'seed')}"
    modelled = any(arm["traits"]["uses_model"] for arm in spec["arms"].values())
    return f"{runs}{' of ' + spec['backbone']['model'] if modelled else ''}, on {spec['traits']['questions']}"


def of_file(found: Summary) -> str:
    """How a user's own questions fit the graph."""
    shared = [
        f"{splits} share {counted(each['questions'], 'question')} and {counted(each['sources'], 'source')}"
        for splits, each in found["overlap"].items()
        if any(each.values())
    ]
    return (
        f"{found['linked']:,} of the file's {counted(found['questions'], 'question')} link to the graph, and "
        f"{found['answers_that_are_nodes']:,} of its {counted(found['answers'], 'answer')} are nodes. "
        f"{'; '.join(shared).capitalize() or 'The splits share no question or source'}."
    )


def headline(name: str, hypothesis: Summary) -> str:
    kind = "" if hypothesis["primary"] else " (secondary)"
    return f"{name} {(hypothesis['verdict'] or 'pending').upper()}{kind}: {hypothesis['claim']}".removesuffix(": ")


def test_of(hypothesis: Summary) -> str:
    if hypothesis["test"] == "at-most":
        return f"{hypothesis['arm']} ≤ {hypothesis['bound']:g}"
    relation = {"greater": ">", "not-worse": "≥", "equivalent": "≈"}[hypothesis["test"]]
    return f"{hypothesis['arm']} {relation} {hypothesis['versus']}"


def margins(hypothesis: Summary) -> list[float]:
    """Where the margin lies, for this test."""
    signs = {"greater": [1], "not-worse": [-1], "equivalent": [-1, 1], "at-most": []}[hypothesis["test"]]
    return [sign * hypothesis["margin"] for sign in signs]


def measured(hypothesis: Summary) -> bool:
    """It has no difference while it is pending, or when a run diverged."""
    return bool(hypothesis["verdict"]) and not math.isnan(hypothesis["difference"])


def interval(hypothesis: Summary) -> str:
    return "{:+.3f} to {:+.3f}".format(*hypothesis["interval"]) if measured(hypothesis) else ""


def verdicts(summary: Summary) -> Table:
    rows = [
        [
            name if each["primary"] else f"{name} (secondary)",
            test_of(each),
            words(each["metric"]),
            f"{each['margin']:g}" if each["versus"] else "",
            f"{each['difference']:+.3f}" if measured(each) else "",
            interval(each),
            f"{each['alpha']:.2%}" if measured(each) and each["versus"] else "",
            each["verdict"] or "pending",
        ]
        for name, each in summary["hypotheses"].items()
    ]
    return Table(["hypothesis", "test", "metric", "margin", "difference", "interval", "one-sided", "verdict"], rows)


def tripwires(summary: Summary) -> Table:
    return Table(["tripwire", "arm", "detail"], [[w["name"], w["arm"], w["detail"]] for w in summary["tripwires"]])


def other_looks(summary: Summary) -> str:
    others, pilots = summary["same_questions"]["experiments"], summary["same_questions"]["pilots"]
    if not others and not pilots:
        return "No other experiment or pilot used the same questions."
    named = f" ({listed(others)})" if others else ""
    return (
        f"{counted(len(others), 'other experiment')}{named} and "
        f"{counted(len(pilots), 'other pilot' if summary['pilot'] else 'pilot')} used the same questions."
    )


def notes(summary: Summary) -> list[str]:
    """What a reader must know to weigh the results."""
    found, runs = [], [run for _, run in runs_of(summary)]
    if summary["pilot"]:
        found.append("This is a pilot: it is scored on the dev split, and has no verdicts.")
    if "file" in summary["questions"]:
        found.append(of_file(summary["questions"]["file"]))
    if caveat := summary["spec"]["traits"]["caveat"]:
        found.append(caveat)
    if texts := [name for name, arm in summary["spec"]["arms"].items() if arm["text"]]:
        tokens = {name: summary["arms"][name]["mean"].get("prompt_tokens") for name in texts}
        if counts := [f"{name} {count:.0f}" for name, count in tokens.items() if count]:
            found.append(f"Tokens in an average prompt: {listed(counts)}.")
    if summary["supersedes"]:
        again = f" This is look {summary['look']}, so its intervals are wider." if summary["look"] > 1 else ""
        found.append(f"It supersedes {summary['supersedes']}, which stands as it is.{again}")
    if summary["superseded_by"]:
        found.append(f"It is superseded by {listed(summary['superseded_by'])}.")
    for source, count in Counter(run["reused_from"] for run in runs if run["reused_from"]).items():
        found.append(f"Reused from {source}: {count} of its {counted(len(runs), 'run')}.")
    environments = [run["environment"] for run in runs if run["environment"]]
    if len(codes := {each.get("code", {}).get("fingerprint") for each in environments}) > 1:
        found.append(f"Its runs come from {len(codes)} versions of the code.")
    if len(devices := sorted({f"{each.get('device')} in {each.get('precision')}" for each in environments})) > 1:
        found.append(f"Its runs come from different hardware: {listed(devices)}.")
    if (job := summary["job"]) and job["state"] in ("failed", "cancelled") and len(environments) < len(runs):
        missing = counted(len(runs) - len(environments), "run")
        found.append(f"Job {job['id']} {job['state']}, leaving {missing} with no result. {job['cause']}".strip())
    return found
