"""Reading a question as a distribution over relation paths, without looking at the graph.

    P(path) = P(hops) · P(barred) · Π_k P(relation k | hops, k)

A small bidirectional GRU reads the frozen model's states for the question, with the topic's name hidden and each
token's distance from it added. Each hop
attends to the words that name its relation. Its query is the sum of two vectors, for its place counted from the topic
and from the answer, so that questions of every length teach each other.

A relation's score has a learned term, and a term for how like the attended words are to the relation's own name. The
second is what makes a relation work that training saw seldom or never.

Shapes: B questions, T tokens, D the model's width, H hops, R directed relations.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WIDTH = 128
DROPOUT = 0.1
REACH = 16  # tokens from the topic, past which all places are alike


class QuestionStates(NamedTuple):
    """Questions as the frozen model has read them."""

    states: Tensor  # [B, T, D], standardised
    likeness: Tensor  # [B, T, kinds, R] of each token to each relation's name
    lengths: Tensor  # [B]
    marks: Tensor  # [B, T, 2]: whether a token stands for the topic, and for another topic


class PathScorer(nn.Module):
    def __init__(self, hops: int, names: Tensor, kinds: int) -> None:
        """`names` is [R, D]: the frozen model's state for each directed relation's wording."""
        super().__init__()
        self.hops, (relations, model_width) = hops, names.shape
        self.names: Tensor
        self.register_buffer("names", names, persistent=False)
        self.enter = nn.Linear(model_width + kinds + 2, WIDTH)
        self.places = nn.Parameter(torch.zeros(2 * REACH + 1, WIDTH))
        self.forwards, self.backwards = (nn.GRU(WIDTH, WIDTH // 2, batch_first=True) for _ in range(2))
        self.from_topic, self.from_answer = (nn.Parameter(torch.zeros(hops, WIDTH)) for _ in range(2))
        self.whole = nn.Parameter(torch.zeros(1, WIDTH))
        self.keys = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh())
        self.roles = nn.Parameter(torch.randn(2, hops, WIDTH) * 0.1)
        self.mix = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.GELU())
        self.by_name = nn.Linear(model_width, WIDTH, bias=False)
        self.learned = nn.Parameter(torch.zeros(relations, WIDTH))
        self.direction = nn.Linear(WIDTH, 1)
        self.trust = nn.Parameter(torch.ones(kinds))
        self.shape = nn.Linear(WIDTH, hops + 3)
        nn.init.zeros_(self.by_name.weight)

    def forward(self, reading: QuestionStates) -> tuple[Tensor, Tensor, Tensor]:
        """Return the log-probabilities of `PathScores`."""
        states, likeness, lengths, marks = reading
        place = torch.arange(states.shape[1], device=states.device)
        present, salience = place < lengths[:, None], likeness.amax(-1)  # [B, T], [B, T, kinds]
        from_topic = (place - marks[..., 0].float().argmax(1, keepdim=True)).clamp(-REACH, REACH) + REACH
        words = self.enter(torch.cat([states, 4 * salience, 8 * marks], -1)) + 4 * F.embedding(from_topic, self.places)
        words = F.dropout(words, DROPOUT, self.training)
        mirror = torch.where(present, lengths[:, None] - 1 - place, place)[..., None]
        later = self.backwards(words.gather(1, mirror.expand_as(words)))[0]
        context = torch.cat([self.forwards(words)[0], later.gather(1, mirror.expand_as(later))], -1)  # [B, T, W]

        hop = torch.arange(self.hops, device=states.device)
        left = (hop[:, None] - hop).clamp(min=0)  # [H, H] hops after this one, by the number of hops and the hop
        queries = torch.cat([(self.from_topic + self.from_answer[left]).flatten(0, 1), self.whole])
        looks = self.keys(context) @ queries.T + 4 * salience.mean(-1, keepdim=True)
        attention = looks.masked_fill(~present[..., None], -1e4).softmax(1).mT  # [B, H × H + 1, T]
        read = attention @ context
        read, whole = read[:, :-1], read[:, -1]
        roles = (self.roles[0] + self.roles[1][left]).flatten(0, 1)
        read = read + self.mix(torch.cat([read + roles, whole[:, None].expand_as(read)], -1))

        vectors = self.learned + self.by_name(self.names) / self.names.shape[1] ** 0.5
        backwards = torch.arange(len(vectors), device=states.device) >= len(vectors) // 2
        logits = read @ vectors.T + self.direction(read) * backwards
        logits = logits + attention[:, :-1] @ (likeness.mT @ (8 * self.trust))
        count, barred = self.shape(whole).split([self.hops + 1, 2], -1)
        return count.log_softmax(-1), logits.unflatten(1, (self.hops, -1)).log_softmax(-1), barred.log_softmax(-1)
