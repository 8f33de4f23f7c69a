"""This module merges a vocabulary into the graph.

A term joins the concept of the same name, and keeps the graph valid.
"""

import html
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import networkx as nx

from graphstore.builders.cluster import Cluster
from graphstore.builders.editorial import EDITORIAL
from graphstore.builders.names import Names, words
from graphstore.graph import Claim, Relation
from graphstore.records import COGNITION

ALIKE = {"trait": "construct", "effect": "construct", "condition": "construct", "term": "construct"}
TAG = re.compile(r"</?(br|p|i|b|em|sub|sup|scp|a|span|italic)\b[^<>]*>", re.IGNORECASE)


class Term(NamedTuple):
    kind: str
    name: str
    description: str = ""
    aliases: Sequence[str] = ()


class Link(NamedTuple):
    head: str  # the set's own id of a term
    relation: Relation
    tail: str
    confidence: float = 1.0
    sources: tuple[str, ...] = ()


def plain(text: str) -> str:
    """Return text without the HTML that web forms left in it."""
    return " ".join(TAG.sub(" ", html.unescape(html.unescape(text))).split())


def merge(cluster: Cluster, terms: dict[str, Term], links: Iterable[Link]) -> list[str]:
    """Add the terms and links, and return a note on what was left out."""
    builder = cluster.builder
    keys = _keys(cluster, terms)
    kinds = {key: builder.nodes[key].kind if key in builder.nodes else terms[id_].kind for id_, key in keys.items()}
    left_out: Counter[str] = Counter()
    fitting = []
    for link in links:
        head, tail = keys.get(link.head), keys.get(link.tail)
        if head is None or tail is None:
            left_out["links to entries outside the set"] += 1
        elif head == tail:
            left_out["links from a concept to itself"] += 1
        elif kinds[head] not in link.relation.heads or kinds[tail] not in link.relation.tails:
            left_out["links between the wrong kinds of entry"] += 1
        else:
            fitting.append(link._replace(head=head, tail=tail))
    kept = _acyclic(cluster, fitting)
    left_out["links on a cycle of a hierarchy"] = len(fitting) - len(kept)

    linked = {end for link in kept for end in (link.head, link.tail)}
    names, joined = Names(builder), 0
    taken = {words(alias) for node in builder.nodes.values() for alias in node.aliases}
    for id_, term in terms.items():
        if node := builder.nodes.get(key := keys[id_]):
            joined += cluster.source not in node.sources
            builder.node(node.kind, node.name, key=key, sources=[cluster.source], attributes={cluster.source: id_})
        elif key in linked:
            cluster.node(
                term.kind,
                names.claim(term.name, term.kind, id_),
                term.description,
                key=key,
                aliases=[alias for alias in term.aliases if words(alias) not in taken],
                attributes={cluster.source: id_},
            )
        else:
            left_out["entries with no link"] += 1

    present = {(head, relation, tail): claim for head, relation, tail, claim, _ in builder.edges}
    for link in sorted(kept, key=lambda link: link.confidence):
        # The same statement again adds its source to the first, and makes no parallel edge.
        claim = present.setdefault(link[:3], Claim(link.confidence))
        cluster.edge(*link[:3], confidence=claim.confidence, sources=link.sources)
    dropped = ", ".join(f"{count:,} {what}" for what, count in sorted(left_out.items()) if count)
    return [f"{joined:,} entries joined a concept of the same name. Left out: {dropped or 'nothing'}."]


def _keys(cluster: Cluster, terms: dict[str, Term]) -> dict[str, str]:
    """Return each term's node. Only the core's aliases count as the same name: the sets' own are often loose."""
    nodes = [node for node in cluster.builder.nodes.values() if node.half == COGNITION]
    said = [(node, alias) for node in nodes if EDITORIAL in node.sources for alias in node.aliases]
    said += [(node, node.name) for node in nodes]
    known = {(ALIKE.get(node.kind, node.kind), words(name)): node.key for node, name in said}
    return {
        id_: known.setdefault((ALIKE.get(term.kind, term.kind), words(term.name)), f"{cluster.source}:{id_}")
        for id_, term in terms.items()
    }


def _acyclic(cluster: Cluster, links: list[Link]) -> list[Link]:
    """Leave out the new links of any cycle. Nothing says which of them is the wrong one, so none is kept."""
    component: dict[Relation, dict[str, int]] = {}
    for relation in {link.relation for link in links if link.relation.hierarchy}:
        pairs = [(edge[0], edge[2]) for edge in (*cluster.builder.edges, *links) if edge[1] == relation]
        groups = nx.strongly_connected_components(nx.DiGraph(pairs))
        component[relation] = {key: i for i, group in enumerate(groups) for key in group}
    return [link for link in links if not (of := component.get(link.relation)) or of[link.head] != of[link.tail]]
