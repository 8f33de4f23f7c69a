from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from graphstore.errors import InputError
from graphstore.storage import maintenance
from jobs import database as workbench_file
from jobs.ledger import weights
from kg import output
from kg.confirming import confirm
from kg.options import Db, Json, Yes, database

app = typer.Typer(help="Back up, check, clean up and query the database.")


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="Where to write the copy.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    db: Db = None,
) -> None:
    """Copy the database, with its trained weights. It is safe during training."""
    with database(db) as store:
        beside = workbench_file.backup(store, file, replace=force)
    output.say(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).")
    if beside:
        size = sum(path.stat().st_size for path in beside) / 1e6
        output.say(f"Weights that are too large for it are in {beside[0].parent} ({size:,.1f} MB). Keep both.")


@app.command()
def check(db: Db = None, as_json: Json = False) -> None:
    """Check the file's pages, indexes, references and weights. Exits with 1 if it is damaged."""
    with database(db) as store:
        checks = maintenance.check(store)
        report([*checks, weights.check(store)] if checks[0].passed else checks, as_json)


@app.command("gc")
def gc_(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would go, and delete nothing.")] = False,
    yes: Yes = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Give back the disk space that nothing needs. It is safe during training."""
    from jobs.removal import gc

    with database(db) as store:
        found = gc.find(store)
        if dry_run:
            output.show_json(found) if as_json else output.show(gc.preview(found))
            return
        if gc.described(found):
            confirm("Delete them?", gc.preview(found), yes)
        done = gc.collect(store)
    output.show_json(done) if as_json else output.show(gc.outcome(done))


def report(checks: Sequence[maintenance.Check], as_json: bool) -> None:
    if as_json:
        output.show_json([one._asdict() for one in checks])
    else:
        show_checks(checks)
    if not all(one.passed for one in checks):
        raise typer.Exit(1)


def show_checks(checks: Sequence[maintenance.Check]) -> None:
    width = max(len(one.check) for one in checks)
    for one in checks:
        output.show(f"{'ok  ' if one.passed else 'FAIL'}  {one.check:<{width}}  {one.detail}")


@app.command()
def sql(query: Annotated[str, typer.Argument(help="One SQL statement.")], db: Db = None, as_json: Json = False) -> None:
    """Run a query, read-only. Blobs are shown in hexadecimal."""
    with database(db) as store:
        names, rows = maintenance.query(store, query)
    values = [[value.hex() if isinstance(value, bytes) else value for value in row] for row in rows]
    if as_json:
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two columns are named {repeated[0]!r}, and JSON would lose one. Rename it with AS.")
        output.show_json([dict(zip(names, row, strict=True)) for row in values])
    elif names:
        output.show_table(names, (["NULL" if value is None else value for value in row] for row in values))
