from contextlib import nullcontext
from typing import Annotated

import typer

from jobs.ledger import registration
from jobs.reports import sentences, summaries
from kg import output
from kg.commands import exp_notes, exp_planning, exp_removal, exp_reports, exp_sharing
from kg.commands.exp_planning import seeds_in
from kg.options import Data, Db, ExperimentId, Json, Profile, SpecName, database, database_path
from kg.results import show_experiment, show_listing

app = typer.Typer(help="Write, pilot and register experiments, and read their results.")


@app.command("list")
def list_(
    tags: Annotated[
        list[str] | None, typer.Option("--tag", metavar="TAG", help="Only those with this tag. Repeat to ask for more.")
    ] = None,
    archived: Annotated[bool, typer.Option("--all", help="Show the archived ones too.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """List experiments, pilots and built-in specs."""
    with database(db) if database_path(db).exists() else nullcontext() as store:
        rows, hidden = summaries.chosen(summaries.listing(store), tags or (), archived=archived)
    (output.show_json if as_json else show_listing)(rows)
    if hidden:
        (output.say if as_json else output.show)(f"{sentences.hidden(hidden)} --all shows every one.")


@app.command()
def register(spec: SpecName, profile: Profile = None, data: Data = None, db: Db = None, as_json: Json = False) -> None:
    """Freeze a spec for good, and print its id."""
    with database(db, create=bool(data)) as store:
        experiment = registration.register_named(store, spec, profile, data)
        for sentence in registration.newer(store, experiment):
            output.say(sentence)
    exp_planning.show_registered(experiment, as_json)


@app.command()
def extend(
    experiment: ExperimentId,
    seeds: Annotated[str, typer.Option(metavar="S,S", help="The seeds to add, such as 3,4.")],
    new_id: Annotated[str | None, typer.Option("--id", help="The successor's id. Default: ID.N-seeds.")] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Register a successor with more seeds, and print its id.

    It reuses the finished runs, unless they were imported. The first verdict stands, and the second has wider
    intervals, because testing a hypothesis twice gives it two chances to pass by luck.
    """
    added = seeds_in(seeds)
    with database(db) as store:
        from jobs.ledger import freezing

        successor = freezing.extend(store, experiment, added, new_id)
    exp_planning.show_registered(successor, as_json)
    output.say(f"{sentences.repeated_test(successor.look)} Run the new seeds with `kg jobs submit {successor.id}`.")


@app.command()
def show(experiment: ExperimentId, db: Db = None, as_json: Json = False) -> None:
    """Show an experiment's arms, verdicts and tripwires."""
    with database(db) as store:
        summary = summaries.show(store, experiment)
    (output.show_json if as_json else show_experiment)(summary)


for group in (exp_planning, exp_reports, exp_sharing, exp_notes, exp_removal):
    app.add_typer(group.app)
