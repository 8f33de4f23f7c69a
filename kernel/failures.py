"""How a trainer reports that it could not finish.

The queue chooses how to recover from a failure's `cause`. The message is only for people.
"""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from traceback import format_exception

from graphstore.errors import InputError
from graphstore.storage import disk

# Only torch's own GPU allocator raises OutOfMemoryError. The libraries below it raise a RuntimeError with their code.
_FAILED_ALLOCATION = re.compile(
    r"\b(CU|HIP)[A-Z_]+_ALLOC(ATION)?_FAILED\b"  # cuBLAS, cuDNN, cuFFT, cuRAND, cuSOLVER, cuSPARSE and ROCm's kin
    r"|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|hipErrorOutOfMemory"
    r"|\b(CUDA|HIP)\b[^\n]{0,20}out of memory"
    r"|DefaultCPUAllocator: (can't allocate|not enough) memory"
)


class Cause(StrEnum):
    ERROR = "error"  # An exception, a crash or a hang, which another attempt may get past.
    BAD_INPUT = "bad input"  # Another attempt would fail in the same way.
    KILLED = "killed"  # Something outside ended the trainer, or its machine was lost.
    FULL_DISK = "full disk"
    OUT_OF_MEMORY = "out of memory"
    CROWDED_GPU = "crowded GPU"  # Memory ran out while other programs held much of it.
    DAMAGED_CHECKPOINT = "damaged checkpoint"


@dataclass(frozen=True)
class Failed:
    message: str
    traceback: str = ""
    cause: Cause = Cause.ERROR
    checkpoint: str | None = None  # The damaged file's name, without its folder, which differs between machines.


class DamagedCheckpointError(Exception):
    def __init__(self, path: Path, problem: str = "is damaged") -> None:
        super().__init__(f"The checkpoint {path} {problem}")
        self.path = path


class ExternalError(Exception):
    """A user's own code or an endpoint failed. The message says which, and any cause holds the user's traceback."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Return whether this error, or one that it was raised from, means that an allocation failed on any device."""
    while error:
        if isinstance(error, MemoryError) or any(kind.__name__ == "OutOfMemoryError" for kind in type(error).__mro__):
            return True
        if isinstance(error, RuntimeError) and _FAILED_ALLOCATION.search(str(error)):
            return True
        error = error.__cause__
    return False


def from_error(error: BaseException) -> Failed:
    """Return the event that reports this error."""
    cause, message, checkpoint = Cause.ERROR, f"{type(error).__name__}: {error}", None
    if disk.is_full(error):
        cause, message = Cause.FULL_DISK, f"The disk is full ({error})."
    elif isinstance(error, DamagedCheckpointError):
        cause, message, checkpoint = Cause.DAMAGED_CHECKPOINT, f"{error}.", error.path.name
    elif isinstance(error, InputError):
        cause, message = Cause.BAD_INPUT, str(error)
    elif isinstance(error, ExternalError):
        message = str(error)
    elif is_out_of_memory(error):
        cause, message = Cause.OUT_OF_MEMORY, f"Out of memory. Use a smaller model, or unfreeze fewer layers. {error}"
    return Failed(" ".join(message.split()), "".join(format_exception(error)), cause, checkpoint)
