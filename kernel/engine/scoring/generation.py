"""Free answers: greedy decoding up to the end of the line."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from kernel.engine.evidence import Exhibits
from kernel.engine.frozen.cache import Cache
from kernel.engine.frozen.trees import Item
from kernel.engine.pack import Material, needs_of
from kernel.engine.scoring.passes import Candidate
from kernel.models import Tokenizer


class Generated(NamedTuple):
    text: str
    likelihood: float


@torch.no_grad()
def generate(
    candidate: Candidate, tokenizer: Tokenizer, prompts: Sequence[list[int]], exhibits: Exhibits | None, most: int
) -> list[Generated]:
    """Each round reads the unfinished questions afresh, which is right for every mechanism and position."""
    backbone, candidate = candidate.pack.backbone, Candidate(candidate.pack, candidate.run)
    needs = needs_of([candidate.pack.arm], backbone.depth)
    said: list[list[int]] = [[] for _ in prompts]
    likelihoods, unfinished = [0.0] * len(prompts), list(range(len(prompts)))
    for count in range(most):
        cache = Cache(backbone, [Item(prompts[i], [[*said[i], 0]]) for i in unfinished], needs)
        cache.fill()
        pieces = candidate.pieces(Material(cache, exhibits and exhibits.only(unfinished)))
        best = [candidate.log_probabilities(piece.hidden[piece.places[:, count]]).max(-1) for piece in pieces]
        values, tokens = (torch.cat(part).tolist() for part in zip(*best, strict=True))
        for index, value, token in zip(unfinished, values, tokens, strict=True):
            said[index].append(token)
            likelihoods[index] += value
        if not (unfinished := [index for index in unfinished if "\n" not in tokenizer.decode(said[index])]):
            break
    texts = [tokenizer.decode(tokens).partition("\n")[0].strip() for tokens in said]
    return list(map(Generated, texts, likelihoods))
