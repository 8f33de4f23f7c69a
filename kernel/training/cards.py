"""This machine's NVIDIA cards as their driver reports them, whether or not torch can use them. It loads no torch."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import pynvml


class DeviceUsage(NamedTuple):
    name: str
    memory_used: int  # bytes
    memory_total: int
    load: float | None  # from 0 to 1
    uuid: str | None = None  # a GPU's
    capability: tuple[int, int] | None = None  # a GPU's generation, such as (6, 1) for sm_61


def gpus() -> list[DeviceUsage]:
    """Return the GPUs that CUDA_VISIBLE_DEVICES names, in order. As in CUDA, an entry that names none ends the list."""
    cards = _cards()
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return list(cards.values())
    chosen = []
    for entry in dict.fromkeys(entry.strip() for entry in visible.split(",")):
        matches = [c for i, c in cards.items() if entry == i or (entry[4:] and str(c.uuid).startswith(entry))]
        if entry.startswith("MIG-"):  # a slice of a card, which NVML does not count among the cards
            matches = [DeviceUsage(entry, 0, 0, None, entry)]
        if len(matches) != 1:
            break
        chosen += matches
    return chosen


def driver() -> int | None:
    """Return the NVIDIA driver's release, such as 580, or None if there is none that answers."""
    with suppress(pynvml.NVMLError), _session():
        return int(pynvml.nvmlSystemGetDriverVersion().partition(".")[0])
    return None


def driver_awaits_a_restart() -> bool:
    """Return whether the driver's libraries were upgraded while its older kernel module is still loaded."""
    try:
        with _session():
            return False
    except pynvml.NVMLError as error:
        return bool(error.value == pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH)


@contextmanager
def _session() -> Iterator[None]:
    pynvml.nvmlInit()
    try:
        yield
    finally:
        pynvml.nvmlShutdown()


def _cards() -> dict[str, DeviceUsage]:
    """Return the cards by the number that nvidia-smi shows for each."""
    cards = {}
    with suppress(pynvml.NVMLError), _session():  # There may be no NVIDIA driver.
        for index in range(pynvml.nvmlDeviceGetCount()):
            with suppress(pynvml.NVMLError):  # One card that has failed, or is not ours to use, leaves the others.
                cards[str(index)] = _card(index)
    return cards


def _card(index: int) -> DeviceUsage:
    card = pynvml.nvmlDeviceGetHandleByIndex(index)
    memory = _if_reported(pynvml.nvmlDeviceGetMemoryInfo, card)
    rates = _if_reported(pynvml.nvmlDeviceGetUtilizationRates, card)
    return DeviceUsage(
        f"GPU {index} ({pynvml.nvmlDeviceGetName(card)})",
        memory.used if memory else 0,
        memory.total if memory else 0,
        rates.gpu / 100 if rates else None,
        pynvml.nvmlDeviceGetUUID(card),
        _if_reported(pynvml.nvmlDeviceGetCudaComputeCapability, card),
    )


def _if_reported(query: Callable[[Any], Any], card: Any) -> Any:
    """Return None where a card has no such figure, as with the load of one that is cut into MIG slices."""
    try:
        return query(card)
    except pynvml.NVMLError:
        return None
