"""This module writes troubleshooting paths (symptom, check, cause and fix) into a graph, and reads them back."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any, NamedTuple

from graphstore.records import Node, Relation

if TYPE_CHECKING:
    from graphstore.builders.cluster import Cluster
    from graphstore.graph import Graph

STEPS = (
    Relation("calls for the check", "is the check for", ("symptom",), ("check",)),
    Relation("can reveal", "is revealed by", ("check",), ("fault",)),
    Relation("is fixed by", "fixes", ("fault",), ("fix",)),
)
USES = Relation("is done with", "is the tool for", ("check", "fix"), ("binary",))


class TroubleshootingPath(NamedTuple):
    """Each node has a name and a description. The check and the fix also have `attributes["command"]`."""

    symptom: Node
    check: Node
    cause: Node
    fix: Node


def paths(graph: Graph) -> list[TroubleshootingPath]:
    """Return every path that the graph holds, by symptom. An imported graph usually has none."""
    steps: list[dict[int, list[int]]] = [defaultdict(list) for _ in STEPS]
    for relation, tails in zip(STEPS, steps, strict=True):
        if relation in graph.relations:
            for head, _, tail in graph.triples[graph.triples[:, 1] == graph.relations.index(relation)].tolist():
                tails[head].append(tail)
    checks, causes, fixes = steps
    return [
        TroubleshootingPath(*(graph.nodes[node] for node in (symptom, check, cause, fix)))
        for symptom in checks
        for check in checks[symptom]
        for cause in causes[check]
        for fix in fixes[cause]
    ]


def add_path(cluster: Cluster, path: dict[str, Any], cause: str, binaries: dict[str, str], confidence: float) -> None:
    def step(kind: str) -> str:
        command = path[kind].get("command", "")
        attributes = {"command": command} if command else {}
        key = cluster.node(kind, path[kind]["name"], path[kind]["about"], attributes=attributes)
        for program in {part.partition(" ")[0] for part in command.split("; ")} & binaries.keys():
            cluster.edge(key, USES, binaries[program], confidence=confidence)
        return key

    keys = [step("symptom"), step("check"), cause, step("fix")]
    for head, relation, tail in zip(keys, STEPS, keys[1:], strict=False):
        cluster.edge(head, relation, tail, confidence=confidence)
