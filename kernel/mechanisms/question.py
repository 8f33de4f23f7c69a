"""This module reads the question by attention over its hidden states."""

from torch import Tensor, nn
from torch.nn import functional as F

from kernel.mechanisms.mechanism import Context

HEADS = 2  # per query


class Queries(nn.Module):
    def __init__(self, count: int, model_width: int, width: int) -> None:
        super().__init__()
        self.heads = nn.Linear(model_width, count * HEADS, bias=False)
        self.output = nn.Linear(HEADS * model_width, width)

    def forward(self, context: Context) -> Tensor:
        """Return [B, count, width]. Each query has its own attention, and all share the output layer."""
        # The first token is left out: it is the model's attention sink, and its norm is huge.
        question, present = context.question[:, 1:], context.question_mask[:, 1:, None]
        question = F.layer_norm(question, question.shape[-1:])
        weights = self.heads(question).masked_fill(~present, -1e9).softmax(1)  # [B, P, count × HEADS]
        read = (weights.mT @ question).unflatten(1, (-1, HEADS)).flatten(2)  # [B, count, HEADS × D]
        queries: Tensor = self.output(read)
        return queries
