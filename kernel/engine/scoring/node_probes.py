"""Other ways to use a core's node scores. If one does as well, injecting them mid-stack was pointless."""

from collections.abc import Sequence

import torch
from torch import Tensor

from graphstore.graph import Graph
from kernel.engine.pack import needs_of
from kernel.engine.scoring.decoding import Generated
from kernel.engine.scoring.evaluator import UNTOUCHED, Evaluator, Outputs
from kernel.evidence.views import Shown

COPY_SHARE = 0.9
UNSCORED = -1e4

Copyable = list[tuple[list[int], float]]  # the tokens of each node's name, with its probability


class NodeScores:
    """What a run's mechanism made of each retrieved node."""

    def __init__(self, graph: Graph, evaluator: Evaluator, shown: Sequence[Shown], scores: Tensor) -> None:
        self.graph, self.evaluator = graph, evaluator
        self.by_node = [
            {
                node: score
                for node, score in zip(each.evidence.nodes.tolist(), row, strict=False)
                if not score <= UNSCORED
            }
            for each, row in zip(shown, scores.tolist(), strict=True)
        ]
        self.top = [max(each, key=each.__getitem__, default=None) for each in self.by_node]
        self._top_names = ["" if node is None else graph.nodes[node].name for node in self.top]

    def alone(self) -> Outputs:
        """Answer with the best-scored node, or option. One that was not retrieved comes last."""
        questions = self.evaluator.questions
        if questions[0].free:
            best = [max(each.values(), default=UNSCORED) for each in self.by_node]
            return Outputs(
                [],
                generated=[
                    Generated(name, score, [name] * bool(name))
                    for name, score in zip(self._top_names, best, strict=True)
                ],
            )
        pairs = zip(self.by_node, questions, strict=True)
        return Outputs([[each.get(node, UNSCORED) for node in question.option_nodes] for each, question in pairs])

    def pasted(self) -> Outputs:
        """Give the top node away as text, in the one form that a base model copies readily."""
        own = self.evaluator
        pairs = zip(own.prompts, self._top_names, strict=True)
        prompts = [p._replace(examples=(*p.examples, (p.asked, name))) if name else p for p, name in pairs]
        needs = needs_of([UNTOUCHED], own.model.backbone.depth, generates=own.questions[0].free)
        return Evaluator(own.model, prompts, own.questions, needs, own.answering).untouched(lists=False)

    def mixed(self) -> Outputs:
        """Mix the distribution that copies the nodes' names into the base model's, at the logits."""
        own, nodes = self.evaluator, sorted({node for each in self.by_node for node in each})
        spelt = dict(zip(nodes, own.model.tokenizer.answers([self.graph.nodes[n].name for n in nodes]), strict=True))
        copyable = [
            list(zip(map(spelt.__getitem__, each), torch.tensor(list(each.values())).sigmoid().tolist(), strict=True))
            for each in self.by_node
        ]

        def adjust(item: int, said: list[int], log_probabilities: Tensor) -> Tensor:
            copied, probabilities = next_tokens(copyable[item], said), log_probabilities.exp()
            if copied:
                probabilities *= 1 - COPY_SHARE
                probabilities[list(copied)] += COPY_SHARE * torch.tensor(list(copied.values()))
            return probabilities.clamp(min=1e-38).log()

        base = own.outputs(own.base_model(), lists=False, adjust=adjust) if own.questions[0].free else own.untouched()
        assert base.token_scores is not None
        tokens = [
            mix(each, item.options, rows)
            for each, item, rows in zip(copyable, own.items, base.token_scores, strict=True)
        ]
        return Outputs([each.sum(-1).tolist() for each in tokens], tokens, generated=base.generated)


def next_tokens(names: Copyable, said: Sequence[int]) -> dict[int, float]:
    """Return the distribution of the next token among the names that begin with these tokens. It may be empty."""
    weights: dict[int, float] = {}
    for tokens, weight in names:
        if weight and len(tokens) > len(said) and tokens[: len(said)] == said:
            weights[tokens[len(said)]] = weights.get(tokens[len(said)], 0) + weight
    return {token: weight / sum(weights.values()) for token, weight in weights.items()}


def mix(names: Copyable, options: list[list[int]], log_likelihoods: Tensor) -> Tensor:
    """With no name left to copy from, the model is on its own."""
    mixed = log_likelihoods.clone()
    for row, option in zip(mixed, options, strict=True):
        for place, token in enumerate(option):
            if copied := next_tokens(names, option[:place]):
                row[place] = (COPY_SHARE * copied.get(token, 0) + (1 - COPY_SHARE) * row[place].double().exp()).log()
    return mixed
