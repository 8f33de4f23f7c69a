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
from tempfile import TemporaryFile
from typing import TypeVar

from graphstore import gc
from graphstore.errors import InputError
from jobs.queueing.worker import WorkerError
from kernel.consent import ConsentError

T = TypeVar("T")
POLL_SECONDS = 0.05
EXPECTED_ERRORS = (InputError, WorkerError, OSError, sqlite3.Error)  # the user or the machine can put these right


async def call(work: Callable[[], T]) -> T:
    """`work` must be picklable, as a `functools.partial` of a module's function is."""
    with TemporaryFile() as request, TemporaryFile() as reply, TemporaryFile("w+", errors="replace") as log:
        pickle.dump(work, request)
        request.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(reply.fileno())],
            stdin=request,
            stdout=subprocess.DEVNULL,  # a user's own mechanism may print
            stderr=log,
            pass_fds=[reply.fileno()],
            start_new_session=True,
        )
        while process.poll() is None:  # asyncio's own subprocesses are killed when their loop closes
            await asyncio.sleep(POLL_SECONDS)
        reply.seek(0)
        if not reply.peek():
            log.seek(0)
            last_line = log.read().strip().rpartition("\n")[2]
            raise ChildProcessError(f"The background process ended with code {process.returncode}. {last_line}".strip())
        outcome: T | Exception = pickle.load(reply)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _serve(reply: int) -> None:
    gc.collect_seldom()
    try:
        outcome = pickle.load(sys.stdin.buffer)()
    except ConsentError as error:
        outcome = error
    except InputError as error:
        outcome = InputError(str(error))  # unpickling a subclass could load torch into the app
    except EXPECTED_ERRORS as error:
        outcome = error
    with open(reply, "wb") as file:
        file.write(pickle.dumps(outcome))


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
