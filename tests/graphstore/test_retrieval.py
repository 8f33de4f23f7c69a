from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphstore import spreading
from graphstore.controls import CONTROLS, check_applies
from graphstore.errors import InputError
from graphstore.graph import GraphBuilder, Relation
from graphstore.linking import Linker
from graphstore.queries.activation import activate, why
from graphstore.queries.explorer import Explorer
from graphstore.spreading import DECAY, SpreadingActivation
from tests.graphstore.small_graph import IMPROVES, KIND_OF, LIKE, small_graph
from tests.samples import sample_graph


def lit(text, graph=None, **options):
    graph = graph or small_graph()
    evidence = SpreadingActivation(graph).retrieve(Linker(graph).link(text), **options)
    return {graph.nodes[n].name: a for n, a in zip(evidence.nodes, evidence.activation, strict=True)}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Is WORKING Memory small?", ["working memory"]),
        ("why does libstdc++6, or apt, fail.", ["libstdc++6", "apt"]),
        ("the c++ library and wm", ["libstdc++6", "working memory"]),
        ('does memory need "apt"', ["apt"]),
        ('does memory need "wm"', ["working memory"]),
        ("libstdc++ and aptitude", []),
    ],
)
def test_linking_takes_quotes_then_the_longest_name_or_alias(text, names):
    graph = small_graph()
    assert [graph.nodes[node].name for node in Linker(graph).link(text)] == names


def test_a_quoted_exact_name_pulls_in_no_alias_and_no_other_case():
    builder = GraphBuilder()
    for name, aliases in {"make": [], "gmake": ["make"], "Make": [], "C": [], "C#": []}.items():
        builder.node("package", name, key=name, aliases=aliases)
    graph = builder.build()
    assert Linker(graph).link('"make"') == [graph.index["make"]]
    assert len(Linker(graph).link("make")) == 3
    assert Linker(graph).link("in c#, say") == [graph.index["C#"]]


triples = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 2), st.integers(0, 7)), min_size=1, unique=True)


@given(triples)
def test_activation_is_shared_per_relation_and_every_edge_among_the_nodes_comes_along(edges):
    builder, around = GraphBuilder(), defaultdict(lambda: defaultdict(list))
    for h, r, t in edges:
        builder.edge(builder.node("n", str(h)), Relation(str(r), f"~{r}"), builder.node("n", str(t)))
        around[h][r].append(t)
        around[t][~r].append(h)
    seed, expected = edges[0][0], Counter()
    frontier = {seed: 1.0}
    for _ in range(2):
        reached = Counter()
        for node, energy in frontier.items():
            for ends in around[node].values():
                for end in ends:
                    reached[end] += DECAY * energy / len(around[node]) / len(ends)
        expected.update(frontier := reached)
    expected[seed] = 1
    graph = builder.build()
    evidence = SpreadingActivation(graph).retrieve([graph.index[f"n:{seed}"]])
    nodes = [int(graph.nodes[node].name) for node in evidence.nodes]
    assert dict(zip(nodes, evidence.activation, strict=True)) == pytest.approx(dict(expected))
    found = [(nodes[h], int(graph.relations[r].name), nodes[t]) for h, r, t in evidence.edges]
    assert sorted(found) == sorted(edge for edge in edges if edge[0] in nodes and edge[2] in nodes)


def test_a_hub_does_not_swamp_a_quiet_relation():
    builder = GraphBuilder()
    start, hub, near, far = (builder.node("n", name) for name in ("start", "hub", "near", "zfar"))
    builder.edge(start, KIND_OF, hub)
    builder.edge(start, LIKE, near)
    builder.edge(near, IMPROVES, far)
    for i in range(500):
        builder.edge(builder.node("n", f"leaf{i}"), KIND_OF, hub)
    assert list(lit("start", builder.build(), limit=4)) == ["start", "hub", "near", "zfar"]


def test_confidence_scales_what_an_edge_carries():
    assert lit("libstdc++6", hops=1) == pytest.approx({"libstdc++6": 1, "apt": 0.4, "memory": 0.1})


def test_a_refuted_edge_carries_nothing():
    assert lit("learning styles") == {"learning styles": 1}
    assert "learning styles" not in lit("memory")


def test_a_chosen_lens_replaces_the_linked_nodes_own():
    own, musical = lit("wm", hops=1), lit("wm", hops=1, lens="musical")
    assert own["digit span"] == pytest.approx(1.5 * own["phonological loop"])
    assert musical["phonological loop"] == pytest.approx(2 * musical["digit span"])
    with pytest.raises(InputError, match="Did you mean 'musical'"):
        lit("wm", lens="music")


def test_a_contradicted_node_is_held_back_and_says_why():
    explorer = Explorer(small_graph())
    found = activate(explorer, "brain training")
    assert "digit span" not in lit("brain training")
    [held] = found.suppressed
    assert explorer.graph.nodes[held.node].name == "digit span"
    assert why(explorer, held) == "brain training → contradicts (-0.4); working memory → includes (+0.027)"


@pytest.mark.parametrize("lens", [None, "musical"])
def test_the_explanation_adds_up_to_what_a_mechanism_retrieves(lens):
    explorer = Explorer(small_graph())
    found = activate(explorer, "wm", lens)
    assert {explorer.graph.nodes[n.node].name: n.activation for n in found.lit} == pytest.approx(lit("wm", lens=lens))
    for node in found.lit[1:]:
        assert sum(reason.amount for reason in node.reasons) == pytest.approx(node.activation)
        assert {reason.link.end for reason in node.reasons} == {node.node}


def test_nothing_linked_retrieves_nothing():
    for graph in (small_graph(), GraphBuilder().build()):
        evidence = SpreadingActivation(graph).retrieve([])
        assert (len(evidence.nodes), evidence.edges.shape) == (0, (0, 3))


@pytest.mark.parametrize("name", [name for name, control in CONTROLS.items() if control.graph])
def test_a_control_keeps_indices_and_revives_no_refuted_edge(name):
    graph = small_graph()
    changed = CONTROLS[name].graph(graph, np.random.default_rng(0))
    assert (changed.index, changed.relations) == (graph.index, graph.relations)
    assert graph.index["claim:learning styles"] not in changed.triples[:, [0, 2]]
    assert changed.hash != graph.hash


def test_halves_and_lenses_can_be_taken_away():
    def controlled(name):
        return CONTROLS[name].graph(small_graph(), np.random.default_rng(0))

    assert list(lit("apt", controlled("machine-only"))) == ["apt", "libstdc++6"]
    assert list(lit("apt", controlled("cognition-only"))) == ["apt"]
    assert "libstdc++6" not in lit("memory", controlled("cognition-only"))
    plain = lit("wm", controlled("no-lenses"), hops=1)
    assert plain["digit span"] == plain["phonological loop"]


@pytest.mark.parametrize("name", ["machine-only", "cognition-only", "no-lenses"])
def test_a_control_that_the_graph_cannot_support_is_refused(name):
    check_applies(name, small_graph())
    with pytest.raises(InputError, match="needs a graph with"):
        check_applies(name, sample_graph())


@pytest.mark.parametrize("limit", [2, 32, 500])
def test_a_crowd_of_nodes_is_summed_to_the_same_evidence_as_a_few(monkeypatch, limit):
    for graph in (sample_graph(), small_graph()):
        retriever, found = SpreadingActivation(graph), []
        for crowd in (0, 10**9):
            monkeypatch.setattr(spreading, "CROWD", crowd)
            found.append([retriever.retrieve([node, 0], limit, hops=3) for node in range(1, len(graph.nodes), 2)])
        np.testing.assert_equal(*found)
