"""Options that many commands share."""

from pathlib import Path
from typing import Annotated

import typer

from graphstore.database import Database, locate

Db = Annotated[
    Path | None,
    typer.Option("--db", help="The database. Default: $KG_DB, else the nearest experiments.sqlite.", metavar="FILE"),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Profile = Annotated[str | None, typer.Option(help="Apply the spec's [profiles.NAME], as the experiment ID.NAME.")]

_before_the_command: Path | None = None


def before_any_command(db: Db = None) -> None:
    global _before_the_command
    _before_the_command = db


def database_path(given: Path | None) -> Path:
    """--db works before the command as well as after it."""
    return locate(given or _before_the_command)


def database(given: Path | None, *, create: bool = False) -> Database:
    return Database(database_path(given), create=create)
