"""The OBO Foundry ontologies MF, MFOEM and NBO: their own classes, and the ones that those hang from.

The rest of what they import (an upper ontology, and much of the Gene Ontology) is left out.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import rdflib
from rdflib import OWL, RDF, RDFS

from graphstore.builders.cluster import Cluster
from graphstore.builders.public.merging import Link, Term, merge, plain
from graphstore.builders.vocabulary import COGNITIVE, KIND_OF, PART_OF
from graphstore.graph import Relation

OBO = rdflib.Namespace("http://purl.obolibrary.org/obo/")
NEIGHBOURS = ("MF:", "NBO:", "GO:")
RELATIONS = {
    "is_a": KIND_OF,
    "BFO:0000050": PART_OF,
    "BFO:0000132": PART_OF,
    "in_response_to": Relation("is a response to", "brings on", COGNITIVE, COGNITIVE),
    "by_means": Relation("is done by means of", "is a means of", COGNITIVE, COGNITIVE),
    "is_about": Relation("concerns", "is the concern of", COGNITIVE, COGNITIVE),
}
HAS_PART = ("BFO:0000117", "MF#hasPart")

Class = tuple[str, Term, list[tuple[str, str]]]  # its id, itself, and each property with its value


def add_ontology(cluster: Cluster, files: dict[str, Path]) -> list[str]:
    [path] = files.values()
    own = f"{cluster.source.upper()}:"
    terms, links = {}, []
    for id_, term, statements in sorted(_obo(path) if path.suffix == ".obo" else _owl(path)):
        terms[id_] = term
        for name, other in statements if id_.startswith(own) else ():
            if name in RELATIONS:
                links.append(Link(id_, RELATIONS[name], other))
            elif name in HAS_PART:
                links.append(Link(other, PART_OF, id_))
    named = {end for link in links for end in (link.head, link.tail) if end.startswith(NEIGHBOURS)}
    return merge(cluster, {id_: term for id_, term in terms.items() if id_.startswith(own) or id_ in named}, links)


def _obo(path: Path) -> Iterator[Class]:
    for stanza in re.split(r"\n(?=\[)", path.read_text(encoding="utf-8")):

        def values(pattern: str, text: str = stanza) -> list[str]:
            return re.findall(f"^{pattern}", text, re.MULTILINE)

        if stanza.startswith("[Term]") and not values("is_obsolete: true"):
            [id_], [name] = values(r"id: (\S+)"), values("name: (.+)")
            about = "".join(values(r'def: "((?:[^"\\]|\\.)*)"')).replace('\\"', '"')
            statements = re.findall(r"^(?:relationship: )?(\S+?):? (\w+:\d+)", stanza, re.MULTILINE)
            yield id_, Term("term", name, about, values(r'synonym: "([^"]*)" EXACT')), statements


def _owl(path: Path) -> Iterator[Class]:
    graph = rdflib.Graph().parse(data=path.read_bytes(), format="xml")

    def texts(subject: rdflib.term.Node, *properties: rdflib.URIRef) -> list[str]:
        return sorted(plain(str(text)) for name in properties for text in graph.objects(subject, name))

    def short(iri: object) -> str:
        return str(iri).rpartition("/")[2].replace("_", ":")

    for subject in graph.subjects(RDF.type, OWL.Class):
        if (labels := texts(subject, RDFS.label)) and not graph.value(subject, OWL.deprecated):
            statements = [
                (short(name), short(graph.value(parent, OWL.someValuesFrom)))
                if (name := graph.value(parent, OWL.onProperty))
                else ("is_a", short(parent))
                for parent in graph.objects(subject, RDFS.subClassOf)
            ]
            about = " ".join(texts(subject, OBO.IAO_0000115))
            yield (
                short(subject),
                Term("term", labels[0], about, texts(subject, OBO.IAO_0000118, OBO.MFOEM_000010)),
                statements,
            )
