"""This module reads RDF and OWL. rdflib parses bytes that we hand it, so that it fetches nothing.

Resources become nodes, and literals their names, descriptions, aliases and attributes. "A is a subclass of things with
some p to B" becomes the edge A p B. OWL's other anonymous constructs have no such reading, and are left out.
"""

import json
import logging
import re
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import rdflib
from rdflib import OWL, RDF, RDFS, SKOS, BNode, Literal, URIRef
from rdflib.store import Store
from rdflib.term import Node as Term

from graphstore.errors import InputError
from graphstore.files.assembly import SOURCE, Assembly
from graphstore.files.markup import xml_data
from graphstore.files.options import Options
from graphstore.files.text import read_text
from graphstore.hashing import content_hash

BASE = "file:///"  # Relative names would otherwise depend on where the file lies.
PARSERS = {"rdfxml": "xml", "jsonld": "json-ld"}
NAMES = ("prefLabel", "label", "name", "title")
DESCRIPTIONS = ("IAO_0000115", "definition", "description", "comment")
ALIASES = ("altLabel", "alternateName", "hasExactSynonym", "synonym", "exact_synonym", "IAO_0000118")
USES = {
    literal: use
    for use, literals in (("node name", NAMES), ("node description", DESCRIPTIONS), ("aliases", ALIASES))
    for literal in literals
}
WORDS: dict[Term, str] = {RDF.type: "is an instance of", RDFS.subClassOf: "is a", SKOS.broader: "is narrower than"}
WIKIBASE = rdflib.Namespace("http://wikiba.se/ontology#")
VOCABULARIES = (str(RDF), str(RDFS), str(OWL), str(WIKIBASE))
SCHEMA = ("Property", "Ontology", "Dump")  # A thing whose built-in type ends so is not a node.

Triple = tuple[Term, Term, Term]


def _local(term: Term) -> str:
    return unquote(re.split(r"[#/:]", str(term).rstrip("#/"))[-1]) or str(term)


def _refuse_remote_contexts(path: Path, value: Any) -> None:
    if isinstance(value, dict):
        pending = [value.get("@context"), value.get("@import")]
        for item in pending:
            if isinstance(item, list):
                pending += item
            elif isinstance(item, str):
                raise InputError(f"{path} needs the context {item}, and importing fetches nothing. Paste it inline.")
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _refuse_remote_contexts(path, item)


class _Collector(Store):
    """This class keeps a parser's triples, without the indexes that take most of rdflib's time and memory."""

    context_aware = graph_aware = True

    def __init__(self) -> None:
        super().__init__()
        self.found: set[Triple] = set()

    def add(self, triple: Any, context: Any, quoted: bool = False) -> None:
        self.found.add(triple)

    def add_graph(self, graph: Any) -> None:
        """Named graphs are read as one."""

    remove_graph = add_graph


def parse(path: Path, form: str, options: Options) -> set[Triple]:
    root, data = xml_data(path, options) if form == "rdfxml" else ("", read_text(path, options))
    if root == "Ontology":
        raise ValueError("it is OWL/XML, which is not RDF. Save it from Protégé as RDF/XML or Turtle")
    if form == "jsonld":
        _refuse_remote_contexts(path, json.loads(data))
    store, logger = _Collector(), logging.getLogger("rdflib.term")
    # Left alone, rdflib reads "007" as 7, and logs a traceback for each date that Python cannot hold.
    before = rdflib.NORMALIZE_LITERALS, logger.disabled
    rdflib.NORMALIZE_LITERALS, logger.disabled = False, True
    try:
        with warnings.catch_warnings(action="ignore"):
            rdflib.Dataset(store).parse(data=data, format=PARSERS.get(form, form), publicID=BASE)
    except Exception as error:  # Each of rdflib's parsers raises its own kinds.
        raise ValueError(error) from error
    finally:
        rdflib.NORMALIZE_LITERALS, logger.disabled = before
    return store.found


def _blank_keys(triples: list[Triple]) -> dict[Term, str]:
    """rdflib names blank nodes at random. Name each by what lies within three steps of it instead."""
    triples = [triple for triple in triples if isinstance(triple[0], BNode) or isinstance(triple[2], BNode)]
    keys: dict[Term, str] = {term: "" for triple in triples for term in triple if isinstance(term, BNode)}
    for _ in range(3):
        around = defaultdict(list)
        for subject, predicate, value in triples:
            around[subject].append(f"> {predicate} {keys.get(value, value)}")
            around[value].append(f"< {predicate} {keys.get(subject, subject)}")
        keys = {term: f"_:{content_hash(sorted(around[term]))[:12]}" for term in keys}
    return keys


def add_rdf(name: str, triples: set[Triple], assembly: Assembly) -> None:
    """`name` is what messages call the files that the triples come from."""
    about: dict[Term, dict[Term, list[Term]]] = defaultdict(lambda: defaultdict(list))
    for subject, predicate, value in triples:
        about[subject][predicate].append(value)

    def literals(term: Term) -> dict[str, list[str]]:
        """Return them by the predicate's short name, English and untagged ones first."""
        found: dict[str, list[Literal]] = defaultdict(list)
        for predicate, values in about[term].items():
            found[_local(predicate)] += [value for value in values if isinstance(value, Literal)]
        return {
            name: [v.strip() for v in sorted(values, key=lambda v: ((v.language or "en")[:2] != "en", str(v)))]
            for name, values in found.items()
            if values
        }

    def is_schema(term: Term) -> bool:
        built_in = [_local(kind) for kind in about[term].get(RDF.type, ()) if str(kind).startswith(VOCABULARIES)]
        if isinstance(term, BNode):
            return bool(built_in) or any(p == RDF.first or str(p).startswith(str(OWL)) for p in about[term])
        return any(kind.endswith(SCHEMA) for kind in built_in) or term in predicates

    predicates = {predicate for _, predicate, _ in triples}
    # Wikidata labels a property, and not the predicate that stands for it in a statement.
    properties = {value: subject for subject, predicate, value in triples if predicate == WIKIBASE.directClaim}
    predicates |= {*properties.values()}
    schema = set(filter(is_schema, list(about)))
    # These say where a term was defined or who edits it. As edges they would be the largest hubs.
    annotations = {RDFS.seeAlso, RDFS.isDefinedBy} | {s for s, _, value in triples if value == OWL.AnnotationProperty}
    kept, left_out = [], 0
    for subject, predicate, value in triples:
        if predicate == RDFS.subClassOf and value in schema:
            parts = about[value]
            ends = [*parts.get(OWL.someValuesFrom, ()), *parts.get(OWL.hasValue, ())]
            if ends and isinstance(link := next(iter(parts.get(OWL.onProperty, ())), None), URIRef):
                predicate, value = link, ends[0]
        if predicate in annotations and isinstance(value, URIRef):
            about[subject][predicate].append(value := Literal(str(value)))
        if subject not in schema:
            if value in schema:
                left_out += 1
            else:
                kept.append((subject, predicate, value))

    blanks, nodes, edges = _blank_keys(kept), {subject for subject, _, _ in kept}, []
    for subject, predicate, value in kept:
        if not isinstance(value, Literal) and not (predicate == RDF.type and str(value).startswith(VOCABULARIES)):
            nodes.add(value)
            edges.append((blanks.get(subject, str(subject)), str(predicate), blanks.get(value, str(value))))
    if triples and not edges and assembly.alone:
        raise InputError(f"{name} has only literals, and no edges. Import it together with the file that has them.")
    assembly.add_triples(edges)
    for predicate in {predicate for _, predicate, _ in kept}:
        texts = literals(predicate) or literals(properties.get(predicate, predicate))
        assembly.relation_labels[str(predicate)] = WORDS.get(predicate) or [*_take(texts, NAMES), _local(predicate)][0]
    uses: dict[str, str] = {}
    for term in nodes:
        texts = literals(term)
        uses |= {each: USES.get(each, "attribute") for each in texts}
        label, *other_names = _take(texts, NAMES) or [""]
        aliases, descriptions = other_names + _take(texts, ALIASES), _take(texts, DESCRIPTIONS)
        kinds = [kind for kind in about[term].get(RDF.type, ()) if isinstance(kind, URIRef)]
        own = [kind for kind in kinds if not str(kind).startswith(VOCABULARIES)]
        assembly.listed.node(
            min(([*_take(literals(kind), NAMES), _local(kind)][0] for kind in own or kinds), default=""),
            *(" ".join(label.split()), next(iter(descriptions), "")),
            key=blanks.get(term, str(term)),
            aliases=filter(None, aliases),
            sources=SOURCE,
            attributes={each: "|".join(values) for each, values in texts.items() if any(values)},
        )
    assembly.columns[name] = {"subject": "head", "predicate": "relation", "object": "tail"} | dict(sorted(uses.items()))
    if left_out:
        assembly.notes.append(f"Statements about OWL constructs that are not plain edges were left out: {left_out:,}.")


def _take(texts: dict[str, list[str]], names: tuple[str, ...]) -> list[str]:
    return [text for name in names for text in texts.pop(name, ())]
