"""Experiments as the command, the app and scripts see them: plain data, read without numpy or torch."""

import json
import math
import tomllib
from collections import defaultdict
from typing import Any

from graphstore.storage.database import Database
from jobs.ledger import experiments
from jobs.queueing import queue
from kernel.specs import specfiles

Summary = dict[str, Any]
INVALIDATING = ("diverged", "identical-arms", "dead-channel")  # the other tripwires are shown beside a verdict


def listing(db: Database | None) -> list[Summary]:
    """The registered experiments, then the built-in ones that are not."""
    rows = []
    if db:
        jobs = {job.experiment: job for job in queue.listing(db)}
        verdicts: dict[str, dict[str, str]] = defaultdict(dict)
        for experiment, name, verdict in db.rows("SELECT experiment, hypothesis, verdict FROM verdicts"):
            verdicts[experiment][name] = verdict
        fired: dict[str, list[str]] = defaultdict(list)
        for experiment, name in db.rows("SELECT DISTINCT experiment, name FROM tripwires"):
            fired[experiment].append(name)
        for row in db.rows(
            "SELECT experiments.id, json_extract(spec, '$.title') AS title, pilot, count(*) AS runs,"
            " count(outcome) AS finished FROM experiments JOIN runs ON experiment = experiments.id"
            " GROUP BY experiments.id ORDER BY experiments.rowid"
        ):
            state = _state(row["finished"] == row["runs"], jobs.get(row["id"]))
            found = {"verdicts": verdicts[row["id"]], "tripwires": fired[row["id"]]}
            rows.append(dict(row) | {"pilot": bool(row["pilot"]), "state": state} | found)
    registered = {row["id"] for row in rows}
    for name, path in specfiles.builtin().items():
        if name not in registered:
            title = tomllib.loads(path.read_text(encoding="utf-8")).get("title", "")
            unrun = {"pilot": False, "runs": 0, "finished": 0, "state": "built-in", "verdicts": {}, "tripwires": []}
            rows.append({"id": name, "title": title} | unrun)
    return rows


def _state(finished: bool, job: queue.Job | None) -> str:
    return job.state if job else "done" if finished else "registered"


def show(db: Database, experiment_id: str) -> Summary:
    experiment = experiments.get(db, experiment_id)
    spec, job = experiment.spec, queue.latest(db, experiment_id)
    arms = _arms(db, experiment, job)
    runs = [run for name in spec["arms"] for run in arms[name]["runs"]]
    questions = experiments.question_summary(db, experiment)
    fired = tripwires(db, experiment_id)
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
        "job": job._asdict() | {"cause": job.cause} if job else None,
        "questions": questions | _held_out(db, experiment),
        "baselines": experiments.baselines(questions, experiment.split),
        "arms": arms,
        "hypotheses": {} if experiment.pilot else _hypotheses(db, experiment, fired),
        "tripwires": fired,
        **_relatives(db, experiment),
        "spec": spec,
    }


def tripwires(db: Database, experiment_id: str) -> list[Summary]:
    """Those that have fired so far. An arm's diverged seeds, which are stored as they come, make one entry."""
    fired: dict[object, Summary] = {}
    seeds: dict[str, list[str]] = defaultdict(list)
    for name, arm, subject, detail in db.rows(
        "SELECT name, arm, subject, detail FROM tripwires WHERE experiment = ? ORDER BY rowid", [experiment_id]
    ):
        if name == "diverged":
            seeds[arm].append(subject)
            subject, detail = "", f"Seed{'s' * (len(seeds[arm]) > 1)} {', '.join(seeds[arm])}. {detail}"
        fired[name, arm, subject] = {"name": name, "arm": arm, "detail": detail, "invalidates": name in INVALIDATING}
    return list(fired.values())


def _arms(db: Database, experiment: experiments.Experiment, job: queue.Job | None) -> dict[str, Summary]:
    """Each arm, followed by its probes."""
    runs = db.rows(
        "SELECT coalesce(runs.reused_from, runs.id) AS id, runs.arm, runs.seed, runs.outcome, runs.pack,"
        " runs.environment, source.experiment AS reused_from FROM runs"
        " LEFT JOIN runs AS source ON source.id = runs.reused_from WHERE runs.experiment = ? ORDER BY runs.id",
        [experiment.id],
    )
    metrics: dict[tuple[int, str], dict[str, float]] = defaultdict(dict)
    for run, probe, metric, value in db.rows(
        "SELECT run, probe, metric, value FROM runs JOIN results ON run = coalesce(reused_from, id)"
        " WHERE experiment = ?",
        [experiment.id],
    ):
        metrics[run, probe][metric] = float(value)
    by_arm: dict[str, list[Summary]] = defaultdict(list)
    for run in runs:
        for probe in ["", *experiment.spec["arms"][run["arm"]]["probes"]]:
            by_arm[f"{run['arm']}:{probe}".rstrip(":")].append(
                {
                    "id": run["id"],  # for a reused run, that of the one that did the work and has the curves
                    "seed": run["seed"],
                    "state": run["outcome"] or _waiting_state(run["pack"], job),
                    "reused_from": run["reused_from"],
                    "metrics": metrics[run["id"], probe],
                    "environment": json.loads(run["environment"] or "null"),
                }
            )
    return {name: _with_moments(each) for name, each in by_arm.items()}


def _held_out(db: Database, experiment: experiments.Experiment) -> Summary:
    """How many questions the runs are scored on: in all, and by tag. Each tag has a metric "accuracy/TAG"."""
    where, which = "WHERE question_set = ? AND split = ?", [experiment.question_set, experiment.split]
    [(count, sources)] = db.rows(
        f"SELECT count(*), count(DISTINCT json_extract(body, '$.source')) FROM questions {where}", which
    )
    tags = db.rows(
        f"SELECT value, count(DISTINCT item) FROM questions, json_each(body, '$.tags') {where} GROUP BY value", which
    )
    return {"count": count, "sources": sources, "tags": dict(map(tuple, tags))}


def _relatives(db: Database, experiment: experiments.Experiment) -> Summary:
    others = db.rows(
        "SELECT id, pilot FROM experiments WHERE question_set = ? AND id != ? ORDER BY rowid",
        [experiment.question_set, experiment.id],
    )
    return {
        "supersedes": experiment.spec["supersedes"] or None,
        "superseded_by": db.column(
            "SELECT id FROM experiments WHERE json_extract(spec, '$.supersedes') = ? AND NOT pilot ORDER BY rowid",
            [experiment.id],
        ),
        "same_questions": {
            "experiments": [name for name, pilot in others if not pilot],
            "pilots": [name for name, pilot in others if pilot],
        },
    }


def _waiting_state(pack: int | None, job: queue.Job | None) -> str:
    """An unfinished run takes its state from its job, so it cannot be left `running` on its own."""
    if job is None:
        return "registered"
    return "queued" if job.state == "running" and (pack not in job.packs) else job.state


def _with_moments(runs: list[Summary]) -> Summary:
    """Over the finished runs. A diverged one is never left out."""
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


def _hypotheses(db: Database, experiment: experiments.Experiment, fired: list[Summary]) -> dict[str, Summary]:
    """Each with its verdict, and the tripwires on its arms."""
    result = {}
    for name, stated in experiment.spec["hypotheses"].items():
        arms = {stated[side].partition(":")[0] for side in ("arm", "versus")}
        beside = [wire for wire in fired if wire["arm"] in arms]
        pending = dict.fromkeys(["verdict", "difference", "interval", "alpha", "sentence"])
        result[name] = stated | pending | {"tripwires": beside}
    for row in db.rows("SELECT * FROM verdicts WHERE experiment = ?", [experiment.id]):
        result[row["hypothesis"]] |= {
            "verdict": row["verdict"],
            "difference": float(row["difference"]),
            "interval": [float(row["low"]), float(row["high"])],
            "alpha": row["alpha"],
            "sentence": row["sentence"],
        }
    return result


def question_scores(db: Database, experiment_id: str, target: str, seed: int) -> list[Summary]:
    """How one run of an arm or probe answered each held-out question. Empty until it has finished."""
    experiment = experiments.get(db, experiment_id)
    arm, _, probe = target.partition(":")
    rows = db.rows(
        "SELECT scores.*, body FROM runs JOIN scores ON run = coalesce(reused_from, id)"
        " JOIN questions ON (question_set, split, questions.item) = (?, ?, scores.item)"
        " WHERE (experiment, arm, seed, probe) = (?, ?, ?, ?) ORDER BY scores.item",
        [experiment.question_set, experiment.split, experiment.id, arm, seed, probe],
    )
    return [
        json.loads(row["body"])
        | {
            "item": row["item"],
            "answer": row["answer"],
            "choice": row["choice"],  # -1 where the scores are not finite
            "generated": row["text"],  # the model's own words, where it was not given options
            "correct": row["answer"] == row["choice"],
            "loss": None if row["loss"] is None else float(row["loss"]),
            "scores": [float(score) for score in json.loads(row["options"])],
        }
        for row in rows
    ]
