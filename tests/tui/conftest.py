"""These fixtures act as a user at the app, who presses keys and waits for what they expect to see."""

import asyncio
import inspect
import time
from contextlib import asynccontextmanager

import pytest
from textual.color import TRANSPARENT
from textual.command import CommandPalette
from textual.renderables.background_screen import BackgroundScreen
from textual.strip import Strip

from jobs.database import connect
from jobs.queueing import claims, queue
from tests import scripted
from tui.app import KgTui

PATIENCE = 180  # seconds, which only a failing test uses up


def pytest_pyfunc_call(pyfuncitem):
    if inspect.iscoroutinefunction(test := pyfuncitem.obj):
        asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
        return True
    return None


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def strips(self):
        screen = BackgroundScreen(self.app.screen, TRANSPARENT)
        options = self.app.console.options.update_dimensions(*self.app.size)
        return list(map(Strip, self.app.console.render_lines(screen, options, pad=False)))

    @property
    def text(self):
        """Return the screen, with each run of spaces as one."""
        return "\n".join(" ".join(strip.text.split()) for strip in self.strips)

    async def until(self, condition, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while not condition():
            assert self.app.is_running
            assert time.monotonic() < deadline, f"Still waiting, at:\n{self.text}"
            await asyncio.sleep(0.02)

    async def sees(self, *texts, but_not=(), patience=PATIENCE):
        def shown():
            screen = self.text
            return all(text in screen for text in texts) and not any(text in screen for text in but_not)

        await self.until(shown, patience)

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settles()

    async def settles(self):
        await self.until(lambda: not getattr(self.app.screen, "loading_now", False))
        if isinstance(palette := self.app.screen, CommandPalette):  # It lists an earlier search until this one ends.
            await self.until(lambda: all(each.is_finished for each in self.app.workers if each.node is palette))

    async def click(self, text, times=1):
        await self.sees(text)
        y, row = next((y, strip.text) for y, strip in enumerate(self.strips) if text in strip.text)
        await self.pilot.click(offset=(row.index(text), y), times=times)


@pytest.fixture
def opened(db):
    @asynccontextmanager
    async def open_app(size=(80, 24), app=None):
        with connect(db.path) as own:  # SQLite tells a connection only of the others' commits
            async with (app or KgTui(own)).run_test(size=size, notifications=True) as pilot:
                user = User(pilot)
                await user.sees("Quit")
                await user.settles()
                yield user

    return open_app


@pytest.fixture
def finished(db):
    """Finish the experiment "tiny", in which core scores 0.9 and every other arm 0.2."""
    scripted.register(db, title="A small study")
    scripted.finish(db, "tiny")


@pytest.fixture
def running(db):
    """Hold the job of the experiment "live" as a worker would, and return the ids of each arm's runs."""
    scripted.register(db, id="live", train={"steps": 100})
    claim = claims.take(db, queue.add(db, "live")[0].id)
    with claim.write():
        db.connection.execute("INSERT INTO packs (id) VALUES (1)")
        db.connection.execute("UPDATE runs SET pack = 1 WHERE experiment = 'live' AND arm != 'base'")
        claim.update("packs = '[1]', fraction = 0.25, seconds_left = 600, activity = 'training'")
    with claim.lock:
        ids = "SELECT id FROM runs WHERE experiment = 'live' AND arm = ? ORDER BY seed"
        yield {arm: db.column(ids, [arm]) for arm in ("core", "core-rewired")}
