"""These `kg exp` commands move one experiment between databases."""

from pathlib import Path
from typing import Annotated

import typer

from kg import output
from kg.options import Db, ExperimentId, Json, database

app = typer.Typer()


@app.command()
def share(
    experiment: ExperimentId,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write, such as ID.kgx.")],
    no_weights: Annotated[bool, typer.Option("--no-weights", help="Leave out the trained weights.")] = False,
    no_notes: Annotated[bool, typer.Option("--no-notes", help="Leave out the notes and tags.")] = False,
    keep_paths: Annotated[bool, typer.Option("--keep-paths", help="Leave the spec's absolute paths whole.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Write a finished experiment to one file, with its graph, questions, scores, proof and weights."""
    with database(db) as store:
        from jobs.sharing import sending

        shared = sending.share(
            store,
            experiment,
            file,
            replace=force,
            with_weights=not no_weights,
            with_notes=not no_notes,
            keep_paths=keep_paths,
        )
    output.show_json(shared) if as_json else output.show(file)
    output.say(sending.described(shared))


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `kg exp share`.")],
    new_id: Annotated[
        str | None, typer.Option("--as", metavar="ID", help="Another id, where its own is taken.")
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="A head that the sender has published, which it must lead to.")
    ] = None,
    models: Annotated[
        list[Path] | None,
        typer.Option("--model", metavar="FOLDER", help="Your copy of a model that it read from a folder. Repeatable."),
    ] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Verify a shared experiment, add it to the database, and print its id. It runs no code from the file."""
    from jobs.sharing import checking, receiving

    with checking.opened(file, head) as checked, database(db, create=True) as store:
        received = receiving.store(store, checked, new_id, models or ())
    output.show_json(received) if as_json else output.show(received["id"])
    output.say(receiving.described(received))
