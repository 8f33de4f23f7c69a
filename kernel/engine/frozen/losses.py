"""Cross-entropy over a large vocabulary, without keeping an fp32 copy of the logits or their gradient."""

from typing import Any

import torch
from torch import Tensor

from kernel.engine.frozen.backbone import Backbone

CPU_ROWS = 16  # of fp32 logits at once, which then stay in the processor's cache


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor) -> Tensor:
        rows = len(logits) if logits.is_cuda else CPU_ROWS
        pieces = zip(logits.split(rows), labels[:, None].split(rows), strict=True)
        losses = -torch.cat([piece.log_softmax(-1, dtype=torch.float32).gather(1, at) for piece, at in pieces])
        ctx.save_for_backward(logits, labels, losses)
        return losses[:, 0].clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        logits, labels, losses = ctx.saved_tensors
        # p − 1 at the label comes from the fp32 loss: in half precision it would cancel to nothing.
        errors, at_label = logits.softmax(-1), torch.expm1(-losses).to(logits.dtype)
        if logits.is_cuda:
            errors.scatter_(1, labels[:, None], at_label)
        else:  # where a deterministic scatter copies the whole matrix, twice
            errors[torch.arange(len(labels)), labels] = at_label[:, 0]
        return errors.mul_(gradient[:, None].to(logits.dtype)), None


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """From [T, vocabulary] to [T], with 0 where the label is -1."""
    losses: Tensor = _CrossEntropy.apply(logits, labels.clamp(min=0))
    return losses * (labels >= 0)


def token_losses(backbone: Backbone, hidden: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(backbone.logits(hidden), labels)
