"""This module calls a function in a child process, and brings back what it returns or raises.

Checking and registering load torch, which the app never does. The child has a session of its own and writes only to
files, so a submission is carried through even if the app or its terminal closes first.
"""

import asyncio
import pickle
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from tempfile import TemporaryFile
from typing import IO

from graphstore import gc
from graphstore.errors import InputError
from jobs.queueing.worker import WorkerError
from kernel.consent import ConsentError
from kernel.failures import ExternalError

POLL_SECONDS, RESIDENT_POLL_SECONDS = 0.05, 0.01
EXPECTED_ERRORS = (InputError, WorkerError, OSError, sqlite3.Error)  # the user or the machine can put these right


async def call[T](work: Callable[[], T]) -> T:
    """`work` must be picklable, as a `functools.partial` of a module's function is."""
    with TemporaryFile() as request, TemporaryFile() as reply, TemporaryFile("w+", errors="replace") as log:
        pickle.dump(work, request)
        request.seek(0)
        process = _start("once", reply.fileno(), request, log)
        while process.poll() is None:  # asyncio's own subprocesses are killed when their loop closes
            await asyncio.sleep(POLL_SECONDS)
        reply.seek(0)
        if not reply.peek():
            raise _ended(process, log)
        outcome: T | Exception = pickle.load(reply)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


class Resident:
    """A child that stays between calls, so that a model loads once. It takes one at a time, and ends with the app."""

    def __init__(self) -> None:
        self._child: tuple[subprocess.Popen[bytes], Connection, IO[str]] | None = None

    async def call[T](self, work: Callable[[], T]) -> T:
        if self._child is None or self._child[0].poll() is not None:
            self.close()
            log: IO[str] = TemporaryFile("w+", errors="replace")  # noqa: SIM115
            ours, theirs = Pipe()
            with theirs:
                self._child = _start("stay", theirs.fileno(), subprocess.DEVNULL, log), ours, log
        process, connection, log = self._child
        try:
            connection.send(work)
            while not connection.poll():
                await asyncio.sleep(RESIDENT_POLL_SECONDS)
            outcome: T | Exception = connection.recv()
        except EOFError, ConnectionError:
            await asyncio.to_thread(process.wait)
            raise _ended(process, log) from None
        except asyncio.CancelledError:
            self.close()  # or its late reply would be taken for that of the next call
            raise
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def close(self) -> None:
        if self._child:
            (process, connection, log), self._child = self._child, None
            process.kill()
            process.wait()
            connection.close()
            log.close()


def _start(mode: str, descriptor: int, stdin: IO[bytes] | int, log: IO[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, mode, str(descriptor)],
        stdin=stdin,
        stdout=subprocess.DEVNULL,  # a user's own mechanism may print
        stderr=log,
        pass_fds=[descriptor],
        start_new_session=True,
    )


def _ended(process: subprocess.Popen[bytes], log: IO[str]) -> ChildProcessError:
    log.seek(0)
    last_line = log.read().strip().rpartition("\n")[2]
    return ChildProcessError(f"The background process ended with code {process.returncode}. {last_line}".strip())


def _outcome(receive: Callable[[], Callable[[], object]]) -> object:
    try:
        return receive()()
    except ConsentError as error:
        return error
    except (InputError, ExternalError) as error:
        return InputError(str(error))  # unpickling a subclass could load torch into the app
    except EXPECTED_ERRORS as error:
        return error


def _serve(mode: str, descriptor: int) -> None:
    gc.collect_seldom()
    if mode == "once":
        with open(descriptor, "wb") as file:
            file.write(pickle.dumps(_outcome(lambda: pickle.load(sys.stdin.buffer))))
        return
    with Connection(descriptor) as connection:
        while True:  # until the app's end of the connection closes, which raises
            connection.send(_outcome(connection.recv))


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]))
