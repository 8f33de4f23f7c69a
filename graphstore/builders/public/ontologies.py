"""This module reads the OBO Foundry ontologies MF, MFOEM and NBO: their own classes, and the ones that those hang from.

The rest of what they import (an upper ontology, and much of the Gene Ontology) is left out.
"""

from pathlib import Path

from graphstore.builders.cluster import Cluster
from graphstore.builders.public.merging import Link, Term, merge, plain
from graphstore.builders.vocabulary import COGNITIVE, KIND_OF, PART_OF
from graphstore.files.importing import read_graph
from graphstore.graph import Node, Relation

NEIGHBOURS = ("MF:", "NBO:", "GO:")
RELATIONS = {
    "is a": KIND_OF,
    "BFO:0000050": PART_OF,
    "part of occurrent": PART_OF,
    "in response to": Relation("is a response to", "brings on", COGNITIVE, COGNITIVE),
    "by means": Relation("is done by means of", "is a means of", COGNITIVE, COGNITIVE),
    "is about": Relation("concerns", "is the concern of", COGNITIVE, COGNITIVE),
}
HAS_PART = ("has occurrent part", "has part")
SYNONYM = "MFOEM_000010"  # MFOEM's own annotation


def add_ontology(cluster: Cluster, files: dict[str, Path]) -> list[str]:
    ontology, own = read_graph(list(files.values())).graph, f"{cluster.source.upper()}:"
    links = []
    for head, relation, tail, _ in ontology.each_edge():
        if _id(head).startswith(own) and relation.name in RELATIONS:
            links.append(Link(_id(head), RELATIONS[relation.name], _id(tail)))
        elif _id(head).startswith(own) and relation.name in HAS_PART:
            links.append(Link(_id(tail), PART_OF, _id(head)))
    named = {end for link in links for end in (link.head, link.tail) if end.startswith(NEIGHBOURS)}
    terms = {
        id_: Term("term", node.name, plain(node.description), _aliases(node))
        for node in ontology.nodes
        # A class that the file only refers to has its id for a name.
        if ((id_ := _id(node)).startswith(own) or id_ in named) and not node.key.endswith(node.name)
    }
    return merge(cluster, terms, links)


def _id(node: Node) -> str:
    """Return OBO's short form, MF:0000016, for an IRI too."""
    return node.key.rpartition("/")[2].replace("_", ":")


def _aliases(node: Node) -> list[str]:
    return [*node.aliases, *filter(None, node.attributes.get(SYNONYM, "").split("|"))]
