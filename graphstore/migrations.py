"""The file format, one migration per version. A released migration is never edited."""

import sqlite3
from importlib.resources import files

import sqlite_utils

from graphstore.database import APPLICATION_ID

migrations = sqlite_utils.Migrations("kg")


@migrations()
def format_1(db: sqlite_utils.Database) -> None:
    for part in ("graphs", "ledger", "curves", "queue"):
        db.executescript((files("graphstore") / "schema" / f"{part}.sql").read_text(encoding="utf-8"))
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute("PRAGMA user_version = 1")


def migrate(connection: sqlite3.Connection) -> None:
    migrations.apply(sqlite_utils.Database(connection, execute_plugins=False))
