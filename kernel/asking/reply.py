"""What a finished run says to a typed question, as plain data. This module is quick to import."""

from typing import Literal, TypedDict

Lacks = Literal["node", "relation", "path"]
CORRUPTED = "corrupted"  # the status of an edge that an arm's control made up


class ScoredNode(TypedDict):
    name: str
    score: float


class Position(TypedDict):
    """One side of a debate."""

    stance: str
    note: str
    sources: list[str]


class CitedEdge(TypedDict):
    """An edge in the direction that the path takes it, which may be by its inverse's words."""

    head: str
    relation: str
    tail: str
    head_key: str
    tail_key: str
    status: str  # established, debated or corrupted
    sources: list[str]  # keys of the reply's `sources`
    sides: list[Position]


class Support(TypedDict):
    """What stands behind one answer."""

    name: str
    paths: list[list[CitedEdge]]  # one from each node that the question asks about
    debated: bool  # whether any of their edges is


class Citation(TypedDict):
    citation: str
    url: str
    doi: str


class Reply(TypedDict):
    question: str
    answers: list[str]  # all of them, and none if it abstained
    abstained: bool
    lacks: Lacks | None
    reason: str  # why it abstained, in words
    suggestions: list[str]  # names of nodes that the question may have misspelt
    support: list[Support]  # for each of `answers`
    sources: dict[str, Citation]
    answer: str  # what the model itself says
    answer_without_graph: str
    linked: list[str]
    ranked_by: str
    nodes: list[ScoredNode]
    path: list[list[str]]  # to `answer`
