import json
import sqlite3
from hashlib import sha256

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphstore.errors import InputError
from graphstore.graph import Graph, GraphBuilder, Relation, row_order
from graphstore.hashing import content_hash
from graphstore.storage import snapshots
from tests.graphstore.small_graph import IMPROVES, LIKE, small_graph

names, few = st.sampled_from("abc"), st.lists(st.sampled_from("abxy"), max_size=2)
nodes = st.fixed_dictionaries(
    {
        "key": names,
        "kind": names,
        "name": names,
        "description": st.text("xy", max_size=2),
        "aliases": few,
        "sources": few,
        "status": st.sampled_from(["established", "debated"]),
        "lenses": st.dictionaries(names, st.sampled_from([0, 0.5, 1])),
        "attributes": st.dictionaries(names, names),
    }
)
edges = st.fixed_dictionaries(
    {
        "head": names,
        "relation": st.sampled_from([IMPROVES, LIKE]),
        "tail": names,
        "confidence": st.sampled_from([1, 1.0, 0.5]),
        "sources": few,
        "attributes": st.dictionaries(names, names, max_size=2),
    }
)


@given(st.lists(nodes | edges, max_size=20), st.randoms())
def test_the_order_of_insertion_never_shows(additions, random):
    def build():
        builder = GraphBuilder()
        for addition in additions:
            (builder.node if "key" in addition else builder.edge)(**addition)
        for key in "abc":
            builder.node("a", "a", key=key)
        return builder.build()

    first = build()
    random.shuffle(additions)
    assert build().hash == first.hash == GraphBuilder(first).build().hash


def test_a_repeat_merges_its_sources_and_a_parallel_edge_stays():
    builder, says = GraphBuilder(), Relation("says", "hears")
    a, b = builder.node("thing", "a"), builder.node("thing", "b")
    builder.edge(a, says, b, sources=["y"])
    builder.edge(a, says, b, sources=["x"])
    assert [edge.claim.sources for edge in builder.build().each_edge()] == [("x", "y")]
    builder.edge(a, says, b, sources=["x", "y"], parallel=True)
    builder.edge(a, says, b, confidence=0.5)
    assert len(GraphBuilder(builder.build()).build().edges) == 3


@pytest.mark.parametrize("graph", [small_graph(), GraphBuilder().build()], ids=["small", "empty"])
def test_the_hash_is_that_of_the_whole_json_however_it_is_cut_into_pieces(monkeypatch, graph):
    monkeypatch.setattr("graphstore.graph.PIECE", 3)
    edges = sha256(graph.edges.astype("<i8").tobytes()).hexdigest()
    assert graph.hash == content_hash([graph.nodes, graph.relations, edges, graph.claims, graph.sources])


@pytest.mark.parametrize("largest", [3, 2**40])
def test_rows_are_sorted_whether_or_not_they_pack_into_one_number(largest):
    rows = np.random.default_rng(0).integers(largest, size=(50, 4))
    assert rows[row_order(rows)].tolist() == sorted(rows.tolist())


def test_refuted_edges_are_stored_but_are_not_triples():
    graph = small_graph()
    styles = graph.index["claim:learning styles"]
    assert styles in graph.edges[:, 0]
    assert styles not in graph.triples[:, [0, 2]]


@pytest.mark.parametrize("graph", [small_graph(), GraphBuilder().build()], ids=["small", "empty"])
def test_a_graph_survives_json_and_the_database(db, graph):
    snapshots.save(db, "g", graph)
    for copy in (Graph.from_json(json.loads(json.dumps(graph.to_json()))), snapshots.load(db, graph.hash)):
        assert (copy.hash, copy.nodes) == (graph.hash, graph.nodes)
        assert list(copy.each_edge()) == list(graph.each_edge())


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE nodes SET name = 'x'",
        "DELETE FROM edges",
        "INSERT INTO edges VALUES (1, 9999, 0, 0, 0, 0)",
        "UPDATE claims SET confidence = 0",
        "UPDATE snapshots SET published = 0",
    ],
)
def test_a_published_snapshot_refuses_changes(db, change):
    with pytest.raises(sqlite3.IntegrityError, match="never changes"), db.write() as sql:
        sql.execute(change)


def test_an_interrupted_save_is_never_seen_and_leaves_nothing(db, monkeypatch):
    graph, before = small_graph(), list(db.connection.iterdump())
    monkeypatch.setattr(snapshots, "CHUNK", 3)

    def interrupt(done, total):
        with pytest.raises(InputError):
            snapshots.load(db, graph.hash)
        if done > total - 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        snapshots.save(db, "sample", graph, interrupt)
    assert list(db.connection.iterdump()) == before


def test_what_a_killed_save_left_is_cleared_by_the_next(db):
    graph = small_graph()
    with db.write() as sql:
        sql.execute("INSERT INTO snapshots (id, hash, nodes, edges, relations) VALUES (9, ?, 8, 8, 5)", [graph.hash])
        sql.execute("INSERT INTO edges VALUES (9, 0, 0, 0, 0, 0)")
    snapshots.save(db, "g", graph)
    assert snapshots.load(db, graph.hash).hash == graph.hash


def test_an_older_snapshot_is_still_found_by_its_hash(db):
    old = snapshots.resolve(db, "sample")
    snapshots.save(db, "sample", small_graph())
    assert snapshots.resolve(db, "sample") == small_graph().hash
    assert snapshots.resolve(db, old[:12]) == old
