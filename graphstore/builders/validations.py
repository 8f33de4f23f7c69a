"""This module runs the nine validations. Each lists the faults that it finds, and passes when there are none."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from graphstore.builders import is_canonical
from graphstore.builders.editorial import EDITORIAL
from graphstore.builders.vocabulary import LENS_ON, QUALIFIED_BY
from graphstore.graph import Graph, Ints
from graphstore.hashing import canonical_json
from graphstore.linking import Linker
from graphstore.records import COGNITION, DEBATED, EMPTY, ESTABLISHED, FOR, REFUTED, Claim, Node
from graphstore.storage import snapshots
from graphstore.storage.database import GRAPHS_ONLY, Database

MOST_ORPHANS = 0.002
EXAMPLES = 3
DANGLING = "no dangling edges"


class Result(NamedTuple):
    check: str
    passed: bool
    detail: str
    applicable: bool = True
    figures: Mapping[str, float] = EMPTY


class Finding(NamedTuple):
    faults: list[str]
    summary: str  # what was checked
    applicable: bool = True
    figures: Mapping[str, float] = EMPTY


def validate(graph: Graph, digest: str | None = None) -> list[Result]:
    """`digest` is the hash that the graph was stored under. A check that does not apply passes, and says so."""
    checks: dict[str, Callable[[Graph], Finding]] = {
        DANGLING: _dangling,
        "provenance everywhere": _provenance,
        "relations fit their node types": _types,
        f"orphans at most {MOST_ORPHANS:.1%}": _orphans,
        "no cycles in hierarchies": _cycles,
        "debated claims kept two-sided": _debates,
        "lenses never stated as fact": _lenses,
        "aliases resolve": _aliases,
        "the snapshot round-trips": lambda sound: _round_trip(sound, digest or sound.hash),
    }
    sound = replace(graph, edges=graph.edges[~_dangles(graph)])  # so that the other checks can look edges up
    return [_result(name, check(graph if name == DANGLING else sound)) for name, check in checks.items()]


def tally(results: list[Result]) -> str:
    passes = [result.passed for result in results if result.applicable]
    others = f"; {len(results) - len(passes)} not applicable" if len(passes) < len(results) else ""
    return f"{sum(passes)} of {len(passes)} validations pass{others}."


def _result(check: str, finding: Finding) -> Result:
    faults, summary, applicable, figures = finding
    if not applicable:
        return Result(check, True, f"not applicable: {summary}", applicable=False)
    more = f"; and {len(faults) - EXAMPLES:,} more" if len(faults) > EXAMPLES else ""
    return Result(check, not faults, "; ".join(faults[:EXAMPLES]) + more or summary, figures=figures)


def _said(graph: Graph, rows: Ints) -> list[str]:
    return [f"{head.name!r} {relation.name} {tail.name!r}" for head, relation, tail, _ in graph.each_edge(rows)]


def _dangles(graph: Graph) -> NDArray[np.bool_]:
    counts = np.array([len(graph.nodes), len(graph.relations), len(graph.nodes), len(graph.claims)])
    return np.asarray(((graph.edges < 0) | (graph.edges >= counts)).any(axis=1))


def _dangling(graph: Graph) -> Finding:
    faults = [
        f"edge {row} names a node, relation or claim that is not there" for row in np.flatnonzero(_dangles(graph))
    ]
    return Finding(faults, f"{len(graph.edges):,} edges end at nodes")


def _provenance(graph: Graph) -> Finding:
    known = {source.key for source in graph.sources}

    def sourced(record: Node | Claim) -> bool:
        return bool(record.sources) and known.issuperset(record.sources + _evidence(record))

    unsourced = [i for i, claim in enumerate(graph.claims) if not sourced(claim)]
    faults = [repr(node.name) for node in graph.nodes if not sourced(node)]
    faults += _said(graph, graph.edges[np.isin(graph.edges[:, 3], unsourced)])
    shares = _outside_shares(graph)
    summary = (
        f"every node and edge names a source ({len(known):,} in all); "
        f"{shares['nodes']:.1%} of nodes and {shares['edges']:.1%} of edges have an outside source"
    )
    if "cognition_edges" in shares:
        summary += (
            f" (in the cognition half, {shares['cognition_nodes']:.1%} and {shares['cognition_edges']:.1%}), "
            "and the rest are only model-written"
        )
    figures = {f"{name}_with_outside_source": share for name, share in shares.items()}
    return Finding([f"{fault} lacks a source that the graph lists" for fault in faults], summary, figures=figures)


def _outside_shares(graph: Graph) -> dict[str, float]:
    """Return the shares of nodes and edges that cite anything besides this project's own model-written text."""

    def cite_outside(records: list[Node] | list[Claim]) -> NDArray[np.bool_]:
        return np.array([bool({*each.sources, *_evidence(each)} - {EDITORIAL}) for each in records], dtype=bool)

    nodes, edges = cite_outside(graph.nodes), cite_outside(graph.claims)[graph.edges[:, 3]]
    found = {"nodes": nodes, "edges": edges}
    if (cognitive := np.array([node.half == COGNITION for node in graph.nodes], dtype=bool)).any():
        found |= {"cognition_nodes": nodes[cognitive], "cognition_edges": edges[cognitive[graph.edges[:, 0]]]}
    return {name: float(each.sum() / max(len(each), 1)) for name, each in found.items()}


def _evidence(record: Node | Claim) -> tuple[str, ...]:
    return tuple(source for side in record.sides for source in side.sources)


def _types(graph: Graph) -> Finding:
    typed = [(i, relation) for i, relation in enumerate(graph.relations) if relation.heads or relation.tails]
    if not typed:
        return Finding([], "no relation says which kinds of node it joins", applicable=False)
    kinds = np.array([node.kind for node in graph.nodes])
    faults = []
    for i, relation in typed:
        rows = graph.edges[graph.edges[:, 1] == i]
        for end, allowed, verb in ((0, relation.heads, "start"), (2, relation.tails, "end")):
            wrong = rows[~np.isin(kinds[rows[:, end]], allowed)] if allowed else rows[:0]
            faults += [f"{said} should {verb} at: {', '.join(allowed)}" for said in _said(graph, wrong)]
    return Finding(faults, f"{len(typed):,} relations join only the kinds that they declare")


def _orphans(graph: Graph) -> Finding:
    alone = np.flatnonzero(np.bincount(graph.edges[:, [0, 2]].ravel(), minlength=len(graph.nodes)) == 0)
    share = len(alone) / max(len(graph.nodes), 1)
    summary = f"{len(alone):,} of {len(graph.nodes):,} nodes ({share:.2%}) have no edge"
    return Finding([f"{summary}, such as {graph.nodes[alone[0]].name!r}"] if share > MOST_ORPHANS else [], summary)


def _cycles(graph: Graph) -> Finding:
    hierarchies = [i for i, relation in enumerate(graph.relations) if relation.hierarchy]
    if not hierarchies:
        return Finding([], "no relation is marked as a hierarchy", applicable=False)
    faults = []
    for i in hierarchies:
        tree: nx.DiGraph[int] = nx.DiGraph(graph.triples[graph.triples[:, 1] == i][:, [0, 2]].tolist())
        if not nx.is_directed_acyclic_graph(tree):
            names = [repr(graph.nodes[head].name) for head, *_ in nx.find_cycle(tree)]
            faults.append(f" {graph.relations[i].name} ".join([*names, names[0]]))
    return Finding(faults, f"every hierarchy is acyclic ({len(hierarchies)} in all)")


def _debates(graph: Graph) -> Finding:
    """A debated claim has a source for it and another that doubts it. A refuted one needs only the second."""
    doubted = [i for i, claim in enumerate(graph.claims) if claim.status != ESTABLISHED]
    rows = graph.edges[np.isin(graph.edges[:, 3], doubted)]
    records: list[tuple[str, Node | Claim]] = [(repr(n.name), n) for n in graph.nodes if n.status != ESTABLISHED]
    records += zip(_said(graph, rows), (edge.claim for edge in graph.each_edge(rows)), strict=True)
    flattened = [
        f"{node.name!r} has evidence against it but is stated as established"
        for node in graph.nodes
        if node.status == ESTABLISHED and any(side.stance != FOR for side in node.sides)
    ]
    if not records and not flattened and not is_canonical(graph):
        return Finding([], "nothing is marked as debated or refuted", applicable=False)
    faults = [f"{name} is {record.status} but {lack}" for name, record in records for lack in _lacks(record)]
    claims = [record.status for _, record in records if not (isinstance(record, Node) and record.kind == "lens")]
    return Finding(
        faults + flattened,
        f"{claims.count(DEBATED):,} debated claims have sources on both sides; {claims.count(REFUTED):,} are refuted",
    )


def _lacks(record: Node | Claim) -> Iterator[str]:
    backing, doubting = (
        {source for side in record.sides if (side.stance == FOR) == wanted for source in side.sources} - {EDITORIAL}
        for wanted in (True, False)
    )
    if record.status == DEBATED and not backing:
        yield "cites no work for it"
    if not doubting - backing:
        yield "cites no other work against it"


def _lenses(graph: Graph) -> Finding:
    """Every lens is a debated node that carries a guardrail, and takes part in no factual relation."""
    if not is_canonical(graph):
        return Finding([], "only the canonical graph has Gardner's lenses", applicable=False)
    lenses = {i: node for i, node in enumerate(graph.nodes) if node.kind == "lens"}
    described = {node.key.rpartition(":")[2].removesuffix(" lens") for node in lenses.values()}
    faults = [f"the {name} lens weights nodes but is not described" for name in graph.lenses if name not in described]
    faults += [f"{node.name!r} is stated as established" for node in lenses.values() if node.status == ESTABLISHED]
    rows = graph.edges[np.isin(graph.edges[:, [0, 2]], list(lenses)).any(axis=1)]
    guarded = set()
    for said, edge in zip(_said(graph, rows), graph.each_edge(rows), strict=True):
        if edge.relation.name == QUALIFIED_BY.name:
            guarded.add(edge.head.key)
        elif edge.relation.name != LENS_ON.name:
            faults.append(f"{said} treats a lens as a fact")
    faults += [f"{node.name!r} has no guardrail" for node in lenses.values() if node.key not in guarded]
    return Finding(faults, f"{len(lenses)} lenses are descriptive, and carry their guardrails")


def _aliases(graph: Graph) -> Finding:
    """The linker finds each node by each alias. In the canonical graph it must find no other."""
    linker, strict = Linker(graph), is_canonical(graph)
    faults, count, shared = [], 0, 0
    for i, node in enumerate(graph.nodes):
        for alias in node.aliases:
            found = linker.link(alias.replace('"', " "))
            count, shared = count + 1, shared + (len(found) > 1)
            if i not in found:
                faults.append(f"{alias!r} does not lead to {node.name!r}")
            elif strict and len(found) > 1:
                faults.append(f"{alias!r} leads to {' and '.join(repr(graph.nodes[n].name) for n in found)}")
    return Finding(faults, f"{count:,} aliases lead to their nodes" + (f"; {shared:,} are shared" if shared else ""))


def _round_trip(graph: Graph, digest: str) -> Finding:
    with TemporaryDirectory() as folder, Database(Path(folder) / "copy.sqlite", GRAPHS_ONLY, create=True) as db:
        snapshots.save(db, "copy", graph)
        copies = {
            "as it stands": graph,
            "through a database": snapshots.load(db, graph.hash),
            "through JSON": Graph.from_json(json.loads(canonical_json(graph.to_json()))),
        }
    faults = [f"{how} it is {copy.hash[:12]}, not {digest[:12]}" for how, copy in copies.items() if copy.hash != digest]
    return Finding(faults, f"{digest[:12]} comes back from a database and from JSON")
