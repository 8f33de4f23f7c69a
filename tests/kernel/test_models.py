"""A hub model is read from the cache when it is there, and only then."""

import shutil

import huggingface_hub
import pytest
import torch
import transformers

from graphstore.errors import InputError
from graphstore.hashing import content_hash, file_hash
from kernel import models
from kernel.specs.spec import Backbone
from kernel.tokenizer import Tokenizer

PINNED = Backbone(model="nobody/small", revision="0123456789" * 4)


class HubAskedError(Exception):
    pass


@pytest.fixture
def cached(model_folder, tmp_path, monkeypatch):
    """The model's folder in a cache of its own. A load that might use the network raises."""

    def only_locally(load):
        def guarded(name, *, local_files_only=False, **settings):
            if not local_files_only:
                raise HubAskedError
            return load(name, local_files_only=True, **settings)

        return guarded

    folder = tmp_path / "models--nobody--small" / "snapshots" / PINNED.revision
    shutil.copytree(model_folder("llama"), folder)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    for kind in (transformers.AutoConfig, transformers.AutoTokenizer, transformers.AutoModelForCausalLM):
        monkeypatch.setattr(kind, "from_pretrained", only_locally(kind.from_pretrained))
    return folder


def test_a_cached_model_needs_no_network(cached):
    assert models.depth(PINNED) == len(models.load_model(PINNED, torch.float32).model.layers) == 4
    tokenizer = Tokenizer(PINNED)
    assert tokenizer.decode(tokenizer.answers(["abc"])[0]) == " abc\n"


@pytest.mark.parametrize("missing", ["tokenizer.json", "tokenizer_config.json", "model.safetensors"])
def test_a_download_that_was_cut_short_is_taken_up_again(cached, missing):
    (cached / missing).unlink()
    with pytest.raises(HubAskedError):
        Tokenizer(PINNED), models.load_model(PINNED, torch.float32)


@pytest.mark.parametrize(
    ("name", "matters"),
    [
        ("1_Pooling/config.json", True),
        ("2_Dense/deeper/model.safetensors", True),
        ("chat_template.jinja", True),
        ("tokenizer.tiktoken", True),
        ("README.md", False),
        (".cache/huggingface/state.json", False),
    ],
)
def test_a_folders_hash_covers_the_files_that_a_loader_may_read(model_folder, tmp_path, name, matters):
    folder = shutil.copytree(model_folder("llama"), tmp_path / "model")
    (folder / "loop").symlink_to(folder)
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    pinned = []
    for content in (None, "{}", "{ }"):
        if content:
            path.write_text(content)
        pinned.append(models.pin(Backbone(model=str(folder)), "backbone.model"))
    assert len(set(pinned)) == (3 if matters else 1)
    for earlier in pinned[:2] if matters else ():
        with pytest.raises(InputError, match="has changed since registration"):
            models.load_model(earlier, torch.float32)


def test_a_folder_that_format_1_pinned_loads_until_it_changes(model_folder, tmp_path):
    folder = shutil.copytree(model_folder("llama"), tmp_path / "model")
    revision = content_hash({path.name: file_hash(path) for path in folder.iterdir()})
    (folder / "chat_template.jinja").write_text("It was there, and that release left it out of the hash.")
    pinned = Backbone(model=str(folder), revision=revision)
    assert len(models.load_model(pinned, torch.float32).model.layers) == 4
    (folder / "generation_config.json").write_text("{}")
    with pytest.raises(InputError, match="has changed since registration"):
        models.load_model(pinned, torch.float32)
