"""Free answers: greedy decoding up to the end of the line."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from kernel.engine.frozen.cache import Cache, Needs
from kernel.engine.frozen.trees import Item
from kernel.engine.pack import Inputs
from kernel.engine.scoring.passes import RunModel
from kernel.engine.subgraphs import SubgraphTable
from kernel.models import Tokenizer

PROMPTS_AT_ONCE = {"cpu": 64, "cuda": 256}  # whose keys and values are kept for every layer


class Generated(NamedTuple):
    text: str
    likelihood: float


@torch.no_grad()
def generate(
    run_model: RunModel, tokenizer: Tokenizer, prompts: Sequence[list[int]], evidence: SubgraphTable | None, most: int
) -> list[Generated]:
    """Up to `most` tokens each, or as many as the model has room for."""
    pack, answers = run_model.pack, []
    needs = Needs({pack.first}, set() if pack.live_prompt else set(range(pack.backbone.depth)))
    at_once = PROMPTS_AT_ONCE[pack.backbone.device.type]
    run_model = RunModel(pack, run_model.run)  # which counts no progress
    for start in range(0, len(prompts), at_once):
        some = prompts[start : start + at_once]
        cache = Cache(pack.backbone, [Item(prompt, [[0]]) for prompt in some], needs)
        cache.fill()
        shown = evidence and evidence.only(list(range(start, start + len(some))))
        answers += _decode(run_model, tokenizer, Inputs(cache, shown), most)
    return answers


def _decode(run_model: RunModel, tokenizer: Tokenizer, inputs: Inputs, most: int) -> list[Generated]:
    """Each round takes the answers so far through the model, against the prompts' cached keys."""
    cache, evidence = inputs
    room = (cache.backbone.longest - cache.prefix_lengths).clamp(max=most).tolist()
    said: list[list[int]] = [[] for _ in room]
    likelihoods, unfinished = [0.0] * len(room), list(range(len(room)))
    while unfinished:
        so_far = torch.tensor([said[index] for index in unfinished], dtype=torch.long)
        longer = Inputs(cache.followed_by(torch.tensor(unfinished), so_far), evidence and evidence.only(unfinished))
        best = run_model.each(
            longer,
            lambda piece: run_model.log_probabilities(piece.hidden[piece.places[:, -1]]).max(-1),
            None if run_model.pack.live_prompt else len(unfinished),
        )
        values, tokens = (torch.cat(part).tolist() for part in zip(*best, strict=True))
        for index, value, token in zip(unfinished, values, tokens, strict=True):
            said[index].append(token)
            likelihoods[index] += value
        unfinished = [i for i in unfinished if len(said[i]) < room[i] and "\n" not in tokenizer.decode(said[i])]
    texts = [tokenizer.decode(tokens).partition("\n")[0].strip() for tokens in said]
    return list(map(Generated, texts, likelihoods))
