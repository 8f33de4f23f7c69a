"""From a spec to a job. The `kg` command does the work, in a process of its own.

Checking and registering load torch, which the app never does; and a submission outlives the app that began it.
"""

import asyncio
import os
import shlex
import subprocess
import sys
import tempfile
import tomllib
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from graphstore.errors import InputError
from jobs.queueing import queue
from kernel.specs import specfiles
from tui.dialogs import Ask, Choose, Confirm, Reading
from tui.pages.page import Page
from tui.text import BAD, WARNING, plain

if TYPE_CHECKING:
    from tui.app import Workbench

FOR_GOOD = "Registering freezes the spec with its graph, models and questions. It cannot be changed or removed later."
CHOICES = {"e": "Edit again", "p": "Pilot", "r": "Register", "s": "Register and submit"}
WAIT_SECONDS = 0.05


async def kg(bench: "Workbench", *arguments: str) -> str:
    """What the command printed. That goes to a file, since a pipe would break if the app closed first."""
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        tempfile.TemporaryFile("w+", errors="replace") as errors,
    ):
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


async def submit(bench: "Workbench", name: str) -> None:
    bench.tell(f"{name} is job {await kg(bench, 'jobs', 'submit', name)}.")


async def submit_built_in(bench: "Workbench", name: str) -> None:
    profile = await _profile(bench, specfiles.builtin()[name])
    if profile is not None and await bench.ask(Confirm(f"Register and submit {name}?", FOR_GOOD)):
        await _freeze(bench, name, profile, queued=True)


async def _profile(bench: "Workbench", path: Path) -> list[str] | None:
    """The option for the profile that the user picks, if the spec has any. None if they back out."""
    try:
        profiles = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("profiles")
    except ValueError:  # the check says what is wrong with it
        return []
    if not profiles or not isinstance(profiles, dict):
        return []
    rows = {"": ["none: the spec at its full size"], **{name: [name] for name in profiles}}
    chosen = await bench.ask(Choose(f"Which profile of {path.stem}?", ["profile"], rows))
    return None if chosen is None else [f"--profile={chosen}"] * bool(chosen)


async def edit_copy(bench: "Workbench", source: str, taken: set[str]) -> None:
    """The copy is ID.toml in the current folder, and stays there whatever becomes of it."""
    offered = next(name for number in count(2) if (name := f"{source}-{number}") not in taken)
    advice = "The id for the copy. It is kept in this folder as ID.toml, and if that exists it is opened as it is."
    if not (new_id := await bench.ask(Ask(f"Copy {source}", advice, offered))):
        return
    path = Path.cwd() / f"{new_id}.toml"
    if not path.exists():
        bench.tell(f"Writing {path.name}…")
        await kg(bench, "exp", "new", "--from", source, "--", new_id)
    choice, profile = await _revise(bench, path)
    if choice == "p":
        bench.tell(f"Queued {await kg(bench, 'exp', 'pilot', '--detach', str(path), *profile)}.")
    elif choice is not None and await bench.ask(Confirm(f"{CHOICES[choice]} {path.name}?", FOR_GOOD)):
        await _freeze(bench, str(path), profile, queued=choice == "s")
    else:
        bench.tell(f"The draft is kept as {path.name}.")


async def _revise(bench: "Workbench", path: Path) -> tuple[str | None, list[str]]:
    """Edit and check until the user chooses something else. Gives that, and the profile's option."""
    while True:
        _open_editor(bench, path)
        if (profile := await _profile(bench, path)) is None:
            return None, []
        if (choice := await _check(bench, path, profile)) != "e":
            return choice, profile


def _open_editor(bench: "Workbench", path: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    bench.clear_notifications()
    # As git does, the shell reads the editor's own arguments.
    with bench.suspend():
        ended = subprocess.run(f"{editor} {shlex.quote(str(path))}", shell=True, check=False)
    if ended.returncode:
        raise InputError(
            f"The editor ({editor}) ended with code {ended.returncode}. Check $EDITOR. {path.name} is kept."
        )


async def _check(bench: "Workbench", path: Path, profile: list[str]) -> str | None:
    """Show what checking the spec found, and give the key of what to do next."""
    bench.tell(f"Checking {path.name}. It takes some seconds, and you can carry on.")
    try:
        report, choices = plain(await kg(bench, "exp", "check", str(path), *profile)), CHOICES
        report.highlight_regex(r"(?m)^Warning:.*", WARNING)
    except InputError as error:
        report, choices = plain(error, BAD), {"e": CHOICES["e"]}
    bench.clear_notifications()
    return await bench.ask(Reading(path.name, report, choices))


async def _freeze(bench: "Workbench", spec: str, profile: list[str], *, queued: bool) -> None:
    bench.tell(f"Registering {Path(spec).name}. It takes some seconds, and you can carry on.")
    if not queued:
        bench.tell(f"{await kg(bench, 'exp', 'register', spec, *profile)} is registered.")
        return
    job = await bench.store.call(queue.get, int(await kg(bench, "jobs", "submit", spec, *profile)))
    bench.tell(f"{job.experiment} is job {job.id}.")
    if isinstance(bench.screen, Page) and bench.screen.TAB == "experiments":
        await bench.action_go("sweep", job.experiment)
