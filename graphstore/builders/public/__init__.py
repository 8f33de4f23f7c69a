"""This package merges public data sets into the cognition half with their credit and licence."""

from collections.abc import Callable
from pathlib import Path

from graphstore.builders import Built, is_canonical, names
from graphstore.builders.cluster import Cluster
from graphstore.builders.public import atlas, catalogue, flora, ontologies
from graphstore.errors import InputError
from graphstore.graph import Graph, GraphBuilder
from graphstore.records import COGNITION

# Each takes the set's files by name, and returns notes on what it left out.
READERS: dict[str, Callable[[Cluster, dict[str, Path]], list[str]]] = {
    "cognitive-atlas": atlas.add_atlas,
    "flora": flora.add_replications,
    "mf": ontologies.add_ontology,
    "mfoem": ontologies.add_ontology,
    "nbo": ontologies.add_ontology,
}


def add_public(graph: Graph, name: str, folder: Path | None = None) -> Built:
    """Return the graph with one set merged in, from `folder`, or else from its publisher."""
    published = catalogue.find(name)
    if not is_canonical(graph):
        raise InputError(
            "Public data sets merge only into a graph that `kg graph build` made, and this one was imported."
        )
    if name in held(graph):
        return Built(graph, [f"The graph already holds {name}, so it is unchanged."])
    files = published.in_folder(folder) if folder else published.download()
    builder = GraphBuilder(graph)
    builder.source(name, published.title, url=published.url, licence=published.licence, credit=published.credit)
    notes = READERS[name](Cluster(builder, COGNITION, "public sets", name, name), files)
    names.drop_ambiguous_aliases(builder)
    return Built(builder.build(), [f"{published.title}, under {published.licence}. Credit: {published.credit}", *notes])


def held(graph: Graph) -> list[str]:
    """Return the sets that have been merged into a graph."""
    return [source.key for source in graph.sources if source.key in READERS]
