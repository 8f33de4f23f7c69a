"""This module lists what other tools call their columns and attributes.

To read another tool's table, add a name or a `Layout` here.

Names are written as `plain` spells them, and each list has the most certain one first.
"""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

# An edge's head and tail are the first of these pairs that a table has.
END_PAIRS = """:startid/:endid ~from/~to _start/_end _from/_to _src/_dst head/tail subject/object subj/obj sub/obj
source/target source/destination source/dest src/dst src/tgt src/dest from/to start/end"""
# Two columns such as gene1 and gene2 are ends too. A first row that holds these words may be a header.
KINDS = """node entity concept word term item person user author actor character gene protein drug compound chemical
disease company city country movie film paper parent child cause effect"""
# What may follow an end's name, as in head_id, head_label and head_type. Both ends must have it.
END_KEYS = ("id", "nodeid", "entityid", "uri", "iri", "curie", "", "entity", "node", "name", "label", "title", "text")
END_ROLES = {
    "name": "name label title text - entity node",  # "-" is the end's name with nothing after it.
    "kind": "labels type kind category entitytype nodetype",
    "description": "description",
    "aliases": "altlabel aliases",
    "sources": "source",
    "": "identifier",  # This becomes an attribute of the node.
}

# A row is incomplete without one of these, where the table has such a column.
RELATION_WORDS = """:type _type relationlabel relationname predicatelabel predicatename propertylabel predicate relation
relationship relationtype relationshiptype reltype type(r)"""
EDGE_ROLES = {
    "relation": f"~label labele {RELATION_WORDS} edgekind edgelabel relationid rel pred verb metaedge"
    " interaction edgetype edge link property label type kind",
    "keywords": "keywords",  # LightRAG has no relations, but describes each edge by these.
    "key": "key",  # networkx tells parallel edges apart by this, which is often their relation.
    "id": "~id id edgeid",
    "confidence": "confidence",
    "status": "status",
    "negated": "negated",
    "split": "split",
    "sources": "sources source provenance primaryknowledgesource providedby",
}
NODE_KEYS = ":id ~id _id id nodeid entityid key node name entityname"
NODE_ROLES = {
    "name": "name label title preflabel preferredlabel nodename entityname displayname caption lbl code",
    "kind": ":label ~label _labels labelv labels kind entitytype nodetype type category",
    "description": "description desc definition comment",
    "aliases": "aliases alias synonyms synonym exactsynonym altlabel",
    "region": "region",
    "cluster": "cluster community modularityclass",
    "sources": "sources source provenance providedby",
}
# A model's vectors are large and say nothing to a reader, and pandas' row numbers would make every edge distinct.
UNUSED = re.compile(r"embeddings?$|^unnamed:\d+$|^_indexlevel\d+$")
DRAWING = ("x", "y", "z", "viz", "graphics", "labelgraphics", "position", "style", "selected")
PROPERTIES = ("properties", "data", "attributes")  # A JSON record may hold its values one level down, under these.
WORDS = re.compile(r"[^\W\d]{2}([^\W\d]| )+")  # A key like this is a relation, and not a serial number.


class Layout(NamedTuple):
    """This describes a tool's table whose columns do not mean what their names usually do."""

    tool: str = ""
    marks: str = ""  # A table that has all of these columns has this layout.
    means: Mapping[str, str] = {}  # This gives the usual name that a column stands for, or "" for one to leave out.
    mixed: bool = False  # Nodes are listed too, in the rows that have neither a head nor a tail.
    gaps: bool = False  # The tool itself writes incomplete rows, which are left out.
    quoted: bool = False  # Names are wrapped in quotation marks that are not part of them.


def _both(head: str, tail: str, means: Mapping[str, str]) -> dict[str, str]:
    return {end + old: usual + new for end, usual in ((head, "head"), (tail, "tail")) for old, new in means.items()}


LAYOUTS = (
    Layout("", "h r t", {"h": "head", "r": "relation", "t": "tail"}),
    Layout("", "s p o", {"s": "head", "p": "relation", "o": "tail"}),
    Layout("APOC", "_id _start _end", mixed=True),
    Layout("APOC", "type id label startid endid", {"type": ""}, mixed=True),
    # Its x_id is unique only within one source, so x_index is the key.
    Layout(
        "PrimeKG",
        "xname yname displayrelation",
        _both("x", "y", {"index": "id", "id": "identifier", "name": "name", "type": "type", "source": "source"})
        | {"displayrelation": "relationlabel"},
    ),
    # Its relationships name entities by their title, not by their id.
    Layout("GraphRAG", "humanreadableid type", {"id": "uuid", "title": "name"}, gaps=True),
    Layout("GraphRAG", "humanreadableid source target", gaps=True),
    Layout("LightRAG", "~id entitytype", quoted=True),
    Layout("LlamaIndex", "~id label embedding", {"label": "kind"}),
)
# These tables have no header. Each is known by its first row, with tabs between the cells.
HEADERLESS = {re.compile(r"/a/\S*\t/r/"): ("-", "relation", "head", "tail", "-")}  # ConceptNet's assertions

NEO4J = re.compile(r"(.*?)(:(?:ID|START_ID|END_ID|LABEL|TYPE|IGNORE))(?:\((.*)\))?(?:\{.*\})?")
TYPED = re.compile(
    r":(string|int|long|short|byte|float|double|bool|boolean|char|date|datetime|point)(\[\]|\(\w+\))*$", re.I
)


def bare(name: str) -> str:
    """Return a column's name without the type that Neo4j and Gremlin append."""
    return TYPED.sub("", name)


@cache
def plain(name: str) -> str:
    """Return a column's name in lower case, without spaces, inner underscores or most punctuation."""
    found = NEO4J.fullmatch(name)
    name = (found[2] if found else bare(name)).casefold()
    return name if name == "type(r)" else re.sub(r"[^\w:~]|(?<=.)_", "", name)


def id_space(name: str) -> str:
    """Return the prefix for a Neo4j column such as ":ID(Person)", whose ids are unique only within that group."""
    found = NEO4J.fullmatch(name)
    return f"{found[3]}:" if found and found[3] else ""
