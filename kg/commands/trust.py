"""The `kg trust` commands, and the question that a terminal asks in their place."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from jobs.ledger import trust
from kernel import consent
from kernel.consent import Request
from kg import output
from kg.options import Db, Json, complete_experiment, database

app = typer.Typer(help="Read and allow code that you did not register, and the endpoints of served models.")

Names = Annotated[
    list[str],
    typer.Argument(
        metavar="HASH|ID...",
        help="Hashes from a message or from `kg trust list`, or experiments, for all that they need.",
        autocompletion=complete_experiment,
    ),
]


def _requests(names: Sequence[str], db: Path | None) -> list[Request]:
    found = []
    for name in names:
        found += (own := trust.named(name, lambda: database(db)))
        if not own:
            output.say(f"{name} has no code of its own and no endpoint, so it needs no consent.")
    return list(dict.fromkeys(found))


@app.command()
def show(names: Names, db: Db = None, as_json: Json = False) -> None:
    """Print frozen code, or what an endpoint would be sent. Nothing is run."""
    requests = _requests(names, db)
    if as_json:
        output.show_json([each._asdict() | {"allowed": not consent.missing([each])} for each in requests])
    else:
        output.show("\n\n".join(map(consent.in_full, requests)))


@app.command()
def add(names: Names, db: Db = None) -> None:
    """Allow code to run as you, or an endpoint to be sent requests, from now on and in any database."""
    consent.grant(requests := _requests(names, db))
    for request in requests:
        output.say(f"kg may now {request.title} ({request.short}).")


@app.command()
def remove(names: Names, db: Db = None) -> None:
    """Withdraw your consent. A job that is running goes on."""
    consent.revoke(requests := _requests(names, db))
    for request in requests:
        output.say(f"kg may no longer {request.title} ({request.short}).")


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List what you have allowed, which includes the code that kg has read from your own files."""
    if as_json:
        output.show_json([{"hash": each.hash, "title": each.title} for each in consent.given()])
    else:
        output.show_table(["hash", "kg may"], ([each.short, each.title] for each in consent.given()))


def ask(requests: Sequence[Request]) -> bool:
    """Ask the person at the terminal. Anything but a yes is a no."""
    output.say("kg needs your consent. Code that you allow runs as you, and can do anything that you can.")
    for request in requests:
        output.say(f"   {request.short}: {request.title}")
    while True:
        print("Allow this from now on? y for yes, r to read it first [y/r/N] ", end="", file=sys.stderr, flush=True)
        if (reply := sys.stdin.readline().strip().lower()) != "r":
            return reply in ("y", "yes")
        output.say("\n\n".join(map(consent.in_full, requests)))
