"""This module records a run's result once, with the tripwires and verdicts that it completes."""

import json
import math
from collections import defaultdict
from functools import cache, partial
from typing import Any

from graphstore.hashing import canonical_json
from graphstore.storage.database import Database
from jobs.ledger import chain, curves, experiments, question_sets, reuse
from jobs.ledger.experiments import Experiment
from jobs.numbers import stored, valid_json
from kernel import metrics
from kernel.analysis import tripwires, verdicts
from kernel.analysis.results import Result, Results
from kernel.orders import Finished
from kernel.predictions import Predictions, Row, all_finite
from kernel.specs.spec import Spec
from kernel.systems import system_of
from kernel.systems.system import System


def record(db: Database, finished: Finished, environment: dict[str, Any]) -> None:
    run = finished.run
    experiment = experiments.get(db, *db.column("SELECT experiment FROM runs WHERE id = ?", [run]))
    questions = question_sets.load(db, experiment.question_set, experiment.split)
    method = experiment.spec["method"]
    figures = {probe: metrics.compute(each, questions, method) for probe, each in finished.predictions.items()}
    figures[""] |= finished.metrics | _training_loss(db, run)
    finite = all(math.isfinite(value) for each in figures.values() for value in each.values())
    sound = finite and all(map(all_finite, finished.predictions.values()))
    rows = [
        (run, probe, item, *_as_stored(row))
        for probe, each in finished.predictions.items()
        for item, row in enumerate(each.rows())
    ]
    with db.write() as sql:
        first = sql.execute(
            "UPDATE runs SET outcome = ?, environment = ?, finished_at = strftime('%Y-%m-%dT%H:%M:%SZ')"
            " WHERE id = ? AND outcome IS NULL",
            ["done" if sound else "diverged", json.dumps(environment), run],
        ).rowcount
        if first:
            sql.executemany("INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            sql.executemany(
                "INSERT INTO results VALUES (?, ?, ?, ?)",
                ((run, probe, name, stored(value)) for probe, each in figures.items() for name, value in each.items()),
            )
            chain.append(db, "run", run)


def _as_stored(row: Row) -> tuple[object, ...]:
    loss, detail = None if row.loss is None else stored(row.loss), row.detail and canonical_json(row.detail)
    return row.answer, row.choice, loss, valid_json(row.scores), row.text, detail


def _from_stored(answer: int, choice: int, loss: float | str | None, scores: str, text: str, detail: str | None) -> Row:
    numbers = None if loss is None else float(loss), list(map(float, json.loads(scores)))
    return Row(answer, choice, *numbers, text, json.loads(detail or "null"))


def _training_loss(db: Database, run: int) -> dict[str, float]:
    """Average the loss over the last tenth of the steps, leaving out those that fp16 overflowed on and skipped."""
    curve = curves.read(db, run, "loss")
    last = [value for _, value in curve[-max(1, len(curve) // 10) :] if math.isfinite(value)]
    return {"train_loss": sum(last) / len(last)} if last else {}


def load(db: Database, spec: Spec) -> Results:
    figures: dict[tuple[str, str, int, int, str], dict[str, float]] = defaultdict(dict)
    for arm, probe, seed, run, outcome, metric, value in db.rows(
        "SELECT arm, probe, seed, run, outcome, metric, value FROM runs JOIN results ON run = coalesce(reused_from, id)"
        " WHERE experiment = ? AND outcome IS NOT NULL ORDER BY seed",
        [spec.id],
    ):
        figures[arm, probe, seed, run, outcome][metric] = float(value)
    results = defaultdict(list)
    for (arm, probe, seed, run, outcome), recorded in figures.items():
        read = cache(partial(_predictions, db, system_of(spec, arm), run, probe))
        results[f"{arm}:{probe}".rstrip(":")].append(Result(seed, recorded, outcome == "diverged", read))
    return dict(results)


def _predictions(db: Database, system: System, run: int, probe: str) -> Predictions:
    query = "SELECT answer, choice, loss, options, text, detail FROM scores WHERE run = ? AND probe = ? ORDER BY item"
    return system.predictions([_from_stored(*row) for row in db.rows(query, [run, probe])])


class Conclusions:
    """This computes again the tripwires and verdicts that an experiment's stored scores give so far."""

    def __init__(self, db: Database, experiment: Experiment) -> None:
        self.experiment, self.spec = experiment, Spec.from_stored(experiment.spec)
        self.results = load(db, self.spec)
        self.questions = question_sets.load(db, experiment.question_set, experiment.split)
        shortcuts = experiments.baselines(experiments.question_summary(db, experiment), experiment.split)["shortcuts"]
        self.tripwires = tripwires.check(self.spec, self.results, self.questions, shortcuts)

    def decidable(self) -> list[str]:
        """Return the hypotheses whose runs all have results."""
        complete = {arm for arm, runs in self.results.items() if len(runs) == len(self.spec.seeds)}
        stated = {} if self.experiment.pilot else self.spec.hypotheses
        return [name for name, hypothesis in stated.items() if verdicts.arms_needed(self.spec, hypothesis) <= complete]

    def verdict(self, name: str) -> verdicts.Verdict:
        look, seen_in = self.experiment.look, self.experiment.precedents["post_hoc"].get(name, ())
        return verdicts.decide(self.spec, name, self.results, self.questions, self.tripwires, look, seen_in)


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
                verdict = found.verdict(name)
                numbers = map(stored, verdict.numbers)
                _write_once(db, "verdict", [each, name], [verdict.verdict, *numbers, verdict.sentence, verdict.caveat])


def _write_once(db: Database, kind: str, key: chain.Key, rest: list[Any]) -> None:
    with db.write() as sql:
        if not db.row(chain.KINDS[kind].rows[0], key):  # another process may have been first
            sql.execute(f"INSERT INTO {kind}s VALUES ({', '.join('?' * len(key + rest))})", key + rest)
            chain.append(db, kind, *key)
