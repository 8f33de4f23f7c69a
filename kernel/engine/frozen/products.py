"""Frozen matrices in the layout that the CPU multiplies by. oneDNN would otherwise rearrange each at every use.

That is a fifth of a product's time, and costs a copy of each matrix for either direction in which it is used.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

MOST_WEIGHTS = 10**9  # a larger model's copies are not worth their memory
USUAL_ROWS = 512


def lay_out(model: nn.Module) -> None:
    weights = list(model.parameters())
    suits = weights[0].is_cpu and weights[0].dtype == torch.bfloat16 and torch.cpu._is_avx512_bf16_supported()
    if suits and torch.backends.mkldnn.is_available() and sum(map(Tensor.numel, weights)) <= MOST_WEIGHTS:
        for module in model.modules():
            if type(module) is nn.Linear:
                module.__class__, module.frozen_at = _Linear, id(module.weight)  # type: ignore[assignment]


class _Linear(nn.Linear):
    frozen_at: int

    @cached_property
    def forwards(self) -> Any:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight, USUAL_ROWS)

    @cached_property
    def backwards(self) -> Any:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight.T.contiguous(), USUAL_ROWS)

    def forward(self, input: Tensor) -> Tensor:
        if id(self.weight) != self.frozen_at:  # a run has put its own, unfrozen copy in its place
            return F.linear(input, self.weight, self.bias)
        output: Tensor = _Product.apply(input, self)  # type: ignore[no-untyped-call]
        return output


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, linear: _Linear) -> Tensor:
        ctx.linear = linear
        return _times(rows, linear.forwards, linear.bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _times(gradient, ctx.linear.backwards, None), None


def _times(rows: Tensor, matrix: Any, bias: Tensor | None) -> Tensor:
    product: Tensor = torch.ops.mkldnn._linear_pointwise(rows.contiguous(), matrix, bias, "none", [], "")
    return product
