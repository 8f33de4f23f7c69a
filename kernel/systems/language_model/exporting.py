"""One run as a folder of plain files, which is all that it takes to attach the run to a model. Nothing is pickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from graphstore.errors import InputError
from graphstore.graph import Graph
from kernel.engine.frozen.backbone import Backbone
from kernel.engine.pack import PackedRuns
from kernel.engine.unfrozen import PREFIX as IN_MODEL
from kernel.questions import Question
from kernel.specs.spec import Spec
from kernel.systems.language_model.trained import Setup, TrainedModel

FORMAT = "kg-run-1"
WEIGHTS, GRAPH, CONFIG = FILES = "weights.safetensors", "graph.json", "config.json"
RETRIEVER, CHANNEL, FINGERPRINT = "retriever.", "channel.", "fingerprint"
FINGERPRINT_ROWS = 8


class Export(NamedTuple):
    setup: Setup
    tensors: dict[str, Tensor]


def tensors_of(pack: PackedRuns) -> dict[str, Tensor]:
    """Return views of a run's own weights and buffers, by their names in an export."""
    weights = {name: each[0] for name, each in pack.named(pack.weights).items()}
    weights |= dict(pack.channel.named_buffers()) if pack.channel else {}
    return {name if name.startswith(IN_MODEL) else CHANNEL + name: each for name, each in weights.items()}


def fingerprint(backbone: Backbone) -> Tensor:
    """Return a few of the frozen embeddings, which tell the model from another of the same shape."""
    rows: Tensor = backbone.embedding.weight.detach()
    return rows[torch.linspace(0, len(rows) - 1, FINGERPRINT_ROWS + 2).long()[1:-1]].float().cpu()


def write(run: TrainedModel, spec: Mapping[str, Any], snapshot: str, folder: Path) -> None:
    """`spec` is what may be told of the experiment's: this arm, with no path of this machine."""
    setup, backbone = run.setup, run.model.backbone
    tensors = tensors_of(run.pack) | {RETRIEVER + name: each for name, each in run.retriever_weights.items()}
    tensors = {name: each.detach().cpu().clone().contiguous() for name, each in tensors.items()}
    safetensors.torch.save_file(tensors | {FINGERPRINT: fingerprint(backbone)}, folder / WEIGHTS, {"format": "pt"})
    own = Spec.from_stored(spec).backbone_of(setup.arm)
    config = {
        "format": FORMAT,
        "experiment": setup.spec.id,
        "arm": setup.arm,
        "seed": setup.seed,
        "model": own.model,
        "revision": own.revision,
        "dtype": str(backbone.dtype).removeprefix("torch."),
        "snapshot": snapshot,
        "spec": spec,
        "frame": setup.frame,
        "examples": [each._asdict() for each in setup.examples],
        "other_names": setup.other_names,
    }
    (folder / GRAPH).write_text(json.dumps(setup.graph.to_json()), encoding="utf-8")
    (folder / CONFIG).write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")


def read(folder: Path) -> Export:
    for name in FILES:
        if not (folder / name).is_file():
            raise InputError(f"{folder} has no {name}. Name a folder that `kg exp export ID --what weights` wrote.")
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        if config["format"] != FORMAT:
            raise InputError(f"{folder} has the format {config['format']!r}, and this kg reads {FORMAT!r}. Upgrade kg.")
        spec, graph = Spec.from_stored(config["spec"]), Graph.from_json(json.loads((folder / GRAPH).read_bytes()))
        # The weights are matched to relations and nodes by their numbers, so an edited file would answer wrongly.
        if graph.hash != config["snapshot"]:
            raise InputError(f"{folder / GRAPH} is not the graph that this run was trained on. Export the run again.")
        frame, examples = list(map(tuple, config["frame"])), [Question(**each) for each in config["examples"]]
        [arm] = spec.arms
        setup = Setup(spec, arm, int(config["seed"]), graph, frame, examples, config["other_names"])
        return Export(setup, safetensors.torch.load_file(folder / WEIGHTS))
    except (AttributeError, LookupError, TypeError, ValueError, SafetensorError) as error:
        cause = f"{type(error).__name__}: {str(error).splitlines()[0]}"
        raise InputError(f"The files in {folder} are damaged ({cause}). Export the run again.") from error
