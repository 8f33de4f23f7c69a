"""What the columns and attributes of other tools mean. Each role lists its names, the most certain first."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

ENDS = {
    "head": ":startid ~from head subject source from src start headid sourceid subjectid fromid startid headentity"
    " sourcenode startnode fromnodeid node1 entity1 subj",
    "tail": ":endid ~to tail object target to dst end tailid targetid objectid toid endid tailentity"
    " targetnode endnode tonodeid node2 entity2 obj dest destination",
}
EDGE_ROLES = {
    "relation": ":type ~label labele relation predicate relationship relationtype relationshiptype relationid rel pred"
    " interaction edgetype edge link property label type kind",
    "id": "~id id edgeid",
    "confidence": "confidence",
    "status": "status",
    "split": "split",
    "sources": "sources source provenance",
}
NODE_ID = {"id": ":id ~id id nodeid key node name"}
NODE_ROLES = {
    "name": "name label title code",
    "kind": ":label ~label labelv kind type category",
    "description": "description desc definition comment",
    "aliases": "aliases alias synonyms",
    "region": "region",
    "cluster": "cluster community modularityclass",
    "sources": "sources source provenance",
}
NEO4J = re.compile(r"(.*?)(:(?:ID|START_ID|END_ID|LABEL|TYPE|IGNORE))(?:\((.*)\))?(?:\{.*\})?")
TYPED = re.compile(
    r":(string|int|long|short|byte|float|double|bool|boolean|char|date|datetime|point)(\[\]|\(\w+\))*$", re.I
)


def bare(name: str) -> str:
    """Without the type that Neo4j and Gremlin append."""
    return TYPED.sub("", name)


@cache
def plain(name: str) -> str:
    """As the lists above spell it."""
    found = NEO4J.fullmatch(name)
    return re.sub(r"[^\w:~]|_", "", (found[2] if found else bare(name)).casefold())


def id_space(name: str) -> str:
    """The prefix for a Neo4j column such as ":ID(Person)", whose ids are unique only within that group."""
    found = NEO4J.fullmatch(name)
    return f"{found[3]}:" if found and found[3] else ""


def candidates(names: Sequence[str], roles: Mapping[str, str]) -> dict[str, list[int]]:
    """For each role that some name can play, the positions of those names, the best first."""
    plains = [plain(name) for name in names]
    found = {role: [plains.index(w) for w in words.split() if w in plains] for role, words in roles.items()}
    return {role: positions for role, positions in found.items() if positions}
