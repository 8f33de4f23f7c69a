"""No impostor is cleanly supported, and every honest mechanism is: the suite's quick form, then trained modules."""

from random import Random

import pytest

from graphstore.graph import GraphBuilder, Relation
from graphstore.storage import snapshots
from jobs.ledger import registration, verification
from jobs.planning import checks
from jobs.queueing import inline
from jobs.reports import summaries
from kernel.specs import ownfiles, specfiles
from tests.calibration import PROFILES, verdicts_of
from tests.samples import sample_spec

MODULES = """
import torch
from torch import nn
from kernel.mechanisms.mechanism import Messages, one_hot

class Constant(nn.Module):
    def __init__(self, setting):
        super().__init__()
        self.width, self.vector = 8, nn.Parameter(torch.randn(8))

    def forward(self, context):
        return self.vector.expand(len(context.nodes), -1)

class NoPaths(nn.Module):
    scores_nodes = True

    def __init__(self, setting):
        super().__init__()
        self.width, self.relations = 4, setting.relations
        self.weights = nn.Parameter(torch.ones(3))

    def reached(self, context):
        tails, relations = one_hot(context.edges[..., 2], context.nodes.shape[1]), context.edges[..., 1] >= 0
        return (tails * relations[..., None]).sum(1).clamp(max=1) / 9

    def forward(self, context):
        read = torch.stack([self.reached(context), context.activation, -9.0 * context.linked], -1)
        scores = (read @ self.weights).masked_fill(context.nodes < 0, -1e4)
        return {"node_scores": scores, "vector": scores[:, :4].tanh()}

class OneHop(NoPaths):
    def reached(self, context):
        edges = Messages(context, self.relations)
        return edges.deliver(edges.from_senders(context.linked[..., None].float()))[..., 0].clamp(max=1)
"""
STRUCTURE = {"structure": {"arm": "mine:alone", "versus": "twin:alone"}}


@pytest.mark.parametrize("profile", PROFILES)
def test_the_suite_supports_every_honest_rule_and_no_impostor(profile):
    found = verdicts_of(profile, train_items=150, eval_items=120)
    clean = {name for name, each in found.items() if each.verdict == "supported" and not each.caveat}
    assert clean == {name for name in found if name.startswith("honest")} != set()


def run(db, tmp_path, name, control, hypotheses, **overrides):
    (tmp_path / "mine.py").write_text(MODULES)
    arms = {"mine": {"mechanism": f"mine.py:{name}", "packs": True}, "twin": {"like": "mine", "control": control}}
    written = ownfiles.read(sample_spec(id=name, arms=arms, hypotheses=hypotheses, **overrides), tmp_path)
    assert inline.run(db, registration.register(db, written).id).state == "done"
    return summaries.show(db, name)


@pytest.fixture
def adjacency(db, tmp_path):
    """Which option is next to the topic, on a ring of one relation? The wrong ones are two hops away."""
    builder, rng, rows = GraphBuilder(), Random(0), ["question,answer,options"]
    for node in range(500):
        for step in (1, 7, 31):
            ends = (builder.node("n", f"n{each % 500}") for each in (node, node + step))
            builder.edge(next(ends), Relation("links", "is linked from"), next(ends))
        options = [f"n{(node + step) % 500}" for step in (rng.choice([1, 7, 31]), 8, 32, 38, -8)]
        rows.append(f"Next to [n{node}]?,{options[0]},{'|'.join(options)}")
    snapshots.save(db, "ring", builder.build())
    (tmp_path / "q.csv").write_text("\n".join(rows))
    task = {"kind": "file", "path": str(tmp_path / "q.csv"), "eval_items": 70}
    return {"graph": "ring", "task": task, "train": {"steps": 1}}


def test_an_edge_follower_that_also_reads_activation_is_supported(db, tmp_path, adjacency):
    summary = run(db, tmp_path, "OneHop", "rewired", STRUCTURE, **adjacency)
    assert summary["hypotheses"]["structure"]["headline"] == "supported"
    assert summary["arms"]["twin:alone"]["mean"]["accuracy"] < 0.7
    assert summary["arms"]["twin"]["mean"]["answers_changed"] > 0.4


def test_a_module_that_follows_no_edge_is_not_cleanly_supported_even_where_activation_answers(
    db, kg, tmp_path, adjacency
):
    summary = run(db, tmp_path, "NoPaths", "rewired", STRUCTURE, **adjacency)
    assert summary["hypotheses"]["structure"]["headline"] == "supported, but undercut by follows-no-edge"
    assert kg("jobs", "submit", "NoPaths", "--require", "structure").code == 3
    views = [
        ("show",),
        ("report",),
        ("export", "--what", "verdicts"),
        ("export", "--what", "verdicts", "--format", "latex"),
    ]
    assert all("undercut by follows-no-edge" in kg("exp", view[0], "NoPaths", *view[1:]).out for view in views)
    assert "undercut by follows-no-edge" in kg("exp", "list").out
    assert verification.verify(db)["ok"]


def test_a_constant_does_not_beat_the_same_training_with_no_graph(db, tmp_path):
    stated = {"H": {"arm": "mine", "versus": "twin", "metric": "loss"}}
    summary = run(db, tmp_path, "Constant", "no-graph", stated, train={"steps": 12, "learning_rate": 0.01})
    assert summary["hypotheses"]["H"]["verdict"] != "supported"
    assert summary["arms"]["twin"]["mean"]["loss"] < summary["arms"]["twin:off"]["mean"]["loss"] - 0.1


def test_a_check_warns_of_a_control_that_cannot_change_the_answers(db):
    builder = GraphBuilder()
    for leaf in range(400):
        builder.edge(
            builder.node("leaf", f"leaf {leaf}"), Relation("likes", "suits"), builder.node("hub", f"hub {leaf % 9}")
        )
    snapshots.save(db, "stars", builder.build())
    written = sample_spec(graph="stars", task={"kind": "fact-qa", "source_kinds": ["leaf"]})
    assert checks.check(db, written)["warnings"] == []
    [warning] = checks.check(db, specfiles.merged(written, {"arms": {"core": {"mechanism": "subgraph-core"}}}))[
        "warnings"
    ]
    assert "changes only 0% of the answers" in warning
