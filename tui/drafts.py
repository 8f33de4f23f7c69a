"""These dialogs lead from a spec to a job: copying, editing, checking, and then piloting or registering."""

import os
import shlex
import subprocess
import tomllib
from itertools import count
from pathlib import Path

from graphstore.errors import InputError
from graphstore.storage import snapshots
from jobs.reports import check_report
from kernel.specs import specfiles
from tui import operations
from tui.base_app import BaseApp
from tui.dialogs import NEXT_STEPS, CheckDialog, ChoiceDialog, ConfirmDialog, InputDialog, text_width
from tui.text import BAD, WARNING, plain, sections

FOR_GOOD = "Registering freezes the spec with its graph, models and questions. It cannot be changed or removed later."
NO_PROFILE = ""


async def submit(app: BaseApp, name: str) -> None:
    _announce(app, await app.store.call_in_child(operations.register, name, None, submit=True))


async def submit_built_in(app: BaseApp, name: str) -> None:
    profile = await _profile(app, specfiles.builtin()[name])
    if profile is not None and await app.ask(ConfirmDialog(f"Register and submit {name}?", FOR_GOOD)):
        await _register(app, name, profile, submit=True)


async def _profile(app: BaseApp, path: Path) -> str | None:
    """Ask which of the spec's profiles to use, if it has any. Return None if the user backs out."""
    try:
        profiles = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("profiles")
    except ValueError:  # the check says what is wrong with it
        return NO_PROFILE
    if not profiles or not isinstance(profiles, dict):
        return NO_PROFILE
    rows = {NO_PROFILE: ["none: the spec at its full size"], **{name: [name] for name in profiles}}
    return await app.ask(ChoiceDialog(f"Which profile of {path.stem}?", ["profile"], rows))


async def edit_copy(app: BaseApp, original: str, taken: set[str]) -> None:
    """The copy is ID.toml in the current folder, and it stays there whatever becomes of it."""
    offered = next(name for number in count(2) if (name := f"{original}-{number}") not in taken)
    advice = "Give the copy an id. It is kept in this folder as ID.toml, and if that exists it is opened as it is."
    if not (new_id := await app.ask(InputDialog(f"Copy {original}", advice, offered))):
        return
    path, changes = Path.cwd() / f"{new_id}.toml", []
    if not path.exists():
        app.show_message(f"Writing {path.name}…")
        changes = await app.store.call_in_child(operations.write_copy, original, new_id, path)
    await _follow_through(app, path, changes)


async def start_new(app: BaseApp) -> None:
    """Ask what `kg exp new` takes as options."""
    if not (spec_id := await app.ask(InputDialog("New spec", "Give it an id. It is kept in this folder as ID.toml."))):
        return
    kinds, known = await app.store.call_in_child(operations.task_kinds), await app.store.call(snapshots.names)
    if not (kind := await app.ask(ChoiceDialog("Which task?", ["kind"], {each: [each] for each in kinds}))):
        return
    graph = typed = None
    if len(known) > 1 and not (graph := await app.ask(ChoiceDialog("Which graph?", ["name"], {n: [n] for n in known}))):
        return
    if kinds[kind] and not (typed := await app.ask(InputDialog("Your questions", "Name their file or folder."))):
        return
    path, questions = Path.cwd() / f"{spec_id}.toml", Path(typed) if typed else None
    app.show_message(f"Writing {path.name}…")
    changes = await app.store.call_in_child(operations.write_new, spec_id, path, kind, graph, questions)
    await _follow_through(app, path, changes)


async def _follow_through(app: BaseApp, path: Path, changes: list[str]) -> None:
    step, profile = await _revise(app, path, changes)
    if step == "pilot":
        job = await app.store.call_in_child(operations.pilot, str(path), profile or None)
        app.show_message(f"Queued {job.experiment}.")
    elif step is not None and await app.ask(ConfirmDialog(f"{NEXT_STEPS[step]} {path.name}?", FOR_GOOD)):
        await _register(app, str(path), profile, submit=step == "submit")
    else:
        app.show_message(f"The draft is kept as {path.name}.")


async def _revise(app: BaseApp, path: Path, changes: list[str]) -> tuple[str | None, str]:
    """Edit and check until the user chooses another step. Return that step and the profile."""
    while True:
        _open_editor(app, path)
        if (profile := await _profile(app, path)) is None:
            return None, NO_PROFILE
        if (step := await _check(app, path, profile, changes)) != "edit":
            return step, profile
        changes = []


def _open_editor(app: BaseApp, path: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    app.clear_notifications()
    # As git does, the shell reads the editor's own arguments.
    with app.suspend():
        ended = subprocess.run(f"{editor} {shlex.quote(str(path))}", shell=True, check=False)
    if ended.returncode:
        raise InputError(
            f"The editor ({editor}) ended with code {ended.returncode}. Check $EDITOR. {path.name} is kept."
        )


async def _check(app: BaseApp, path: Path, profile: str, changes: list[str]) -> str | None:
    """Show what checking the spec found, below any `changes` made in copying it. Return the step to take next."""
    app.show_message(f"Checking {path.name}. It takes some seconds, and you can carry on.")
    parts = [plain(change, WARNING) for change in changes]
    try:
        found = await app.store.call_in_child(operations.check, str(path), profile or None)
    except (InputError, ChildProcessError) as error:
        dialog = CheckDialog(path.name, sections([*parts, plain(error, BAD)]), valid=False)
    else:
        parts.append(plain(check_report.body(found, text_width(app.size.width))))
        parts += [plain(warning, WARNING) for warning in check_report.warnings(found)]
        dialog = CheckDialog(path.name, sections(parts), valid=True)
    app.clear_notifications()
    return await app.ask(dialog)


async def _register(app: BaseApp, name: str, profile: str, *, submit: bool) -> None:
    app.show_message(f"Registering {Path(name).name}. It takes some seconds, and you can carry on.")
    registered = await app.store.call_in_child(operations.register, name, profile or None, submit=submit)
    _announce(app, registered)
    if submit and app.current_mode == "experiments" and len(app.screen_stack) == 1:  # the user has not moved on
        await app.action_go("sweep", registered.experiment)


def _announce(app: BaseApp, registered: operations.Registered) -> None:
    app.show_message(f"{registered.experiment} is {f'job {registered.job.id}' if registered.job else 'registered'}.")
    for notice in registered.notices:
        app.show_message(notice, "warning")
