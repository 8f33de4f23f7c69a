"""Checkpoints are safetensors files, so that nothing is ever unpickled."""

import shutil
import tempfile
from pathlib import Path

import safetensors.torch
import torch

from graphstore.hashing import file_hash
from graphstore.storage import disk
from kernel.failures import DamagedCheckpointError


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
        raise DamagedCheckpointError(path, f"cannot be read ({error.strerror})") from error
    if not path.stem.endswith(digest):
        raise DamagedCheckpointError(path)
    return safetensors.torch.load_file(path)


def _digest(path: Path) -> str:
    return file_hash(path)[:16]
