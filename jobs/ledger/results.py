"""A run's result, recorded once, and the tripwires and verdicts that it completes."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from graphstore.storage.database import Database
from jobs.ledger import chain, curves, experiments, question_sets, reuse
from jobs.ledger.experiments import Experiment
from jobs.numbers import stored, valid_json
from kernel.analysis import measures, tripwires, verdicts
from kernel.analysis.measures import Result, Results
from kernel.orders import Finished, Scores
from kernel.specs.spec import Spec
from kernel.tasks import task_of


def record(db: Database, finished: Finished, environment: dict[str, Any]) -> None:
    run = finished.run
    experiment = experiments.get(db, *db.column("SELECT experiment FROM runs WHERE id = ?", [run]))
    questions = question_sets.load(db, experiment.question_set, experiment.split)
    task = task_of(experiment.spec["task"])
    figures = {probe: measures.figures(scores, questions, task) for probe, scores in finished.scores.items()}
    figures[""] |= finished.metrics | _training_loss(db, run)
    finite = all(math.isfinite(value) for each in figures.values() for value in each.values())
    sound = finite and not any(-1 in scores.choices for scores in finished.scores.values())
    rows = [(run, probe, *row) for probe, scores in finished.scores.items() for row in _rows(scores)]
    with db.write() as sql:
        first = sql.execute(
            "UPDATE runs SET outcome = ?, environment = ?, finished_at = strftime('%Y-%m-%dT%H:%M:%SZ')"
            " WHERE id = ? AND outcome IS NULL",
            ["done" if sound else "diverged", json.dumps(environment), run],
        ).rowcount
        if first:
            sql.executemany("INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            sql.executemany(
                "INSERT INTO results VALUES (?, ?, ?, ?)",
                ((run, probe, name, stored(value)) for probe, each in figures.items() for name, value in each.items()),
            )
            chain.append(db, "run", run)


def _rows(scores: Scores) -> Iterator[tuple[Any, ...]]:
    items, absent = range(len(scores.answers)), [None] * len(scores.answers)
    losses, texts = map(stored, scores.losses) if scores.losses else absent, scores.texts or absent
    return zip(items, scores.answers, scores.choices, losses, map(valid_json, scores.options), texts, strict=True)


def _training_loss(db: Database, run: int) -> dict[str, float]:
    """Over the last tenth of the steps, leaving out those that fp16 overflowed on and skipped."""
    curve = curves.read(db, run, "loss")
    last = [value for _, value in curve[-max(1, len(curve) // 10) :] if math.isfinite(value)]
    return {"train_loss": sum(last) / len(last)} if last else {}


def load(db: Database, experiment_id: str) -> Results:
    figures: dict[tuple[str, str, int, int, str], dict[str, float]] = defaultdict(dict)
    for arm, probe, seed, run, outcome, metric, value in db.rows(
        "SELECT arm, probe, seed, run, outcome, metric, value FROM runs JOIN results ON run = coalesce(reused_from, id)"
        " WHERE experiment = ? AND outcome IS NOT NULL ORDER BY seed",
        [experiment_id],
    ):
        figures[arm, probe, seed, run, outcome][metric] = float(value)
    results = defaultdict(list)
    for (arm, probe, seed, run, outcome), metrics in figures.items():
        read = cache(partial(_scores, db, run, probe))
        results[f"{arm}:{probe}".rstrip(":")].append(Result(seed, metrics, outcome == "diverged", read))
    return dict(results)


def _scores(db: Database, run: int, probe: str) -> Scores:
    rows = db.rows("SELECT * FROM scores WHERE run = ? AND probe = ? ORDER BY item", [run, probe])
    return Scores(
        [[float(score) for score in json.loads(row["options"])] for row in rows],
        [row["answer"] for row in rows],
        [row["choice"] for row in rows],
        [float(row["loss"]) for row in rows if row["loss"] is not None] or None,
        [row["text"] for row in rows if row["text"] is not None] or None,
    )


class Conclusions:
    """What an experiment's stored scores say so far, worked out afresh."""

    def __init__(self, db: Database, experiment: Experiment) -> None:
        self.experiment, self.spec = experiment, Spec.from_stored(experiment.spec)
        self.results = load(db, experiment.id)
        self.questions = question_sets.load(db, experiment.question_set, experiment.split)
        shortcuts = experiments.baselines(experiments.question_summary(db, experiment), experiment.split)["shortcuts"]
        self.tripwires = tripwires.check(self.spec, self.results, self.questions, shortcuts)

    def decidable(self) -> list[str]:
        """The hypotheses whose runs all have results."""
        complete = {arm for arm, runs in self.results.items() if len(runs) == len(self.spec.seeds)}
        stated = {} if self.experiment.pilot else self.spec.hypotheses
        return [name for name, hypothesis in stated.items() if verdicts.arms_needed(self.spec, hypothesis) <= complete]

    def verdict(self, name: str) -> verdicts.Verdict:
        return verdicts.decide(self.spec, name, self.results, self.questions, self.tripwires, self.experiment.look)


def settle(db: Database, experiment_id: str) -> None:
    """Reuse what can be, then write each tripwire and verdict that can be known. Safe at any time, and again."""
    for each in sorted({experiment_id} | reuse.of_same_code(db, experiment_id)):
        found = Conclusions(db, experiments.get(db, each))
        fired = set(map(tuple, db.rows("SELECT name, arm, subject FROM tripwires WHERE experiment = ?", [each])))
        for wire in found.tripwires:
            if wire[:3] not in fired:
                _write_once(db, "tripwire", [each, *wire[:3]], [wire.detail])
        settled = db.column("SELECT hypothesis FROM verdicts WHERE experiment = ?", [each])
        for name in found.decidable():
            if name not in settled:
                word, *numbers, sentence = found.verdict(name)
                _write_once(db, "verdict", [each, name], [word, *map(stored, numbers), sentence])


def _write_once(db: Database, kind: str, key: chain.Key, rest: list[Any]) -> None:
    with db.write() as sql:
        if not db.row(chain.KINDS[kind].rows[0], key):  # another process may have been first
            sql.execute(f"INSERT INTO {kind}s VALUES ({', '.join('?' * len(key + rest))})", key + rest)
            chain.append(db, kind, *key)
