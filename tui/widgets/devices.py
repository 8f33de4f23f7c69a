"""This line shows the memory and load of this machine's devices."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from rich.text import Text

from tui.text import MUTED, bar, joined, line
from tui.widgets.label import Label

if TYPE_CHECKING:
    from jobs.queueing.devices import DeviceUsage

BUSY_SECONDS, IDLE_SECONDS = 2, 10  # between readings
LOAD_SECONDS = 0.2
_reader = ThreadPoolExecutor(1)  # psutil measures the CPU's load since the same thread last asked


class Devices(Label):
    def __init__(self, *, when_idle: bool) -> None:
        super().__init__(classes="line")
        self.when_idle, self.busy = when_idle, False
        self._read_at = -float(IDLE_SECONDS)

    def on_mount(self) -> None:
        self.set_interval(0.5, self._follow)

    async def _follow(self) -> None:
        since = time.monotonic() - self._read_at
        if not (self.busy or self.when_idle):
            self.show(Text())
        elif self.screen.is_current and since >= (BUSY_SECONDS if self.busy else IDLE_SECONDS):
            readings = await asyncio.wrap_future(_reader.submit(_read, since > 2 * IDLE_SECONDS))
            self._read_at = time.monotonic()
            self.show(joined(map(_described, readings)))


def _read(afresh: bool) -> list[DeviceUsage]:
    from jobs.queueing import devices

    if afresh:
        devices.readings()
        time.sleep(LOAD_SECONDS)
    return devices.readings()


def _described(reading: DeviceUsage) -> Text:
    load = "" if reading.load is None else bar(reading.load, 6) + f" {reading.load:.0%}"
    memory = f"{reading.memory_used / 2**30:.1f}/{reading.memory_total / 2**30:.1f} GiB" if reading.memory_total else ""
    return joined([line(reading.name.partition(" (")[0], MUTED), load, memory], " ")
