"""RDF and OWL, parsed by rdflib from bytes that we hand it, so that it fetches nothing.

Resources become nodes, and literals their names, descriptions, aliases and attributes. "A is a subclass of things with
some p to B" becomes the edge A p B. OWL's other anonymous constructs have no such reading, and are left out.
"""

import json
import re
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import rdflib
from rdflib import OWL, RDF, RDFS, SKOS, BNode, Literal, URIRef
from rdflib.term import Node as Term

from graphstore.errors import InputError
from graphstore.files.assembly import Assembly
from graphstore.files.options import Dialect
from graphstore.files.text import read_text
from graphstore.hashing import content_hash

BASE = "file:///"  # for relative names, which would otherwise depend on where the file lies
PARSERS = {"rdfxml": "xml", "jsonld": "json-ld"}
NAMES = ("prefLabel", "label", "name", "title")
DESCRIPTIONS = ("IAO_0000115", "definition", "description", "comment")
ALIASES = ("altLabel", "alternateName", "hasExactSynonym", "IAO_0000118")
WORDS: dict[Term, str] = {RDF.type: "is an instance of", RDFS.subClassOf: "is a", SKOS.broader: "is narrower than"}
VOCABULARIES = (str(RDF), str(RDFS), str(OWL))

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


def _parse(path: Path, form: str, encoding: str | None) -> set[Triple]:
    data = (
        path.read_bytes().lstrip() if form == "rdfxml" and not encoding else read_text(path, Dialect(encoding=encoding))
    )
    if form == "jsonld":
        _refuse_remote_contexts(path, json.loads(data))
    dataset = rdflib.Dataset()
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of its own internals
            dataset.parse(data=data, format=PARSERS.get(form, form), publicID=BASE)
    except Exception as error:  # each of rdflib's parsers raises its own kinds
        raise ValueError(error) from error
    return {(subject, predicate, value) for subject, predicate, value, _ in dataset.quads()}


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


def read_rdf(path: Path, form: str, assembly: Assembly) -> None:
    triples = _parse(path, form, assembly.options.encoding)
    about: dict[Term, dict[Term, list[Term]]] = defaultdict(lambda: defaultdict(list))
    for subject, predicate, value in triples:
        about[subject][predicate].append(value)

    def literals(term: Term) -> dict[str, list[str]]:
        """By the predicate's short name, English and untagged ones first."""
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
        return any(kind.endswith("Property") or kind == "Ontology" for kind in built_in)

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

    blanks, nodes = _blank_keys(kept), {subject for subject, _, _ in kept}
    for subject, predicate, value in kept:
        if not isinstance(value, Literal) and not (predicate == RDF.type and str(value).startswith(VOCABULARIES)):
            nodes.add(value)
            assembly.triple(blanks.get(subject, str(subject)), str(predicate), blanks.get(value, str(value)))
    for predicate in {predicate for _, predicate, _ in kept}:
        label = _take(literals(predicate), NAMES)[:1] or [_local(predicate)]
        assembly.relation_labels[str(predicate)] = WORDS.get(predicate, label[0])
    for term in nodes:
        texts, key = literals(term), blanks.get(term, str(term))
        name, *other_names = _take(texts, NAMES) or [blanks.get(term) or _local(term)]
        aliases = other_names + _take(texts, ALIASES)
        written = {
            "name": name,
            "description": next(iter(_take(texts, DESCRIPTIONS)), ""),
            "kind": min((_local(k) for k in about[term].get(RDF.type, ()) if isinstance(k, URIRef)), default=""),
        }
        assembly.node(key, {label: "|".join(values) for label, values in sorted(texts.items())} | written, aliases)
    if left_out:
        assembly.notes.append(f"Statements about OWL constructs that are not plain edges were left out: {left_out:,}.")


def _take(texts: dict[str, list[str]], names: tuple[str, ...]) -> list[str]:
    return [text for name in names for text in texts.pop(name, ())]
