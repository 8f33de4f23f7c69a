"""Pretrained models: pinning them at registration, and loading what was pinned."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub
import torch
import transformers
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from torch import Tensor

from graphstore.errors import InputError
from graphstore.hashing import content_hash, file_hash
from kernel.specs.spec import FRESH_TINY, HASHED, Backbone, Features

Model = TypeVar("Model", Backbone, Features)
HASHED_WIDTH = 128
BUILT_IN = "built-in"
ANCHOR = "a"
MODEL_SUFFIXES = (".json", ".safetensors", ".bin", ".model", ".txt")
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
EMBEDDER_FILES = ("modules.json", "1_Pooling/config.json", *TOKENIZER_FILES)

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def pin(model: Model, where: str) -> Model:
    """Fix the revision: a hub commit, or the hash of a folder's files."""
    if model.model == (FRESH_TINY if isinstance(model, Backbone) else HASHED):
        return model.model_copy(update={"revision": BUILT_IN})
    folder = Path(model.model).expanduser()
    if model.model and folder.is_dir():
        if not (folder / "config.json").is_file():
            raise InputError(f"{where}: the folder {folder} has no config.json. Name one from save_pretrained().")
        return model.model_copy(update={"model": str(folder.resolve()), "revision": _folder_hash(folder)})
    try:
        config = huggingface_hub.hf_hub_download(model.model, "config.json", revision=model.revision)
    except (HfHubHTTPError, EntryNotFoundError, ValueError) as error:
        revision = "" if model.revision == "main" else f" at revision {model.revision!r}"
        raise InputError(
            f"{where}: cannot find {model.model!r}{revision} as a folder, in the cache or on the Hugging Face "
            "hub. Check the name and the network; a gated model needs `hf auth login`."
        ) from error
    return model.model_copy(update={"revision": Path(config).parent.name})


def _folder_hash(folder: Path) -> str:
    return content_hash({path.name: file_hash(path) for path in folder.iterdir() if path.suffix in MODEL_SUFFIXES})


def _check_unchanged(model: Backbone | Features) -> None:
    folder = Path(model.model)
    if folder.is_absolute() and not (folder.is_dir() and _folder_hash(folder) == model.revision):
        raise InputError(f"{model.model} has changed since registration. Restore it, or register a new id.")


def _cache_first(load: Callable[..., Any], model: Backbone | Features, *needed: str) -> Any:
    """Otherwise the hub is asked about every optional file, which with no network is retried for minutes.

    `needed` are files whose absence `load` would make up for in silence.
    """
    cached = partial(huggingface_hub.try_to_load_from_cache, model.model, revision=model.revision)
    if Path(model.model).is_absolute() or all(isinstance(cached(name), str) for name in needed):
        with suppress(OSError):
            return load(model.model, revision=model.revision, local_files_only=True)
    return load(model.model, revision=model.revision)


def config_of(backbone: Backbone) -> Any:
    return (
        _fresh_tiny()
        if backbone.model == FRESH_TINY
        else _cache_first(transformers.AutoConfig.from_pretrained, backbone)
    )


def _fresh_tiny() -> Any:
    return transformers.AutoConfig.for_model(
        "llama",
        vocab_size=256,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=4,
        num_attention_heads=4,
        num_key_value_heads=2,
        tie_word_embeddings=True,
        initializer_range=0.1,
    )


def depth(backbone: Backbone) -> int:
    """How many layers the model has, once its config and tokenizer have shown it to be a causal one."""
    try:
        config = config_of(backbone)
        Tokenizer(backbone)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"backbone.model: transformers cannot load {backbone.model!r}: {cause}") from error
    encoder = not getattr(config, "is_decoder", True) or config.is_encoder_decoder
    if encoder or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise InputError(
            f"backbone.model: {backbone.model!r} is not a decoder-only language model. Try {Backbone().model!r}."
        )
    return int(config.num_hidden_layers)


class Tokenizer:
    """Prompts and answers are tokenised apart, so that a name has the same tokens after every prompt."""

    def __init__(self, backbone: Backbone) -> None:
        self.pretrained = None
        self._first: dict[str, int] = {}
        if backbone.model != FRESH_TINY:
            self.pretrained = _cache_first(transformers.AutoTokenizer.from_pretrained, backbone, *TOKENIZER_FILES)

    def prompts(self, texts: Sequence[str]) -> list[list[int]]:
        return self._encode(texts, special=True)

    def names(self, names: Sequence[str]) -> list[list[int]]:
        """Return each name's tokens as they are after a prompt and a space."""
        return self._continuations([f" {name}" for name in names])

    def answers(self, names: Sequence[str]) -> list[list[int]]:
        """The newline ends a name, so that "perl" does not win merely by being the start of "perl-base"."""
        return [tokens + self.newline for tokens in self.names(names)]

    @cached_property
    def newline(self) -> list[int]:
        return self._continuations(["\n"])[0]

    @cached_property
    def stops(self) -> list[int]:
        """The tokens with which a model may end an answer."""
        end = self.pretrained.eos_token_id if self.pretrained else None
        return [self.newline[0], self.first_token("."), *([] if end is None else [end])]

    def first_token(self, text: str) -> int:
        if text not in self._first:
            self._first[text] = self._continuations([text])[0][0]
        return self._first[text]

    def _continuations(self, texts: Sequence[str]) -> list[list[int]]:
        """Tokenised alone, a text could gain a mark for the start of a word. So each follows a word that is dropped."""
        anchor, *whole = self._encode([ANCHOR, *(ANCHOR + text for text in texts)], special=False)
        return [
            tokens[len(anchor) :] if tokens[: len(anchor)] == anchor else self._encode([text], special=False)[0]
            for text, tokens in zip(texts, whole, strict=True)
        ]

    def decode(self, tokens: list[int]) -> str:
        """The end of the text reads as the end of the line."""
        if self.pretrained is None:
            return bytes(tokens).decode(errors="replace")
        return str(self.pretrained.decode(tokens)).replace(self.pretrained.eos_token or "\n", "\n")

    def _encode(self, texts: Sequence[str], *, special: bool) -> list[list[int]]:
        if self.pretrained is None or not texts:
            return [list(text.encode()) for text in texts]
        encoded = self.pretrained(list(texts), add_special_tokens=special, split_special_tokens=True)
        return list(encoded["input_ids"])


def load_model(backbone: Backbone, dtype: torch.dtype) -> Any:
    if backbone.model == FRESH_TINY:
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(_fresh_tiny())
        for weight in model.parameters():  # drawn in fp32, so that every precision has the same model
            weight.data = weight.data.to(dtype)
        return model.eval()
    _check_unchanged(backbone)
    return _cache_first(partial(transformers.AutoModelForCausalLM.from_pretrained, dtype=dtype), backbone).eval()


def embed(features: Features, texts: list[str], device: torch.device) -> Tensor:
    """One unit vector per text: [texts, width]."""
    if features.model == HASHED:
        counts = torch.zeros(len(texts), HASHED_WIDTH)
        for row, text in zip(counts.numpy(), texts, strict=True):
            for start in range(len(text)):
                row[zlib.crc32(text[start : start + 3].encode()) % HASHED_WIDTH] += 1
        return torch.nn.functional.normalize(counts).to(device)
    from sentence_transformers import SentenceTransformer  # a second to import, and most arms do without

    _check_unchanged(features)
    model = _cache_first(partial(SentenceTransformer, device=str(device)), features, *EMBEDDER_FILES)
    return torch.as_tensor(model.encode(texts, batch_size=128, normalize_embeddings=True), device=device)
