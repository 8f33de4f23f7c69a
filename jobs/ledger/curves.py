"""Metrics by step: losses, gates and gradient norms."""

from collections.abc import Sequence

from graphstore.database import Database
from jobs.numbers import stored


def append(
    db: Database, runs: Sequence[int], names: Sequence[str], first_step: int, values: list[list[list[float]]]
) -> None:
    """`values` is indexed by run, name and step."""
    with db.write() as sql:
        sql.executemany(
            "INSERT INTO metrics VALUES (?, ?, ?, ?)",
            (
                (run, name, step, stored(value))
                for run, of_run in zip(runs, values, strict=True)
                for name, series in zip(names, of_run, strict=True)
                for step, value in enumerate(series, first_step)
            ),
        )


def rewind(db: Database, run: int, warmup_step: int, step: int) -> None:
    """Drop what came after a checkpoint."""
    with db.write() as sql:
        sql.execute(
            "DELETE FROM metrics WHERE run = ? AND step > iif(name LIKE 'warmup/%', ?, ?)",
            [run, warmup_step, step],
        )


def names(db: Database, run: int) -> list[str]:
    return db.column("SELECT DISTINCT name FROM metrics WHERE run = ? ORDER BY name", [run])


def read(db: Database, run: int, name: str, after: int = 0) -> list[tuple[int, float]]:
    rows = db.rows(
        "SELECT step, value FROM metrics WHERE run = ? AND name = ? AND step > ? ORDER BY step",
        [run, name, after],
    )
    return [(step, float(value)) for step, value in rows]
