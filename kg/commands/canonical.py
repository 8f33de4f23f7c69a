from pathlib import Path
from typing import Annotated

import typer

from kg.options import Db, database
from kg.output import say

app = typer.Typer()


@app.command()
def build(
    root: Annotated[Path, typer.Option(help="The file system to map.")] = Path("/"),
    name: Annotated[str, typer.Option(help="What specs call the graph.")] = "canonical",
    db: Db = None,
) -> None:
    """Map a machine's packages into a snapshot."""
    from graphstore import snapshots
    from graphstore.builders import build_canonical

    graph, notes = build_canonical(root)
    with database(db, create=True) as store:
        snapshots.save(store, name, graph)
    for note in notes:
        say(note)
    say(f"{name} ({graph.hash[:12]}) has {len(graph.nodes):,} nodes and {len(graph.triples):,} edges.")
