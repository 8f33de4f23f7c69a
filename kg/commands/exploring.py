"""`kg graph search`, `show`, `path` and `activate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphstore.records import ESTABLISHED, Claim, Node, Side
from graphstore.storage import snapshots
from kg.options import Db, Json, database
from kg.output import say, show, show_json, show_paragraph, show_table

if TYPE_CHECKING:
    from graphstore.graph import Graph
    from graphstore.queries.activation import Lit
    from graphstore.queries.explorer import Explorer, Link

app = typer.Typer()

InGraph = Annotated[
    str, typer.Option("--graph", "--name", "-g", metavar="NAME", help="Default: the only graph, or else canonical.")
]
NODE = "A node's name, alias or key."


def load(db: Path | None, name: str) -> Graph:
    with database(db) as store:
        return snapshots.load(store, snapshots.resolve(store, name or snapshots.default_name(store)))


def _explorer(db: Path | None, name: str) -> Explorer:
    from graphstore.queries.explorer import Explorer

    return Explorer(load(db, name))


def _brief(node: Node) -> dict[str, Any]:
    return {"key": node.key, "name": node.name, "kind": node.kind}


def _whole(record: Node | Claim) -> dict[str, Any]:
    return record._asdict() | {"sides": [side._asdict() for side in record.sides]}


def _link_json(explorer: Explorer, link: Link) -> dict[str, Any]:
    start, end = (_brief(explorer.graph.nodes[node]) for node in (link.start, link.end))
    relation = explorer.graph.relations[link.relation].name
    facts = {"from": start, "wording": link.wording, "to": end, "relation": relation, "forward": link.forward}
    return facts | _whole(link.claim)


def _remarks(claim: Claim) -> str:
    remarks = [
        claim.status * (claim.status != ESTABLISHED),
        f"confidence {claim.confidence:g}" * (claim.confidence < 1),
    ]
    return ", ".join(filter(None, [*remarks, claim.split, *(f"{k} {v}" for k, v in claim.attributes.items())]))


@app.command()
def search(
    text: Annotated[str, typer.Argument(help="Words, or parts of words, in any letter case.")],
    graph: InGraph = "",
    limit: Annotated[int, typer.Option(min=1, help="The most nodes to print.")] = 20,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Find nodes by name, alias or description."""
    explorer = _explorer(db, graph)
    found = [(explorer.graph.nodes[i], how, int(explorer.degrees[i])) for i, how in explorer.search(text, limit)]
    if as_json:
        show_json([_brief(n) | {"description": n.description, "matched": how, "edges": e} for n, how, e in found])
    elif found:
        show_table(
            ["name", "kind", "edges", "description"],
            ([n.name, n.kind, edges, n.description[:70] + "…" * (len(n.description) > 70)] for n, _, edges in found),
        )
    else:
        say(f"No node matches {text!r}.")


@app.command("show")
def show_(
    name: Annotated[str, typer.Argument(metavar="NODE", help=NODE)],
    graph: InGraph = "",
    limit: Annotated[int, typer.Option(min=1, help="Edges of each relation to print. JSON holds all.")] = 8,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Show a node with its edges, debates and sources."""
    explorer = _explorer(db, graph)
    index, nodes = explorer.find(name), explorer.graph.nodes
    node, links = nodes[index], explorer.neighbours(index)
    cited = explorer.cited_at(index)
    if as_json:
        edges = [_link_json(explorer, link) for link in links]
        show_json(_whole(node) | {"edges": edges, "cited": [source._asdict() for source in cited]})
        return
    show(f"{node.name} ({node.kind}{f', {node.status}' * (node.status != ESTABLISHED)})")
    if node.description:
        show_paragraph(node.description)
    details = {
        "aliases": ", ".join(node.aliases),
        "place": " / ".join(filter(None, [node.half, node.region, node.cluster])),
        "lenses": ", ".join(f"{lens} {weight:g}" for lens, weight in node.lenses.items()),
        "sources": ", ".join(node.sources),
    }
    show_table(["key", node.key], (row for row in (*details.items(), *node.attributes.items()) if row[1]))
    by_wording: dict[str, list[list[str]]] = {}
    for link in links:
        by_wording.setdefault(link.wording, []).append([link.wording, nodes[link.end].name, _remarks(link.claim)])
    for wording, rows in by_wording.items():
        if len(rows) > limit:
            rows[limit:] = [[wording, f"… and {len(rows) - limit:,} more", ""]]
    if links:
        show()
        show_table(["edge", "node", ""], (row for rows in by_wording.values() for row in rows))
    _show_debate(f"{node.name} ({node.status})", node.sides)
    for link in explorer.debates(index):
        _show_debate(f"{node.name} {link.wording} {nodes[link.end].name} ({link.claim.status})", link.claim.sides)
    show()
    for source in cited:
        parts = [source.citation, source.doi and f"doi:{source.doi}", source.url, source.licence, source.credit]
        show_paragraph(f"[{source.key}] {'; '.join(filter(None, parts))}")


def _show_debate(claim: str, sides: tuple[Side, ...]) -> None:
    if sides:
        show(f"\n{claim}")
    for side in sides:
        show_paragraph(f"{side.stance}: {side.note} [{', '.join(side.sources)}]", "  ")


@app.command()
def path(
    start: Annotated[str, typer.Argument(metavar="A", help=NODE)],
    end: Annotated[str, typer.Argument(metavar="B")],
    graph: InGraph = "",
    directed: Annotated[bool, typer.Option("--directed", help="Follow edges only the way that they point.")] = False,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Print a shortest path between two nodes. Exits with 1 if there is none."""
    explorer = _explorer(db, graph)
    steps, nodes = explorer.path(explorer.find(start), explorer.find(end), directed=directed), explorer.graph.nodes
    if as_json:
        show_json(None if steps is None else [_link_json(explorer, step) for step in steps])
    elif steps:
        rows = ([nodes[s.start].name, s.wording, nodes[s.end].name, _remarks(s.claim)] for s in steps)
        show_table(["from", "edge", "to", ""], rows)
    elif steps is not None:
        say(f"{start!r} and {end!r} are the same node.")
    if steps is None:
        say(f"No path leads from {start!r} to {end!r}.")
        raise typer.Exit(1)


@app.command()
def activate(
    text: Annotated[str, typer.Argument(help="A question, or any text that names nodes.")],
    graph: InGraph = "",
    lens: Annotated[str | None, typer.Option(help="Default: the lenses of the nodes that the text names.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most nodes to retrieve.")] = 32,
    hops: Annotated[int, typer.Option(min=1, max=10, help="How far activation spreads.")] = 2,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Retrieve as a mechanism would, and say why each node lit up."""
    from graphstore.queries import activation

    explorer = _explorer(db, graph)
    found, nodes = activation.activate(explorer, text, lens, limit, hops), explorer.graph.nodes

    def described(lit: Lit) -> dict[str, Any]:
        reasons = [{"hop": hop, "amount": amount} | _link_json(explorer, link) for hop, link, amount in lit.reasons]
        numbers = {"activation": lit.activation, "hop": lit.hop, "gain": lit.gain}
        return _brief(nodes[lit.node]) | numbers | {"why": activation.why(explorer, lit), "reasons": reasons}

    if as_json:
        lit, suppressed = ([described(one) for one in group] for group in (found.lit, found.suppressed))
        show_json({"lenses": found.lenses, "nodes": lit, "suppressed": suppressed})
        return
    if found.lenses:
        say(f"Lenses: {', '.join(f'{name} {weight:.2g}' for name, weight in found.lenses.items())}.")
    for heading, group in (("node", found.lit), ("suppressed", found.suppressed)):
        if group:
            rows = ([nodes[n.node].name, f"{n.activation:.3f}", n.hop, activation.why(explorer, n)] for n in group)
            show_table([heading, "activation", "hop", "why"], rows)
