import signal
import sys
import time

import psutil
import pytest

from benchmarks import screenshot
from benchmarks.tui import kgtui
from graphstore.errors import InputError
from graphstore.storage import database
from jobs.database import connect
from jobs.queueing import claims, queue
from tests import scripted
from tui import launch
from tui.app import KgTui
from tui.welcome import Welcome


@pytest.fixture
def command(monkeypatch, capsys):
    """Run kgtui as if at a terminal, and return its exit code and what it said."""

    def run(*arguments, terminal=True):
        monkeypatch.setattr(sys, "argv", ["kgtui", *map(str, arguments)])
        for stream in (sys.stdin, sys.stderr):
            monkeypatch.setattr(stream, "isatty", lambda: terminal)
        with pytest.raises(SystemExit) as ended:
            launch.main()
        return ended.value.code, capsys.readouterr().err

    return run


def test_looking_never_creates_a_database(command, monkeypatch, tmp_path):
    code, said = command("--db", "missing.sqlite")
    assert code == 2
    assert "There is no database" in said
    assert "needs a terminal" in command(terminal=False)[1]
    monkeypatch.delenv("KG_DB")
    monkeypatch.setattr(Welcome, "run", lambda self: None)
    assert command() == (0, "")
    assert list(tmp_path.iterdir()) == []


def test_from_another_folder_the_database_used_last_is_offered(db, command, monkeypatch, tmp_path_factory):
    used = []
    monkeypatch.setattr(KgTui, "run", lambda self: used.append(self.store.path))
    monkeypatch.setattr(Welcome, "run", lambda self: self.recent[0])
    command()
    monkeypatch.delenv("KG_DB")
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    command()
    assert used == [db.path, db.path] == database.recent() * 2


async def test_the_welcome_gives_the_database_that_is_picked(opened, tmp_path):
    paths = [tmp_path / "a.sqlite", tmp_path / "[b].sqlite"]
    async with opened((200, 24), Welcome(paths)) as user:
        await user.sees("kg demo", "[b].sqlite")
        await user.press("down", "enter")
    assert user.app.return_value == paths[1]


async def test_each_page_of_an_empty_database_says_what_to_do_and_no_key_breaks_it(opened, tmp_path):
    advice = {"2": "Choose a registered", "3": "Choose a registered", "4": "No jobs yet", "5": "kg graph build"}
    advice["6"] = "Choose a registered"
    keys = {"2": "cf +", "3": "bcm", "4": "cr+o", "5": "a+r", "6": "rg/"}
    with connect(tmp_path / "empty.sqlite", create=True) as empty:
        async with opened(app=KgTui(empty)) as user:
            await user.sees("Nothing is registered yet", "kg demo")
            for page, words in advice.items():
                await user.press(page, *keys[page])
                await user.sees(words)


@pytest.mark.usefixtures("finished")
async def test_help_the_palette_and_the_top_bar_work_without_colour(opened, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened() as user:
        await user.click("Queue")
        await user.sees("No jobs yet")
        await user.press("question_mark")
        await user.sees("Help: Queue", "p Pause the queue")
        await user.press("escape", "ctrl+p", *"watch tin")
        await user.sees("Watch tiny", but_not=["Go to"])
        await user.press("enter")
        await user.sees("tiny · done", "B core", "B\n")
        await user.press("ctrl+p", *"log sc")
        await user.sees("Log scale", but_not=["Go to"])
        await user.press("enter")
        await user.sees("loss (log)")
        colours = [segment.style.color for strip in user.strips for segment in strip if segment.style]
        assert all(len(set(colour.get_truecolor())) == 1 for colour in colours if colour)
        for keys, words in [("5r", "thing"), ("a", "Hop 0"), ("3b", "▸✓")]:
            await user.press(*keys, *["enter"] * (keys == "a"))
            await user.sees(words)
        await user.pilot.resize_terminal(12, 4)
        await user.press(*"345a1")


async def test_the_palette_saves_a_screenshot_of_the_page(opened, tmp_path):
    async with opened() as user:
        await user.press("4", "ctrl+p", *"screensh")
        await user.sees("Save the screen", but_not=["Go to"])
        await user.press("enter")
        await user.sees("Saved kgtui")
    [saved] = tmp_path.glob("*.svg")
    assert "No jobs yet" in saved.read_text().replace("&#160;", " ")


async def test_the_bell_rings_once_for_each_job_that_ends_while_the_app_is_open(db, opened, monkeypatch):
    rung = []
    monkeypatch.setattr(KgTui, "bell", lambda app: rung.append(1))
    old, done, cancelled = (queue.add(db, scripted.register(db, id=name).id)[0].id for name in "abc")
    queue.cancel(db, old)
    async with opened() as user:
        await user.sees("no worker")
        assert not rung
        scripted.finish(db, "b")
        with (claim := claims.take(db, done)).lock:
            claim.finish()
        await user.sees("b is done")
        queue.cancel(db, cancelled)
        await user.sees("c was cancelled")
    assert len(rung) == 2


async def test_an_error_that_repeats_is_shown_once(opened):
    async def fail():
        raise InputError("It broke.")

    async with opened() as user:
        for _ in range(3):
            user.app.run_in_background(fail())
        await user.app.workers.wait_for_complete()
        user.app.show_message("That is all.")
        await user.sees("That is all.")
        assert user.text.count("It broke.") == 1


async def test_a_title_with_markup_and_escape_codes_shows_as_text(db, opened):
    odd = "[red]界\x1b[2J[/"
    scripted.register(db, title=odd, hypotheses={"H1": {"claim": odd, "arm": "core", "versus": "base"}})
    async with opened((140, 30)) as user:
        for page in "123":
            await user.press(page)
            await user.sees(r"[red]界\x1b[2J[/")
            assert "\x1b" not in user.text


@pytest.mark.usefixtures("finished")
def test_in_a_real_terminal_no_page_loads_torch_and_losing_it_touches_no_job(db, running):
    with kgtui(db.path) as terminal:
        terminal.wait_for("A small study", time.perf_counter())
        for keys, text in [
            ("j3", "Verdicts"),  # The first page has no such word, so the next key cannot reach it.
            ("b", "its search chose"),
            ("2", "gate/2"),
            ("4", "Log of"),
            ("5", "hop"),
        ]:
            terminal.wait_for(text, terminal.press(keys))
        if psutil.LINUX:
            libraries = " ".join(each.path for each in terminal.process.memory_maps())
            assert "numpy" in libraries
            assert "torch" not in libraries
        terminal.process.send_signal(signal.SIGHUP)
        terminal.process.wait(60)
    assert queue.get(db, 1).state == "running"


@pytest.mark.usefixtures("finished")
def test_the_screenshot_shows_the_sweep_and_no_path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["screenshot", "--out", "shot.svg"])
    screenshot.main()
    svg = (tmp_path / "shot.svg").read_text()
    assert "gate/2" in svg
    assert tmp_path.name not in svg
    assert "https://cdn" not in svg
