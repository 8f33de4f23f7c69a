"""Finding a finished run's trained weights."""

from pathlib import Path

from graphstore.storage.database import Database


def locate(db: Database, run: int) -> tuple[Path, int]:
    """Return the last checkpoint of the pack that trained this run, and the run's row in it."""
    [(checkpoint, row)] = db.rows(
        "SELECT checkpoint, (SELECT count(*) FROM runs WHERE pack = done.pack AND id < done.id)"
        " FROM runs AS done LEFT JOIN packs ON packs.id = done.pack WHERE done.id = ?",
        [run],
    )
    return db.beside("checkpoints") / str(checkpoint), row
