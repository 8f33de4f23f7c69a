"""AdamW for a pack: one row of weights per run.

Each row has its own rate, clipping, step count and loss scale, and no operation mixes rows, so a NaN in
one run never reaches another. Nothing is read back from the device, so a CUDA graph can replay it.

The update takes about ten passes over the weights, which matters once layers are unfrozen. So on CUDA the long span
that ends a row goes through torch's fused AdamW, in one pass, if that kernel gives the right update on this card.
"""

import torch
from torch import Tensor

from kernel.failures import is_out_of_memory
from kernel.specs.spec import Train

BETAS = (0.9, 0.999)
EPSILON = 1e-8
FIRST_SCALE = 2.0**12
SMALLEST_SCALE = 2.0**-4  # an overflow at this scale is divergence, and is no longer skipped
GROWTH_INTERVAL = 200
FEWEST_FUSED = 2**20  # weights of a run; for fewer, a kernel for each run costs more than it saves


class Optimiser:
    def __init__(
        self, weights: Tensor, run_rates: Tensor, rates: Tensor, train: Train, *, scaled: bool, fused: int | None = None
    ) -> None:
        """Train `weights` [runs, size] in place, at `run_rates` [runs, 1] times `rates` [size].

        So many weights at the end of each row are `fused`, and must have one rate. By default it is as many as pays.
        """
        self.weights, self.run_rates, self.rates, self.train, self.scaled = (
            weights,
            run_rates,
            rates,
            train,
            scaled,
        )
        self.mean, self.square = torch.zeros_like(weights), torch.zeros_like(weights)
        self.count, self.skipped, self.streak = (torch.zeros_like(run_rates) for _ in range(3))
        self.scale = torch.full_like(run_rates, FIRST_SCALE if scaled else 1.0)
        self.fused = _worth_fusing(rates) if fused is None else fused

    def state(self) -> dict[str, Tensor]:
        return {name: getattr(self, name) for name in ("mean", "square", "count", "skipped", "streak", "scale")}

    @torch.no_grad()
    def step(self, gradient: Tensor, factor: Tensor) -> Tensor:
        """Apply the gradient of the scaled loss, using it up. Returns each run's norm before clipping."""
        norm: Tensor = torch.linalg.vector_norm(gradient, dim=1, keepdim=True) / self.scale
        clipping = (self.train.clip / (norm + 1e-6)).clamp(max=1) / self.scale
        taken, cut = torch.ones_like(norm), len(self.rates) - self.fused
        gradient, last = gradient[:, :cut].mul_(clipping), gradient[:, cut:]
        if self.scaled:
            overflow = ~norm.isfinite() & (self.scale > SMALLEST_SCALE)
            gradient.masked_fill_(overflow, 0)
            taken.masked_fill_(overflow, 0)
            self._rescale(overflow)
        self.count += taken
        count, run_rates = self.count.clamp(min=1), self.run_rates * factor
        weights, mean, square = (each[:, :cut] for each in (self.weights, self.mean, self.square))
        mean.lerp_(gradient, taken * (1 - BETAS[0]))
        square.lerp_(gradient.square_(), taken * (1 - BETAS[1]))
        change = torch.div(square, 1 - BETAS[1] ** count, out=gradient).sqrt_().add_(EPSILON)
        change = torch.div(mean, change.mul_(1 - BETAS[0] ** count), out=change)
        change.add_(weights, alpha=self.train.weight_decay).mul_(self.rates[:cut])
        weights.addcmul_(change, -run_rates * taken)
        if self.fused:
            self._step_fused(last, torch.cat([count, run_rates * self.rates[-1], 1 / clipping, 1 - taken], 1))
        return norm[:, 0]

    def _step_fused(self, gradient: Tensor, settings: Tensor) -> None:
        """`settings` has each run's step count, rate, divisor of its gradient, and whether it skips this step."""
        tensors = [each[:, -self.fused :] for each in (self.weights, gradient, self.mean, self.square)]
        for run, (count, rate, divisor, skips) in enumerate(settings):
            weights, gradients, means, squares = ([each[run]] for each in tensors)
            torch._fused_adamw_(
                weights, gradients, means, squares, [], [count],
                lr=rate, beta1=BETAS[0], beta2=BETAS[1], weight_decay=self.train.weight_decay, eps=EPSILON,
                amsgrad=False, maximize=False, grad_scale=divisor, found_inf=skips,
            )  # fmt: skip

    def _rescale(self, overflow: Tensor) -> None:
        self.skipped += overflow
        self.streak.add_(1).masked_fill_(overflow, 0)
        grow = self.streak >= GROWTH_INTERVAL
        self.streak.masked_fill_(grow, 0)
        self.scale *= torch.where(overflow, 0.5, torch.where(grow, 2.0, 1.0))


def _worth_fusing(rates: Tensor) -> int:
    """Return the length of the span with one rate that ends a row, or 0 if it should not be fused."""
    if not rates.is_cuda or len(rates) < FEWEST_FUSED:
        return 0
    others = (rates != rates[-1]).nonzero()
    span = len(rates) - 1 - int(others[-1]) if len(others) else len(rates)
    return span if span >= FEWEST_FUSED and fusing_works(rates.device) else 0


def fusing_works(device: torch.device) -> bool:
    """Try torch's private operator against the eager update, with clipping, an overflow and an unaligned span."""
    gradients = torch.randn(3, 2, 67, generator=torch.Generator().manual_seed(0)) * FIRST_SCALE
    gradients[1, 0, -1] = torch.inf
    results = []
    for fused in (0, 64):
        weights, run_rates = torch.ones(2, 67, device=device), torch.tensor([[0.1], [0.3]], device=device)
        rates, train = torch.full([67], 0.5, device=device), Train(weight_decay=0.1)
        optimiser = Optimiser(weights, run_rates, rates, train, scaled=True, fused=fused)
        try:
            for gradient in gradients.to(device, copy=True):
                optimiser.step(gradient, torch.full([1], 0.7, device=device))
        except (AttributeError, RuntimeError, TypeError) as error:
            if is_out_of_memory(error):  # what is free now must not decide how a run rounds
                raise
            return False
        results.append(torch.cat([weights, optimiser.mean, optimiser.square]))
    return torch.allclose(results[0], results[1], rtol=1e-4, atol=1e-6)
