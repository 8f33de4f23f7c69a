import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphstore.errors import InputError
from graphstore.graph import GraphBuilder
from graphstore.queries.diff import diff
from graphstore.queries.explorer import Explorer
from graphstore.queries.stats import stats
from tests.graphstore.small_graph import IMPROVES, LIKE, small_graph


@pytest.fixture
def explorer():
    return Explorer(small_graph())


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("MEMORY", [("memory", "name"), ("working memory", "part")]),
        ("wm", [("working memory", "alias")]),
        ("c++", [("libstdc++6", "start")]),
        ("manager package", [("apt", "description")]),
        ('" OR *', []),
    ],
)
def test_search_puts_the_closest_first(explorer, text, found):
    assert [(explorer.graph.nodes[node].name, how) for node, how in explorer.search(text)] == found


def test_a_shared_name_asks_for_the_key_and_a_part_offers_the_whole():
    builder = GraphBuilder(small_graph())
    builder.node("binary", "apt")
    explorer = Explorer(builder.build())
    with pytest.raises(InputError, match="'binary:apt', 'package:apt'"):
        explorer.find("apt")
    with pytest.raises(InputError, match="closest are 'digit span'"):
        explorer.find("digit")
    assert explorer.graph.nodes[explorer.find("binary:apt")].kind == "binary"


def test_neighbours_are_worded_from_the_node_and_debates_keep_their_sources(explorer):
    memory, nodes = explorer.find("memory"), explorer.graph.nodes
    assert [(link.wording, nodes[link.end].name) for link in explorer.neighbours(memory)] == [
        ("is improved by", "learning styles"),
        ("includes", "working memory"),
        ("is likened to", "libstdc++6"),
    ]
    [debate] = explorer.debates(explorer.find("wm"))
    cited = {side.stance: explorer.cited(side.sources)[0].citation for side in debate.claim.sides}
    assert cited == {"for": "A study", "against": "Its replication"}
    assert explorer.regions["memory"]["stores"][0] == explorer.find("wm")


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.booleans()), min_size=6), st.booleans())
def test_a_path_is_as_short_as_networkx_finds_over_the_edges_that_stand(edges, directed):
    builder, peer = GraphBuilder(), nx.empty_graph(8, nx.DiGraph if directed else nx.Graph)
    keys = [builder.node("n", str(i)) for i in range(8)]
    for head, tail, stands in edges:
        builder.edge(keys[head], LIKE, keys[tail], status="established" if stands else "refuted")
    peer.add_edges_from((head, tail) for head, tail, stands in edges if stands)
    explorer, lengths = Explorer(builder.build()), nx.shortest_path_length(peer, 0)
    for end in range(8):
        path = explorer.path(0, end, directed=directed)
        assert (None if path is None else len(path)) == lengths.get(end)
        if path:
            assert [step.start for step in path] + [end] == [0] + [step.end for step in path]


def test_stats_count_what_is_there():
    builder = GraphBuilder(small_graph())
    builder.node("concept", "alone")
    counts = stats(builder.build())
    expected = {"nodes": 9, "edges": 8, "relations": 5, "sources": 3, "clusters": 2, "orphans": 1}
    expected |= {"debated": 1, "refuted": 2, "contradictions": 1, "nodes_by_half": {"cognition": 6, "machine": 2}}
    assert {key: counts[key] for key in expected} == expected


def test_a_diff_names_what_was_added_removed_and_changed():
    builder = GraphBuilder(small_graph())
    builder.edges = {edge: sources for edge, sources in builder.edges.items() if edge[1] not in (LIKE, IMPROVES)}
    builder.edge("package:libstdc++6", LIKE, "concept:memory", sources=["one"], attributes={"analogy": "yes"})
    builder.edge(builder.node("a", "new"), LIKE, builder.node("package", "apt", aliases=["apt-get"]))
    changes = diff(small_graph(), builder.build())
    assert changes["nodes"] == (["a:new"], [], [("package:apt", ["aliases"])])
    assert changes["edges"].added == [("a:new", "is like", "package:apt")]
    assert [relation for _, relation, _ in changes["edges"].removed] == ["improves", "improves"]
    assert changes["edges"].changed == [(("package:libstdc++6", "is like", "concept:memory"), ["confidence"])]
    assert changes["relations"].removed == ["improves"]
