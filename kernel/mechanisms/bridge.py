"""In the bridge, a search finds a node, and the model goes on from it with what it knows of that node.

The hidden states at the question's topic are replaced, in one early layer, by those that the model itself gives the
node's name there. The later layers then read the question as if it named the node. That takes no training. What is
trained is one vector for each part of the text from the topic on, which makes up for the words that still describe it.

- All of the topic's tokens are replaced, or what is left of its name would merge with the new one into a non-word. A
  shorter name is repeated. A longer one runs on over the next words, which mostly describe it ("is based"), since a
  name that is cut short loses a third of what the model knows. If it is still too long, it loses its middle.
- There is no learned map of the states. They are the model's own, so they serve nodes that training never saw.
"""

from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from kernel.mechanisms.core import node_scores
from kernel.mechanisms.mechanism import AnswerPrefix, Context, Mechanism, MechanismOutput, Setting, one_hot
from kernel.specs.settings import Settings

MOST_BORROWED = 3  # tokens after the topic
WRITTEN, AFTER, FIRST_ANSWER, LATER_ANSWER = range(4)  # the parts of the text


class Bridge(Mechanism):
    retriever = "bridge-search"
    scores_nodes = takes_answers = writes_states = True
    projects = False
    forgives = 0.7
    arm_defaults: ClassVar[dict[str, Any]] = {"positions": "topic", "gate": 1.0}
    train_defaults: ClassVar = {"steps": 40, "schedule": "linear"}
    rates: ClassVar = {"": 5.0}

    class Options(Settings):
        at: Literal["topic", "last-token", "next-token", "answer"] = "topic"
        """Where to write: over the topic's name, over its last token, over the next, or where the answer starts."""

    def __init__(self, options: Options, setting: Setting) -> None:
        super().__init__(options, setting)
        self.width, self.at = setting.model_width, options.at
        self.vectors = nn.Parameter(torch.zeros(LATER_ANSWER + 1, self.width))

    def _span(self, context: Context, count: Tensor) -> tuple[Tensor, Tensor]:
        """Return the first token to write over and the one after the last, for a name of `count` tokens."""
        start, end, line_end = context.topic[..., None].unbind(1)
        if self.at == "topic":
            return start, (start + count).clamp(end, line_end.clamp(max=end + MOST_BORROWED))
        stops = {"last-token": end, "next-token": end + 1, "answer": context.question_mask.sum(-1, keepdim=True)}
        return stops[self.at] - 1, stops[self.at]

    def forward(self, context: Context) -> MechanismOutput:
        count, place = context.states.any(-1).sum(-1, keepdim=True), context.question_mask.cumsum(-1) - 1
        start, end = self._span(context, count)
        written = ((place >= start) & (place < end) & (count > 0))[..., None]
        is_cut = (count > end - start) & (place < end - 1)
        token = torch.where(is_cut, place - start, (place - end) % count.clamp(min=1))
        states = one_hot(token, context.states.shape[1]) @ context.states
        size = context.question.square().mean(-1, keepdim=True).clamp(min=1e-12).sqrt()  # which the channel scales by
        replacing = (states - context.question) / size * written
        learned = torch.where(written, self.vectors[WRITTEN], self.vectors[AFTER])
        return {
            "node_scores": node_scores(context),
            "prompt_signal": (replacing + learned)[:, :-1],
            "at_answer": replacing[:, -1],
        }

    def readout(self, output: MechanismOutput, answer: AnswerPrefix) -> Tensor:
        is_later = (answer.read >= 0).any(-1, keepdim=True)
        first = output["at_answer"][:, None] + self.vectors[FIRST_ANSWER]
        return torch.where(is_later, self.vectors[LATER_ANSWER], first)
