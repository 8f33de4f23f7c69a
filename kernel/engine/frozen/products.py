"""Frozen matrices in the layout that the CPU multiplies by. oneDNN would otherwise rearrange each at every use.

That is a fifth of a product's time, and costs a copy of each matrix for either direction in which it is used.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kernel.training import hardware

MOST_WEIGHTS = 10**9  # a larger model's copies are not worth their memory
USUAL_ROWS = 512
NO_ACTIVATION: Any = ("none", [], "")


@cache
def _operators() -> tuple[Callable[..., Any], Callable[..., Tensor]] | None:
    """Return torch's two private operators, if they are there and work. Without them, `nn.Linear` stays as it is."""
    rows, weight = torch.ones(2, 8, dtype=torch.bfloat16), torch.eye(8, dtype=torch.bfloat16)
    try:
        reorder, multiply = torch.ops.mkldnn._reorder_linear_weight, torch.ops.mkldnn._linear_pointwise
        works = torch.equal(multiply(rows, reorder(weight, USUAL_ROWS), None, *NO_ACTIVATION), rows)
    except AttributeError, RuntimeError, TypeError:
        return None
    return (reorder, multiply) if works else None


def lay_out(model: nn.Module) -> None:
    weights = list(model.parameters())
    suits = weights[0].is_cpu and weights[0].dtype == torch.bfloat16 and hardware.cpu_has_bf16()
    if suits and sum(map(Tensor.numel, weights)) <= MOST_WEIGHTS and (operators := _operators()):
        for module in model.modules():
            if type(module) is nn.Linear:
                module.__class__ = _Linear
                vars(module).update(frozen_at=id(module.weight), reorder=operators[0], multiply=operators[1])


class _Linear(nn.Linear):
    frozen_at: int
    reorder: Callable[..., Any]
    multiply: Callable[..., Tensor]

    @cached_property
    def forwards(self) -> Any:
        return self.reorder(self.weight, USUAL_ROWS)

    @cached_property
    def backwards(self) -> Any:
        return self.reorder(self.weight.T.contiguous(), USUAL_ROWS)

    def forward(self, input: Tensor) -> Tensor:
        if id(self.weight) != self.frozen_at:  # a run has put its own, unfrozen copy in its place
            return F.linear(input, self.weight, self.bias)
        output: Tensor = _Product.apply(input, self)
        return output


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, linear: _Linear) -> Tensor:
        ctx.linear = linear
        return linear.multiply(rows.contiguous(), linear.forwards, linear.bias, *NO_ACTIVATION)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.linear.multiply(gradient.contiguous(), ctx.linear.backwards, None, *NO_ACTIVATION), None
