"""This module upgrades a file to a format, one version at a time.

Each package that owns tables keeps a script for each version that changes them, as `schema/VERSION.sql`.
A released script is never edited.
"""

import sqlite3
from collections.abc import Sequence
from importlib.resources import files

import sqlite_utils


def migrate(connection: sqlite3.Connection, application_id: int, version: int, owners: Sequence[str]) -> None:
    migrations = sqlite_utils.Migrations("kg")
    for number in range(1, version + 1):

        @migrations(name=f"format_{number}")
        def apply(db: sqlite_utils.Database, number: int = number) -> None:
            for owner in owners:
                if (script := files(owner) / "schema" / f"{number}.sql").is_file():
                    db.executescript(script.read_text(encoding="utf-8"))
            db.execute(f"PRAGMA application_id = {application_id}")
            db.execute(f"PRAGMA user_version = {number}")

    migrations.apply(sqlite_utils.Database(connection, execute_plugins=False))
