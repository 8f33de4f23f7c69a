"""The evidence of a pack's runs as tensors on the device, so that a step only has to index them."""

import copy
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphstore.graph import Graph
from graphstore.paths.adjacency import among
from kernel import embedding
from kernel.engine.frozen.trees import padded
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown, View
from kernel.specs.spec import Features
from kernel.tokenizer import Tokenizer


class SubgraphBatch(NamedTuple):
    """Leading dimensions are [views, questions] when stored, and [runs, B] in a batch."""

    nodes: Tensor  # [..., N]; -1 is padding
    linked: Tensor  # [..., N]
    activation: Tensor  # [..., N]
    edges: Tensor  # [..., E, 3]
    true: Tensor  # [..., N] the labels of a mechanism that scores nodes
    states: Tensor  # [..., K, D] of the top node's name


class SubgraphTable:
    """What each run sees of each question. Runs with the same view share it."""

    def __init__(
        self,
        store: EvidenceStore,
        shown: Mapping[View, list[Shown]],
        views: Sequence[View],
        states: Sequence[Tensor],
    ) -> None:
        """`views` has each run's view, and `states` what `kernel.engine.name_states` gives for each of `shown`."""
        distinct, device = list(shown), states[0].device
        self.shown = [shown[view] for view in views]
        self.view_of_run = torch.tensor([distinct.index(view) for view in views], device=device)

        evidence = [one.evidence for each in shown.values() for one in each]
        nodes = padded((e.nodes for e in evidence), at_least=(max(view.retrieval.limit for view in views),))
        activation = np.zeros(nodes.shape, dtype=np.float32)
        activation[nodes >= 0] = np.concatenate([e.activation for e in evidence])
        linked = np.arange(nodes.shape[1]) < np.array([e.linked for e in evidence])[:, None]
        edges = padded((e.edges for e in evidence), at_least=(1, 3)).astype(np.int32)
        true = np.zeros(nodes.shape, dtype=bool)
        by_question = true.reshape(len(distinct), -1, nodes.shape[1]).swapaxes(0, 1)
        for row, own, one in zip(
            by_question, nodes.reshape(len(distinct), -1, nodes.shape[1]).swapaxes(0, 1), self.shown[0], strict=True
        ):
            row[:] = among(own, store.true_nodes(one.question))
        parts = (torch.from_numpy(part) for part in (nodes, linked, activation, edges, true))
        by_view = [part.unflatten(0, (len(distinct), -1)).to(device) for part in parts]
        self.stored = SubgraphBatch(*[*by_view, torch.stack(list(states))])

    def take(self, runs: slice, items: Tensor) -> SubgraphBatch:
        return SubgraphBatch(*(part[self.view_of_run[runs, None], items] for part in self.stored))

    def only(self, questions: list[int]) -> SubgraphTable:
        fewer = copy.copy(self)
        fewer.stored = SubgraphBatch(*(part[:, questions] for part in self.stored))
        return fewer


class NodeTable:
    """The names and features of the nodes that some table holds."""

    def __init__(
        self,
        graph: Graph,
        evidence: Sequence[SubgraphTable],
        tokenizer: Tokenizer,
        features: Features | None,
        device: torch.device,
    ) -> None:
        used = torch.cat([each.stored.nodes.unique() for each in evidence]).unique()
        used = used[used >= 0]
        nodes = [graph.nodes[node] for node in used.tolist()]
        # Row 0 is padding, and the spare last entry sends node -1 there.
        self.row = torch.zeros(len(graph.nodes) + 1, dtype=torch.long, device=device)
        self.row[used] = torch.arange(1, len(nodes) + 1, device=device)
        self.names = torch.from_numpy(padded([[], *tokenizer.answers([node.name for node in nodes])])).to(device)
        self.features = torch.zeros(len(nodes) + 1, 0, device=device)
        if features:
            texts = [f"{node.kind} {node.name}. {node.description}".strip() for node in nodes]
            self.features = embedding.embed(features, ["", *texts], device)

    def names_of(self, nodes: Tensor, length: int) -> Tensor:
        """[..., N, length]: cut or padded, since no answer is read further than that."""
        names = self.names[:, :length][self.row[nodes]]
        return torch.nn.functional.pad(names, (0, length - names.shape[-1]), value=-1)
