"""Which comparisons are made on a device, and how close each must come."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from kernel.failures import is_out_of_memory
from kernel.selftest import comparisons
from kernel.selftest.bench import Bench
from kernel.selftest.comparisons import Compared, NotRunError
from kernel.specs.spec import Precision
from kernel.training import hardware

Comparison = Callable[[Bench, Precision], Compared]
AT_EACH_PRECISION: dict[str, Comparison] = {
    "packed scoring": partial(comparisons.scoring, comparisons.ALL_POSITIONS),
    "cached keys": partial(comparisons.scoring, comparisons.ANSWER_POSITIONS),
    "generation": comparisons.generation,
    "injected gradients": partial(comparisons.gradients, comparisons.ANSWER_POSITIONS),
    "unfrozen gradients": partial(comparisons.gradients, comparisons.UNFROZEN),
    "LoRA gradients": partial(comparisons.gradients, comparisons.LORA),
}
IN_FP32: dict[str, Comparison] = {
    "optimiser": partial(comparisons.stepping, fused=False),
    "fused optimiser": partial(comparisons.stepping, fused=True),
    "training steps": comparisons.training,
}
AS_JOBS_RUN: dict[str, Comparison] = {  # in the precision that a job would choose
    "checkpoint": comparisons.resuming,
    "spill to disk": comparisons.spilling,
    "CUDA graph replay": comparisons.replay,
    "torch.compile": comparisons.compiling,
}
EXACT = ("checkpoint", "spill to disk", "CUDA graph replay")  # these promise identical results
# In half precision, rounding alone gave up to a third of these on the larger model, with LoRA's gradients the worst.
TOLERANCE = {"fp32": 1e-3, "fp16": 0.03, "bf16": 0.2}


class Finding(NamedTuple):
    check: str
    precision: Precision
    passed: bool | None  # None if it was not run
    detail: str = ""  # why it did not pass
    error: float | None = None
    tolerance: float | None = None
    seconds: float | None = None
    plain_seconds: float | None = None


def device_to_check() -> torch.device:
    """Return the device that a job would take, set up as a trainer sets it up."""
    hardware.prepare_process()
    return hardware.choose_device("auto")


def on(device: torch.device) -> Iterator[Finding]:
    """Yield each finding as soon as it is known."""
    with tempfile.TemporaryDirectory(prefix="kg-doctor-") as folder:
        bench = Bench(device, Path(folder))
        usual = hardware.choose_precision("auto", device)
        plan: list[tuple[dict[str, Comparison], Precision]] = [(AT_EACH_PRECISION | IN_FP32, "fp32")]
        plan += [(AT_EACH_PRECISION, "bf16"), (AT_EACH_PRECISION, "fp16"), (AS_JOBS_RUN, usual)]
        for checks, precision in plan:
            if not hardware.has_precision(device, precision):
                yield Finding("half precision", precision, None, f"This device has no {precision} arithmetic.")
                continue
            for name, compare in checks.items():
                yield judged(name, compare, bench, precision)
                hardware.reclaim()


def judged(name: str, compare: Comparison, bench: Bench, precision: Precision) -> Finding:
    try:
        error, *seconds = compare(bench, precision)
    except NotRunError as reason:
        return Finding(name, precision, None, str(reason))
    except Exception as fault:  # a path that breaks in any way has failed, and the others are still worth checking
        if is_out_of_memory(fault):
            return Finding(name, precision, None, "The device ran out of memory. Try again when it is idle.")
        cause = str(fault).strip().partition("\n")[0]
        return Finding(name, precision, False, f"{type(fault).__name__}: {cause}")
    tolerance = 0.0 if name in EXACT else TOLERANCE[precision]
    detail = "" if error <= tolerance else "It does not give the plain path's result."
    return Finding(name, precision, error <= tolerance, detail, error, tolerance, *seconds)
