import shlex
import sys
from contextlib import nullcontext, redirect_stdout
from io import StringIO

import pytest

from jobs.ledger import experiments
from jobs.queueing import queue, worker
from kernel.specs import specfiles
from kg import cli
from tests import scripted
from tui import drafts
from tui.app import Workbench


@pytest.fixture
def editor(monkeypatch):
    """$EDITOR becomes a program that replaces one text with another."""
    monkeypatch.setattr(Workbench, "suspend", nullcontext)
    monkeypatch.delenv("VISUAL", raising=False)

    def replacing(old, new):
        code = "import sys, pathlib; p = pathlib.Path(sys.argv[3]); p.write_text(p.read_text().replace(*sys.argv[1:3]))"
        monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-c", code, old, new]))

    return replacing


@pytest.fixture
def quick_kg(monkeypatch):
    """The real commands, but in this process, which has loaded torch already, and starting no worker."""

    async def run(bench, *arguments):
        with redirect_stdout(StringIO()) as output:
            cli.app(arguments, standalone_mode=False)
        return output.getvalue().strip()

    monkeypatch.setattr(drafts, "kg", run)
    monkeypatch.setattr(worker, "start", lambda *_, **__: False)


async def test_an_edited_copy_is_followed_from_submission_to_a_real_workers_verdict(db, editor, opened, spec_file):
    scripted.register(db)
    spec_file(id="tiny-2")
    editor("Structure matters", "Edges matter")
    async with opened() as user:
        await user.press("e")
        await user.sees("Copy tiny", "tiny-2")
        await user.press("enter")
        await user.sees("tiny-2 is valid", "Register and submit", patience=300)
        await user.press("s")
        await user.sees("cannot be changed")
        await user.press("y")
        await user.sees("tiny-2 ·", "B core", patience=300)
        await user.sees("tiny-2 · done", "loss", "gate/", patience=300)
        user.app.clear_notifications()
        await user.press("3")
        [verdict] = db.column("SELECT verdict FROM verdicts WHERE experiment = 'tiny-2'")
        await user.sees(f"H1 {verdict} Edges matter")
    assert worker.is_running(db)


@pytest.mark.usefixtures("finished", "quick_kg")
async def test_a_bad_draft_is_explained_and_kept_and_nothing_is_frozen_without_a_yes(db, editor, opened, tmp_path):
    editor('control = "rewired"', 'control = "rewirde"')
    async with opened((120, 30)) as user:
        await user.press("e")
        await user.sees("tiny-2")
        await user.press("enter")
        await user.sees("Did you mean 'rewired'?", "Edit again", but_not=["Register"])
        editor("rewirde", "rewired")
        await user.press("e")
        await user.sees("tiny-2 is valid")
        await user.press("r")
        await user.sees("Register tiny-2.toml?")
        await user.press("enter")
        await user.sees("The draft is kept as tiny-2.toml")
        assert experiments.ids(db) == ["tiny"]
        assert (tmp_path / "tiny-2.toml").exists()

        for choice, outcome in (("ry", "tiny-2 is registered"), ("p", "Queued tiny-2")):
            await user.press("e")
            await user.sees("Copy tiny")
            await user.press(*["backspace", *"tiny-2"] * (choice == "p"), "enter")
            await user.sees("tiny-2 is valid")
            await user.press(*choice)
            await user.sees(outcome)
    assert [experiments.get(db, job.experiment).pilot for job in queue.listing(db)] == [True]


@pytest.mark.usefixtures("finished", "quick_kg")
async def test_a_missing_editor_is_named(editor, opened, monkeypatch):
    monkeypatch.setenv("EDITOR", "no-such-editor")
    async with opened((120, 30)) as user:
        await user.press("e")
        await user.sees("tiny-2")
        await user.press("enter")
        await user.sees("no-such-editor", "Check $EDITOR")


@pytest.mark.usefixtures("finished", "quick_kg")
async def test_experiments_are_listed_filtered_read_and_submitted(db, opened):
    scripted.register(db, id="waiting", train={"steps": 7})
    async with opened() as user:
        await user.sees("waiting registered", "tiny done 9/9 1 supported", "built-in")
        await user.press("slash", *"supp", "enter")
        await user.sees("A small study", "core 0.900 0.900 0.900", but_not=["waiting registered", "built-in"])
        await user.press("v")
        await user.sees("# Frozen on", 'id = "tiny"')
        await user.press("escape", "slash", *"zzz")
        await user.sees("No experiment matches")
        await user.press("escape")
        await user.click("waiting")
        await user.press("1", "s")
        await user.sees("waiting is job 1", "waiting queued")


@pytest.mark.usefixtures("quick_kg")
async def test_a_built_in_is_registered_in_the_chosen_profile_and_only_after_a_yes(db, opened, spec_file, monkeypatch):
    path = spec_file(profiles={"cpu": {"train": {"steps": 1}}})
    monkeypatch.setattr(specfiles, "builtin", lambda: {"tiny": path})
    async with opened() as user:
        await user.sees("Nothing is registered yet", "tiny built-in")
        for answer in "ny":
            assert experiments.ids(db) == []
            await user.press("enter")
            await user.sees("Which profile of tiny?")
            await user.press("down", "enter")
            await user.sees("Register and submit tiny?")
            await user.press(answer)
        await user.sees("tiny.cpu · queued")


async def test_the_commands_own_error_reaches_the_user(opened):
    async with opened((160, 30)) as user:
        user.app.attempt(drafts.submit(user.app, "quickstrat"))
        await user.sees("'quickstrat' is neither", "Did you mean 'quickstart'?", but_not=["kg:"])
