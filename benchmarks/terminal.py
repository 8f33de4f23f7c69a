"""This module runs the real kgtui in a pseudo-terminal, and times it by the bytes that it writes."""

import fcntl
import os
import select
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from textual.geometry import Size

SIZE = Size(200, 60)
UP, DOWN, RIGHT, ENTER = "\x1b[A", "\x1b[B", "\x1b[C", "\r"


class Terminal:
    def __init__(self, screen: int, pid: int) -> None:
        self.screen, self.process = screen, psutil.Process(pid)

    def _read(self, seconds: float) -> bytes:
        return os.read(self.screen, 1 << 20) if select.select([self.screen], [], [], seconds)[0] else b""

    def wait_for(self, text: str, since: float) -> float:
        seen = b""
        while text.encode() not in seen:
            seen += self._read(1)
            if time.perf_counter() - since > 60:
                sys.exit(f"{text!r} never appeared.")
        return time.perf_counter() - since

    def rest(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._read(left)

    def press(self, keys: str) -> float:
        pressed = time.perf_counter()
        os.write(self.screen, keys.encode())
        return pressed

    def answer(self, keys: str, quiet: float = 0.3) -> tuple[float, float]:
        """Return the milliseconds until the screen begins to change, and until its last change before a quiet spell."""
        pressed, times = self.press(keys), []
        while self._read(quiet if times else 5):
            times.append(1000 * (time.perf_counter() - pressed))
        if not times:
            sys.exit(f"{keys!r} changed nothing.")
        return times[0], times[-1]


@contextmanager
def kgtui(path: Path) -> Iterator[Terminal]:
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", SIZE.height, SIZE.width, 0, 0))
    own = {"TERM": "xterm-256color", "COLUMNS": str(SIZE.width), "LINES": str(SIZE.height)}
    environment = os.environ | own | {"XDG_STATE_HOME": str(path.parent)}
    command = [sys.executable, "-m", "tui", "--db", path]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        try:
            yield Terminal(ours, process.pid)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
