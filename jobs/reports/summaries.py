"""This module reads experiments from the ledger as plain data, without numpy or torch."""

import json
import math
import tomllib
from collections import defaultdict
from collections.abc import Collection
from typing import cast

from graphstore.storage.database import Database
from jobs.ledger import chain, experiments, notes
from jobs.ledger.experiments import Experiment
from jobs.queueing import queue
from jobs.reports import grids, hypotheses, tripwires
from jobs.reports.summary_types import (
    ArmSummary,
    ExperimentSummary,
    FiredTripwire,
    HeldOutQuestions,
    HypothesisSummary,
    JobSummary,
    ListedExperiment,
    Origin,
    RunSummary,
    SameQuestions,
)
from kernel import metrics
from kernel.analysis import words
from kernel.analysis.words import POST_HOC, Word
from kernel.metrics import MAIN
from kernel.specs import specfiles

BUILT_IN = "built-in"  # the state of a built-in spec that is not registered


def listing(db: Database | None) -> list[ListedExperiment]:
    """List the registered experiments, and then the built-in ones that are not registered."""
    rows = _registered(db) if db else []
    registered = {row["id"] for row in rows}
    return rows + [
        ListedExperiment(
            id=name,
            title=tomllib.loads(path.read_text(encoding="utf-8")).get("title", ""),
            pilot=False,
            runs=0,
            finished=0,
            state=BUILT_IN,
            verdicts={},
            headlines={},
            claims={},
            tripwires=[],
            **notes.blank(),
        )
        for name, path in specfiles.builtin().items()
        if name not in registered
    ]


def chosen(
    rows: list[ListedExperiment], tags: Collection[str] = (), *, archived: bool = False
) -> tuple[list[ListedExperiment], int]:
    """Return the rows that have all these tags, and how many more such rows are hidden because they are archived."""
    tagged = [row for row in rows if set(tags) <= set(row["tags"])]
    shown = [row for row in tagged if archived or not row["archived_at"]]
    return shown, len(tagged) - len(shown)


def _registered(db: Database) -> list[ListedExperiment]:
    jobs, said = {job.experiment: job for job in queue.listing(db)}, notes.by_experiment(db)
    verdicts: dict[str, dict[str, Word]] = defaultdict(dict)
    headlines: dict[str, dict[str, str]] = defaultdict(dict)
    for experiment, name, verdict, caveat, method in db.rows(
        "SELECT experiment, hypothesis, verdict, caveat, coalesce(json_extract(spec, '$.method'), 1)"
        " FROM verdicts JOIN experiments ON id = experiment"
    ):
        verdicts[experiment][name], headlines[experiment][name] = verdict, words.label(verdict, caveat, method)
    fired: dict[str, list[str]] = defaultdict(list)
    for experiment, name in db.rows("SELECT DISTINCT experiment, name FROM tripwires"):
        fired[experiment].append(name)
    rows = db.rows(
        "SELECT experiments.id, json_extract(spec, '$.title'), json_extract(spec, '$.hypotheses'), pilot, count(*),"
        " count(outcome) FROM experiments JOIN runs ON experiment = experiments.id"
        " GROUP BY experiments.id ORDER BY experiments.rowid"
    )
    return [
        ListedExperiment(
            id=id_,
            title=title,
            pilot=bool(pilot),
            runs=runs,
            finished=finished,
            state=_state(finished == runs, jobs.get(id_)),
            verdicts=verdicts[id_],
            headlines=headlines[id_],
            claims={name: hypotheses.claim(each) for name, each in json.loads(stated).items() if name in verdicts[id_]},
            tripwires=fired[id_],
            **said[id_],
        )
        for id_, title, stated, pilot, runs, finished in rows
    ]


def _state(finished: bool, job: queue.Job | None) -> str:
    return job.state if job else "done" if finished else "registered"


def show(db: Database, experiment_id: str) -> ExperimentSummary:
    experiment = experiments.get(db, experiment_id)
    spec, job = experiment.spec, queue.latest(db, experiment_id)
    arms = _arms(db, experiment, job)
    runs = [run for name in spec["arms"] for run in arms[name]["runs"]]
    questions = _held_out(db, experiment)
    fired = tripwires.fired(db, experiment_id)
    origin = db.row("SELECT original_id, head, reused FROM imports WHERE experiment = ?", [experiment_id])
    return {
        "id": experiment.id,
        "title": spec["title"],
        "hash": experiment.hash,
        "state": _state(all(run["state"] in ("done", "diverged") for run in runs), job),
        "pilot": experiment.pilot,
        "split": experiment.split,
        "look": experiment.look,
        "varied": experiment.varied,
        "registered_at": experiment.registered_at,
        "snapshot": experiment.snapshot,
        "question_set": experiment.question_set,
        "job": cast(JobSummary, job._asdict() | {"cause": job.cause}) if job else None,
        "questions": questions,
        "baselines": experiments.baselines(questions, experiment.split),
        "arms": arms,
        "grids": grids.find(spec, arms, fired),
        "hypotheses": {} if experiment.pilot else _hypotheses(db, experiment, fired),
        "tripwires": fired,
        "supersedes": spec["supersedes"] or None,
        "superseded_by": db.column(
            "SELECT id FROM experiments WHERE NOT pilot AND id IN (SELECT child FROM successions WHERE parent = ?)"
            " ORDER BY rowid",
            [experiment.id],
        ),
        "origin": cast(Origin, dict(origin)) if origin else None,
        **notes.of(db, experiment.id),
        "same_questions": _same_questions(db, experiment),
        "same_entities": experiment.precedents["experiments"],
        "spec": spec,
    }


def _arms(db: Database, experiment: Experiment, job: queue.Job | None) -> dict[str, ArmSummary]:
    runs = db.rows(
        "SELECT coalesce(runs.reused_from, runs.id) AS id, runs.arm, runs.seed, runs.outcome, runs.pack,"
        " runs.environment, source.experiment AS reused_from FROM runs"
        " LEFT JOIN runs AS source ON source.id = runs.reused_from WHERE runs.experiment = ? ORDER BY runs.id",
        [experiment.id],
    )
    figures: dict[tuple[int, str], dict[str, float]] = defaultdict(dict)
    for run, probe, metric, value in db.rows(
        "SELECT run, probe, metric, value FROM runs JOIN results ON run = coalesce(reused_from, id)"
        " WHERE experiment = ?",
        [experiment.id],
    ):
        figures[run, probe][metric] = float(value)
    by_arm: dict[str, list[RunSummary]] = defaultdict(list)
    for run in runs:
        for probe in ["", *experiment.spec["arms"][run["arm"]]["probes"]]:
            by_arm[f"{run['arm']}:{probe}".rstrip(":")].append(
                {
                    "id": run["id"],
                    "seed": run["seed"],
                    "state": run["outcome"] or _waiting_state(run["pack"], job),
                    "reused_from": run["reused_from"],
                    "metrics": figures[run["id"], probe],
                    "environment": json.loads(run["environment"] or "null"),
                }
            )
    return {name: _with_mean_and_sd(each) for name, each in by_arm.items()}


def _held_out(db: Database, experiment: Experiment) -> HeldOutQuestions:
    where, which = "WHERE question_set = ? AND split = ?", [experiment.question_set, experiment.split]
    [(count, entities, free, unseen)] = db.rows(
        "SELECT count(*), count(DISTINCT json_extract(body, '$.source')), max(json_extract(body, '$.free')),"
        f" total(json_extract(body, '$.unseen')) FROM questions {where}",
        which,
    )
    tags = db.rows(
        f"SELECT value, count(DISTINCT item) FROM questions, json_each(body, '$.tags') {where} GROUP BY value", which
    )
    reported = experiments.question_summary(db, experiment)
    return {
        **reported,
        "count": count,
        "free": bool(free),
        "unseen": int(unseen),
        "sources": entities,
        "tags": dict(map(tuple, tags)),
    }


def _same_questions(db: Database, experiment: Experiment) -> SameQuestions:
    others = db.rows(
        f"SELECT id, pilot FROM {chain.EVER_REGISTERED} WHERE question_set = ? AND id != ?"
        " ORDER BY (SELECT position FROM chain WHERE kind = 'experiment' AND key = json_array(id))",
        [experiment.question_set, experiment.id],
    )
    return {
        "experiments": [name for name, pilot in others if not pilot],
        "pilots": [name for name, pilot in others if pilot],
    }


def _waiting_state(pack: int | None, job: queue.Job | None) -> str:
    """An unfinished run takes its state from its job, so it cannot be left `running` on its own."""
    if job is None:
        return "registered"
    return "queued" if job.state == "running" and (pack not in job.packs) else job.state


def _with_mean_and_sd(runs: list[RunSummary]) -> ArmSummary:
    values: dict[str, list[float]] = defaultdict(list)
    for run in runs:
        for metric, value in run["metrics"].items():
            values[metric].append(value)
    mean = {metric: sum(each) / len(each) for metric, each in values.items()}
    sd = {
        metric: math.dist(each, [mean[metric]] * len(each)) / math.sqrt(len(each) - 1)
        for metric, each in values.items()
        if len(each) > 1
    }
    return {"mean": mean, "sd": sd, "runs": runs}


def _hypotheses(db: Database, experiment: Experiment, fired: list[FiredTripwire]) -> dict[str, HypothesisSummary]:
    decided = {
        row["hypothesis"]: row for row in db.rows("SELECT * FROM verdicts WHERE experiment = ?", [experiment.id])
    }
    result: dict[str, HypothesisSummary] = {}
    for name, stated in experiment.spec["hypotheses"].items():
        row, arms = decided.get(name), {stated["arm"].partition(":")[0], stated["versus"].partition(":")[0]}
        post_hoc, method = name in experiment.precedents["post_hoc"], experiment.spec["method"]
        word, caveat = (row["verdict"], row["caveat"]) if row else (None, POST_HOC if post_hoc else None)
        result[name] = {
            **stated,
            "verdict": word,
            "caveat": caveat,
            "headline": words.label(word, caveat, method),
            "post_hoc": post_hoc,
            "method": method,
            "difference": float(row["difference"]) if row else None,
            "interval": [float(row["low"]), float(row["high"])] if row else None,
            "alpha": row["alpha"] if row else None,
            "sentence": row["sentence"] if row else None,
            "tripwires": [wire for wire in fired if wire["arm"] in arms],
        }
    return result


def runs_of(summary: ExperimentSummary) -> list[tuple[str, RunSummary]]:
    """Return every run with the name of its arm. Probes are left out, since they score the same runs again."""
    return [(name, run) for name in summary["spec"]["arms"] for run in summary["arms"][name]["runs"]]


def state_of_arm(summary: ExperimentSummary, arm: str) -> str:
    """Return "diverged" if any of the arm's runs did, "done" if all are, and otherwise the experiment's state."""
    states = {run["state"] for run in summary["arms"][arm]["runs"]} if arm in summary["arms"] else set()
    return "diverged" if "diverged" in states else "done" if states == {"done"} else summary["state"]


def measured_metrics(summary: ExperimentSummary) -> list[str]:
    """Return the metrics that some arm or probe has a score for."""
    return [
        name for name in metrics.of(summary["spec"]) if any(name in arm["mean"] for arm in summary["arms"].values())
    ]


def headline_metrics(summary: ExperimentSummary) -> list[str]:
    """Return the main score, the metrics of the hypotheses, and any other that asks to be shown in every view."""
    stated = [each["metric"] for each in summary["spec"]["hypotheses"].values()]
    known = metrics.of(summary["spec"])
    return list(dict.fromkeys([MAIN, *stated, *(name for name in measured_metrics(summary) if known[name].headline)]))


def lead_metric(summary: ExperimentSummary) -> str:
    """Return the metric to show where there is room for one: the first that a hypothesis compares arms by."""
    return next((each["metric"] for each in summary["spec"]["hypotheses"].values() if each["versus"]), MAIN)


def metrics_in_turn(summary: ExperimentSummary) -> list[str]:
    """Return every metric in the order in which a key cycles through them."""
    return list(dict.fromkeys([lead_metric(summary), *headline_metrics(summary), *sorted(measured_metrics(summary))]))
