"""The model's own hidden states for the name of the node that a search found, for a mechanism that writes them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from graphstore.graph import Graph
from kernel.engine.encoding import LanguageModel
from kernel.engine.frozen.cache import Cache, Needs, take
from kernel.engine.frozen.trees import Item
from kernel.evidence.views import Shown
from kernel.mechanisms import mechanism_of
from kernel.specs.spec import Arm

BEFORE_A_NAME = "Question: What do you know about"  # so that it is read as it would be inside a question
MOST_TOKENS = 12  # of a name, which are its first ones and its last


def of(model: LanguageModel, arm: Arm, graph: Graph, shown: Sequence[Shown]) -> Tensor:
    """Return [questions, K, D], padded with zeros. K is 0 unless the arm's mechanism writes states."""
    backbone, kind = model.backbone, mechanism_of(arm)
    wanted = kind is not None and kind.writes_states
    states = torch.zeros(len(shown), MOST_TOKENS * wanted, backbone.width, dtype=backbone.dtype, device=backbone.device)
    tops = [each.evidence.top for each in shown]
    if not wanted or not (nodes := sorted({node for node in tops if node is not None})):
        return states
    [before], [layer] = model.tokenizer.texts([BEFORE_A_NAME]), arm.layers
    room = backbone.longest - len(before)
    names = [tokens[-room:] for tokens in model.tokenizer.names([graph.nodes[node].name for node in nodes])]
    cache = Cache(backbone, [Item(before + name, [[0]]) for name in names], Needs({layer}, set()))
    cache.fill()
    places = torch.cat([cache.places.prefix, cache.places.slots[:, :1]], 1)
    spelt = (own[own >= 0][len(before) :] for own in places)
    kept = (torch.cat([own[:-1][: MOST_TOKENS - 1], own[-1:]]) for own in spelt)
    found = {node: take(cache.hidden[layer], own) for node, own in zip(nodes, kept, strict=True)}
    for row, node in zip(states, tops, strict=True):
        if node is not None:
            row[: len(found[node])] = found[node]
    return states
