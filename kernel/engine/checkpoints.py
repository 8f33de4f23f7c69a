"""A pack's state in one safetensors file, so that nothing is ever unpickled.

Batches and random draws are functions of the seed and the step, so the step stands for the random streams.
"""

import shutil
import tempfile
from pathlib import Path

import safetensors.torch
import torch

from graphstore.hashing import file_hash
from graphstore.storage import disk
from kernel.engine.pack import PackedRuns
from kernel.engine.stepping import Division, Stage


class DamagedCheckpointError(Exception):
    pass


def save(folder: Path, pack: int, stage: Stage) -> Path:
    place = torch.tensor([stage.warmup, stage.done, *stage.division])
    over = not stage.warmup and stage.done == stage.steps  # this file is kept, and the moments would triple it
    state = {name: t for name, t in stage.optimiser.state().items() if not (over and name in ("mean", "square"))}
    tensors = state | {"weights": stage.pack.weights, "place": place}
    return write(folder, pack, tensors | _buffers(stage.pack))


def write(folder: Path, pack: int, tensors: dict[str, torch.Tensor]) -> Path:
    """The file is named for its content, which `load` checks. Unfrozen packs take gigabytes, so nothing is copied."""
    folder.mkdir(parents=True, exist_ok=True)
    # safetensors makes a temporary file of its own, and one that a kill leaves behind must be known as this pack's.
    with tempfile.TemporaryDirectory(prefix=f"pack-{pack}-", dir=folder) as drafts:
        draft = Path(drafts) / "draft"
        safetensors.torch.save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, draft)
        path = folder / f"pack-{pack}-{_digest(draft)}.safetensors"
        with disk.replacing(path) as partial:
            shutil.copymode(partial, draft)
            draft.replace(partial)
    return path


def load(path: Path) -> dict[str, torch.Tensor]:
    try:
        digest = _digest(path)
    except OSError as error:
        raise DamagedCheckpointError(f"The checkpoint {path} cannot be read ({error.strerror})") from error
    if not path.stem.endswith(digest):
        raise DamagedCheckpointError(f"The checkpoint {path} is damaged")
    return safetensors.torch.load_file(path)


def restore(saved: dict[str, torch.Tensor], stage: Stage) -> None:
    warmup, done, *division = saved["place"].tolist()
    restore_run(saved, slice(None), stage.pack)
    if stage.warmup and not warmup:
        stage.done = stage.steps
    elif stage.warmup == warmup:
        stage.done, stage.division = done, Division(*division)
        for name, tensor in stage.optimiser.state().items():
            tensor.copy_(saved.get(name, tensor))


def restore_run(saved: dict[str, torch.Tensor], rows: int | slice, pack: PackedRuns) -> None:
    pack.weights.copy_(saved["weights"][rows])
    for name, buffer in _buffers(pack).items():
        buffer.copy_(saved[name])


def _buffers(pack: PackedRuns) -> dict[str, torch.Tensor]:
    """A user's mechanism may keep running statistics."""
    return dict(pack.channel.named_buffers("buffers")) if pack.channel else {}


def _digest(path: Path) -> str:
    return file_hash(path)[:16]
