"""Link prediction: the ranking protocol, and that propagation learns a rule and carries it to new entities."""

import re
from dataclasses import replace
from random import Random

import pytest
import torch
from torch.testing import assert_close

from graphstore.errors import InputError
from graphstore.graph import GraphBuilder, Relation, with_inverses
from graphstore.storage import snapshots
from jobs.ledger import registration
from jobs.queueing import inline
from kernel.systems.link_prediction.propagation import Edges
from kernel.systems.link_prediction.runner import ranks
from kernel.tasks import task_of
from tests.samples import sample_graph, work_order

PARENT, GRANDPARENT = Relation("has parent", "has child"), Relation("has grandparent", "has grandchild")


def family(seed, people=60):
    """Held-out grandparents follow from two parent edges."""
    rng, builder = Random(seed), GraphBuilder()
    keys = [builder.node("person", f"p{seed}-{i}") for i in range(people)]
    parent = {i: rng.randrange(i) for i in range(1, people)}
    for child, middle in parent.items():
        builder.edge(keys[child], PARENT, keys[middle], split="train")
        if middle in parent:
            builder.edge(
                keys[child], GRANDPARENT, keys[parent[middle]], split=["train", "train", "valid", "test"][child % 4]
            )
    return builder.build()


def spec(states="counts", steps=80, **task):
    return {
        "id": "links",
        "seeds": [0],
        "task": {"kind": "link-prediction"} | task,
        "train": {"steps": steps, "batch_size": 16, "learning_rate": 0.02},
        "arms": {"a": {"states": states, "hops": 2, "width": 8}},
        "hypotheses": {},
    }


def test_ties_take_their_mean_rank():
    scores = torch.tensor([[1.0, 1, 1, 0], [3, 2, 1, -torch.inf], [0, 0, 0, 0]])
    assert ranks(scores, torch.tensor([0, 2, 3])).tolist() == [2, 3, 2.5]


def test_a_hop_and_its_gradient_are_a_sum_over_the_kept_edges():
    graph = sample_graph(20)
    head, relation, tail = torch.from_numpy(with_inverses(graph.triples, 3)).T
    torch.manual_seed(0)
    state, vectors = torch.randn(20, 2, 4, requires_grad=True), torch.randn(6, 2, 4, requires_grad=True)
    kept = (torch.rand(len(head)) < 0.7).float()
    ours = Edges(graph.triples, 20, 3, torch.device("cpu")).hop(state, vectors, kept)
    plain = torch.zeros_like(state).index_add(0, tail, state[head] * vectors[relation] * kept[:, None, None])
    assert_close(ours, plain)
    assert_close(*(torch.autograd.grad(each.square().sum(), [state, vectors]) for each in (ours, plain)))


@pytest.mark.parametrize("states", ["counts", "vectors"])
def test_a_rule_learned_on_one_graph_ranks_the_entities_of_another(carry_out, states, device):
    written = spec(states, test_graph="other")
    task = task_of(written["task"])
    both = task.graph_from("canonical", {"canonical": family(0), "other": family(1)}.__getitem__)
    order = replace(work_order(written, both, device=device), held_out=task.generate(both).splits["test"])
    assert all(both.nodes[question.entity].name.startswith("p1-") for question in order.held_out)
    untrained = replace(order, spec=work_order(spec(states, 0, test_graph="other"), both).spec)
    assert carry_out(order).figures(0)["mrr"] > 0.9 > 0.6 > carry_out(untrained).figures(0)["mrr"]


def test_a_stopped_run_resumes_to_the_same_result(carry_out, tmp_path):
    order = work_order(spec("vectors", 6), family(0), checkpoints=str(tmp_path))
    before = carry_out(order, stopping=lambda outcome: len(outcome.curves[0]["loss"]) == 3)
    after = carry_out(replace(order, packs=[order.packs[0]._replace(checkpoint=before.checkpoints[-1].path)]))
    whole = carry_out(order)
    assert (before.curves[0]["loss"] + after.curves[0]["loss"], after.finished) == (
        whole.curves[0]["loss"],
        whole.finished,
    )


def test_a_graph_without_splits_is_refused():
    with pytest.raises(InputError, match="no train edges"):
        task_of({"kind": "link-prediction"}).generate(sample_graph())


def test_its_report_and_comparison_speak_of_ranks_and_of_no_model(kg, db):
    snapshots.save(db, "family", family(0))
    for name, steps in (("untrained", 0), ("links", 30)):
        inline.run(db, registration.register(db, spec(steps=steps) | {"id": name, "graph": "family"}).id)
    report = kg("exp", "report", "links").out
    assert all(text in report for text in ("MRR on", "Hits@10 on", "| which nodes are answers |"))
    assert not any(text in report for text in ("oracle", "Shortcuts", "answer's tokens"))
    assert re.search(
        r"MRR +untrained +links +change\na +0\.\d+ +[\d.]+ +\+0\.\d+", kg("exp", "diff", "untrained", "links").out
    )
    assert kg("exp", "verify").code == 0
