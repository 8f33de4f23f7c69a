"""Pretrained models: pinning them at registration, and loading what was pinned."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers
from huggingface_hub import constants
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from safetensors import SafetensorError
from torch import nn
from transformers.utils.hub import cached_file

from graphstore.errors import InputError
from graphstore.hashing import content_hash, file_hash
from kernel.specs.spec import FRESH_TINY, HASHED, Backbone, Features

BUILT_IN = "built-in"
E5 = re.compile(r"(^|[/_-])e5-(?!.*instruct)", re.IGNORECASE)  # their repositories do not state their prefixes
FORMAT_1_SUFFIXES = (".json", ".safetensors", ".bin", ".model", ".txt")
MODEL_SUFFIXES = (*FORMAT_1_SUFFIXES, ".jinja", ".tiktoken", ".spm", ".vocab", ".codes", ".bpe", ".tokenizer", ".py",
                  ".pt", ".pth", ".gguf", ".onnx", ".npy", ".npz", ".pkl", ".yaml", ".yml")  # fmt: skip
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
EMBEDDER_SETTINGS = "config_sentence_transformers.json"
ROLES = {"query": "query", "document": "passage", "passage": "passage"}
EMBEDDER_FILES = ("modules.json", "1_Pooling/config.json", *TOKENIZER_FILES)

# Mirrors set this to decades to mean "never", which overflows the wait in httpcore2 2.19.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def pin[Model: (Backbone, Features)](model: Model, where: str) -> Model:
    """Fix the revision, which is a hub commit or the hash of a folder's files, and an embedder's prefixes."""
    pinned = _at_revision(model, where)
    if not isinstance(pinned, Features) or pinned.model == HASHED:
        return pinned
    prefixes = {f"{role}_prefix": text for role, text in _prefixes(pinned).items()}
    return pinned.model_copy(update=prefixes | model.model_dump(include=set(prefixes), exclude_unset=True))


def _prefixes(features: Features) -> dict[str, str]:
    prompts = {"query": "query: ", "passage": "passage: "} if E5.search(features.model) else {}
    with suppress(OSError):
        settings = _cache_first(partial(cached_file, filename=EMBEDDER_SETTINGS), features)
        stated = json.loads(Path(settings).read_bytes()).get("prompts") or {}
        prompts |= {role: text for key, role in ROLES.items() if (text := stated.get(key))}
    return prompts


def _at_revision[Model: (Backbone, Features)](model: Model, where: str) -> Model:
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
    """Hash the files that a loader may read, at any depth. Hidden folders, such as .git, and notes are left out."""
    files, seen = {}, set()
    for here, folders, names in os.walk(folder, followlinks=True):
        seen.add(Path(here).resolve())  # A link may lead in a circle.
        folders[:] = sorted(name for name in folders if name[0] != "." and Path(here, name).resolve() not in seen)
        for path in (Path(here, name) for name in names):
            if path.suffix.lower() in MODEL_SUFFIXES and path.is_file():
                files[path.relative_to(folder).as_posix()] = file_hash(path)
    return content_hash(sorted(files.items()))


def _format_1_hash(folder: Path) -> str:
    """Format 1 pinned only some files at the top. It hashed a table where today's is a list, so the two never agree."""
    return content_hash({path.name: file_hash(path) for path in folder.iterdir() if path.suffix in FORMAT_1_SUFFIXES})


def _check_unchanged(model: Backbone | Features) -> None:
    folder, hashes = Path(model.model), (_folder_hash, _format_1_hash)
    if folder.is_absolute() and not (folder.is_dir() and any(model.revision == of(folder) for of in hashes)):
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
    """Return how many layers the model has, once its config and tokenizer have shown it to be a causal one."""
    try:
        config = config_of(backbone)
        load_tokenizer(backbone)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"backbone.model: transformers cannot load {backbone.model!r}: {cause}") from error
    encoder = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False)
    if encoder or config.is_encoder_decoder or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise InputError(
            f"backbone.model: {backbone.model!r} is not a decoder-only language model. Try {Backbone().model!r}."
        )
    if backbone.quantization != "none" and not find_spec("bitsandbytes"):
        raise InputError("backbone.quantization needs bitsandbytes. Add it with `pip install 'kg[quantization]'`.")
    if not isinstance(layers := getattr(config.get_text_config(), "num_hidden_layers", None), int):
        raise InputError(f"backbone.model: {backbone.model!r} is not one stack of layers. Try {Backbone().model!r}.")
    return layers


def layers_of(model: Any) -> tuple[nn.Module, nn.ModuleList]:
    """Return the part of a model that reads text, and its stack of layers."""
    config = model.config.get_text_config()
    for body in model.modules():
        stacks = [each for each in body.children() if isinstance(each, nn.ModuleList)]
        if model.get_input_embeddings() in body.children() and model.get_output_embeddings() is not None:
            for stack in (each for each in stacks if len(each) == config.num_hidden_layers):
                return body, stack
    raise InputError(f"This {config.model_type} model is not one stack of layers between embeddings and a head.")


def longest_text(config: Any) -> int:
    """Return the most tokens that the model has positions for."""
    limit = getattr(config.get_text_config(), "max_position_embeddings", None)
    return limit if isinstance(limit, int) and limit > 0 else 2**31


def shapes_of(backbone: Backbone) -> Any:
    """Return the model with no weights in it."""
    with torch.device("meta"):
        return transformers.AutoModelForCausalLM.from_config(config_of(backbone))


def has_weights_here(backbone: Backbone) -> bool:
    cached = partial(huggingface_hub.try_to_load_from_cache, backbone.model, revision=backbone.revision)
    local = backbone.model == FRESH_TINY or Path(backbone.model).is_absolute()
    return local or any(isinstance(cached(name), str) for name in ("model.safetensors", "pytorch_model.bin"))


def load_tokenizer(backbone: Backbone) -> Any:
    """Return None for the model that reads bytes."""
    if backbone.model == FRESH_TINY:
        return None
    return _cache_first(transformers.AutoTokenizer.from_pretrained, backbone, *TOKENIZER_FILES)


def load_model(backbone: Backbone, dtype: torch.dtype, device: torch.device | str = "cpu") -> Any:
    if backbone.model == FRESH_TINY:
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(_fresh_tiny())
        for weight in model.parameters():  # drawn in fp32, so that every precision has the same model
            weight.data = weight.data.to(dtype)
        return model.to(device).eval()
    _check_unchanged(backbone)
    settings: dict[str, Any] = {"dtype": dtype, "output_loading_info": True, "ignore_mismatched_sizes": True}
    if backbone.quantization != "none":
        bits = {f"load_in_{backbone.quantization}": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_compute_dtype": dtype}
        settings |= {"quantization_config": transformers.BitsAndBytesConfig(**bits), "device_map": {"": device}}
    try:
        model, loading = _cache_first(partial(transformers.AutoModelForCausalLM.from_pretrained, **settings), backbone)
    except (OSError, SafetensorError) as error:
        if not Path(backbone.model).is_absolute():
            raise  # a download may succeed at the next attempt
        raise InputError(f"The weights of {backbone.model} cannot be read: {str(error).splitlines()[0]}") from error
    if missing := sorted({*loading["missing_keys"], *(name for name, *_ in loading["mismatched_keys"])}):
        raise InputError(
            f"{backbone.model} lacks {len(missing)} of its model's weights, or has them in another shape, such as "
            f"{missing[0]}. They would be drawn at random. Save the whole model, with its head, and name that."
        )
    return (model if backbone.quantization != "none" else model.to(device)).eval()


def load_embedder(features: Features, device: torch.device) -> Any:
    from sentence_transformers import SentenceTransformer  # a second to import, and most arms do without

    _check_unchanged(features)
    return _cache_first(partial(SentenceTransformer, device=str(device)), features, *EMBEDDER_FILES)
