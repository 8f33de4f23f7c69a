"""In the core, a search finds the answer in the graph, and the frozen model says its name.

    signal = amplitude · code[the next token of the best-scored node whose name agrees with the tokens so far]

The search is the arm's retriever (`kernel.retrievers.search`), and is trained first. What is trained through the model
is only how strongly to write: the gate, and an amplitude for a name's first token and for its later ones.

- A token's code is its output embedding, whitened over the vocabulary. The plain embedding also raises every token that
  resembles it, so rare tokens, as in long or odd names, lost to their common neighbours.
- There is no projection. One that is trained learns the training answers' tokens, and bends the codes of all others.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kernel.mechanisms.mechanism import AnswerPrefix, Context, Mechanism, MechanismOutput, Setting
from kernel.specs.settings import Settings

AMPLITUDE = 32.0  # so that a gate of about a half outweighs what the later layers add


def node_scores(context: Context) -> Tensor:
    """Turn a search's probabilities into logits."""
    return (context.activation * 0.999).logit().masked_fill(context.activation <= 0, -1e4)


class Core(Mechanism):
    retriever = "search"
    scores_nodes = True
    takes_answers = True
    projects = False
    open_gate = 0.4  # On its way there from zero, a gate can stop in a local minimum near 0.1.
    train_defaults: ClassVar = {"steps": 30}  # for three numbers
    rates: ClassVar = {"": 20.0}

    def __init__(self, options: Settings, setting: Setting) -> None:
        super().__init__(options, setting)
        self.width, self.codes = setting.model_width, setting.token_codes()
        self.log_amplitudes = nn.Parameter(torch.zeros(2))

    def forward(self, context: Context) -> MechanismOutput:
        return {"node_scores": node_scores(context)}

    def readout(self, output: MechanismOutput, answer: AnswerPrefix) -> Tensor:
        scores = output["node_scores"][:, None].masked_fill(~answer.agreeing(), -1e4)  # [B, A, N]
        best, node = scores.max(-1)
        place = (answer.read >= 0).sum(-1)  # [B, A]
        length = answer.names.shape[-1]
        token = answer.names.flatten(1).gather(1, node * length + place.clamp(max=length - 1))
        amplitude = torch.where(place > 0, self.log_amplitudes[1], self.log_amplitudes[0]).exp() * AMPLITUDE
        code = F.embedding(token.clamp(min=0), self.codes).float()
        return code * (amplitude * (best > -1e4) * (token >= 0))[..., None]
