"""Other ways to use a core's node scores. If one does as well, injecting them mid-stack was pointless."""

from collections.abc import Sequence

import torch
from torch import Tensor

from graphstore.graph import Graph
from kernel.engine.frozen.trees import padded
from kernel.questions import Question

COPY_SHARE = 0.9


def alone(node_scores: Tensor, nodes: Tensor, questions: Sequence[Question]) -> Tensor:
    """Each option's node score, [questions, O]. One that was not retrieved comes last."""
    options = torch.from_numpy(padded(question.option_nodes for question in questions))
    same = (options[:, :, None] == nodes[:, None]) & (nodes[:, None] >= 0)
    return torch.where(same, node_scores[:, None], -1e4).amax(-1)


def top_names(graph: Graph, node_scores: Tensor, nodes: Tensor) -> list[str]:
    top = nodes.gather(1, node_scores.argmax(1, keepdim=True))[:, 0].tolist()
    return [graph.nodes[node].name if node >= 0 else "" for node in top]


def pasted(graph: Graph, node_scores: Tensor, nodes: Tensor, prompts: Sequence[str]) -> list[str]:
    """The prompts with the top node given away as text, in the one form that a base model copies readily."""
    names = top_names(graph, node_scores, nodes)
    return [f"{prompt} {name}\n{prompt}" if name else prompt for prompt, name in zip(prompts, names, strict=True)]


def mixed(node_scores: Tensor, names: Tensor, tokens: Tensor, untouched: Tensor) -> Tensor:
    """Token likelihoods with the core's copy distribution mixed into the untouched model's, at the logits.

    `names` is [questions, N, K]; `tokens` and their `untouched` log-likelihoods are [questions, O, K].
    """
    spelt = (tokens[:, :, None] == names[:, None]).cumprod(-1)  # [questions, O, N, K]
    weights = (node_scores.sigmoid() * (names[..., 0] >= 0))[:, None, :, None]
    after = (weights * spelt).sum(2)
    before = torch.cat([weights.sum(2).expand(-1, tokens.shape[1], -1), after[..., :-1]], -1)
    share = COPY_SHARE * (before > 0)  # with no node left to copy from, the model is on its own
    probabilities = share * after / before.clamp(min=1e-30) + (1 - share) * untouched.exp()
    return probabilities.log().masked_fill(tokens < 0, 0)
