"""This measures how fast kgtui is on a file with 1,000 runs and 10 million metric points.

    python -m benchmarks.tui [--minutes 3] [--keep FILE]

The real command runs in a 200×60 pseudo-terminal, and each time is from a key or a commit to the bytes that answer
it. A key's figure is the median time until the screen begins to change. The curves are seeded noise.
It exits with 1 if a target is missed.
"""

import argparse
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.terminal import DOWN, ENTER, RIGHT, SIZE, UP, Terminal, kgtui
from graphstore.storage import snapshots
from graphstore.storage.database import Database
from jobs.database import connect
from jobs.ledger import curves
from jobs.queueing import claims, queue
from jobs.reports import summaries
from tests import scripted
from tests.samples import sample_graph
from tui.drawing import chart, sweep_charts
from tui.drawing.series import CurveCache

NAMES = ["loss", "gate/2"]
LONG, LONG_STEPS = "long-sweep", 100_000
OTHERS, OTHER_STEPS = 99, 4041  # experiments of ten runs
STEPS_A_COMMIT = 100
SPIKE = 777.0
REPEATS = 5
KEYS = {  # by page. Each undoes or repeats itself, so that every press changes the screen.
    "1": {"move": [DOWN, UP]},
    "2": {"move": [DOWN, UP], "zoom": ["+", "-"], "smooth": ["s"] * 5, "log scale": ["l", "l"]},
    "3": {"metric": ["m"]},
    "4": {"move": [DOWN, UP]},
    "5": {"move": [RIGHT, "h"], "walk": [RIGHT + ENTER], "zoom": ["-", "+"]},
}


def runs_of(db: Database, experiment: str) -> list[int]:
    return db.column("SELECT id FROM runs WHERE experiment = ? ORDER BY id", [experiment])


def fill(db: Database) -> float:
    """Return the points a second at which the long sweep was recorded, into a file that held all the others."""
    rng = np.random.default_rng(0)
    snapshots.save(db, "sample", sample_graph())
    for number in range(OTHERS):
        arms = {"core": {"mechanism": "core"}, "core-rewired": {"like": "core", "control": "rewired"}}
        train = {"steps": OTHER_STEPS, "learning_rate": 1e-3 + number * 1e-6}
        hypotheses = {"H1": {"arm": "core", "versus": "core-rewired"}}
        name = f"earlier-{number}"
        scripted.register(db, id=name, seeds=[*range(5)], arms=arms, train=train, hypotheses=hypotheses)
        job = queue.add(db, name)[0]
        scripted.finish(db, name)  # with the first three steps
        curves.append(db, runs_of(db, name), NAMES, 4, rng.random((10, 2, OTHER_STEPS - 3)).tolist())
        with (claim := claims.take(db, job.id)).lock:
            claim.finish()
    arms = {f"arm-{i}": {"mechanism": "pooled", "learning_rate": (i + 1) / 1000} for i in range(10)}
    scripted.register(db, id=LONG, seeds=[0], arms=arms, train={"steps": 10 * LONG_STEPS})
    values = np.exp(-np.arange(LONG_STEPS) / 3e4) + rng.random((10, 2, LONG_STEPS))
    values[range(10), 0, np.arange(10) * 9973 + 1234] = SPIKE
    runs, start = runs_of(db, LONG), time.perf_counter()
    for first in range(0, LONG_STEPS, STEPS_A_COMMIT):
        curves.append(db, runs, NAMES, first + 1, values[:, :, first : first + STEPS_A_COMMIT].tolist())
    return values.size / (time.perf_counter() - start)


def spikes_drawn(db: Database) -> int:
    """Each run has one spike of one step, and nothing else comes near the loss chart's top row."""
    reached = {run: curves.last_steps(db, run) for run in runs_of(db, LONG)}
    drawn = sweep_charts.draw(db, CurveCache(), summaries.show(db, LONG), reached, sweep_charts.View(), SIZE)
    plot = chart.plot_in(drawn.areas["loss"])
    return len(drawn.strips[plot.y].text[plot.x : plot.right].split())


def measure(db: Database, minutes: float) -> Iterator[tuple[str, float, str, float | None]]:
    """Yield each figure, with its unit and the most that it may be."""
    yield "spikes lost, of 10", 10 - spikes_drawn(db), "", 0
    starts, draws = [], []
    for _ in range(REPEATS):
        began = time.perf_counter()
        with kgtui(db.path) as terminal:
            starts.append(terminal.wait_for(LONG, began))
            terminal.rest(2)
            draws.append(terminal.wait_for(f"  {SPIKE:g}", terminal.press(ENTER)))
    yield f"first screen, median of {REPEATS}", median(starts), "s", 1
    yield f"10 runs × {LONG_STEPS:,} steps × 2 charts, first opening", median(draws), "s", 0.3

    with kgtui(db.path) as terminal:
        terminal.wait_for(LONG, time.perf_counter())
        terminal.rest(2)
        yield from _keys(terminal)
        terminal.answer("1")
        terminal.answer(UP)
        terminal.answer(ENTER)
        before = sum(terminal.process.cpu_times()[:4])
        terminal.rest(20)
        yield "CPU when idle on the sweep, over 20 s", (sum(terminal.process.cpu_times()[:4]) - before) * 5, "%", 3
        with claims.take(db, queue.add(db, LONG)[0].id).lock:
            yield from _watch(db, terminal, minutes)


def _keys(terminal: Terminal) -> Iterator[tuple[str, float, str, float | None]]:
    def timed(what: str, presses: list[str]) -> tuple[str, float, str, float]:
        first, last = zip(*map(terminal.answer, presses), strict=True)
        return f"key: {what} (slowest {max(first):.0f}, all drawn in {median(last):.0f})", median(first), "ms", 50

    yield timed("first opening of a page", list("2345"))
    yield timed("change page", list("12345") * 2)
    for page, keys in KEYS.items():
        if page == "3":  # a finished experiment
            terminal.answer("1")
            terminal.answer(DOWN)
        terminal.answer(page)
        for what, presses in keys.items():
            yield timed(f"page {page}, {what}", presses * REPEATS)


def _watch(db: Database, terminal: Terminal, minutes: float) -> Iterator[tuple[str, float, str, float | None]]:
    runs, step, delays = runs_of(db, LONG), LONG_STEPS, []
    for trial in range(1, 21):
        terminal.rest(0.3 + trial / 200)  # so that commits fall at all phases of the app's poll
        step += 1
        began = time.perf_counter()
        curves.append(db, runs, NAMES, step, [[[SPIKE + trial], [0.5]]] * 10)
        delays.append(terminal.wait_for(f"  {SPIKE + trial:g}", began))
    yield "a new point on screen, median of 20", median(delays), "s", None
    yield "  the slowest", max(delays), "s", 0.5

    rng, memory, began = np.random.default_rng(1), [], time.perf_counter()
    before = sum(terminal.process.cpu_times()[:4])
    while time.perf_counter() - began < 60 * minutes:
        curves.append(db, runs, NAMES, step + 1, rng.random((10, 2, 1)).tolist())
        step += 1
        terminal.rest(0.2)
        memory.append(terminal.process.memory_info().rss / 1e6)
    busy = (sum(terminal.process.cpu_times()[:4]) - before) / (time.perf_counter() - began)
    _, middle, last = map(median, np.array_split(memory, 3))
    yield "CPU while all ten runs report 5 times a second", 100 * busy, "%", None
    yield f"memory in the last third of a {minutes:g}-minute watch", last, "MB", None
    yield "  growth from the middle third", last - middle, "MB", 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=3, help="how long to watch a live sweep")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="keep the large file here, or use it if it exists")
    arguments = parser.parse_args()
    met = []

    def report(what: str, value: float, unit: str, target: str, reached: bool) -> None:
        met.append(reached)
        print(f"{what:<64}{value:>12,.2f} {unit:<3} {target}{'' if reached else '  MISSED'}".rstrip(), flush=True)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.sqlite")
        if arguments.keep and arguments.keep.exists():
            _copy(arguments.keep, path)
        else:
            with connect(path, create=True) as db:
                rate = fill(db)
            report("points recorded durably", rate, "/s", "at least 100,000", rate >= 100_000)
            if arguments.keep:
                _copy(path, arguments.keep)
        with connect(path) as db:
            [(runs, points)] = db.rows("SELECT (SELECT count(*) FROM runs), count(*) FROM metrics")
            print(f"{runs:,} runs, {points:,} points, {path.stat().st_size / 1e6:,.0f} MB")
            for what, value, unit, most in measure(db, arguments.minutes):
                report(what, value, unit, "" if most is None else f"at most {most}", most is None or value <= most)
    sys.exit(0 if all(met) else 1)


def _copy(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
        reading.backup(writing)


if __name__ == "__main__":
    main()
