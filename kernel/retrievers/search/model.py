"""The scorer with what it needs around it: the frozen model's states for questions and for relation names."""

import re
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from graphstore.evidence import Query
from graphstore.paths.candidates import MOST_TOPICS
from graphstore.paths.search import PathScores
from kernel.retrievers.retriever import TextEncoder, TokenStates
from kernel.retrievers.search.scorer import PathScorer, QuestionStates

TOPIC, OTHER_TOPIC = "X", "Y"
BEFORE_A_NAME = "Question: what"  # so that a relation's name is read as it would be inside a question
TEXTS_AT_ONCE = 256


def masked(query: Query) -> list[str]:
    """Return the question once for each topic, with every topic's name hidden and that one marked.

    The path must then be read from the other words, so it carries over to topics that training never saw.
    """
    mentions, texts = query.mentions[:MOST_TOPICS], list[str]()
    for topic in mentions:
        text = query.text
        for each in sorted(mentions, key=lambda mention: -mention.start):
            if each.end > each.start:
                text = text[: each.start] + (TOPIC if each is topic else OTHER_TOPIC) + text[each.end :]
        texts.append(text if topic.end > topic.start or len(mentions) == 1 else f"{text} {TOPIC} {len(texts) + 1}")
    return texts


class QuestionModel(nn.Module):
    def __init__(self, encoder: TextEncoder, wordings: Sequence[str], hops: int) -> None:
        super().__init__()
        self.encoder = encoder
        spoken = [" ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_./]", " ", each).lower().split()) for each in wordings]
        texts = [BEFORE_A_NAME, *(f"{BEFORE_A_NAME} {each}" for each in (TOPIC, OTHER_TOPIC, *spoken))]
        self.read(texts)
        start, own, other, *names = (self._states[text] for text in texts)
        self._marks = torch.stack([own.embeddings[-1], other.embeddings[-1]])
        self._names = [TokenStates(*(part[min(len(start[0]), len(part) - 1) :] for part in name)) for name in names]
        width = start.hidden.shape[1]
        self.centre: Tensor
        self.spread: Tensor
        self.topics: Tensor  # the most that a training question had; with more it would not know which to ignore
        self.register_buffer("topics", torch.tensor(1))
        self.register_buffer("centre", torch.zeros(2, width))
        self.register_buffer("spread", torch.ones(2, width))
        self.scorer = PathScorer(hops, torch.zeros(len(wordings), width), kinds=4)
        self.to(encoder.device)

    def read(self, texts: Iterable[str]) -> None:
        """Take the texts that are about to be scored through the frozen model, all at once."""
        self._states = self.encoder.encode(texts)

    def standardise_on(self, texts: Sequence[str]) -> None:
        """A few of a model's dimensions are huge for every token, and would drown the rest."""
        sample = [*(self._states[text] for text in texts), *self._names]
        tokens = torch.cat([torch.stack(each, 1)[1:] for each in sample]).float()
        self.centre, self.spread = tokens.mean(0), tokens.std(0, correction=0) + 1e-6
        self.prepare_names()

    def prepare_names(self) -> None:
        names = torch.stack([self._standard(name).mean(0) for name in self._names], 1)  # [2, R, D]
        self.scorer.names, self._directions = F.rms_norm(names[1], names.shape[2:]), F.normalize(names, dim=-1)

    def _standard(self, states: TokenStates) -> Tensor:
        return (torch.stack(states, 1).float() - self.centre) / self.spread

    def forward(self, texts: Sequence[str]) -> tuple[Tensor, Tensor, Tensor]:
        """Return the parts of `PathScores` for each text. Texts that repeat are read once."""
        place = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        # The first token is left out, because it is the model's attention sink.
        read = [self._states[text] for text in place]
        each = [torch.stack(states, 1)[len(states.hidden) > 1 :] for states in read]
        lengths = torch.tensor([len(states) for states in each], device=self.centre.device)
        padded = pad_sequence(each, batch_first=True)  # [B, T, 2, D]
        tokens = (padded.float() - self.centre) / self.spread
        likeness = torch.einsum("btkd,krd->btkr", F.normalize(tokens, dim=-1), self._directions)
        # A question may follow a relation backwards and still call it by its forward name.
        likeness = torch.cat([likeness, likeness.chunk(2, -1)[0].repeat(1, 1, 1, 2)], 2)
        marks = F.cosine_similarity(padded[:, :, :1].float(), self._marks.float(), -1) > 0.999
        rows = torch.tensor([place[text] for text in texts], device=tokens.device)
        count, relations, barred = self.scorer(QuestionStates(tokens[:, :, 1], likeness, lengths, marks))
        return count[rows], relations[rows], barred[rows]

    @torch.no_grad()
    def scores(self, texts: Sequence[str]) -> PathScores:
        was_training = self.training
        self.eval()
        parts = [self(texts[start : start + TEXTS_AT_ONCE]) for start in range(0, len(texts), TEXTS_AT_ONCE)]
        self.train(was_training)
        return PathScores(*(torch.cat(each).cpu().numpy() for each in zip(*parts, strict=True)))
