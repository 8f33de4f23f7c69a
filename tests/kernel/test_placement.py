"""The engine's GPU branches on a pretend card, so that a machine with none still catches a misplaced tensor."""

from dataclasses import replace

import pytest
import torch

from kernel.engine.frozen import cache
from kernel.engine.pack import PackedRuns
from kernel.probes import PROBES
from tests.kernel.pretend_gpu import pretend_gpu
from tests.samples import sample_spec, work_order

CORE = {"mechanism": "subgraph-core", "warmup_steps": 3, "warmup_batch_size": 4, "gate": 0.5}
UNFROZEN = {"mechanism": "pooled", "positions": "all", "unfreeze": [2]}
SWEEPS = {
    "probes": {"arms": {"a": CORE | {"probes": list(PROBES)}}},
    "search": {"arms": {"a": CORE | {"mechanism": "core", "probes": list(PROBES)}}},
    "bridge": {
        "arms": {"a": {"mechanism": "bridge", "retriever": "search", "warmup_steps": 3, "probes": ["generated"]}}
    },
    "unfrozen": {"arms": {"a": UNFROZEN | {"probes": ["generated"]}, "b": {"mechanism": "none", "whole_model": True}}},
    "prompts": {"arms": {"a": {"mechanism": "soft-prompt"}, "b": {"mechanism": "adapter", "text": {"facts": 3}}}},
    "linear-probe": {"arms": {"a": {"mechanism": "pooled"}}, "task": {"kind": "relation-probe"}},
}


@pytest.mark.parametrize(("name", "share"), [*((name, cache.MEMORY_SHARE) for name in SWEEPS), ("probes", 0)])
def test_a_sweep_on_the_card_scores_as_on_the_cpu(carry_out, monkeypatch, tmp_path, name, share):
    monkeypatch.setenv("KG_CACHE", str(tmp_path / "kg"))
    order = work_order(sample_spec(**SWEEPS[name], train={"steps": 3}) | {"seeds": [0]}, checkpoints=str(tmp_path))
    order = replace(order, train=order.train[:12], held_out=order.held_out[:3])
    expected = carry_out(order).finished
    monkeypatch.setattr(cache, "MEMORY_SHARE", share)
    with pretend_gpu():
        found = carry_out(replace(order, device="cuda")).finished
    for run, finished in expected.items():
        for probe, scores in finished.predictions.items():
            torch.testing.assert_close(
                [row.scores for row in found[run].predictions[probe].rows()],
                [row.scores for row in scores.rows()],
                rtol=1e-3,
                atol=1e-3,
            )


def test_a_small_card_divides_the_step_and_follows_a_large_one(carry_out):
    order = work_order(sample_spec(arms={"a": UNFROZEN}, train={"steps": 3, "batch_size": 16}), device="cuda")
    order = replace(order, held_out=order.held_out[:2])
    with pretend_gpu() as large:
        roomy = carry_out(order)
    with pretend_gpu(large.peak // 2):
        cramped = carry_out(order)
    assert cramped.curves[2]["loss"] == pytest.approx(roomy.curves[2]["loss"], rel=1e-4)


def test_a_small_card_reads_and_scores_fewer_questions_at_once(carry_out, monkeypatch, tmp_path):
    monkeypatch.setenv("KG_CACHE", str(tmp_path / "kg"))
    order = work_order(sample_spec(arms={"a": {"mechanism": "none"}}) | {"seeds": [0]}, device="cuda")
    order = replace(order, held_out=order.train)
    with pretend_gpu() as large:
        roomy = carry_out(order).finished[0].predictions[""]
    with pretend_gpu(large.peak // 5):
        cramped = carry_out(order).finished[0].predictions[""]
    torch.testing.assert_close(
        [row.scores for row in cramped.rows()], [row.scores for row in roomy.rows()], rtol=1e-4, atol=1e-4
    )
    with pretend_gpu(large.peak // 20), pytest.raises(torch.OutOfMemoryError):
        carry_out(order)


def test_scoring_gets_the_memory_of_the_optimiser(training, monkeypatch):
    with pretend_gpu() as card:
        pack = training(work_order(sample_spec(arms={"a": UNFROZEN}, train={"steps": 1}), device="cuda"))
        before, scoring = card.used, []
        model = pack._model
        monkeypatch.setattr(pack, "_model", lambda run: (scoring.append(card.used), model(run))[1])
        pack.run({})
    assert before - scoring[0] > 1.9 * pack.runs.weights.nbytes


@pytest.mark.parametrize(
    ("fault", "message"),
    [(lambda items: items + torch.ones(4), "mixes devices"), (lambda items: items.sum().item(), "waits for the host")],
)
def test_the_pretend_card_notices_a_fault(carry_out, monkeypatch, fault, message):
    losses = PackedRuns.losses
    monkeypatch.setattr(PackedRuns, "losses", lambda *given: (fault(given[4]), losses(*given))[1])
    with pretend_gpu(), pytest.raises(AssertionError, match=message):
        carry_out(work_order(sample_spec(arms={"a": {"mechanism": "pooled"}}), device="cuda"))
