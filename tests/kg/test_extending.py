"""Each kind of part can be added from outside the packages: one definition, and one line in its registry."""

import json
import math

import numpy as np
import pytest
import torch

from graphstore.controls import CONTROLS, Control
from graphstore.evidence import Evidence
from jobs.ledger import registration
from jobs.planning import pilots
from jobs.queueing import inline
from kernel.mechanisms import MECHANISMS
from kernel.mechanisms.mechanism import Mechanism
from kernel.metrics import METRICS
from kernel.metrics.metric import Metric, no_floor
from kernel.orders import Finished, Started
from kernel.predictions import Choices
from kernel.questions import Question
from kernel.retrievers import RETRIEVERS
from kernel.retrievers.retriever import Retriever
from kernel.specs.settings import Settings
from kernel.systems import SYSTEMS
from kernel.systems.system import System
from kernel.tasks import TASKS
from kernel.tasks.task import QuestionSet, Task
from tests import scripted
from tests.samples import sample_spec


@pytest.fixture
def shown(db, kg):
    def run(written):
        inline.run(db, registration.register(db, written).id)
        assert kg("exp", "verify").code == kg("exp", "report", "tiny").code == 0
        return json.loads(kg("exp", "show", "tiny", "--json").out)

    return run


class Guesser(System):
    mechanism = "guess"

    class Options(Settings):
        cheats: bool = False

    def run(self, order, emit, stopping):
        emit(Started.on("paper", "none"))
        answers = [question.answer for question in order.held_out]
        for run in (run for pack in order.packs for run in pack.runs):
            choices = (
                answers
                if order.spec.arms[run.arm].options["cheats"]
                else [answer - 1 if answer else 1 for answer in answers]
            )
            scores = [[float(i == choice) for i in range(8)] for choice in choices]
            emit(Finished(run.id, {"": Choices(scores, answers, choices)}))


def test_a_system_runs_beside_the_language_model(shown, monkeypatch):
    monkeypatch.setitem(SYSTEMS, "guesser", Guesser())
    arms = {
        "base": {"mechanism": "none"},
        "cheat": {"system": "guesser", "cheats": True},
        "wrong": {"system": "guesser"},
    }
    found = shown(sample_spec(arms=arms, hypotheses={"H": {"arm": "cheat", "versus": "wrong"}}))
    assert [found["arms"][name]["mean"]["accuracy"] for name in ("cheat", "wrong")] == [1, 0]
    assert found["arms"]["base"]["mean"]["loss"] > 0
    assert found["hypotheses"]["H"]["verdict"] == "supported"


class LongerQuestionsGetMore(Retriever):
    def retrieve(self, queries):
        return [Evidence.of_nodes(np.arange(len(query.text) // 10)) for query in queries]


class CountsNodes(Mechanism):
    def __init__(self, options, setting):
        super().__init__(options, setting)
        self.width, self.vector = 4, torch.nn.Parameter(torch.ones(4))

    def forward(self, context):
        count = (context.nodes >= 0).sum(1, keepdim=True).float()
        return {"vector": self.vector * count, "log/nodes": count}


def test_a_retriever_reads_the_question_and_a_mechanism_reads_its_evidence(db, shown, monkeypatch):
    monkeypatch.setitem(RETRIEVERS, "longer", LongerQuestionsGetMore)
    monkeypatch.setitem(MECHANISMS, "counts", CountsNodes)
    shown(sample_spec(arms={"a": {"mechanism": "counts", "retriever": "longer"}}))
    counts = db.column("SELECT DISTINCT value FROM metrics WHERE name = 'log/nodes'")
    assert len(counts) > 1
    assert all(3 <= count < 10 for count in counts)


class OwnName(Task):
    def generate(self, graph):
        names = [node.name for node in graph.nodes]
        questions = [Question(f'Say "{names[i]}".', names[i : i + 2], 0, i, [i, i + 1], [i], []) for i in range(30)]
        return QuestionSet({"train": questions[:10], "dev": questions[10:20], "test": questions[20:]}, {})


def test_a_task_is_answered_by_the_existing_arms(shown, monkeypatch):
    monkeypatch.setitem(TASKS, "own-name", OwnName)
    found = shown(sample_spec() | {"task": {"kind": "own-name"}})
    assert found["questions"]["count"] == 10
    assert found["hypotheses"]["H1"]["verdict"]


def test_a_corrupting_control_is_counted_by_the_side_channel_check(db, kg, monkeypatch):
    reverse = Control("Edges point the other way.", lambda g, rng: g.with_triples(g.triples[:, ::-1]), corrupts=True)
    monkeypatch.setitem(CONTROLS, "reversed", reverse)
    arms = {"base": {"mechanism": "none"}, "a": {"mechanism": "pooled"}, "b": {"like": "a", "control": "reversed"}}
    scripted.finish(db, scripted.register(db, arms=arms).id, {"a": 0.9, "b": 0.9})
    assert ("side-channel", "a", "b") in map(tuple, db.rows("SELECT name, arm, subject FROM tripwires"))


def test_a_metric_is_stored_and_its_direction_decides_verdicts_and_ranks(db, monkeypatch):
    errors = Metric(
        "error cost",
        "Two for each wrong answer.",
        reads=(Choices,),
        per_question=lambda made, questions: [2.0 * (a != b) for a, b in zip(made.choices, made.answers, strict=True)],
        higher_is_better=False,
        range=(0, math.inf),
        least_half_width=no_floor,
    )
    monkeypatch.setitem(METRICS, "errors", errors)
    stated = {"hypotheses": {"H": {"arm": "core", "versus": "base", "metric": "errors"}}}
    scripted.finish(db, scripted.register(db, **stated).id)
    assert tuple(db.row("SELECT verdict, difference FROM verdicts")) == ("supported", pytest.approx(1.4))
    good, bad = pilots.start(db, sample_spec(**stated), {"train.steps": [1, 2]})
    scripted.finish(db, good.id, {"core": 0.9})
    scripted.finish(db, bad.id, {"core": 0.5})
    assert [row["id"] for row in pilots.ranking(db, "tiny")] == [good.id, bad.id]
