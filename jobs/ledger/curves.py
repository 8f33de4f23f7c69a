"""This module stores metrics by step: losses, gates and gradient norms.

`metrics` has a row for each point, and is the truth. Reading a million rows takes most of a second, so every complete
block of steps is also kept packed in `metric_blocks`, written and dropped in the same transaction as its rows.
"""

import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from graphstore.storage.database import Database
from jobs.numbers import stored

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

WARMUP = "warmup/"  # names that start so count their own steps
BLOCK = 512
_PACKING = struct.Struct(f"<{BLOCK}d")
_LAST_STEP = 2**63 - 1


class Curve(NamedTuple):
    steps: NDArray[np.int64]
    values: NDArray[np.float64]


def append(
    db: Database, runs: Sequence[int], names: Sequence[str], first_step: int, values: list[list[list[float]]]
) -> None:
    """`values` is indexed by run, name and step."""
    with db.write() as sql:
        for run, of_run in zip(runs, values, strict=True):
            for name, series in zip(names, of_run, strict=True):
                sql.executemany(
                    "INSERT INTO metrics VALUES (?, ?, ?, ?)",
                    [(run, name, step, stored(value)) for step, value in enumerate(series, first_step)],
                )
                for last in range(first_step + -first_step % BLOCK, first_step + len(series), BLOCK):
                    fresh = series[max(0, last - BLOCK + 1 - first_step) : last + 1 - first_step]
                    block = [value for _, value in _rows(db, run, name, last - BLOCK, first_step - 1)] + fresh
                    if len(block) == BLOCK:
                        packed = _PACKING.pack(*block)
                        sql.execute("INSERT INTO metric_blocks VALUES (?, ?, ?, ?)", [run, name, last, packed])


def rewind(db: Database, run: int, warmup_step: int, step: int) -> None:
    """Drop what came after a checkpoint."""
    with db.write() as sql:
        for name in names(db, run):
            kept = [run, name, warmup_step if name.startswith(WARMUP) else step]
            sql.execute("DELETE FROM metrics WHERE run = ? AND name = ? AND step > ?", kept)
            sql.execute("DELETE FROM metric_blocks WHERE run = ? AND name = ? AND last_step > ?", kept)


def names(db: Database, run: int) -> list[str]:
    return list(last_steps(db, run))


def last_steps(db: Database, run: int) -> dict[str, int]:
    """Return how far each of a run's curves has come.

    It hops from name to name, where GROUP BY would visit every point.
    """
    rows = db.rows(
        "WITH RECURSIVE found(name) AS (SELECT min(name) FROM metrics WHERE run = :run UNION ALL"
        " SELECT (SELECT min(name) FROM metrics WHERE run = :run AND name > found.name) FROM found WHERE name NOT NULL)"
        " SELECT name, (SELECT max(step) FROM metrics WHERE run = :run AND name = found.name)"
        " FROM found WHERE name NOT NULL",
        {"run": run},
    )
    return {row[0]: row[1] for row in rows}


def first_not_finite(db: Database, run: int) -> tuple[str, int, float] | None:
    """Return the name, step and value at which a run broke. Gradient norms do not count: fp16 skips such steps."""
    row = db.row(
        "SELECT name, step, value FROM metrics INDEXED BY metrics_not_finite"
        " WHERE run = ? AND (value >= 9e999 OR value <= -9e999) AND name != 'grad_norm'"
        " ORDER BY name NOT LIKE ? || '%', step, name != 'loss' LIMIT 1",
        [run, WARMUP],
    )
    return (row["name"], row["step"], float(row["value"])) if row else None


def read(db: Database, run: int, name: str, after: int = 0) -> list[tuple[int, float]]:
    return _rows(db, run, name, after, _LAST_STEP)


def arrays(db: Database, run: int, name: str, after: int = 0) -> Curve:
    """Return the same points as `read`, for drawing."""
    import numpy as np

    steps, values = [], []

    def add_rows(last: int) -> None:
        rows = _rows(db, run, name, after, last)
        steps.append(np.array([step for step, _ in rows], np.int64))
        values.append(np.array([value for _, value in rows], np.float64))

    for last, packed in db.rows(
        "SELECT last_step, packed FROM metric_blocks WHERE run = ? AND name = ? AND last_step >= ? ORDER BY last_step",
        [run, name, after + BLOCK],
    ):
        if last - BLOCK > after:
            add_rows(last - BLOCK)
        steps.append(np.arange(last - BLOCK + 1, last + 1))
        values.append(np.frombuffer(packed, "<f8"))
        after = last
    add_rows(_LAST_STEP)
    return Curve(np.concatenate(steps), np.concatenate(values))


def _rows(db: Database, run: int, name: str, after: int, last: int) -> list[tuple[int, float]]:
    rows = db.rows(
        "SELECT step, value FROM metrics WHERE run = ? AND name = ? AND step > ? AND step <= ? ORDER BY step",
        [run, name, after, last],
    )
    return [(step, float(value)) for step, value in rows]
