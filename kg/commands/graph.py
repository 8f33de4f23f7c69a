import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from graphstore.errors import InputError
from graphstore.files.options import FORMATS, MAX_OTHER_BYTES, MAX_ROWS, MAX_TABLE_BYTES, Options, Progress
from graphstore.storage import snapshots
from jobs.removal import graphs
from jobs.wording import listed, printable
from kg.commands import canonical, exploring
from kg.confirming import GIVE_BACK, confirm
from kg.options import Db, Json, Yes, database, database_path
from kg.output import say, show, show_json, show_table

app = typer.Typer(help="Build, import and look at graphs.")
app.add_typer(canonical.app)
app.add_typer(exploring.app)

GraphName = Annotated[str, typer.Argument(metavar="NAME", help="A graph's name, or the start of a snapshot's hash.")]
SLOW_BYTES = 2_000_000  # a smaller import is over before a progress bar could be read
LISTED = 12


@app.command(
    "import",
    epilog=f"Limits, after decompression: {MAX_ROWS:,} rows or {MAX_TABLE_BYTES // 10**9} GB of tables, "
    f"and {MAX_OTHER_BYTES // 10**6} MB of workbooks or any other format.",
)
def import_(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, folders or archives.")],
    name: Annotated[str, typer.Option(help="What specs call the graph.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show how the files are read, and store nothing.")] = False,
    form: Annotated[
        str | None, typer.Option("--format", help=f"One of {', '.join(FORMATS)}. Default: by the file's ending.")
    ] = None,
    header: Annotated[bool | None, typer.Option(help="Whether a table's first row names its columns.")] = None,
    columns: Annotated[str, typer.Option(help="A table's columns in order: head,relation,tail,… with - to skip.")] = "",
    delimiter: Annotated[str | None, typer.Option(help="A character, or tab, comma, semicolon, pipe or space.")] = None,
    quotes: Annotated[bool | None, typer.Option(help="Whether quotation marks wrap a table's cells.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Default: UTF-8, or what a byte-order mark says.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The one sheet of a workbook to read.")] = None,
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="Nodes' names: an id, a tab, a name.")] = None,
    relation_labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Relations' words: an id, a tab, the words.")
    ] = None,
    name_from: Annotated[str | None, typer.Option(help="The column or attribute that names nodes.")] = None,
    relation_from: Annotated[str | None, typer.Option(help="The column or attribute that names relations.")] = None,
    inverse: Annotated[
        list[str] | None, typer.Option(metavar="RELATION=WORDS", help="How a relation reads backwards. Repeatable.")
    ] = None,
    citation: Annotated[str, typer.Option(help="Where the data comes from.")] = Options.citation,
    licence: Annotated[str, typer.Option(help="The data's licence.")] = "",
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Import a graph from tables, Parquet, workbooks, JSON, GraphML, GEXF, GML, SIF, OBO or RDF."""
    from graphstore.files import preview, storing
    from graphstore.files.importing import read_graph

    snapshots.check_name(name)
    inverses = {relation.strip(): words.strip() for relation, _, words in (i.rpartition("=") for i in inverse or ())}
    if not all([*inverses, *inverses.values()]):
        raise InputError("--inverse takes RELATION=WORDS, as in --inverse 'treats=is treated by'.")
    options = Options(
        format=form,
        encoding=encoding,
        delimiter=delimiter,
        header=header,
        columns=tuple(column.strip() for column in columns.split(",")) if columns else (),
        quotes=quotes,
        sheet=sheet,
        labels=labels,
        relation_labels=relation_labels,
        name_from=name_from,
        relation_from=relation_from,
        inverse=inverses,
        citation=citation,
        licence=licence,
    )
    with _importing(paths) as progress:
        imported = read_graph(paths, options, progress)
        if not dry_run:
            with database(db, create=True) as store:
                storing.store(store, name, imported, progress)
    graph, notes, used = imported
    for note in notes:
        say(note)
    if as_json:
        show_json(storing.report(name, imported, stored=not dry_run))
        return
    sizes = {"node": len(graph.nodes), "edge": len(graph.edges), "relation": len(graph.relations)}
    show(f"{name} ({graph.hash[:12]}): {', '.join(f'{n:,} {word}' + 's' * (n != 1) for word, n in sizes.items())}.")
    for table, uses in used.items():
        show(preview.column_sentence(table, uses))
    for example in preview.examples(graph):
        show(f"  {example['forwards']}  Backwards: {example['backwards']}")
    if unworded := preview.unworded(graph):
        show(
            f"Relations with no natural wording backwards: {len(unworded):,}, such as {unworded[0]!r}. "
            "Give one with --inverse 'RELATION=WORDS'."
        )
    if dry_run:
        show("This was a dry run, so nothing was stored.")


@contextmanager
def _importing(paths: list[Path]) -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    files = (file for path in paths for file in (path.glob("*") if path.is_dir() else [path]))
    slow = sum(file.stat().st_size for file in files if file.is_file()) > SLOW_BYTES
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(file=sys.stderr),
        refresh_per_second=4,
    )
    stages: dict[str, progress.TaskID] = {}

    def report(stage: str, done: int, total: int) -> None:
        if slow:
            bars.start()
            if stage not in stages:
                stages[stage] = bars.add_task(printable(stage))
            bars.update(stages[stage], completed=done, total=total)

    try:
        yield report
    finally:
        if stages:
            bars.stop()


@app.command()
def export(
    name: GraphName,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Ends in .graphml, .json or .tsv.")],
    form: Annotated[str | None, typer.Option("--format", help="graphml, json or tsv, whatever the ending.")] = None,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="In TSV, put no ' before labels that look like formulas.")
    ] = False,
    db: Db = None,
) -> None:
    """Write a graph as GraphML or JSON, which hold all of it, or as TSV triples."""
    from graphstore.files import exported

    if file.resolve() == database_path(db):
        raise InputError(f"{file} is the database. Name another file.")
    for note in exported.export(exploring.load(db, name), file, form, verbatim=verbatim):
        say(note)
    say(f"Wrote {file}.")


@app.command("list")
def list_(as_json: Json = False, db: Db = None) -> None:
    """List the graphs, each with its newest snapshot."""
    rows = []
    if database_path(db).exists():
        with database(db) as store:
            rows = snapshots.listing(store)
    if as_json:
        show_json(rows)
    elif rows:
        show_table(
            ["name", "hash", "nodes", "edges", "relations", "stored"],
            (
                [r["name"], r["hash"][:12], f"{r['nodes']:,}", f"{r['edges']:,}", r["relations"], r["created_at"]]
                for r in rows
            ),
        )
    else:
        say("There are no graphs yet. `kg graph build` makes the canonical one, and `kg graph import` reads yours.")


@app.command()
def remove(name: Annotated[str, typer.Argument(metavar="NAME")], yes: Yes = False, db: Db = None) -> None:
    """Remove a graph. A snapshot that an experiment uses stays."""
    with database(db) as store:
        confirm(f"Remove the graph {name}?", graphs.consequence(store, name), yes)
        users = graphs.remove(store, name)
    say(f"Removed {name}. " + (f"Its snapshot stays, for {listed(users)}." if users else GIVE_BACK))


@app.command()
def stats(name: GraphName = "", as_json: Json = False, db: Db = None) -> None:
    """Count a graph's nodes, edges, sources, clusters and orphans."""
    from graphstore.queries.stats import stats

    def worded(value: object) -> str:
        if isinstance(value, dict):
            value = [f"{key} {count:,}" for key, count in value.items()]
        if isinstance(value, list):
            return ", ".join(value[:LISTED]) + (f", and {len(value) - LISTED:,} more" if len(value) > LISTED else "")
        return f"{value:,}" if isinstance(value, int) else str(value)

    counts = stats(exploring.load(db, name))
    if as_json:
        show_json(counts)
    else:
        first, *rest = ([key.replace("_", " "), worded(value)] for key, value in counts.items() if worded(value))
        show_table(first, rest)


@app.command()
def diff(
    old: Annotated[str, typer.Argument(metavar="A", help="A graph's name, or the start of a snapshot's hash.")],
    new: Annotated[str, typer.Argument(metavar="B")],
    limit: Annotated[int, typer.Option(min=0, help="Lines of each kind to print. JSON holds all.")] = 10,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Show what B adds to A, removes from it and changes."""
    from graphstore.queries.diff import diff

    def worded(key: str | tuple[str, ...]) -> str:
        return key if isinstance(key, str) else "  ".join(key)

    a, b = exploring.load(db, old), exploring.load(db, new)
    parts = diff(a, b)
    if as_json:
        show_json({"a": a.hash, "b": b.hash, "same": a.hash == b.hash} | {p: c._asdict() for p, c in parts.items()})
        return
    if a.hash == b.hash:
        show(f"{old} and {new} are the same snapshot, {a.hash[:12]}.")
        return
    for part, (added, removed, changed) in parts.items():
        show(f"{part}: {len(added):,} added, {len(removed):,} removed, {len(changed):,} changed")
        for sign, keys in (("+", added), ("-", removed)):
            for key in keys[:limit]:
                show(f"  {sign} {worded(key)}")
        for key, fields in changed[:limit]:
            show(f"  ~ {worded(key)}  ({', '.join(fields)})")
