"""`kg doctor --deep` passes a sound engine, fails a broken one, and never passes what it did not run."""

import json
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import torch

from kernel.engine import costs, lora, optimiser, state, unfrozen
from kernel.engine.frozen import cache
from kernel.engine.pack import PackedRuns
from kernel.engine.scoring import generation
from kernel.engine.stepping import PackStage
from kernel.engine.subgraphs import SubgraphTable
from kernel.selftest import bench, findings
from kernel.training import hardware
from tests.kernel.pretend_gpu import CUDA, pretend_gpu

CPU = torch.device("cpu")
TINY = bench.Size(layers=4, heads=2, vocabulary=350, questions=2, steps=4)
EVERY = findings.AT_EACH_PRECISION | findings.IN_FP32 | findings.AS_JOBS_RUN


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    monkeypatch.setitem(bench.SIZES, "cpu", TINY)
    monkeypatch.setattr(hardware, "reclaim", lambda: None)  # which takes longer than a tiny check


@pytest.fixture
def check(tmp_path):
    def one(name, device=CPU, precision="fp32"):
        return findings.judged(name, EVERY[name], bench.Bench(device, tmp_path), precision)

    return one


def spoil(monkeypatch, owner, name, change):
    sound = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: change(sound(*given, **named)))


def only(monkeypatch, *names):
    for table in ("AT_EACH_PRECISION", "IN_FP32", "AS_JOBS_RUN"):
        monkeypatch.setattr(findings, table, {k: v for k, v in getattr(findings, table).items() if k in names})


def test_every_path_that_the_device_has_passes(kg, monkeypatch, device):
    monkeypatch.setattr(findings, "device_to_check", lambda: (hardware.prepare_process(), torch.device(device))[1])
    ran = kg("doctor", "--deep", "--json")
    rows = {(row["check"], row["precision"]): row for row in json.loads(ran.out) if "precision" in row}
    assert [row for row in rows.values() if row["passed"] is False] == []
    assert ran.code == 0
    passed = {name for (name, _), row in rows.items() if row["passed"] and row["seconds"] * row["plain_seconds"] > 0}
    needs_gpu = {"fused optimiser", "CUDA graph replay", "torch.compile"}
    assert passed == EVERY.keys() - needs_gpu if device == "cpu" else passed >= EVERY.keys() - {"torch.compile"}
    for half in ("bf16", "fp16"):
        has_it = hardware.has_precision(torch.device(device), half)
        assert (("generation", half) in rows, ("half precision", half) in rows) == (has_it, not has_it)


def test_a_mismatch_is_shown_and_exits_with_1(kg, monkeypatch):
    only(monkeypatch, "optimiser", "spill to disk", "torch.compile")
    monkeypatch.setattr(hardware, "has_precision", lambda device, precision: precision == "fp32")
    monkeypatch.setattr(hardware, "choose_device", lambda wanted: CPU)
    monkeypatch.setattr(optimiser, "BETAS", (0.8, 0.999))
    ran = kg("doctor", "--deep")
    said = " ".join(ran.out.split())
    assert ran.code == 1
    for part in ("FAIL optimiser fp32", "ok spill to disk", "not run torch.compile", "1 passed, 1 failed, 3 not run"):
        assert part in said


FAULTS = {
    "packed scoring": (PackedRuns, "whole_signal", lambda signal: None if signal is None else signal * 0.9),
    "cached keys": (SubgraphTable, "take", lambda shown: shown._replace(nodes=shown.nodes.flip(1))),
    "generation": (generation, "take", lambda keys: keys * 0.9),
    "injected gradients": (PackedRuns, "losses", lambda sums: {name: 1.01 * each for name, each in sums.items()}),
    "unfrozen gradients": (unfrozen, "run_layer", lambda hidden: hidden.lerp(hidden.detach(), 0.1)),
    "LoRA gradients": (lora, "first_weights", lambda weights: {name: 1.1 * each for name, each in weights.items()}),
    "training steps": (unfrozen, "run_layer", lambda hidden: hidden.detach() + 0 * hidden),
    "checkpoint": (state, "of", lambda saved: {name: each for name, each in saved.items() if name != "mean"}),
}


@pytest.mark.parametrize("name", [*FAULTS, "spill to disk"])
def test_each_check_notices_a_small_fault_in_its_path(check, monkeypatch, name):
    if name == "spill to disk":
        keep = cache.Cache._keep
        monkeypatch.setattr(cache.Cache, "_keep", lambda self, *a: keep(self, *a[:-1], a[-1] + 1e-3 * self.spilled))
    else:
        spoil(monkeypatch, *FAULTS[name])
    found = check(name)
    assert found.passed is False
    assert found.error > found.tolerance


def test_a_path_that_raises_or_gives_nan_fails_and_one_without_room_is_not_run(check, monkeypatch):
    def raising(error, *given):
        raise error

    spoil(monkeypatch, PackStage, "gradient", lambda found: (found[0] * torch.nan, found[1]))
    assert check("injected gradients").passed is False
    monkeypatch.setattr(optimiser.Optimiser, "step", partial(raising, RuntimeError("no kernel image\nand more")))
    assert check("optimiser")[2:4] == (False, "RuntimeError: no kernel image")
    monkeypatch.setattr(optimiser.Optimiser, "step", partial(raising, torch.OutOfMemoryError()))
    assert check("optimiser").passed is None


def test_a_compiler_that_fails_is_not_run_although_the_steps_agree(check, monkeypatch):
    def broken(graph, inputs):
        raise RuntimeError("no C compiler")

    monkeypatch.setattr(costs, "can_compile", lambda device: True)
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=broken))
    found = check("torch.compile")
    assert (found.passed, "without torch.compile" in found.detail) == (None, True)


def test_the_checks_of_a_card_pass_on_a_pretend_one_and_notice_a_replay_that_does_nothing(check, monkeypatch):
    monkeypatch.setitem(bench.SIZES, "cuda", TINY)
    with pretend_gpu():
        assert check("fused optimiser", CUDA).passed
        assert check("CUDA graph replay", CUDA).passed
        with patch.object(PackStage, "_capture", lambda stage: SimpleNamespace(replay=lambda: None)):
            assert check("CUDA graph replay", CUDA).error > 0
