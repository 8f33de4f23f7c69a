import json
from dataclasses import replace

import numpy as np
import pytest

from graphstore.builders.validations import validate
from graphstore.builders.vocabulary import BY_NAME
from graphstore.graph import GraphBuilder, Relation, Side
from graphstore.records import CONTRADICTS, frozen
from graphstore.storage import snapshots

SOURCED = {"sources": ["editorial"]}
FOR, AGAINST = Side("for", ("rauscher-1993",)), Side("against", ("steele-1999",))


def edge(head, relation, tail, **claim):
    def add(graph):
        builder = GraphBuilder(graph)
        builder.edge(f"concept:{head}", BY_NAME[relation], f"concept:{tail}", **SOURCED | claim)
        return builder.build()

    return add


def node(name, **fields):
    def change(graph):
        nodes = [each._replace(**fields) if each.name == name else each for each in graph.nodes]
        return replace(graph, nodes=nodes)

    return change


def dangling(graph):
    return replace(graph, edges=np.vstack([graph.edges, [0, 0, len(graph.nodes), 0]]))


def orphans(graph):
    builder = GraphBuilder(graph)
    for number in range(len(graph.nodes) // 500 + 1):
        builder.node("construct", f"alone {number}", **SOURCED)
    return builder.build()


def unguarded(graph):
    guardrail = graph.relations.index(BY_NAME["is qualified by"])
    return replace(graph, edges=graph.edges[graph.edges[:, 1] != guardrail])


def failures(graph, digest=None):
    return [result.check for result in validate(graph, digest) if not result.passed]


def test_the_canonical_graph_passes_all_nine(canonical):
    assert [(result.passed, result.applicable) for result in validate(canonical)] == [(True, True)] * 9


@pytest.mark.parametrize(
    ("check", "damage"),
    [
        ("no dangling edges", dangling),
        ("provenance everywhere", node("sleep", sources=())),
        ("provenance everywhere", edge("sleep", "helps", "mood", sources=["unlisted"])),
        ("relations fit their node types", edge("sleep", "measures", "mood")),
        ("orphans at most 0.2%", orphans),
        ("no cycles in hierarchies", edge("long-term memory", "is a kind of", "episodic memory")),
        ("debated claims kept two-sided", node("Mozart effect claim", sides=(FOR,))),
        ("debated claims kept two-sided", node("Mozart effect claim", sides=(AGAINST,))),
        ("debated claims kept two-sided", node("Mozart effect claim", status="established")),
        ("debated claims kept two-sided", node("Mozart effect claim", sides=(FOR, Side("against", ("editorial",))))),
        ("debated claims kept two-sided", edge("sleep", "helps", "mood", status="debated", sides=[FOR])),
        ("lenses never stated as fact", node("musical lens", status="established", sides=())),
        ("lenses never stated as fact", edge("musical lens", CONTRADICTS.name, "general intelligence")),
        ("lenses never stated as fact", node("sleep", lenses=frozen({"visual learner": 1.0}))),
        ("lenses never stated as fact", unguarded),
        ("aliases resolve", node("sleep", aliases=("Mood",))),
        ("aliases resolve", node("sleep", aliases=("???",))),
    ],
)
def test_each_fault_fails_its_own_check_and_no_other(canonical, check, damage):
    assert failures(damage(canonical)) == [check]


def test_a_snapshot_altered_in_the_database_fails_to_round_trip(canonical):
    assert failures(node("sleep", description="Edited.")(canonical), canonical.hash) == ["the snapshot round-trips"]


def test_checks_of_the_canonical_graph_do_not_apply_to_another(kg, db):
    builder = GraphBuilder()
    sourced = {"sources": [builder.source("mine")]}
    builder.edge(
        builder.node("x", "a", **sourced),
        Relation("likes", "is liked by"),
        builder.node("x", "b", **sourced),
        **sourced,
    )
    snapshots.save(db, "mine", builder.build())
    ran = kg("graph", "validate", "mine", "--json")
    results = json.loads(ran.out)
    assert (ran.code, len(results)) == (0, 9)
    assert sum(result["detail"].startswith("not applicable") for result in results) == 4


def test_the_command_exits_with_1_and_names_the_fault(kg, db, canonical):
    snapshots.save(db, "broken", edge("sleep", "measures", "mood")(canonical))
    ran = kg("graph", "validate", "broken")
    assert ran.code == 1
    assert "'sleep' measures 'mood' should start at: task" in ran.out
    assert "8 of 9 validations pass." in ran.out


def test_model_written_text_does_not_count_as_an_outside_source():
    builder, draws_on = GraphBuilder(), BY_NAME["draws on"]
    own, work = builder.source("editorial"), builder.source("work")
    cited = {"a": [own], "b": [own], "c": [own, work]}
    a, b, c = (builder.node("construct", name, half="cognition", sources=cited[name]) for name in cited)
    machine = builder.node("package", "d", half="machine", sources=[work])
    for head, tail, sources in ((a, b, [own]), (b, c, [own]), (a, c, [own]), (c, a, [own, work]), (machine, a, [work])):
        builder.edge(head, draws_on, tail, sources=sources)
    result = validate(builder.build())[1]
    assert list(result.figures.values()) == [2 / 4, 2 / 5, 1 / 3, 1 / 4]
    assert "50.0% of nodes and 40.0% of edges have an outside source" in result.detail
