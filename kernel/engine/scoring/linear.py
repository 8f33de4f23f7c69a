"""A linear probe: is the answer decodable from a hidden state? That is not whether the model uses it."""

import torch
from torch import Tensor
from torch.nn import functional as F

PENALTY = 1e-2  # on the squared weights, beside the mean loss
ITERATIONS = 200


def probe(train: Tensor, labels: Tensor, held_out: Tensor, classes: int) -> Tensor:
    """Logistic regression, standardised and fitted on `train` alone. Returns log-probabilities for `held_out`."""
    mean, spread = train.mean(0), train.std(0, correction=0).clamp(min=1e-6)
    train, held_out = (train - mean) / spread, (held_out - mean) / spread
    weights = torch.zeros(classes, train.shape[1], device=train.device, requires_grad=True)
    bias = torch.zeros(classes, device=train.device, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights, bias], max_iter=ITERATIONS, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        loss = F.cross_entropy(F.linear(train, weights, bias), labels) + PENALTY * weights.square().sum()
        loss.backward()
        return loss

    if train.isfinite().all():
        optimiser.step(objective)
    return F.linear(held_out, weights, bias).log_softmax(-1).detach().cpu()
