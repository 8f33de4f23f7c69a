"""These `kg exp` commands add notes and tags, which are outside the frozen record."""

from typing import Annotated

import typer

from graphstore.errors import InputError
from jobs.ledger import experiments, notes
from kg import output
from kg.options import Db, ExperimentId, Json, database
from kg.results import show_notes

app = typer.Typer()


@app.command()
def note(
    experiment: ExperimentId,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="Without it, the notes are listed.")] = None,
    delete: Annotated[int | None, typer.Option(metavar="N", help="Delete the note with this number.")] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Add a dated note to an experiment, and print its notes."""
    if text is not None and delete is not None:
        raise InputError("Give either a new note or --delete, and not both.")
    with database(db) as store:
        if text is not None:
            notes.add(store, experiment, text)
        if delete is not None:
            notes.delete(store, experiment, delete)
        said = notes.of(store, experiments.get(store, experiment).id)
    output.show_json(said["notes"]) if as_json else show_notes({**said, "tags": []})


@app.command()
def tag(
    experiment: ExperimentId,
    added: Annotated[list[str] | None, typer.Argument(metavar="[TAG...]", help="The tags to add.")] = None,
    removed: Annotated[
        list[str] | None, typer.Option("--remove", metavar="TAG", help="Take this tag off. Repeat for more.")
    ] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Tag an experiment, and print its tags. `kg exp list --tag` filters by them."""
    with database(db) as store:
        if added or removed:
            notes.tag(store, experiment, added or (), removed or ())
        tags = notes.of(store, experiments.get(store, experiment).id)["tags"]
    if as_json:
        output.show_json(tags)
    elif tags:
        output.show("\n".join(tags))
