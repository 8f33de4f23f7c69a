import pytest
import torch
import transformers

from kernel.selftest import bench
from kernel.tasks import task_of
from tests.kernel.outcomes import Outcome
from tests.samples import sample_graph, sample_spec

GROUPED = {"intermediate_size": 48, "num_key_value_heads": 2}
SHAPES = {"llama": GROUPED, "qwen2": GROUPED, "gpt2": {"bos_token_id": 0, "eos_token_id": 0}}


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    return request.param


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """Makes a small model of an architecture, with seeded random weights, as a user's local folder."""
    questions = task_of(sample_spec()["task"]).generate(sample_graph()).splits["train"]
    root = tmp_path_factory.mktemp("models")

    def make(kind, config=None, **settings):
        folder = root / kind
        if not folder.exists():
            sizes = {"vocab_size": 350, "hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 4}
            config = config or transformers.AutoConfig.for_model(
                kind, initializer_range=0.2, **sizes | SHAPES.get(kind, settings)
            )
            bench.save_seeded_model(folder, config, [question.text for question in questions])
        return str(folder)

    return make


@pytest.fixture
def training():
    """A pack of an order, ready to take its first step."""
    return bench.ready_to_train


@pytest.fixture
def carry_out():
    return Outcome
