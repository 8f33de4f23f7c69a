"""What a mechanism is given, and what it must give back.

A mechanism is a plain `nn.Module`, written for one run. The engine stacks the runs of a pack with
`torch.vmap` and replays the step as a CUDA graph, so it must not branch on a tensor's values, read
them back, or draw random numbers.

Shapes: B questions, P prompt tokens, A answer positions, K tokens in a name, N nodes, E edges,
R directed relations, D the model's width.
"""

from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from kernel.specs.settings import Settings


class Setting(NamedTuple):
    """What is fixed for a whole experiment."""

    model_width: int
    nodes: int
    relations: int  # without inverses
    feature_width: int
    token_vectors: Tensor  # [vocabulary, D]: the output embeddings, centred, with an RMS of 1


class Context(NamedTuple):
    """The question's text and the retrieved subgraph. Never the answer, the options or the path."""

    question: Tensor  # [B, P, D] hidden states entering the first injected or unfrozen layer
    question_mask: Tensor  # [B, P]
    nodes: Tensor  # [B, N] of the graph's nodes; -1 is padding
    linked: Tensor  # [B, N] true where the question names the node
    activation: Tensor  # [B, N]
    features: Tensor  # [B, N, F]; F is 0 unless the mechanism `reads_features`
    edges: Tensor  # [B, E, 3] of (head, relation, tail); -1 is padding


class Answer(NamedTuple):
    """The answer as far as it has been read, at each position that predicts one of its tokens."""

    read: Tensor  # [B, A, K] the tokens so far, then -1
    names: Tensor  # [B, N, K] each node's name as an answer, then -1


Findings = dict[str, Tensor]


class Mechanism(nn.Module):
    scores_nodes: ClassVar[bool] = False
    """Whether `forward` gives "node_scores" [B, N]: logits that a node is an answer, which are supervised."""
    reads_features: ClassVar[bool] = False
    reads_graph: bool = True
    """If so, it adds nothing to a question that names no node."""
    adapts: ClassVar[bool] = False
    """Whether the signal scales a low-rank reading of each hidden state, rather than being added itself."""
    arm_defaults: ClassVar[dict[str, Any]] = {}
    rates: ClassVar[dict[str, float]] = {}
    """Multiples of the learning rate, by the start of a parameter's name."""

    class Options(Settings):
        pass

    width: int
    """Of the signal that `voice` returns."""

    def __init__(self, options: Settings, setting: Setting) -> None:
        super().__init__()

    def forward(self, context: Context) -> Findings:
        """Read the question and the subgraph. By default "vector" [B, width] is what gets injected."""
        raise NotImplementedError

    def voice(self, findings: Findings, answer: Answer) -> Tensor:
        """The signal at each answer position, [B, A, width]. The prompt's positions get the first's."""
        return findings["vector"][:, None].expand(-1, answer.read.shape[1], -1)


class Incidence(NamedTuple):
    """Edges and their inverses as one-hot matrices.

    On subgraphs this small, a matrix product passes messages faster than a scatter, and in a fixed order.
    """

    sender: Tensor  # [B, 2E, N]
    relation: Tensor  # [B, 2E, R]
    receiver: Tensor  # [B, N, 2E]


def incidence(context: Context, relations: int) -> Incidence:
    head, relation, tail = context.edges.unbind(-1)
    nodes = context.nodes.shape[1]
    # Padding has no sender or receiver, so its relation never counts.
    return Incidence(
        one_hot(torch.cat([head, tail], 1), nodes),
        one_hot(torch.cat([relation, relation + relations], 1), 2 * relations),
        one_hot(torch.cat([tail, head], 1), nodes).mT,
    )


def one_hot(indices: Tensor, classes: int) -> Tensor:
    """As floats, with a row of zeros for -1."""
    return (indices[..., None] == torch.arange(classes, device=indices.device)).float()
