from typing import Annotated

import typer

from jobs.ledger import registration, summaries
from kg import output
from kg.options import Db, Json, Profile, database, database_path
from kg.results import show_experiment

app = typer.Typer(help="Register experiments and read their results.")


@app.command("list")
def list_(db: Db = None, as_json: Json = False) -> None:
    """List the registered experiments, and the built-in ones that are not registered yet."""
    if database_path(db).exists():
        with database(db) as store:
            rows = summaries.listing(store)
    else:
        rows = summaries.listing(None)
    if as_json:
        output.show_json(rows)
        return
    output.show_table(
        ["id", "state", "runs", "verdicts", "title"],
        (
            [
                row["id"],
                row["state"],
                f"{row['finished']}/{row['runs']}" if row["runs"] else "",
                ", ".join(f"{name} {verdict}" for name, verdict in row["verdicts"].items()),
                row["title"],
            ]
            for row in rows
        ),
    )


@app.command()
def register(
    spec: Annotated[str, typer.Argument(metavar="FILE|ID", help="A spec file or a built-in id.")],
    profile: Profile = None,
    db: Db = None,
) -> None:
    """Freeze a spec with its graph, models and questions, and print its id."""
    with database(db) as store:
        output.show(registration.register_named(store, spec, profile).id)


@app.command()
def show(experiment: Annotated[str, typer.Argument(metavar="ID")], db: Db = None, as_json: Json = False) -> None:
    """Show an experiment's arms and verdicts."""
    with database(db) as store:
        summary = summaries.show(store, experiment)
    (output.show_json if as_json else show_experiment)(summary)
