"""Every feature through the command, the app and Python, with ten times the graph, questions, runs or metric points.

    python -m benchmarks.scaling [AXIS...]

Each axis is grown alone, in a database of its own. The graph is seeded, and the model is "fresh-tiny", so that the
workbench's own work shows. Exits with 1 if any time or memory grows faster than the work.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tomli_w

import kg
from benchmarks.graphs import seconds, write_triples
from benchmarks.terminal import kgtui
from jobs.ledger import curves
from tui.widgets.top_bar import PAGES

GROWTH = 10
NOISE = 1.3  # a cost may grow this much faster than the work, and
NOISE_SECONDS = 0.2  # by this much more, before it counts
ID, STEPS = "scaling", 10


class Size(NamedTuple):
    graph: int = 30_000  # edges
    questions: int = 1_000  # to train on, with a tenth as many held out
    runs: int = 12
    points: int = 200_000


class Cost(NamedTuple):
    seconds: float
    megabytes: float = 0


def spec(size: Size) -> dict:
    core = {"mechanism": "core", "warmup_steps": 20, "probes": ["generated"]}
    return {
        "id": ID,
        "graph": "large",
        "seeds": list(range(size.runs // 4)),
        "backbone": {"model": "fresh-tiny"},
        "task": {"kind": "two-hop", "train_items": size.questions, "eval_items": size.questions // 10},
        "train": {"steps": STEPS},
        "arms": {
            "base": {"mechanism": "none"},
            "core": core,
            "core-rewired": {"like": "core", "control": "rewired", "probes": []},
            "pooled": {"mechanism": "pooled", "control": "randomized"},
        },
        "hypotheses": {"H1": {"arm": "core", "versus": "core-rewired"}},
    }


def start(folder: Path, *arguments: str) -> subprocess.Popen:
    command = [sys.executable, "-m", "kg", "--db", "experiments.sqlite", *arguments]
    with (folder / "log").open("a") as log:
        return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=log)


def peak_megabytes(process: subprocess.Popen, folder: Path) -> float:
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(process.args[5:])} failed:\n{(folder / 'log').read_text()[-2000:]}")
    return usage.ru_maxrss / 1000


def command(folder: Path, line: str) -> tuple[str, Cost]:
    began = time.perf_counter()
    megabytes = peak_megabytes(start(folder, *line.split()), folder)
    return f"kg {line}", Cost(time.perf_counter() - began, megabytes)


def prepare_and_train(folder: Path, size: Size) -> Iterator[tuple[str, Cost]]:
    write_triples(folder / "large.tsv", size.graph)
    (folder / "spec.toml").write_text(tomli_w.dumps(spec(size)))
    for line in ("graph import large.tsv --name large", "exp check spec.toml", "exp register spec.toml"):
        yield command(folder, line)
    worker = start(folder, "worker", "run")  # in the foreground, so that its trainer's memory can be read
    time.sleep(2)
    try:
        name, cost = command(folder, f"jobs submit {ID} --wait")
    finally:
        command(folder, "worker stop")
    yield name, cost._replace(megabytes=peak_megabytes(worker, folder))
    with kg.Workbench(folder / "experiments.sqlite") as bench:
        runs, rng = bench.db.column("SELECT id FROM runs WHERE arm = 'core'"), np.random.default_rng(0)
        for first in range(0, size.points // len(runs), 100):
            curves.append(bench.db, runs, ["loss"], STEPS + 1 + first, rng.random((len(runs), 1, 100)).tolist())


def read(folder: Path) -> Iterator[tuple[str, Cost]]:
    for line in (
        "graph stats large",
        "graph search entity_12",
        "graph show entity_0",
        "graph path entity_11 entity_999",
        "graph activate entity_11",
        "graph export large out.graphml",
        "graph import out.graphml --name again",
        "graph export large out.json",
        "graph import out.json --name again",
        "graph diff large large",
        "graph validate large",
        "jobs list",
        "exp list",
        f"exp show {ID}",
        f"exp diff {ID} {ID}",
        f"exp report {ID} --out report.html",
        f"exp export {ID} --what scores",
        f"exp export {ID} --what curves",
        f"exp export {ID} --out paper",
        "exp verify",
        "exp new other --graph large",
        f"ask {ID} core entity_11",
        "db backup copy.sqlite",
        "db check",
    ):
        yield command(folder, line)
    with kg.Workbench(folder / "experiments.sqlite") as bench:
        run = bench.show(ID)["arms"]["core"]["runs"][0]["id"]
        yield "Python: show", Cost(seconds(lambda: bench.show(ID)))
        yield "Python: curves", Cost(seconds(lambda: bench.curves(run)))
        yield "Python: rows of scores", Cost(seconds(lambda: bench.rows(ID, "scores")))
    began = time.perf_counter()
    with kgtui(folder / "experiments.sqlite") as terminal:
        yield "kgtui: first screen", Cost(terminal.wait_for(ID, began))
        terminal.rest(2)
        for key, title in list(enumerate(PAGES.values(), 1))[1:]:
            drawn = terminal.answer(str(key), quiet=3)[1] / 1000
            yield f"kgtui: {title}, all drawn", Cost(drawn, terminal.process.memory_info().rss / 1e6)


def measure(size: Size) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as name:
        return dict([*prepare_and_train(Path(name), size), *read(Path(name))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("axes", nargs="*", metavar="AXIS", help=f"default: all of {', '.join(Size._fields)}")
    axes = parser.parse_args().axes or Size._fields
    if unknown := set(axes) - set(Size._fields):
        parser.error(f"no such axis: {', '.join(unknown)}")
    base = measure(Size())
    grown = [measure(Size()._replace(**{axis: GROWTH * getattr(Size(), axis)})) for axis in axes]
    print(f"Seconds and MB at {Size()}, then with {GROWTH} times one of those.")
    print(f"{'':<44}" + "".join(f"{title:>16}" for title in ("", *axes)))
    missed = False
    for name, small in base.items():
        limit = Cost(GROWTH * NOISE * small.seconds + NOISE_SECONDS, GROWTH * NOISE * small.megabytes)
        costs = [each[name] for each in grown]
        steep = any(cost.seconds > limit.seconds or cost.megabytes > limit.megabytes for cost in costs)
        cells = (f"{cost.seconds:>10.2f}{round(cost.megabytes) or '':>6}" for cost in (small, *costs))
        print(f"{name:<44}{''.join(cells)}{'  MISSED' * steep}")
        missed |= steep
    sys.exit(missed)


if __name__ == "__main__":
    main()
