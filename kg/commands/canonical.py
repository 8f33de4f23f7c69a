from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphstore.storage.snapshots import CANONICAL
from kg.options import Db, Json, database
from kg.output import say, show, show_json, show_table

if TYPE_CHECKING:
    from graphstore.builders import Built
    from graphstore.storage.database import Database

app = typer.Typer()

Name = Annotated[str, typer.Option(help="What specs call the graph.")]


@app.command()
def build(
    root: Annotated[Path, typer.Option(help="The file system to map.", metavar="DIR")] = Path("/"),
    name: Name = CANONICAL,
    json: Json = False,
    db: Db = None,
) -> None:
    """Build the canonical graph: this machine, and cognition. It only reads the machine."""
    from graphstore.builders import build_canonical, public
    from graphstore.storage import snapshots

    built = build_canonical(root)
    with database(db, create=True) as store:
        if (before := snapshots.names(store).get(name)) and (sets := public.held(snapshots.load(store, before))):
            say(f"The last snapshot, {before[:12]}, also held {', '.join(sets)}. `kg graph add` merges them again.")
        _publish(store, name, built, json)


@app.command()
def add(
    data_set: Annotated[str, typer.Argument(metavar="SET", help="cognitive-atlas, flora, mf, mfoem or nbo.")],
    folder: Annotated[
        Path | None, typer.Option("--from", help="Read its files here instead of downloading them.", metavar="DIR")
    ] = None,
    name: Name = CANONICAL,
    json: Json = False,
    db: Db = None,
) -> None:
    """Merge a public data set into the canonical graph, as a new snapshot."""
    from graphstore.builders.public import add_public
    from graphstore.storage import locks, snapshots

    # Two additions at once would each start from the same snapshot, and one would be lost.
    with database(db) as store, locks.exclusive(store.beside("additions.lock")):
        graph = snapshots.load(store, snapshots.resolve(store, name))
        _publish(store, name, add_public(graph, data_set, folder), json)


@app.command()
def validate(
    name: Annotated[str, typer.Argument(help="The graph's name, or the start of a snapshot's hash.")] = CANONICAL,
    json: Json = False,
    db: Db = None,
) -> None:
    """Run the nine validations. Exits with 1 if any fails."""
    from graphstore.builders import validations
    from graphstore.storage import snapshots

    with database(db) as store:
        digest = snapshots.resolve(store, name)
        graph = snapshots.load(store, digest)
    results = validations.validate(graph, digest)
    if json:
        show_json([result._asdict() for result in results])
    else:
        marks = ["n/a" if not result.applicable else "pass" if result.passed else "FAIL" for result in results]
        show_table(["result", "check", "detail"], [(m, r.check, r.detail) for m, r in zip(marks, results, strict=True)])
        show(validations.tally(results))
    if not all(result.passed for result in results):
        raise typer.Exit(1)


def _publish(store: Database, name: str, built: Built, json: bool) -> None:
    """Validate, save and report. A graph that fails is saved too, so that it can be looked into."""
    from graphstore.builders import validations
    from graphstore.storage import snapshots

    graph, notes = built
    results = validations.validate(graph)
    snapshots.save(store, name, graph)
    failures = [f"Failed: {result.check}: {result.detail}" for result in results if not result.passed]
    for line in notes + failures:
        say(line)
    counts = {"nodes": len(graph.nodes), "edges": len(graph.edges), "sources": len(graph.sources)}
    if json:
        checks = [result._asdict() for result in results]
        show_json({"name": name, "hash": graph.hash, **counts, "notes": notes, "validations": checks})
    else:
        sizes = ", ".join(f"{count:,} {what}" for what, count in counts.items())
        show(f"{name} ({graph.hash[:12]}): {sizes}. {validations.tally(results)}")
    if failures:
        raise typer.Exit(1)
