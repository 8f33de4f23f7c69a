"""Texts as unit vectors, from a sentence embedder or from hashed character n-grams."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from kernel import models
from kernel.specs.spec import HASHED, Features

HASHED_WIDTH = 128
TEXTS_AT_ONCE = 128

_loaded = lru_cache(1)(models.load_embedder)


def embed(features: Features, texts: Sequence[str], device: torch.device, *, as_queries: bool = False) -> Tensor:
    """Return [texts, width]. Some embedders want to be told whether a text is a query or what one looks for."""
    if features.model == HASHED:
        counts = torch.zeros(len(texts), HASHED_WIDTH)
        for row, text in zip(counts.numpy(), texts, strict=True):
            for start in range(len(text)):
                row[zlib.crc32(text[start : start + 3].encode()) % HASHED_WIDTH] += 1
        return torch.nn.functional.normalize(counts).to(device)
    prefix = features.query_prefix if as_queries else features.passage_prefix
    vectors = _loaded(features, device).encode(
        [prefix + text for text in texts], batch_size=TEXTS_AT_ONCE, normalize_embeddings=True
    )
    return torch.as_tensor(vectors, device=device)
