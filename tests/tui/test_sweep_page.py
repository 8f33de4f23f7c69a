import math

from textual import events
from textual.geometry import Offset

from jobs.ledger import curves
from jobs.queueing import queue
from tests import scripted
from tui.content import speed
from tui.content.speed import Position


def record(db, runs, first_step, losses):
    """`losses` has a list for each run."""
    values = [[each, [0.5] * len(each), [1.0] * len(each)] for each in losses]
    curves.append(db, runs, ["loss", "gate/2", "grad_norm"], first_step, values)


def colours_of(user, wanted):
    return {segment.style.color.name for strip in user.strips for segment in strip if wanted(segment.text)}


async def test_two_copies_follow_a_sweep_from_its_warm_up(db, running, opened):
    async with opened() as small, opened((200, 60)) as large:
        for user in (small, large):
            await user.press("enter")
            await user.sees("25%", "about 10 min left", "No curves yet", "A base queued", "CPU", "GiB")
        curves.append(db, running["core"], ["warmup/node_loss"], 1, [[[9.0, 8.0]]] * 3)
        await small.sees("warmup/node_loss", "67% warm")
        for step, loss in enumerate([3.0, 2.0, 71.5], 1):
            record(db, running["core"], step, [[loss]] * 3)
            await large.sees(f"{step}/100")
        await small.sees("gate/2", "71.5┤")
        await large.sees("gate/2", "71.5┤", "grad_norm", "warmup/node_loss", "steps/s")
    assert queue.get(db, 1).state == "running"


async def test_keys_and_the_mouse_change_what_the_charts_show(db, running, opened):
    record(db, running["core"], 1, [[spike, *[1.0] * 39] for spike in (10.0, 30.0, 80.0)])
    record(db, running["core-rewired"], 1, [[*[2.0] * 39, 7.0]] * 3)
    async with opened() as user:
        await user.press("2")
        await user.sees("mean of seeds", "40┤")
        names = colours_of(user, lambda text: text.startswith(("B core", "C core")))
        assert len(names) == 2
        assert colours_of(user, lambda text: "⠁" <= text[:1] <= "⣿") == names
        for keys, expected, gone in [
            (["m"], ["every seed", "80┤"], []),
            (["m", "right", "right"], ["30┤"], ["80┤"]),
            (["m", "down", "space"], ["mean of seeds", "7┤"], ["40┤"]),
            (["0", "plus"], ["zoom ×2", "7┤"], ["40┤"]),
            (["comma", "comma", "comma", "comma"], ["40┤"], []),
            (["full_stop"], ["2┤"], ["40┤"]),
            (["minus", "l"], ["loss (log)", "40┤"], ["zoom ×"]),
            (["l", "s", "down", "space"], ["smoothed over 5 steps"], ["(log)"]),
            (["c"], ["grad_norm", "charts 2/2"], ["gate/2"]),
            (["C", "f"], ["loss", "charts 1/3"], ["gate/2"]),
            (["f"], ["gate/2", "charts 1/2"], []),
        ]:
            await user.press(*keys)
            await user.sees(*expected, but_not=gone)
        await user.click("gate/2", times=2)
        await user.sees("charts 2/3", but_not=["loss"])
        page = user.app.screen
        x, y = page.charts.region.offset + Offset(40, 5)
        user.app.post_message(events.MouseScrollUp(None, x, y, 0, 0, 0, False, False, False))
        await user.sees("zoom ×1.2")
        left = page.view.zoom.left
        page.charts.post_message(events.MouseMove(page.charts, 40, 5, 3, 0, 1, False, False, False))
        await user.until(lambda: page.view.zoom.left < left)


async def test_a_nan_and_a_tripwire_are_announced_on_any_page_while_the_job_runs(db, running, opened):
    async with opened((120, 30)) as user:
        await user.press("4")
        record(db, running["core"], 1, [[2.0, 1.0], [2.0, math.nan], [2.0, 1.0]])
        await user.sees("live: ⚠ core, seed 1: loss became NaN at step 2")
        scripted.finish(db, "live", {"core": 0.2}, only=["base"])
        for run in running["core"]:
            curves.rewind(db, run, 0, 0)
        scripted.finish(db, "live", {"core": 0.2}, only=["core"])
        await user.sees("live: ⚠ core: the graph makes no difference (air)")
        user.app.clear_notifications()
        await user.press("2")
        await user.sees("⚠ core: the graph makes no difference (air)", "B core 0.200", but_not=["live: ⚠", "NaN"])


async def test_at_80_columns_the_progress_text_is_whole(db, running, opened):
    activity = "training core and core-rewired at seeds 0, 1 and 2, which is step 1,250 of 5,000"
    with db.write() as sql:
        sql.execute("UPDATE jobs SET activity = ?", [activity])
    async with opened() as user:
        for page in "24":
            await user.press(page)
            await user.sees("┄ 25%")
            await user.until(lambda: f"about 10 min left · {activity}" in " ".join(user.text.split()))


def test_speed_is_counted_between_steps_that_were_seen_to_happen(monkeypatch):
    watcher = speed.SpeedMeter()

    def speeds(now, step, warming_up=False):
        monkeypatch.setattr(speed, "monotonic", lambda: now)
        return watcher.observe({1: Position(warming_up, step, 100)})

    assert speeds(0, 90, warming_up=True) == speeds(1, 10) == speeds(1.1, 20) == {}
    assert speeds(3.1, 30) == speeds(3.5, 30) == {1: 5}
    assert speeds(4, 5) == {}
