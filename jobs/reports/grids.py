"""This module finds an experiment's sweeps over two or more keys, and lays their arms out as grids.

A frozen spec holds only flat arms, so a sweep is read back from their names, such as "core.layers-2_6.gate-0.5".
A name has lost its values' punctuation, and may have dots and dashes anywhere, so the arm's settings say where a key
starts and what its value was.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any

from jobs.reports.summary_types import ArmSummary, FiredTripwire, Grid, GridCell
from kernel import metrics
from kernel.specs.stored import StoredSpec

_KEY = re.compile(r"\.([A-Za-z_]\w*)-")

Point = tuple[str, ...]  # each key's value, as an arm's name spells it


def find(spec: StoredSpec, arms: Mapping[str, ArmSummary], fired: list[FiredTripwire]) -> list[Grid]:
    """A sweep's first two keys that vary are the rows and the columns, with a grid for each value of the others."""
    sweeps: dict[tuple[str, tuple[str, ...]], dict[Point, str]] = defaultdict(dict)
    labels: dict[tuple[str, str, str], str] = {}
    for name, arm in spec["arms"].items():
        if len(_KEY.findall(name)) > 1:
            settings = _settings(arm)
            stem, swept = _parsed(name, settings)
            sweeps[stem, tuple(swept)][tuple(swept.values())] = name
            labels |= {(stem, key, spelt): _label(spelt, settings[key]) for key, spelt in swept.items()}
    wires = defaultdict(list)
    for wire in fired:
        wires[wire["arm"]].append(wire["name"])

    found: list[Grid] = []
    for (stem, keys), names in sweeps.items():
        cells = {point: _cell(name, arms[name], wires[name]) for point, name in names.items()}
        for grid in _laid_out(stem, keys, cells, labels):
            found.append({**grid, "best": _best(grid, spec)})
    return found


def scores(grid: Grid, metric: str) -> dict[str, float]:
    """Return the mean of each arm that has finished with a finite one."""
    means = {cell["arm"]: cell["mean"].get(metric, math.nan) for row in grid["cells"] for cell in row if cell}
    return {arm: mean for arm, mean in means.items() if math.isfinite(mean)}


def _settings(table: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return every value of each key at any depth, since resolving a spec moves a key into the table that owns it."""
    found = defaultdict(list)
    for key, value in table.items():
        found[key].append(value)
        if isinstance(value, dict):
            for inner, values in _settings(value).items():
                found[inner] += values
    return found


def _spelt(value: object) -> str:
    """Spell a value as `kernel.resolution.arms` does in a name."""
    return "_".join(re.findall(r"[A-Za-z0-9.-]+", str(value)))


def _parsed(name: str, settings: Mapping[str, list[Any]]) -> tuple[str, dict[str, str]]:
    """Return the name of the arm as it was written, and the value of each swept key as this name spells it."""
    marks = [mark for mark in _KEY.finditer(name) if mark[1] in settings]
    bounds, swept, end = [*(mark.start() for mark in marks), len(name)], {}, 0
    for place, mark in enumerate(marks, 1):
        if mark.start() >= end:  # otherwise it is inside a value, as in the model "org/my.model-a"
            spellings = set(map(_spelt, settings[mark[1]]))
            end = next((each for each in bounds[place:] if name[mark.end() : each] in spellings), bounds[place])
            swept[mark[1]] = name[mark.end() : end]
    return name[: bounds[0]], swept


def _label(spelt: str, values: list[Any]) -> str:
    """Return the value as it was written. Where resolving changed it, as by sorting a list, only the name has it."""
    for value in values:
        if _spelt(value) == spelt:
            return value if value and isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if isinstance(values[0], list):
        return f"[{spelt.replace('_', ', ')}]"
    return spelt or "default"


def _in_order(spellings: list[str]) -> list[str]:
    """Numbers and lists of numbers go from low to high, and anything else stays as it was written."""
    with suppress(ValueError):
        return sorted(spellings, key=lambda spelt: [float(part) for part in spelt.split("_") if part])
    return spellings


def _cell(name: str, arm: ArmSummary, tripwires: list[str]) -> GridCell:
    """A mean over only some of the seeds would not compare with its neighbours, so an unfinished arm has none."""
    states = [run["state"] for run in arm["runs"] if run["state"] != "done"]
    state = next((each for each in ("diverged", "running", *states) if each in states), "done")
    mean, sd = ({}, {}) if states else (arm["mean"], arm["sd"])
    return {"arm": name, "state": state, "mean": mean, "sd": sd, "tripwires": tripwires}


def _laid_out(
    stem: str, keys: tuple[str, ...], cells: dict[Point, GridCell], labels: Mapping[tuple[str, str, str], str]
) -> Iterator[Grid]:
    values = {key: _in_order(list(dict.fromkeys(point[i] for point in cells))) for i, key in enumerate(keys)}
    varied = [key for key in keys if len(values[key]) > 1]
    # Arms that were named one by one can look like a sweep, and are none if they leave half of it empty.
    if len(varied) < 2 or 2 * len(cells) <= math.prod(map(len, values.values())):
        return
    down, across = varied[:2]
    others = [key for key in keys if key not in (down, across)]
    for chosen in product(*(values[key] for key in others)):
        fixed = dict(zip(others, chosen, strict=True))
        rows = [[fixed | {down: row, across: column} for column in values[across]] for row in values[down]]
        yield {
            "arm": stem,
            "rows": {"key": down, "labels": [labels[stem, down, each] for each in values[down]]},
            "columns": {"key": across, "labels": [labels[stem, across, each] for each in values[across]]},
            "fixed": {key: labels[stem, key, each] for key, each in fixed.items()},
            "cells": [[cells.get(tuple(point[key] for key in keys)) for point in row] for row in rows],
            "best": {},
        }


def _best(grid: Grid, spec: StoredSpec) -> dict[str, list[str]]:
    """A metric that describes the channel has no best value, since it can only be bounded."""
    best = {}
    for name, metric in metrics.of(spec).items():
        if not metric.measures_channel and (means := scores(grid, name)):
            top = (max if metric.higher_is_better else min)(means.values())
            best[name] = [arm for arm, mean in means.items() if math.isclose(mean, top)]
    return best
