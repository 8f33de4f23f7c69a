"""This module chooses the device and its precision, and measures its memory."""

import ctypes
import gc
import os
import platform
import time
from collections.abc import Callable
from functools import cache
from typing import Literal

import torch

from kernel.failures import is_out_of_memory
from kernel.orders import Started
from kernel.specs.spec import Precision
from kernel.training import gpu_faults, limits

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}


def choose_device(wanted: str) -> torch.device:
    """Pass over a GPU that torch cannot use, if the choice is "auto". A job has stopped for it by now."""
    if not os.environ.get("OMP_NUM_THREADS"):  # torch counts the machine's cores, whatever a container grants
        torch.set_num_threads(min(torch.get_num_threads(), limits.cores()))
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() and not gpu_faults.find() else "cpu"
    device = torch.device(wanted)
    if device.type == "cuda":
        device = torch.device("cuda", device.index or 0)
        torch.cuda.set_device(device)
    return device


def choose_precision(wanted: Literal["auto"] | Precision, device: torch.device) -> Precision:
    if wanted != "auto":
        return wanted
    if has_precision(device, "bf16"):
        return "bf16"
    return "fp16" if device.type == "cuda" else "fp32"


def has_precision(device: torch.device, precision: Precision) -> bool:
    """Say whether the device computes in this precision itself. torch emulates the others."""
    if precision == "bf16":
        return torch.cuda.is_bf16_supported(including_emulation=False) if device.type == "cuda" else cpu_has_bf16()
    if precision == "fp16" and device.type != "cuda":
        return any(map(torch.cpu.get_capabilities().get, ("avx512_fp16", "amx_fp16", "fp16_arith")))
    return True


@cache
def cpu_has_bf16() -> bool:
    """oneDNN's own test also passes where bf16 is emulated, and several times slower than fp32."""
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def prepare_process() -> None:
    """Choose deterministic kernels, and an allocator that suits training."""
    _keep_freed_memory()
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]


def _keep_freed_memory() -> None:
    """glibc hands large blocks back on every free, and faulting them in again costs a CPU step 30%."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for setting in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(setting, 2**30)


def free_memory(device: torch.device) -> int:
    if device.type != "cuda":
        return limits.memory().available
    free, total = torch.cuda.mem_get_info(device)
    allowed = torch.cuda.get_per_process_memory_fraction(device) * total
    return int(min(free + torch.cuda.memory_reserved(device), allowed) - torch.cuda.memory_allocated(device))


def reclaim() -> None:
    """Give back the memory that earlier work held."""
    gc.collect()
    torch.cuda.empty_cache()


def fitting[T](at_once: int, work: Callable[[int], T]) -> T:
    """Return `work(at_once)`, begun again with half as many for as long as it runs out of memory."""
    while at_once > 1:
        try:
            return work(at_once)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        at_once //= 2
        reclaim()
    return work(1)


def matrix_rate(device: torch.device, dtype: torch.dtype, rows: int, inner: int, columns: int) -> float:
    """Return the operations a second in a matrix product of this shape, at the best of a few tries."""
    left, right = (torch.randn(count, inner, device=device, dtype=dtype) for count in (rows, columns))
    times = []
    for _ in range(8):
        began = time.perf_counter()
        (left @ right.T)[0, 0].item()  # reading a value waits for the device
        times.append(time.perf_counter() - began)
    return 2 * rows * inner * columns / min(times)


def name_of(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU ({platform.machine()}, {torch.get_num_threads()} threads)"


def started(device: torch.device, precision: Precision) -> Started:
    return Started.on(name_of(device), precision, ["torch", "transformers", "sentence-transformers", "numpy"])
