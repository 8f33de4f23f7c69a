import asyncio
import shlex
import subprocess
import sys
from contextlib import nullcontext

import pytest

from graphstore.errors import InputError
from jobs.ledger import experiments
from jobs.queueing import queue, worker
from kernel.specs import specfiles
from tests import scripted
from tui import drafts, operations
from tui.app import KgTui
from tui.store import Store


@pytest.fixture
def editor(monkeypatch):
    """$EDITOR becomes a program that replaces one text with another."""
    monkeypatch.setattr(KgTui, "suspend", nullcontext)
    monkeypatch.delenv("VISUAL", raising=False)

    def replacing(old, new):
        code = "import sys, pathlib; p = pathlib.Path(sys.argv[3]); p.write_text(p.read_text().replace(*sys.argv[1:3]))"
        monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-c", code, old, new]))

    return replacing


@pytest.fixture
def no_child(monkeypatch):
    """Do a child process's work on a thread, since this process has loaded torch already, and start no worker."""
    monkeypatch.setattr(Store, "call_in_child", Store.call)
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
        await user.press("end")
        await user.sees("Minimum detectable effect at 80% power (3 seeds, 12 topic entities)")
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


@pytest.mark.usefixtures("finished", "no_child")
async def test_a_bad_draft_is_explained_and_kept_and_nothing_is_frozen_without_a_yes(db, editor, opened, tmp_path):
    editor('control = "rewired"', 'control = "rewirde"')
    async with opened((120, 30)) as user:
        await user.press("e")
        await user.sees("tiny-2")
        await user.press("enter")
        await user.sees("Did you mean 'rewired'?", "Edit again", but_not=["Register"])
        await user.press(*"psr")
        await user.sees("Did you mean 'rewired'?")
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


@pytest.mark.usefixtures("finished", "no_child")
async def test_a_missing_editor_is_named(editor, opened, monkeypatch):
    monkeypatch.setenv("EDITOR", "no-such-editor")
    async with opened((120, 30)) as user:
        await user.press("e")
        await user.sees("tiny-2")
        await user.press("enter")
        await user.sees("no-such-editor", "Check $EDITOR")


@pytest.mark.usefixtures("finished", "no_child")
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


@pytest.mark.usefixtures("no_child")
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


async def test_an_error_in_the_child_process_reaches_the_user(opened):
    async with opened((160, 30)) as user:
        user.app.run_in_background(drafts.submit(user.app, "quickstrat"))
        await user.sees("'quickstrat' is neither", "Did you mean 'quickstart'?", but_not=["kg:"])


async def test_a_child_returns_typed_results_and_errors_and_its_crash_is_explained(db):
    scripted.register(db)
    scripted.finish(db, "tiny")
    store = Store(db, None)
    assert await store.call_in_child(operations.register, "tiny", None, submit=False) == ("tiny", None, [])
    with pytest.raises(InputError, match="There is no job 7"):
        await store.call_in_child(queue.get, 7)
    with pytest.raises(ChildProcessError, match=r"code 1\. TypeError: '<' not supported"):
        await store.call_in_child(queue.get, "seven")


async def test_a_submission_outlives_the_app(db):
    scripted.register(db)
    queue.pause(db)
    code = (
        "import asyncio, os, signal, sys; from pathlib import Path\n"
        "from jobs.database import connect; from tui import operations; from tui.store import Store\n"
        "async def main():\n"
        "    asyncio.get_running_loop().call_soon(os.killpg, 0, signal.SIGKILL)\n"
        "    store = Store(connect(Path(sys.argv[1])), None)\n"
        "    await store.call_in_child(operations.register, 'tiny', None, submit=True)\n"
        "asyncio.run(main())"
    )
    assert subprocess.run([sys.executable, "-c", code, db.path], start_new_session=True, check=False).returncode == -9
    async with asyncio.timeout(60):
        while not worker.pid(db):
            await asyncio.sleep(0.05)
    assert [job.experiment for job in queue.listing(db)] == ["tiny"]


@pytest.mark.usefixtures("finished")
async def test_marked_experiments_make_one_table_which_can_be_exported(db, opened, tmp_path):
    for name, size, score in (("larger", 16, 0.5), ("largest", 24, 0.7)):
        scripted.register(db, id=name, task={"train_items": size, "eval_items": 20})
        scripted.finish(db, name, {"core": score})
    (tmp_path / "table.csv").write_text("mine")
    async with opened() as user:
        await user.press("t")
        await user.sees("arm 8 questions 16 questions 24 questions", "core 0.900 ± 0.000 0.500 ± 0.000 0.700 ± 0.000")
        await user.press("escape", "home", "space", "down", "space")
        await user.sees("✓ largest", "✓ tiny", but_not=["✓ larger "])
        await user.press("t", "b")
        await user.sees("arm largest tiny", "core 0.700 ± 0.000 0.900 ± 0.000")
        await user.press("m")
        await user.sees("size of the largest gate")
        await user.press("end", "enter")
        await user.sees("core 0.500 ± 0.000 0.500 ± 0.000")
        for answer in "ny":
            assert (tmp_path / "table.csv").read_text() == "mine"
            await user.press("x", "enter")
            await user.sees("Replace table.csv?")
            await user.press(answer)
        await user.sees("Wrote table.csv")
    assert "core,largest,largest,core,sample,fresh-tiny,24,test,done,3,gate,0.5" in (tmp_path / "table.csv").read_text()
