"""The search for a bridge: the node that a question describes, and then asks something about that the graph lacks.

Where a training question does not name its bridge, the frozen model does. Each node near the topic takes the topic's
place in the question, and the bridge is the one that makes the answer likeliest. The model is often wrong, but the
search learns the path that is right for every question of a wording, as it does from answers.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from graphstore.spreading import SpreadingActivation
from kernel.retrievers.retriever import Example, TextEncoder
from kernel.retrievers.search.retriever import Search

if TYPE_CHECKING:
    from kernel.training.modules import ModuleStage

MOST_GUESSED = 400  # questions
CANDIDATES = 32  # for each, by their activation
LEAST_LEAD = 2.0  # nats of the best candidate over the middling one, below which the model does not know the fact
TIE = 0.7  # nats within which another candidate is as good as the best


class BridgeSearch(Search):
    finds_bridges = True

    class Options(Search.Options):
        hops: int = Field(default=3, ge=1, le=8)
        """The most hops from the topic to the bridge."""
        warmup_steps: int = Field(default=200, ge=0, le=10_000_000)
        """Steps that train the search alone, on the training questions' bridges."""

    def stage(self, encoder: TextEncoder, examples: Sequence[Example], seed: int) -> ModuleStage:
        labelled = [each for each in examples if len(each.answers) or each.paths]
        unlabelled = [each for each in examples if not len(each.answers) and not each.paths and each.query.mentions]
        spaced = unlabelled[:: max(1, len(unlabelled) // MOST_GUESSED)][: max(0, MOST_GUESSED - len(labelled))]
        return super().stage(encoder, labelled + self._guessed(encoder, spaced), seed)

    def _guessed(self, encoder: TextEncoder, examples: Sequence[Example]) -> list[Example]:
        if not examples:
            return []
        spreading, near, pairs = SpreadingActivation(self.graph), [], []
        for query, _, _, said in examples:
            around = spreading.retrieve(query.linked, CANDIDATES + len(query.linked), hops=self.options.hops)
            near.append(around.nodes[around.linked :])
            pairs += [(query.about(self.graph.nodes[node].name), said) for node in near[-1].tolist()]
        scores = np.split(encoder.likelihoods(pairs), np.cumsum(list(map(len, near)))[:-1])
        return [
            example._replace(answers=np.sort(nodes[own >= own.max() - TIE]))
            for example, nodes, own in zip(examples, near, scores, strict=True)
            if len(own) and (len(own) < 3 or own.max() - np.median(own) >= LEAST_LEAD)
        ]
