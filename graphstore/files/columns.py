"""This module works out from a table's column names which of them give nodes, and which give edges."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from graphstore.files import layouts
from graphstore.files.layouts import Layout, plain

PAIRS = [tuple(pair.split("/")) for pair in layouts.END_PAIRS.split()]
NUMBERED = [(kind + a, kind + b) for kind in layouts.KINDS.split() for a, b in ("12", "ab")]
RELATION_WORDS = layouts.RELATION_WORDS.split()
RELATION_VARIABLES = ("p", "prop", "property", "predicate", "pred", "rel", "relation", "wd")
VARIABLE = re.compile(
    r"\??(?!(?:pref|preferred|alt|hidden)Label)(\w+?)(Label|Description|AltLabel)"
)  # Wikidata's label service names columns so.

Roles = dict[str, list[int]]  # This gives the columns that may fill each role, the best first.


class NodeColumns(NamedTuple):
    key: list[int]  # Neo4j joins several columns into one id.
    roles: Roles
    others: list[int]  # These are all the columns besides the key. What no role takes becomes an attribute.


class EdgeColumns(NamedTuple):
    head: NodeColumns
    tail: NodeColumns
    roles: Roles
    others: list[int]
    relation: str = ""  # This is the relation of every edge, where a column's name gives it.
    needs_relation: bool = False  # Gephi leaves labels empty, but a triple without its relation is a mistake.


class Plan(NamedTuple):
    layout: Layout
    nodes: NodeColumns | None
    edges: list[EdgeColumns]


def plan(names: Sequence[str]) -> Plan | None:
    """Return how to read a table with these columns, or None if they give neither nodes nor edges."""
    words = ["" if (word := plain(name)) == ":ignore" or name == "-" else word for name in names]
    layout = next((each for each in layouts.LAYOUTS if {*each.marks.split()} <= {*words}), Layout())
    words = ["" if layouts.UNUSED.search(word) else layout.means.get(word, word) for word in words]
    if "~id" in words or "~from" in words:
        words = ["" if word in layouts.DRAWING else word for word in words]
    if edges := _edges(words):
        return Plan(layout, _nodes(words) if layout.mixed else None, [edges])
    if {":id", "~id", "id"}.isdisjoint(words) and (found := _query_result(names, words)):
        return found
    if edges := _edges(_around_the_relation(words)):
        return Plan(layout, None, [edges])
    nodes = _nodes(words)
    return Plan(layout, nodes, []) if nodes else None


def gives_edges(names: Sequence[str]) -> bool:
    found = plan(names)
    return bool(found and found.edges)


def is_header(cells: list[str]) -> bool:
    """Tell whether a row names the columns of an edge table or a node table. Data may hold one such word."""
    found = plan(cells)
    if not found or found.edges or not found.nodes:
        return bool(found)
    key = found.nodes.key[0]
    word, comes_first, described = plain(cells[key]), not any(cells[:key]), len(found.nodes.roles)
    return word in (":id", "~id") or sum((word in ("id", "_id", "nodeid", "entityid"), comes_first, described)) > 1


def has_column_word(cells: Sequence[str]) -> bool:
    """Tell whether a row that is not a known header could still be one."""
    words = [plain(cell) for cell in cells]
    known = {*layouts.EDGE_ROLES["relation"].split(), *(word for pair in PAIRS for word in pair)}
    return not known.isdisjoint(words) or sum(word in layouts.KINDS.split() for word in words) > 1


def _positions(words: Sequence[str], wanted: Iterable[str], among: Iterable[int]) -> list[int]:
    among = list(among)
    return [i for word in wanted for i in among if words[i] == word]


def _roles(words: Sequence[str], roles: Mapping[str, str], among: list[int]) -> Roles:
    return {role: found for role, wanted in roles.items() if (found := _positions(words, wanted.split(), among))}


def _nodes(words: list[str]) -> NodeColumns | None:
    if not (keys := _positions(words, layouts.NODE_KEYS.split(), range(len(words)))):
        return None
    key = [i for i in keys if words[i] == ":id"] or keys[:1]
    others = [i for i, word in enumerate(words) if word and i not in key]
    return NodeColumns(key, _roles(words, layouts.NODE_ROLES, others), others)


def _edges(words: list[str]) -> EdgeColumns | None:
    if not (ends := _ends(words)):
        return None
    taken = {i for end in ends for i in (*end.key, *end.others)}
    others = [i for i, word in enumerate(words) if word and i not in taken]
    roles = _roles(words, layouts.EDGE_ROLES, others)
    return EdgeColumns(*ends, roles, others, needs_relation=any(words[i] in RELATION_WORDS for i in others))


def _ends(words: list[str]) -> tuple[NodeColumns, NodeColumns] | None:
    present = set(words)
    if ":id" in present or ("~id" in present and "~from" not in present):
        return None
    unmatched = [(head, tail) for head, _ in PAIRS for _, tail in PAIRS if {head, tail} <= present]
    for pair in (*PAIRS, *NUMBERED, *unmatched):
        if pair == ("start", "end") and {"id", "name", *pair} <= present:  # A node may have a start and an end.
            return None
        shared = [word.removeprefix(pair[0]) for word in words if word.startswith(pair[0])]
        shared = [suffix for suffix in shared if pair[1] + suffix in present]
        if keys := [suffix for suffix in layouts.END_KEYS if suffix in shared]:
            head, tail = ({suffix or "-": words.index(end + suffix) for suffix in shared} for end in pair)
            return _end(head, keys[0] or "-"), _end(tail, keys[0] or "-")
    return None


def _end(by_suffix: Mapping[str, int], key: str) -> NodeColumns:
    roles = {
        role: [by_suffix[suffix] for suffix in suffixes.split() if suffix in by_suffix and suffix != key]
        for role, suffixes in layouts.END_ROLES.items()
    }
    others = [i for found in roles.values() for i in found]
    return NodeColumns([by_suffix[key]], {role: found for role, found in roles.items() if role and found}, others)


def _around_the_relation(words: list[str]) -> list[str]:
    """In a header such as drug,relation,disease, the ends are whatever stands on either side of the relation."""
    filled = [i for i, word in enumerate(words) if word]
    if len(filled) < 3 or words[filled[1]] not in RELATION_WORDS or words[filled[0]] == "id":
        return words
    return [{filled[0]: "head", filled[2]: "tail"}.get(i, word) for i, word in enumerate(words)]


def _query_result(names: Sequence[str], words: list[str]) -> Plan | None:
    """Read a SPARQL result. Its first variable is the head, and each other one with a label is a tail.

    The relation is a variable such as ?property, or else the tail's own name, as in ?film ?director.
    """
    variables: dict[str, dict[str, int]] = {}
    for i, name in enumerate(names):
        found = VARIABLE.fullmatch(name)
        variable, suffix = (found[1], found[2].lower()) if found else (name.removeprefix("?"), "-")
        if words[i]:
            variables.setdefault(variable, {})[suffix] = i
    labelled = [each for each in variables.values() if "label" in each]
    if len(labelled) < 2 and not any("-" in each for each in labelled):
        return None
    relation = next((variables.pop(name) for name in RELATION_VARIABLES if name in list(variables)[1:]), {})
    ends = {name: _end(each, "-" if "-" in each else "label") for name, each in variables.items() if "label" in each}
    if not ends:
        return None
    (_, head), *tails = ends.items()
    literals = [i for name, each in variables.items() if name not in ends for i in each.values()]
    head, layout = head._replace(others=head.others + literals), Layout("SPARQL", gaps=True)
    if not tails:
        return Plan(layout, head, []) if not relation else None
    said = [relation[suffix] for suffix in ("label", "-") if suffix in relation]
    edges = [EdgeColumns(head, tail, {}, [], name) for name, tail in tails]
    if said:
        edges[0] = edges[0]._replace(roles={"relation": said}, others=said, relation="")
    return Plan(layout, None, edges)
