"""What the checks run on: a model with seeded random weights, a seeded graph, and a few arms. Nothing is downloaded."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from tokenizers import Tokenizer, decoders, pre_tokenizers, trainers
from tokenizers.models import BPE
from torch import Tensor

from graphstore.builders.synthetic import random_graph
from kernel import models, resolution
from kernel.engine.reference import Reference
from kernel.engine.sweep import Sweep
from kernel.engine.training import Training
from kernel.orders import Pack, Run, WorkOrder
from kernel.specs.spec import HASHED, Precision
from kernel.specs.specfiles import Written
from kernel.tasks import task_of
from kernel.training.loop import Job

SEEDS = [0, 1]  # so that a pack has runs to keep apart
TOKENS_LEARNED = 340  # by the tokenizer: few, so that names have several tokens and options branch


class Size(NamedTuple):
    layers: int
    heads: int  # of 64 values each, and two to a key
    vocabulary: int
    questions: int  # in a batch, and held out
    steps: int


SIZES = {"cpu": Size(4, 4, 2048, 8, 6), "cuda": Size(8, 8, 16384, 16, 16)}


def save_seeded_model(folder: Path, config: Any, texts: Iterable[str]) -> None:
    """Write a model with seeded random weights as a user's local folder, with a tokenizer fitted to the texts."""
    tokenizer = Tokenizer(BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=TOKENS_LEARNED, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    torch.manual_seed(1)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)


def ready_to_train(order: WorkOrder, pack: Pack | None = None) -> Training:
    """Return a pack of the order, by default its first, as the engine has it before the first step."""
    pack, job = pack or order.packs[0], Job.of(order, lambda event: None, lambda: False)
    sweep = Sweep(job, order.spec.backbone, [pack])
    sweep.retrievers.train(pack, {}, save=lambda: None)
    return sweep.training(pack)


@torch.no_grad()
def open_gates(weights: Mapping[str, Tensor]) -> None:
    """A run starts as the untouched model, with zeros that would hide its mechanism and most of its gradients."""
    for name, weight in weights.items():
        if name == "gates":
            weight.fill_(0.3)
        elif "lora_B" in name:
            weight.fill_(0.05)


class Bench:
    def __init__(self, device: torch.device, folder: Path) -> None:
        """`folder` is an empty one, for the model and for checkpoints."""
        self.device, self.folder, self.size = device, folder, SIZES[device.type]
        self.graph, size = random_graph(300, 1), self.size
        self.task = {"kind": "two-hop", "train_items": 4 * size.questions, "eval_items": size.questions}
        self.splits, width = task_of(self.task).generate(self.graph).splits, 64 * size.heads
        config = transformers.LlamaConfig(
            vocab_size=size.vocabulary,
            hidden_size=width,
            intermediate_size=3 * width,
            num_hidden_layers=size.layers,
            num_attention_heads=size.heads,
            num_key_value_heads=size.heads // 2,
            initializer_range=0.8 * width**-0.5,  # large enough that a token which attends wrongly shows in the logits
        )
        save_seeded_model(folder / "model", config, [question.text for question in self.splits["train"]])

    def engine(self, arm: Written, precision: Precision, *, free: bool = False) -> Training:
        """Return a pack of this arm at each seed. With `free`, its held-out questions have free answers."""
        written = {
            "id": "doctor",
            "seeds": SEEDS,
            "backbone": {"model": str(self.folder / "model"), "precision": precision},
            "features": {"model": HASHED},
            "task": self.task,
            "train": {"steps": self.size.steps, "batch_size": self.size.questions},
            "arms": {"arm": arm},
        }
        pack, held_out = Pack(0, [Run(seed, "arm", seed) for seed in SEEDS]), self.splits["dev"]
        order = WorkOrder(resolution.resolve(written), self.graph, self.splits["train"], held_out, [pack])
        held_out = [question._replace(free=free) for question in held_out]
        training = ready_to_train(replace(order, held_out=held_out, device=str(self.device)))
        if because := training.runs.backbone.plain_because:
            raise RuntimeError(f"The engine found its fast path wrong as it loaded the model: {because}")
        open_gates(training.runs.named(training.runs.weights))
        return training

    def plain(self, training: Training, run: int) -> Reference:
        """Return one of the pack's runs in the plain loop, which is in fp32 whatever the pack's precision."""
        order = training.job.order
        model = models.load_model(order.spec.backbone, torch.float32)
        reference = Reference(order, training.pack.runs[run], model, self.device, training.store)
        open_gates(reference.weights)
        return reference
