"""Work that is kept on disk between jobs, in KG_CACHE or else the user's cache folder. It is safe to delete.

An entry is named by a hash of all that affects it, and the entries that were used longest ago make room for new ones.
"""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs
from torch import Tensor

from graphstore.errors import InputError
from graphstore.hashing import content_hash
from kernel import provenance
from kernel.failures import DamagedCheckpointError
from kernel.training import checkpoints

MOST_GB = 4.0  # unless KG_CACHE_GB says otherwise; with 0, nothing is kept
FREE_SHARE = 0.25  # of the disk's free space, at most


def folder() -> Path:
    return Path(os.environ.get("KG_CACHE") or platformdirs.user_cache_dir("kg"))


def free_bytes() -> float:
    """Return how much of the disk a job's temporary files may take."""
    nearest = next(path for path in (folder(), *folder().absolute().parents) if os.path.exists(path))  # noqa: PTH110
    return FREE_SHARE * shutil.disk_usage(nearest).free if os.access(nearest, os.W_OK) else 0.0


def tensors(key: object, make: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    """Return what `make` gives, from the disk if it was made before for this key, by this code and these libraries."""
    name = content_hash([key, *_code()])
    with suppress(OSError):
        path = folder() / "kept" / name
        with suppress(DamagedCheckpointError, StopIteration):
            found = checkpoints.load(next(path.glob("*.safetensors")))
            path.touch()
            return found
        shutil.rmtree(path)  # it is damaged, if it is there
    made = make()
    with suppress(OSError):  # a cache that cannot be written is no fault
        (kept := folder() / "kept").mkdir(parents=True, exist_ok=True)
        if _make_room(kept, sum(each.nbytes for each in made.values())):
            checkpoints.write(kept / name, 0, made)
    return made


@cache
def _code() -> tuple[str, ...]:
    """A process goes on running the code that it loaded, so this is read once."""
    return provenance.fingerprint(), version("torch"), version("transformers")


def _make_room(kept: Path, size: int) -> bool:
    entries = sorted(kept.iterdir(), key=lambda entry: entry.stat().st_mtime)
    sizes = [sum(file.stat().st_size for file in entry.iterdir()) for entry in entries]
    free = shutil.disk_usage(kept).free + sum(sizes)
    try:
        room = min(float(os.environ.get("KG_CACHE_GB") or MOST_GB) * 1e9, FREE_SHARE * free) - size
    except ValueError:
        raise InputError("KG_CACHE_GB must be a number of gigabytes, such as 4.") from None
    while entries and sum(sizes) > room >= 0:
        shutil.rmtree(entries.pop(0), ignore_errors=True)
        sizes.pop(0)
    return room >= 0
