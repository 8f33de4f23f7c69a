"""This module starts trainers as processes on this machine."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, BinaryIO

from graphstore.storage import locks, sharing
from jobs.queueing import devices
from jobs.queueing.trainers import NO_FREE_DEVICE, watchdog
from kernel import orders
from kernel.failures import Cause, Failed

COMMAND = [sys.executable, "-u", "-P", "-m", "kernel.trainer"]
WATCH_SECONDS = 1.0
CROWDED_SHARE = 0.25  # of a GPU's memory; a desktop's own display takes less


class LocalPool:
    """This machine's devices, each of which has one trainer at a time."""

    spreads_jobs = True

    def __init__(self, found: list[devices.Device]) -> None:
        self.devices, self.most_jobs = found, len(found)
        self.name = ", ".join(device.name for device in found)

    def take(self) -> LocalTrainer | None:
        for device in self.devices:
            if lock := locks.take(device.lock):
                return LocalTrainer(device, lock)
        return None

    def obstacle(self) -> str:
        return NO_FREE_DEVICE

    def close(self) -> None:
        """It holds nothing between trainers."""


class DevicelessPool:
    """This pool runs the jobs that need no device. Their trainers see no GPU, and hold no lock."""

    name, most_jobs, spreads_jobs = "this machine", 4, False

    def take(self) -> LocalTrainer:
        return LocalTrainer(None, None, {"CUDA_VISIBLE_DEVICES": ""})

    def obstacle(self) -> str:
        return ""

    def close(self) -> None:
        """It holds nothing between trainers."""


class LocalTrainer:
    def __init__(
        self, device: devices.Device | None, lock: BinaryIO | None, variables: dict[str, str] | None = None
    ) -> None:
        """`variables` are added to the trainer's environment."""
        self.name, self.uuid, self.lock = device.name if device else "This machine", device and device.uuid, lock
        self.variables = (variables or {}) | ({"CUDA_VISIBLE_DEVICES": self.uuid} if self.uuid else {})
        self.ended = False
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: deque[bytes] = deque()
        self._failure: Failed | None = None
        self._watchdog: watchdog.Watchdog | None = None
        self._watched = time.monotonic()

    def start(self, order: orders.WorkOrder, log: Path) -> None:
        """Start the process. It inherits the device's lock, so that the device is taken for as long as it lives."""
        text = order.to_json().encode() + b"\n"
        reading, writing = os.pipe()
        events = os.fdopen(reading, "rb")
        with os.fdopen(writing, "wb"), sharing.append_to(log) as output:
            self._process = subprocess.Popen(
                [*COMMAND, str(writing)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=os.environ | {"PYTHONIOENCODING": "utf-8:backslashreplace"} | self.variables,
                pass_fds=[writing, self.lock.fileno()] if self.lock else [writing],
                start_new_session=True,
            )
        self._reader = threading.Thread(target=self._converse, args=[self._process.stdin, text, events], daemon=True)
        self._reader.start()

    def _converse(self, stdin: IO[bytes], order: bytes, events: IO[bytes]) -> None:
        """Send the order and read the events. It runs in a thread, since a hung trainer neither reads nor writes."""
        with suppress(BrokenPipeError), events, stdin:
            stdin.write(order)
            stdin.flush()
            for line in events:
                if line.endswith(b"\n"):  # a kill can cut the last one short
                    self._lines.append(line)

    def poll(self) -> list[orders.Event]:
        assert self._process
        if (code := self._process.poll()) is not None:
            self._signal(signal.SIGKILL)  # what it started may hold the pipe open
            self._reader.join(5)
        events: list[orders.Event] = []
        for _ in range(len(self._lines)):
            if isinstance(event := orders.decode(self._lines.popleft()), Failed):
                self._failure = event
            else:
                events.append(event)
        if code is not None:
            self.ended = True
            return events + ([self._explained(code)] if code else [])
        if events:
            self._watchdog, self._watched = None, time.monotonic()
        elif time.monotonic() - self._watched > WATCH_SECONDS:
            self._watch(self._process.pid)
        return events

    def _watch(self, pid: int) -> None:
        self._watched = time.monotonic()
        now = watchdog.usage(pid, self._watched)
        self._watchdog = self._watchdog or watchdog.Watchdog(now)
        if self._failure:  # it has had its second to go
            self._signal(signal.SIGKILL)
        elif hang := self._watchdog.hang(now):
            self._failure = Failed(f"The trainer hung: it {hang}, and was ended.")
            self._signal(signal.SIGABRT)  # which prints where it was

    def _explained(self, code: int) -> Failed:
        if not (failure := self._failure):
            if code in (-signal.SIGKILL, -signal.SIGTERM):
                message = "The trainer was killed from outside, perhaps because the system ran out of memory."
                return Failed(message, cause=Cause.KILLED)
            if code < 0:
                return Failed(f"The trainer crashed ({signal.strsignal(-code)}). Its stack is in the job's log.")
            return Failed(f"The trainer exited with status {code}. Its output is in the job's log.")
        if failure.cause is Cause.OUT_OF_MEMORY:
            for gpu in devices.gpus():  # ours is gone, so what is still used is someone else's
                if gpu.uuid == self.uuid and gpu.memory_used > CROWDED_SHARE * gpu.memory_total:
                    message = f"Other programs hold the GPU's memory ({gpu.memory_used / 2**30:.1f} GiB on {gpu.name})."
                    return replace(failure, message=message, cause=Cause.CROWDED_GPU)
        return failure

    def _signal(self, number: int) -> None:
        if self._process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()

    def close(self) -> None:
        if self._process and self._process.returncode is None:
            self._signal(signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):  # one that is stuck in a driver keeps the device's lock
                self._process.wait(10)
        self.ended = True
        if self.lock:
            self.lock.close()
