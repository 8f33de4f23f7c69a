"""This module adds the model-written part of the graph from data/: cognition, debates, lenses and operations.

A file is one cluster. Under [concepts."NAME"], every key that is not one of FIELDS names a relation and lists its
tails, each as "NAME", or as "NAME @ WORK" when a work in references.toml bears on that very edge.
"""

import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphstore.builders import troubleshooting, vocabulary
from graphstore.builders.cluster import Cluster
from graphstore.builders.machine.survey import binaries_by_name
from graphstore.builders.names import Names
from graphstore.graph import GraphBuilder, Side
from graphstore.records import COGNITION, ESTABLISHED, MACHINE

DATA = Path(__file__).parent / "data"
EDITORIAL = "editorial"
FIELDS = {"kind", "about", "aliases", "source", "status", "evidence", "weights"}
# These are conventions that rank evidence for retrieval, and not measured probabilities.
CITED, UNCHECKED, ANALOGY = 0.9, 0.7, 0.3

Entry = dict[str, Any]


def add_editorial(builder: GraphBuilder) -> None:
    """Add all of it, tied to whichever of the machine's nodes the builder holds."""
    builder.source(EDITORIAL, "Written by a language model for this project, and unchecked.", licence="Apache-2.0")
    for key, work in read("references.toml").items():
        builder.source(key, **work)
    binaries, names = binaries_by_name(builder), Names(builder)
    concepts = list(_concepts(builder))
    lenses: dict[str, dict[str, float]] = defaultdict(dict)
    for _, name, entry in concepts:
        for domain, weight in entry.get("weights", {}).items():
            lenses[domain][name.removesuffix(" lens")] = weight

    for cluster, name, entry in concepts:
        sides = [Side(stance, tuple(works)) for stance, works in entry.get("evidence", {}).items()]
        cited = [entry["source"]] if "source" in entry else [work for side in sides for work in side.sources]
        cluster.node(
            entry["kind"],
            names.claim(name, "concept"),
            entry["about"],
            key=concept(name),
            status=entry.get("status", ESTABLISHED),
            aliases=entry.get("aliases", ()),
            sources=cited,
            sides=sides,
            lenses=lenses[cluster.name],
        )
        _add_edges(cluster, concept(name), entry, binaries)

    for analogy in read("analogies.toml")["analogies"]:
        builder.edge(
            concept(analogy["mind"]),
            vocabulary.ANALOGOUS,
            concept(analogy["machine"]),
            confidence=ANALOGY,
            sources=[EDITORIAL],
            attributes={"analogy": analogy["likeness"]},
        )
    cluster = Cluster(builder, MACHINE, "operations", "troubleshooting", EDITORIAL)
    for path in read("troubleshooting.toml")["paths"]:
        troubleshooting.add_path(cluster, path, concept(path["cause"]), binaries, UNCHECKED)


def concept(name: str) -> str:
    return f"concept:{name}"


def read(file: str | Path) -> Entry:
    return tomllib.loads((DATA / file).read_text(encoding="utf-8"))


def _concepts(builder: GraphBuilder) -> Iterator[tuple[Cluster, str, Entry]]:
    halves = {MACHINE: ["operations/*.toml"], COGNITION: ["cognition/*.toml", "debates.toml", "lenses.toml"]}
    for half, patterns in halves.items():
        for file in sorted(file for pattern in patterns for file in DATA.glob(pattern)):
            data = read(file)
            cluster = Cluster(builder, half, data["region"], data["cluster"], EDITORIAL)
            for name, entry in data["concepts"].items():
                yield cluster, name, entry


def _add_edges(cluster: Cluster, head: str, entry: Entry, binaries: dict[str, str]) -> None:
    for field in entry.keys() - FIELDS:
        relation = vocabulary.BY_NAME[field]
        for written in entry[field]:
            tail, *works = written.split(" @ ")
            if relation not in vocabulary.TIES:
                tail = concept(tail)
            elif (tail := binaries.get(tail.removeprefix("binary:"), tail)) not in cluster.builder.nodes:
                continue
            cluster.edge(head, relation, tail, confidence=CITED if works else UNCHECKED, sources=works)
