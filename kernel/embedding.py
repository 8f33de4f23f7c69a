"""Texts as unit vectors, from a sentence embedder or from hashed character n-grams."""

import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache

import torch
from torch import Tensor

from graphstore.hashing import content_hash
from kernel import disk_cache, models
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


def words_of(features: Features, keep: Callable[[str], bool]) -> tuple[list[str], Tensor]:
    """Return the whole words of the embedder's vocabulary that are worth keeping, with their vectors."""
    if features.model == HASHED:
        return [], torch.zeros(0, HASHED_WIDTH)
    device = torch.device("cpu")
    pieces = _loaded(features, device).tokenizer.get_vocab()
    words = sorted(
        {word for piece in pieces if (word := piece.lstrip("▁Ġ")).isalpha() and len(word) > 2 and keep(word)}
    )
    return words, embed_many(features, words, device)


def embed_many(features: Features, texts: Sequence[str], device: torch.device) -> Tensor:
    """As `embed`, for so many texts that they are worth keeping on disk between jobs."""
    key = ["embeddings", features.model_dump(), device.type, content_hash(texts)]
    return disk_cache.tensors(key, lambda: {"vectors": embed(features, texts, device).cpu()})["vectors"].to(device)
