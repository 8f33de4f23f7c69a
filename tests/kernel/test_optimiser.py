"""The fused step of unfrozen weights is the eager one. torch has the same operator for the CPU, which runs here."""

import pytest
import torch

from kernel.engine import optimiser
from kernel.specs.spec import Train
from tests.kernel.pretend_gpu import CUDA, pretend_gpu
from tests.samples import sample_spec, work_order


def made(device, rates, **settings):
    weights, run_rates = torch.ones(3, len(rates), device=device), torch.tensor([[0.1], [0.2], [0.3]], device=device)
    return optimiser.Optimiser(weights, run_rates, rates.to(device), Train(weight_decay=0.1), **settings)


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("fused", [90, 101])
def test_the_fused_step_clips_skips_and_keeps_runs_apart_as_the_eager_one_does(device, scaled, fused):
    gradients = torch.randn(6, 3, 101, generator=torch.Generator().manual_seed(0)) * (4096 if scaled else 1)
    gradients[3] *= 0.01  # too small to be clipped
    gradients[0, 1, -1], gradients[2, 1, 0] = torch.inf, torch.nan
    rates = torch.full([101], 0.5).index_fill(0, torch.arange(101 - fused), 2)
    states = []
    for each in (made(device, rates, scaled=scaled, fused=count) for count in (0, fused)):
        for step, gradient in enumerate(gradients):
            each.step(gradient.to(device, copy=True), torch.tensor([1 - step / 6], device=device))
        states.append(each.state() | {"weights": each.weights})
    torch.testing.assert_close(*states, equal_nan=True, rtol=1e-4, atol=1e-6)
    assert states[1]["weights"].isfinite().all(1).tolist() == [True, scaled, True]


def test_only_a_long_last_span_on_a_card_with_a_sound_kernel_is_fused(monkeypatch):
    monkeypatch.setattr(optimiser, "FEWEST_FUSED", 5)
    rates = torch.tensor([1.0, 20, 1, 1, 1, 1, 1])
    assert made("cpu", rates, scaled=False).fused == 0
    with pretend_gpu():
        assert [made(CUDA, each, scaled=False).fused for each in (rates, rates[:-1], rates[2:])] == [5, 0, 5]
        for broken in (None, lambda *tensors, **settings: None):  # gone from torch, and wrong
            monkeypatch.setattr(torch, "_fused_adamw_", broken)
            assert made(CUDA, rates, scaled=False).fused == 0


def test_a_captured_step_with_the_fused_update_trains_as_the_cpu_does(training, monkeypatch):
    monkeypatch.setattr(optimiser, "FEWEST_FUSED", 1000)
    written = sample_spec(arms={"a": {"mechanism": "pooled", "unfreeze": [3], "schedule": "linear"}}) | {"seeds": [0]}

    def trained(device):
        [stage] = training(work_order(written, device=device)).stages
        list(stage.run(stage.steps, lambda: False, float("inf")))
        return stage.optimiser.fused > 0, stage.pack.weights.cpu()

    eager, expected = trained("cpu")
    with pretend_gpu():
        fused, found = trained("cuda")
    assert (eager, fused) == (False, True)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)
