"""A hub model is read from the cache when it is there, and only then."""

import shutil

import huggingface_hub
import pytest
import torch
import transformers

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
