"""Runs in a pack are as they would be alone, on any precision, and across a checkpoint."""

import math
import resource
import shutil
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
import safetensors
import torch
from torch.testing import assert_close

from kernel import failures
from kernel.engine import costs, optimiser, sweep
from kernel.engine.frozen import cache, products
from kernel.engine.pack import PackedRuns
from kernel.engine.stepping import MicrobatchSize
from kernel.orders import Pack, Progress
from kernel.training import checkpoints, progress
from tests.samples import sample_spec, work_order

CORE = {"mechanism": "subgraph-core", "warmup_steps": 3, "warmup_batch_size": 4}
MIXED = {"a": CORE, "b": {"like": "a", "control": "rewired", "learning_rate": 0.003}}


def first_gradient(training, microbatch=None):
    stage = training.stages[-1]
    stage.pack.named(stage.pack.weights)["gates"].fill_(0.3)
    stage.microbatch = microbatch or stage.microbatch
    return stage.gradient(stage.schedule[0].to(stage.device))


def test_arms_that_differ_only_in_evidence_or_rate_share_a_pack():
    arms = MIXED | {"o": {"mechanism": "oracle", "channel": "a"}, "c": {"like": "a", "layers": [1]}}
    packs = work_order(sample_spec(arms=arms)).packs
    assert [{run.arm for run in pack.runs} for pack in packs] == [{"a", "b", "o"}, {"c"}]


@pytest.mark.parametrize("extra", [{}, {"positions": "all", "unfreeze": [2]}])
def test_a_run_is_the_same_alone_and_in_a_pack(carry_out, training, extra, device):
    order = work_order(sample_spec(arms=MIXED | {"a": CORE | extra}), device=device)
    [pack] = order.packs
    alone = Pack(9, [pack.runs[4]])
    for ours, theirs in zip(first_gradient(training(order, alone)), first_gradient(training(order)), strict=True):
        assert_close(ours[0], theirs[4], rtol=1e-4, atol=1e-5)
    packed, single = carry_out(order).curves[4], carry_out(replace(order, packs=[alone])).curves[4]
    assert packed.keys() == {"warmup/node_loss", "loss", "node_loss", "grad_norm", "gate/2"}
    for name, curve in packed.items():
        assert single[name] == pytest.approx(curve, rel=1e-3, abs=1e-5), name


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_the_same_seed_and_pack_give_identical_metrics(carry_out, precision, device):
    arms = {"core": CORE, "search": CORE | {"mechanism": "core"}, "pooled": {"mechanism": "pooled", "positions": "all"}}
    order = work_order(sample_spec(arms=arms, backbone={"precision": precision}), device=device)
    first, second = carry_out(order), carry_out(order)
    assert (first.curves, first.finished) == (second.curves, second.finished)
    assert first.curves[0]["loss"] != first.curves[1]["loss"]


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_follows_fp32(carry_out, precision, device):
    arms = {"a": {"mechanism": "pooled", "unfreeze": [2]}}
    half, full = (
        carry_out(work_order(sample_spec(arms=arms, backbone={"precision": p}), device=device))
        for p in (precision, "fp32")
    )
    assert half.curves[0]["loss"] == pytest.approx(full.curves[0]["loss"], rel=0.02)
    assert half.curves[0]["grad_norm"] == pytest.approx(full.curves[0]["grad_norm"], rel=0.1)


def test_fp16_overflow_skips_and_counts_steps_until_the_scale_fits(carry_out, monkeypatch, device):
    monkeypatch.setattr(optimiser, "FIRST_SCALE", 2.0**24)
    arms = {"a": {"mechanism": "pooled", "unfreeze": [2], "steps": 14}}
    outcome = carry_out(work_order(sample_spec(arms=arms, backbone={"precision": "fp16"}), device=device))
    skipped = int(outcome.finished[0].metrics["skipped_steps"])
    assert 0 < skipped < 14
    assert outcome.curves[0]["gate/2"][0] == 0 != outcome.curves[0]["gate/2"][-1]
    assert sum(not math.isfinite(norm) for norm in outcome.curves[0]["grad_norm"]) == skipped
    assert all(map(math.isfinite, outcome.curves[0]["loss"]))


@pytest.mark.parametrize("positions", ["answer", "all"])
def test_a_nan_in_one_run_never_reaches_another(carry_out, positions, device):
    def outcome(rate):
        arms = {"wild": {"mechanism": "pooled", "positions": positions, "learning_rate": rate}}
        arms["calm"] = {"like": "wild", "learning_rate": 0.001}
        return carry_out(work_order(sample_spec(arms=arms), device=device))

    wild, tame = outcome(1e30), outcome(0.002)
    assert math.isnan(wild.curves[0]["loss"][-1])
    assert set(wild.finished[0].predictions[""].choices) == {-1}
    assert (wild.curves[3], wild.finished[3]) == (tame.curves[3], tame.finished[3])


@pytest.mark.parametrize("microbatch", [MicrobatchSize(4, 4), MicrobatchSize(1, 3)])
def test_a_step_cut_up_to_fit_has_the_same_gradient(training, microbatch, device):
    order = work_order(sample_spec(arms=MIXED | {"a": CORE | {"positions": "all"}}), device=device)
    whole, cut = first_gradient(training(order)), first_gradient(training(order), microbatch)
    assert_close(cut, whole, rtol=1e-4, atol=1e-5)


def test_running_out_of_memory_splits_the_pack_then_the_batch_then_gives_up(carry_out, monkeypatch):
    order = work_order(sample_spec(arms=MIXED))
    roomy, losses, room = carry_out(order), PackedRuns.losses, 2

    def cramped(self, rows, runs, inputs, items, *rest):
        if items.numel() > room:
            raise torch.OutOfMemoryError
        return losses(self, rows, runs, inputs, items, *rest)

    monkeypatch.setattr(PackedRuns, "losses", cramped)
    assert carry_out(order).curves[5]["loss"] == pytest.approx(roomy.curves[5]["loss"], rel=1e-3)
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        carry_out(order)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_running_out_of_memory_while_capturing_gives_that_memory_back(carry_out, monkeypatch):
    order, losses, failed = work_order(sample_spec(arms=MIXED), device="cuda"), PackedRuns.losses, []

    def greedy(self, *arguments):
        if torch.cuda.is_current_stream_capturing() and not failed:
            failed.append(torch.empty(2**30, dtype=torch.uint8, device="cuda").numel())
            raise torch.OutOfMemoryError
        assert torch.cuda.memory_reserved() < 2**30 or not failed
        return losses(self, *arguments)

    monkeypatch.setattr(PackedRuns, "losses", greedy)
    assert len(carry_out(order).finished) == 6
    assert failed


def test_a_compiled_step_follows_the_eager_one(carry_out, monkeypatch, recwarn, device):
    arms = {"a": {"mechanism": "adapter", "layers": [1, 2], "unfreeze": [2], "positions": "all"}}
    order = work_order(sample_spec(arms=arms, train={"steps": 4 if device == "cuda" else 1}), device=device)
    eager = carry_out(order)
    monkeypatch.setattr(costs, "compiling_pays", lambda *plan: True)
    # On the CPU this only traces, which is enough to show that each part is one graph.
    backend = "inductor" if device == "cuda" else "aot_eager"
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend, fullgraph=True))
    compiled = carry_out(order)
    assert not [warning for warning in recwarn if "without torch.compile" in str(warning.message)]
    for name in ("loss", "grad_norm"):
        assert compiled.curves[2][name] == pytest.approx(eager.curves[2][name], rel=1e-3)


def test_a_compiler_that_fails_costs_speed_and_nothing_else(carry_out, monkeypatch):
    def broken(graph, inputs):
        raise RuntimeError("no C compiler")

    order = work_order(sample_spec(arms={"a": {"mechanism": "pooled"}}))
    eager = carry_out(order)
    monkeypatch.setattr(costs, "compiling_pays", lambda *plan: True)
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=broken))
    with pytest.warns(UserWarning, match="without torch.compile"):
        assert carry_out(order).finished == eager.finished


def test_a_cache_that_spills_to_disk_gives_the_same_results(carry_out, monkeypatch, tmp_path, device):
    monkeypatch.setenv("KG_CACHE", str(tmp_path / "kg"))
    order = work_order(sample_spec(), device=device)
    in_memory = carry_out(order)
    assert not (tmp_path / "kg").exists()
    monkeypatch.setattr(cache, "MEMORY_SHARE", 0)
    assert carry_out(order).finished == in_memory.finished
    assert list((tmp_path / "kg").iterdir()) == []


def test_a_cache_that_would_crowd_the_disk_is_refused_as_a_full_disk(carry_out, monkeypatch, tmp_path):
    monkeypatch.setenv("KG_CACHE", str(tmp_path / "kg"))
    monkeypatch.setattr(cache, "MEMORY_SHARE", 0)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=10_000))
    with pytest.raises(OSError, match="over half of what is free") as raised:
        carry_out(work_order(sample_spec()))
    assert failures.from_error(raised.value).cause == failures.Cause.FULL_DISK


@pytest.mark.parametrize(
    ("mechanism", "curve"), [("subgraph-core", "warmup/node_loss"), ("subgraph-core", "loss"), ("core", "loss")]
)
def test_a_stopped_pack_resumes_to_the_result_that_it_would_have_had(carry_out, tmp_path, mechanism, curve, device):
    written = sample_spec(arms=MIXED | {"a": CORE | {"mechanism": mechanism, "warmup_steps": 9, "steps": 9}})
    order = work_order(written, device=device, checkpoints=str(tmp_path))
    before = carry_out(order, stopping=lambda outcome: curve in outcome.curves[0])
    assert not before.finished
    assert 0 < len(before.curves[0][curve]) < 9
    after = carry_out(replace(order, packs=[order.packs[0]._replace(checkpoint=before.checkpoints[-1].path)]))
    undisturbed = carry_out(order)
    assert after.finished == undisturbed.finished
    for name, whole in undisturbed.curves[5].items():
        assert before.curves[5][name] + after.curves[5][name] == whole


def test_a_pack_that_stops_between_searches_keeps_those_that_are_trained(carry_out, tmp_path):
    order = work_order(sample_spec(), checkpoints=str(tmp_path))
    order = replace(order, packs=order.packs[1:])
    first, _, third = (run.id for run in order.packs[0].runs[:3])
    before = carry_out(order, stopping=lambda outcome: bool(outcome.curves.get(third)))
    after = carry_out(replace(order, packs=[order.packs[0]._replace(checkpoint=before.checkpoints[-1].path)]))
    undisturbed = carry_out(order)
    assert before.checkpoints[-1].warmup_step == 0  # so the ledger drops the curves, and they are reported again
    assert (after.finished, after.curves) == (undisturbed.finished, undisturbed.curves)
    assert len(after.curves[first]["warmup/path_loss"]) == 3


def test_scoring_dev_on_the_way_changes_no_result(carry_out, device):
    order = work_order(sample_spec(arms=MIXED, train={"steps": 9}), device=device)
    watched = carry_out(replace(order, progress_checks=2))
    assert len(watched.curves[0]["dev/accuracy"]) == 2
    assert watched.finished == carry_out(order).finished


def test_a_damaged_checkpoint_is_noticed(carry_out, tmp_path):
    carry_out(work_order(sample_spec(arms={"a": {"mechanism": "pooled"}}), checkpoints=str(tmp_path)))
    [path] = tmp_path.glob("*.safetensors")
    data = bytearray(path.read_bytes())
    data[-100] ^= 1
    path.write_bytes(data)
    with pytest.raises(checkpoints.DamagedCheckpointError):
        checkpoints.load(path)


def test_a_checkpoint_that_the_disk_has_no_room_for_says_so_and_leaves_nothing(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(safetensors.SafetensorError) as raised:
            checkpoints.write(tmp_path / "saved", 1, {"weights": torch.zeros(2**20)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failures.from_error(raised.value).cause == failures.Cause.FULL_DISK
    assert not list((tmp_path / "saved").iterdir())


def test_a_checkpoint_may_be_read_by_whoever_may_read_other_new_files(tmp_path):
    (tmp_path / "other").touch()
    assert (
        checkpoints.write(tmp_path, 1, {"weights": torch.ones(1)}).stat().st_mode == (tmp_path / "other").stat().st_mode
    )


def test_progress_leaves_room_for_the_models_still_to_load(model_folder, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_ESTIMATING", 0)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_REPORTS", 0)
    arms = {"first": {"mechanism": "pooled"}, "second": {"like": "first", "model": model_folder("llama")}}
    events = []
    sweep.run(work_order(sample_spec(arms=arms)), events.append)
    last = {event.activity: event.fraction for event in events if isinstance(event, Progress)}
    assert (last["scoring first"], last["scoring second"]) == pytest.approx((0.5, 1), abs=0.05)


def test_matrices_laid_out_for_the_cpu_give_the_same_gradient(training, model_folder, monkeypatch):
    arms = {"a": {"mechanism": "pooled", "layers": [1], "unfreeze": [2]}}
    backbone = {"model": model_folder("qwen2"), "precision": "bf16"}
    order = work_order(sample_spec(arms=arms, backbone=backbone, features={"model": "hashed"}))
    laid_out = training(order)
    if type(laid_out.runs.backbone.head) is torch.nn.Linear:
        pytest.skip("needs a CPU with bf16 products")
    expected = first_gradient(laid_out)
    monkeypatch.setattr(torch.ops, "mkldnn", None)  # as in a torch that has dropped the private operators
    monkeypatch.setattr(products, "_operators", products._operators.__wrapped__)
    public = training(order)
    assert type(public.runs.backbone.head) is torch.nn.Linear
    for ours, plain in zip(expected, first_gradient(public), strict=True):
        assert torch.dist(ours, plain) < 0.01 * plain.norm()
