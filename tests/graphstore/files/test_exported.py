import json
from pathlib import Path

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphstore.errors import InputError
from graphstore.files.exported import export
from graphstore.files.importing import read_graph
from graphstore.files.options import Options
from graphstore.graph import GraphBuilder, Relation
from tests.graphstore.files.reading import read, triples
from tests.graphstore.small_graph import small_graph


@pytest.mark.parametrize("form", ["json", "graphml"])
def test_an_export_imports_to_the_same_hash_and_networkx_reads_it(form):
    builder = GraphBuilder(small_graph())
    for _ in range(2):
        builder.edge("package:apt", Relation("is like", "resembles"), builder.node("", " 007 "), parallel=True)
    graph, path = builder.build(), Path(f"g.{form}")
    export(graph, path)
    assert read_graph([path]).graph.hash == graph.hash
    peer = (
        nx.read_graphml(path) if form == "graphml" else nx.node_link_graph(json.loads(path.read_text()), edges="edges")
    )
    assert (len(peer), peer.number_of_edges()) == (len(graph.nodes), len(graph.edges))


labels = st.text("ab 0\"',;=@#\t\n<&é", min_size=1, max_size=5).filter(lambda label: label == label.strip())


@given(st.lists(st.tuples(labels, labels, labels), min_size=1, max_size=6, unique=True), st.randoms())
def test_any_labels_survive_every_export_whose_bytes_ignore_the_order_of_insertion(rows, random):
    def build(rows):
        builder = GraphBuilder()
        for head, relation, tail in rows:
            builder.edge(builder.node("n", head, key=head), Relation(relation, "x"), builder.node("n", tail, key=tail))
        return builder.build()

    for path in map(Path, ("g.tsv", "g.json", "g.graphml")):
        export(build(random.sample(rows, len(rows))), path)
        first = path.read_bytes()
        export(build(rows), path)
        assert path.read_bytes() == first
        options = Options(header=False, quotes=True, delimiter="tab", columns=("head", "relation", "tail"))
        assert triples(read_graph([path], options).graph) == sorted(rows)


def test_tsv_leaves_out_refuted_edges_and_keeps_formulas_as_text():
    assert "left out" in export(small_graph(), Path("g.tsv"))[0]
    assert "learning styles" not in Path("g.tsv").read_text()
    graph = read({"in.tsv": "=1+1\tis\t-2\n"}).graph
    export(graph, Path("g.tsv"))
    assert Path("g.tsv").read_text() == "'=1+1\tis\t-2\n"
    export(graph, Path("g.tsv"), verbatim=True)
    assert Path("g.tsv").read_text() == "=1+1\tis\t-2\n"


def test_a_failed_export_leaves_the_old_file(tmp_path):
    graph = read({"in.tsv": "a\x07\tr\tb\n"}).graph
    Path("g.graphml").write_text("old")
    with pytest.raises(InputError, match="Export JSON"):
        export(graph, Path("g.graphml"))
    assert Path("g.graphml").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["g.graphml", "in.tsv"]
