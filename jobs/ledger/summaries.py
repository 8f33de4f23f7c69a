"""Experiments as the command, the app and scripts see them: plain data, read without numpy or torch."""

import json
import math
import tomllib
from collections import defaultdict
from typing import Any

from graphstore.database import Database
from jobs.ledger import experiments
from jobs.queueing import queue
from kernel.specs import specfiles

Summary = dict[str, Any]


def listing(db: Database | None) -> list[Summary]:
    """The registered experiments, then the built-in ones that are not."""
    rows = []
    if db:
        jobs = {job.experiment: job for job in queue.listing(db)}
        verdicts: dict[str, dict[str, str]] = defaultdict(dict)
        for experiment, name, verdict in db.rows("SELECT experiment, hypothesis, verdict FROM verdicts"):
            verdicts[experiment][name] = verdict
        for row in db.rows(
            "SELECT experiments.id, json_extract(spec, '$.title') AS title, count(*) AS runs,"
            " count(outcome) AS finished FROM experiments JOIN runs ON experiment = experiments.id"
            " GROUP BY experiments.id ORDER BY experiments.rowid"
        ):
            state = _state(row["finished"] == row["runs"], jobs.get(row["id"]))
            rows.append(dict(row) | {"state": state, "verdicts": verdicts[row["id"]]})
    registered = {row["id"] for row in rows}
    for name, path in specfiles.builtin().items():
        if name not in registered:
            title = tomllib.loads(path.read_text(encoding="utf-8")).get("title", "")
            rows.append({"id": name, "title": title, "runs": 0, "finished": 0, "state": "built-in", "verdicts": {}})
    return rows


def _state(finished: bool, job: queue.Job | None) -> str:
    return job.state if job else "done" if finished else "registered"


def show(db: Database, experiment_id: str) -> Summary:
    experiment = experiments.get(db, experiment_id)
    spec, job = experiment.spec, queue.latest(db, experiment_id)
    runs = db.rows("SELECT * FROM runs WHERE experiment = ? ORDER BY id", [experiment_id])
    figures: dict[tuple[int, str], dict[str, float]] = defaultdict(dict)
    for run, probe, metric, value in db.rows(
        "SELECT run, probe, metric, value FROM results JOIN runs ON id = run WHERE experiment = ?",
        [experiment_id],
    ):
        figures[run, probe][metric] = float(value)

    by_arm: dict[str, list[Summary]] = defaultdict(list)
    for run in runs:
        for probe in ["", *spec["arms"][run["arm"]]["probes"]]:
            by_arm[f"{run['arm']}:{probe}".rstrip(":")].append(
                {
                    "id": run["id"],
                    "seed": run["seed"],
                    "state": run["outcome"] or _waiting_state(run["pack"], job),
                    "metrics": figures[run["id"], probe],
                    "environment": json.loads(run["environment"] or "null"),
                }
            )
    [questions] = db.column("SELECT summary FROM question_sets WHERE hash = ?", [experiment.question_set])
    return {
        "id": experiment.id,
        "title": spec["title"],
        "hash": experiment.hash,
        "state": _state(all(run["outcome"] for run in runs), job),
        "registered_at": experiment.registered_at,
        "snapshot": experiment.snapshot,
        "job": job._asdict() if job else None,
        "questions": json.loads(questions),
        "arms": {name: _with_moments(each) for name, each in by_arm.items()},
        "hypotheses": _hypotheses(db, experiment),
        "tripwires": [],
        "spec": spec,
    }


def _waiting_state(pack: int | None, job: queue.Job | None) -> str:
    """An unfinished run takes its state from its job, so it cannot be left `running` on its own."""
    if job is None:
        return "registered"
    return "queued" if job.state == "running" and (pack is None or pack != job.pack) else job.state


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


def _hypotheses(db: Database, experiment: experiments.Experiment) -> dict[str, Summary]:
    pending = {"verdict": None, "difference": None, "interval": None, "sentence": None}
    result = {name: stated | pending for name, stated in experiment.spec["hypotheses"].items()}
    for row in db.rows("SELECT * FROM verdicts WHERE experiment = ?", [experiment.id]):
        result[row["hypothesis"]] |= {
            "verdict": row["verdict"],
            "difference": float(row["difference"]),
            "interval": [float(row["low"]), float(row["high"])],
            "sentence": row["sentence"],
        }
    return result
