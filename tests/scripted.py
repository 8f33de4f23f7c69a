"""Results of a chosen accuracy, recorded as a worker records them, for tests that need no training."""

from dataclasses import replace
from random import Random

from jobs.ledger import curves, experiments, question_sets, registration, results
from kernel import provenance
from kernel.orders import Finished
from kernel.predictions import Choices, Trace, correct
from tests.samples import sample_spec

HEALTHY = {"core": 0.9, "oracle": 1.0}  # any other arm or probe scores 0.2


def register(db, **overrides):
    return registration.register(db, sample_spec(**{"task": {"eval_items": 20, "train_items": 8}} | overrides))


def finish(db, experiment_id, accuracy=HEALTHY, *, only=None, code=None):
    """The experiment's unfinished runs, or those of `only` some arms."""
    experiment = experiments.get(db, experiment_id)
    questions = question_sets.load(db, experiment.question_set, experiment.split)
    version = {"version": "0", "commit": "c0ffee", "dirty": True, "fingerprint": code or provenance.fingerprint()}
    environment = {"device": "abacus", "precision": "fp32", "code": version, "libraries": {"torch": "0"}}
    waiting = db.rows("SELECT id, arm, seed FROM runs WHERE experiment = ? AND outcome IS NULL", [experiment_id])
    for run, name, seed in waiting:
        if only is None or name in only:
            arm = experiment.spec["arms"][name]
            scores = {
                probe: _scores(questions, accuracy.get(f"{name}:{probe}".rstrip(":"), 0.2), f"{name}{probe}{seed}")
                for probe in ["", *arm["probes"]]
            }
            if arm["retriever"] == "search":
                scores[""] = replace(scores[""], traces=list(map(_trace, questions, correct(scores[""]), strict=True)))
            if arm["layers"]:
                curves.append(db, [run], ["loss", "gate/2"], 1, [[[3.0, 2.0, 1.0], [0.0, 0.25, 0.5]]])
            trained = {"gate": 0.5, "parameters": 1234.0} if arm["layers"] else {}
            results.record(db, Finished(run, scores, trained), environment)
    results.settle(db, experiment_id)


def _trace(question, right):
    """The search finds the question's path, or for a wrong answer only its first hop."""
    return Trace(True, right, right, [([question.entity], question.path[: None if right else 1], False)])


def _scores(questions, accuracy, salt):
    """An accuracy that is not a number gives the scores of a run that diverged."""
    rng, answers = Random(salt), [question.answer for question in questions]
    options = [[-rng.random() + 0 * accuracy for _ in question.options] for question in questions]
    choices = [
        -1 if accuracy != accuracy else q.answer if item < accuracy * len(questions) else int(not q.answer)
        for item, q in enumerate(questions)
    ]
    return Choices(options, answers, choices, [-row[answer] for row, answer in zip(options, answers, strict=True)])
