"""This module defines what a mechanism is given, and what it must give back.

A mechanism is a plain `nn.Module`, written for one run. The engine stacks the runs of a pack with
`torch.vmap` and replays the step as a CUDA graph, so it must not branch on a tensor's values, read
them back, or draw random numbers.

Shapes: B questions, P prompt tokens, A answer positions, K tokens in a name, N nodes, E edges,
R directed relations, D the model's width.
"""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from kernel.retrievers import DEFAULT_RETRIEVER
from kernel.specs.settings import Settings
from kernel.specs.spec import ArmTraits


class Setting(NamedTuple):
    """This holds what is fixed for a whole experiment."""

    model_width: int
    nodes: int
    relations: int  # without inverses
    feature_width: int
    token_vectors: Tensor  # [vocabulary, D]: the output embeddings, centred, with an RMS of 1
    token_codes: Callable[[], Tensor]  # the same, whitened so that each picks out its own token alone


class Context(NamedTuple):
    """This holds the question and the retrieved subgraph, and never the answer, the options or the path."""

    question: Tensor  # [B, P, D] hidden states entering the first injected or unfrozen layer
    question_mask: Tensor  # [B, P] false at padding, which stands before the last token
    nodes: Tensor  # [B, N] of the graph's nodes; -1 is padding
    linked: Tensor  # [B, N] true where the question names the node
    activation: Tensor  # [B, N]
    features: Tensor  # [B, N, F]; F is 0 unless the mechanism `reads_features`
    edges: Tensor  # [B, E, 3] of (head, relation, tail); -1 is padding
    topic: Tensor  # [B, 3] where the topic's name starts and ends, and where its line ends, with positions = "topic"
    states: Tensor  # [B, K, D] of the top node's name at that layer, then zeros; K is 0 unless it `writes_states`


class AnswerPrefix(NamedTuple):
    """This holds the answer as far as it has been read, at each position that predicts one of its tokens."""

    read: Tensor  # [B, A, K] the tokens so far, then -1
    names: Tensor  # [B, N, K] each node's name as an answer, then -1

    def agreeing(self) -> Tensor:
        """Say which nodes' names begin with the tokens so far, [B, A, N]."""
        read, names = self.read[:, :, None], self.names[:, None]
        return ((read == names) | (read < 0)).all(-1) & (names[..., 0] >= 0)


MechanismOutput = dict[str, Tensor]


class Mechanism(nn.Module):
    scores_nodes: ClassVar[bool] = False
    """This says whether `forward` gives "node_scores" [B, N]: logits that a node is an answer."""
    takes_answers: ClassVar[bool] = False
    """This says whether those scores come from a retriever that proposes answers. Otherwise they are supervised."""
    projects: ClassVar[bool] = True
    """This says whether the signal goes through a learned projection. Without one, it must have the model's width."""
    reads_features: ClassVar[bool] = False
    writes_states: ClassVar[bool] = False
    """This says whether it writes the model's own states for a node, which belong to one layer."""
    forgives: ClassVar[float] = 0.0
    """Above 0, a token's loss is (1 − p^forgives) / forgives, so an answer that the model cannot know hardly counts."""
    open_gate: ClassVar[float] = 0.0
    """Learned gates start here, and not at zero, in a run whose first batch then has the lower loss."""
    adapts: ClassVar[bool] = False
    """This says whether the signal scales a low-rank reading of each hidden state, rather than being added itself."""
    retriever: ClassVar[str] = DEFAULT_RETRIEVER
    """This is the retriever that its arms have unless they name another."""
    arm_defaults: ClassVar[dict[str, Any]] = {}
    train_defaults: ClassVar[dict[str, Any]] = {}
    """These are its own defaults for keys of [train] that neither the spec nor the arm sets."""
    rates: ClassVar[dict[str, float]] = {}
    """These are multiples of the learning rate, by the start of a parameter's name."""

    class Options(Settings):
        pass

    width: int
    """This is the width of the signal that `readout` returns."""

    def __init__(self, options: Settings, setting: Setting) -> None:
        super().__init__()

    @classmethod
    def learns_node_scores(cls) -> bool:
        return cls.scores_nodes and not cls.takes_answers

    @classmethod
    def takes(cls, key: str) -> bool:
        """Say whether one of an arm's keys is among its options."""
        return key in cls.Options.model_fields

    @classmethod
    def traits(cls, options: Any) -> ArmTraits:
        """Declare what these options mean for the arm: whether it reads the graph, and any warm-up or soft tokens."""
        return ArmTraits(reads_graph=True)

    def forward(self, context: Context) -> MechanismOutput:
        """Read the question and the subgraph. By default "vector" [B, width] is what gets injected.

        It may give "prompt_signal" [B, P − 1, width], for each token of the prompt but the last.
        """
        raise NotImplementedError

    def readout(self, output: MechanismOutput, answer: AnswerPrefix) -> Tensor:
        """Return the signal at each answer position, [B, A, width]. The prompt's positions get the first's."""
        return output["vector"][:, None].expand(-1, answer.read.shape[1], -1)


class Messages:
    """This passes messages along a context's edges and their inverses, which are 2E in all.

    On CUDA each lookup is a product with a one-hot matrix, since a scatter there is either slow or unordered.
    """

    def __init__(self, context: Context, relations: int) -> None:
        head, relation, tail = context.edges.unbind(-1)
        self.nodes, self.real = context.nodes.shape[1], (head >= 0).repeat(1, 2)[..., None]
        ends = torch.cat([head, tail], 1), torch.cat([relation, relation + relations], 1), torch.cat([tail, head], 1)
        sizes = self.nodes, 2 * relations, self.nodes
        self.sender, self.relation, self.receiver = (
            one_hot(each, size) if head.is_cuda else each.clamp(min=0)[..., None]
            for each, size in zip(ends, sizes, strict=True)
        )

    def from_senders(self, states: Tensor) -> Tensor:
        """Give each edge its sender's state, turning [B, N, W] into [B, 2E, W]."""
        return _look_up(states, self.sender)

    def by_relation(self, vectors: Tensor) -> Tensor:
        """Give each edge its relation's vector, turning [B, R, W] into [B, 2E, W]."""
        return _look_up(vectors, self.relation)

    def deliver(self, messages: Tensor) -> Tensor:
        """Sum the messages that reach each node, turning [B, 2E, W] into [B, N, W]."""
        if messages.is_cuda:
            return self.receiver.mT @ messages
        sums = messages.new_zeros(len(messages), self.nodes, messages.shape[2])
        return sums.scatter_add(1, self.receiver.expand_as(messages), messages * self.real)


def _look_up(table: Tensor, rows: Tensor) -> Tensor:
    return rows @ table if table.is_cuda else table.gather(1, rows.expand(-1, -1, table.shape[2]))


def one_hot(indices: Tensor, classes: int) -> Tensor:
    """Return one-hot rows of floats, with a row of zeros for -1."""
    return (indices[..., None] == torch.arange(classes, device=indices.device)).float()
