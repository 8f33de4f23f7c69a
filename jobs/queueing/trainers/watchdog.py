"""This module tells a hung trainer from one that is only silent.

A trainer reports nothing while it downloads a model or compiles, so silence alone proves little:

- one that also uses no processor time and writes nothing is hung after `patience` (a deadlock, a dead download);
- one that computes gets 12 times as long, since waiting on a stuck GPU also spins;
- one that keeps writing megabytes is downloading, and gets as long as it takes.
"""

import os
from contextlib import suppress
from typing import NamedTuple

import psutil

PATIENCE_SECONDS = 300.0
BUSY_FACTOR = 12
BUSY_SHARE = 0.02  # of one core over `patience`; idle threads' timers use less
TRICKLE_BYTES = 1 << 16
DOWNLOAD_BYTES = 1 << 20


class Usage(NamedTuple):
    at: float  # time.monotonic(), which stands still while a laptop sleeps
    cpu_seconds: float
    written: int


def usage(pid: int, at: float) -> Usage:
    """Return the usage of the process and all that it started, since compilers run as its children."""
    seconds, written = 0.0, 0
    with suppress(psutil.Error):
        trainer = psutil.Process(pid)
        for process in [trainer, *trainer.children(recursive=True)]:
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])
                written += process.io_counters().write_chars if psutil.LINUX else 0
    return Usage(at, seconds, written)


class Watchdog:
    """This watches one period of silence, and compares the trainer's usage with that at its start."""

    def __init__(self, start: Usage) -> None:
        self.patience = float(os.environ.get("KG_HANG_SECONDS", PATIENCE_SECONDS))
        self.stirred = self.advanced = start

    def hang(self, now: Usage) -> str | None:
        """Return what is wrong, or None if the trainer is not hung."""
        computed = abs(now.cpu_seconds - self.stirred.cpu_seconds) > BUSY_SHARE * self.patience
        if computed or abs(now.written - self.stirred.written) > TRICKLE_BYTES:
            self.stirred = now
        if abs(now.written - self.advanced.written) > DOWNLOAD_BYTES:
            self.advanced = now
        if now.at - self.stirred.at > self.patience:
            return f"did nothing for {self.patience:g} s"
        if now.at - self.advanced.at > BUSY_FACTOR * self.patience:
            return f"was busy for {BUSY_FACTOR * self.patience:g} s with nothing to report"
        return None
