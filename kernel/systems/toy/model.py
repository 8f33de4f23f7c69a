"""The ranker is two rounds of relation-gated sum message passing, with gradients worked out by hand.

    h_0 = the source;   h_k(v) = Σ over edges (u, r, v) of sigmoid(g[k, query_k, r]) · h_{k-1}(u);   z = a · h_2 + b

The ten weights are g [2, 2, 2], a and b. The right function is in this family, so a perfect score shows
nothing about graph reasoning in general.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from graphstore.graph import Floats
from kernel.systems.toy.graphs import NODES, RELATIONS, Graphs

WEIGHTS = 2 * RELATIONS * RELATIONS + 2
BETAS, EPSILON = (0.9, 0.999), 1e-8


class Pass(NamedTuple):
    gates: Floats  # [2, graphs, relation]
    arriving: list[Floats]  # for each round, [graphs, relation, node]
    state: Floats  # [graphs, node]
    logits: Floats


class Trained(NamedTuple):
    weights: Floats
    losses: list[float]  # before each step
    dev_losses: list[float]


def gate_probabilities(weights: Floats) -> Floats:
    return np.asarray(expit(weights[:-2])).reshape(2, RELATIONS, RELATIONS)


def forward(weights: Floats, graphs: Graphs) -> Pass:
    gates = gate_probabilities(weights)[np.arange(2)[:, None], graphs.query.T]
    state, arriving = np.eye(NODES)[graphs.source], []
    for gate in gates:
        arriving.append(np.einsum("gu,gruv->grv", state, graphs.adjacency))
        state = np.einsum("gr,grv->gv", gate, arriving[-1])
    return Pass(gates, arriving, state, weights[-2] * state + weights[-1])


def loss_of(logits: Floats, graphs: Graphs) -> float:
    return float(np.mean(np.logaddexp(0, logits) - graphs.labels * logits))


def loss_and_gradient(weights: Floats, graphs: Graphs) -> tuple[float, Floats]:
    gates, arriving, state, logits = forward(weights, graphs)
    of_logits = (expit(logits) - graphs.labels) / logits.size
    of_gates, of_state = np.zeros((2, RELATIONS, RELATIONS)), weights[-2] * of_logits
    for hop in (1, 0):
        each = np.einsum("gv,grv->gr", of_state, arriving[hop]) * gates[hop] * (1 - gates[hop])
        np.add.at(of_gates[hop], graphs.query[:, hop], each)
        of_state = np.einsum("grv,gruv->gu", gates[hop][..., None] * of_state[:, None], graphs.adjacency)
    return loss_of(logits, graphs), np.append(of_gates, [np.sum(of_logits * state), np.sum(of_logits)])


def first_weights(seed: int) -> Floats:
    return np.append(np.random.default_rng(seed).normal(0, 0.1, WEIGHTS - 2), [1.0, -1.0])


def train(seed: int, graphs: Graphs, dev: Graphs, steps: int, rate: float) -> Trained:
    """Train with full-batch Adam. The dev split is only watched: nothing is chosen by it."""
    weights, mean, square = first_weights(seed), np.zeros(WEIGHTS), np.zeros(WEIGHTS)
    losses, dev_losses = [], []
    for step in range(1, steps + 1):
        loss, gradient = loss_and_gradient(weights, graphs)
        losses.append(loss)
        dev_losses.append(loss_of(forward(weights, dev).logits, dev))
        mean = BETAS[0] * mean + (1 - BETAS[0]) * gradient
        square = BETAS[1] * square + (1 - BETAS[1]) * gradient**2
        weights = weights - rate * mean / (1 - BETAS[0] ** step) / (np.sqrt(square / (1 - BETAS[1] ** step)) + EPSILON)
    return Trained(weights, losses, dev_losses)


def gradient_error(weights: Floats, graphs: Graphs, nudge: float = 1e-6) -> float:
    """Return the largest gap between the ten analytic gradients and central differences."""
    ups, downs = (
        np.array([loss_of(forward(weights + sign * nudge * axis, graphs).logits, graphs) for axis in np.eye(WEIGHTS)])
        for sign in (1, -1)
    )
    return float(np.abs((ups - downs) / (2 * nudge) - loss_and_gradient(weights, graphs)[1]).max())


def relabelling_error(weights: Floats, graphs: Graphs, seed: int) -> float:
    """Renaming the nodes should rename the logits, and change nothing else."""
    old = np.random.default_rng(seed).permutation(NODES)  # new node i is old[i]
    renamed = graphs._replace(adjacency=graphs.adjacency[:, :, old][..., old], source=np.argsort(old)[graphs.source])
    return float(np.abs(forward(weights, renamed).logits - forward(weights, graphs).logits[:, old]).max())
