"""From a spec to a job. The `kg` command does the work, in a process of its own.

Checking and registering load torch, which the app never does; and a submission outlives the app that began it.
"""

import asyncio
import subprocess
import sys
import tempfile
from typing import TYPE_CHECKING

from graphstore.errors import InputError
from tui.dialogs import Confirm

if TYPE_CHECKING:
    from tui.app import Workbench

FOR_GOOD = "Registering freezes the spec with its graph, models and questions. It cannot be changed or removed later."
WAIT_SECONDS = 0.05


async def kg(bench: "Workbench", *arguments: str) -> str:
    """What the command printed. That goes to a file, since a pipe would break if the app closed first."""
    with tempfile.TemporaryFile("w+", errors="replace") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "kg", "--db", bench.store.path, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
        while process.poll() is None:
            await asyncio.sleep(WAIT_SECONDS)
        result = errors if process.returncode else output
        result.seek(0)
        said = result.read().strip()
    if process.returncode:
        raise InputError(said.rpartition("kg: ")[2] or f"`kg` ended with code {process.returncode}.")
    return said


async def submit(bench: "Workbench", name: str, *, registered: bool) -> None:
    if not registered:
        if not await bench.push_screen_wait(Confirm(f"Register and submit {name}?", FOR_GOOD)):
            return
        bench.tell(f"Registering {name}. It takes some seconds, and you can carry on.")
    job = await kg(bench, "jobs", "submit", name)
    bench.tell(f"{name} is job {job}.")
    await bench.action_go("sweep", name)
