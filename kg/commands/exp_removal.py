"""These `kg exp` commands remove pilots and archive experiments."""

import sys

import typer

from jobs.ledger import experiments, notes
from jobs.removal import pilots
from jobs.wording import listed
from kg.confirming import GIVE_BACK, confirm
from kg.options import Db, ExperimentIds, Yes, database
from kg.output import say

app = typer.Typer()


@app.command()
def remove(ids: ExperimentIds, yes: Yes = False, db: Db = None) -> None:
    """Remove pilots for good. A registered experiment can only be archived."""
    with database(db) as store:
        pilots.check(store, ids)
        confirm(f"Remove {', '.join(ids)}?", pilots.CONSEQUENCE, yes)
        pilots.remove(store, ids)
    say(f"Removed {listed(ids)}. {GIVE_BACK}")


@app.command()
def archive(ids: ExperimentIds, yes: Yes = False, db: Db = None) -> None:
    """Hide experiments from lists. They stay on record, and still count.

    It deletes nothing, so it asks only where there is a terminal.
    """
    with database(db) as store:
        names = [experiments.get(store, each).id for each in ids]
        confirm(f"Archive {', '.join(names)}?", notes.ARCHIVING, yes or not sys.stdin.isatty())
        notes.archive(store, names)
    say(f"Archived {listed(ids)}. `kg exp unarchive` undoes that.")


@app.command()
def unarchive(ids: ExperimentIds, db: Db = None) -> None:
    """Show archived experiments in lists again."""
    with database(db) as store:
        notes.archive(store, ids, archived=False)
    say(f"Listed again: {listed(ids)}.")
