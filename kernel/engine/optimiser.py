"""AdamW for a pack: one row of weights per run.

Each row has its own rate, clipping, step count and loss scale, and no operation mixes rows, so a NaN in
one run never reaches another. Nothing is read back from the device, so a CUDA graph can replay it.
"""

import torch
from torch import Tensor

from kernel.specs.spec import Train

BETAS = (0.9, 0.999)
EPSILON = 1e-8
FIRST_SCALE = 2.0**12
SMALLEST_SCALE = 2.0**-4  # an overflow at this scale is divergence, and is no longer skipped
GROWTH_INTERVAL = 200


class Optimiser:
    def __init__(self, weights: Tensor, run_rates: Tensor, rates: Tensor, train: Train, *, scaled: bool) -> None:
        """Trains `weights` [runs, size] in place, at `run_rates` [runs, 1] times `rates` [size]."""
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

    def state(self) -> dict[str, Tensor]:
        return {name: getattr(self, name) for name in ("mean", "square", "count", "skipped", "streak", "scale")}

    @torch.no_grad()
    def step(self, gradient: Tensor, factor: Tensor) -> Tensor:
        """Apply the gradient of the scaled loss, using it up. Returns each run's norm before clipping."""
        norm: Tensor = torch.linalg.vector_norm(gradient, dim=1, keepdim=True) / self.scale
        gradient.mul_((self.train.clip / (norm + 1e-6)).clamp(max=1) / self.scale)
        taken = torch.ones_like(norm)
        if self.scaled:
            overflow = ~norm.isfinite() & (self.scale > SMALLEST_SCALE)
            gradient.masked_fill_(overflow, 0)
            taken.masked_fill_(overflow, 0)
            self._rescale(overflow)
        self.count += taken
        count = self.count.clamp(min=1)
        self.mean.lerp_(gradient, taken * (1 - BETAS[0]))
        self.square.lerp_(gradient.square_(), taken * (1 - BETAS[1]))
        change = torch.div(self.square, 1 - BETAS[1] ** count, out=gradient).sqrt_().add_(EPSILON)
        change = torch.div(self.mean, change.mul_(1 - BETAS[0] ** count), out=change)
        change.add_(self.weights, alpha=self.train.weight_decay).mul_(self.rates)
        self.weights.addcmul_(change, -self.run_rates * factor * taken)
        return norm[:, 0]

    def _rescale(self, overflow: Tensor) -> None:
        self.skipped += overflow
        self.streak.add_(1).masked_fill_(overflow, 0)
        grow = self.streak >= GROWTH_INTERVAL
        self.streak.masked_fill_(grow, 0)
        self.scale *= torch.where(overflow, 0.5, torch.where(grow, 2.0, 1.0))
