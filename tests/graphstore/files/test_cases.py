from pathlib import Path

import pytest

from graphstore.errors import InputError
from graphstore.files.importing import read_graph
from graphstore.files.options import Options
from tests.graphstore.files.reading import CASES, triples, write

LIVES_IN = ("Orla", "lives in", "Fenwick")
FEEDS = ("Mill", "feeds", "Weir")
HEADS_AND_TAILS = {"columns": ("head", "tail", "weight")}


def case(names, **options):
    return read_graph([CASES / name for name in names.split()], Options(**options))


@pytest.mark.parametrize(
    ("names", "options", "sizes", "fact"),
    [
        ("nx_edgelist.txt", {}, (16, 12, 1), ("Orla", "links to", "Fenwick")),
        ("weighted.csv", HEADS_AND_TAILS, (16, 12, 1), ("Abe Lark", "links to", "Marlow")),
        ("source_subject.csv", {}, (3, 2, 1), ("Orla", "teaches", "Pim")),
        ("sif_header.sif", {}, (4, 3, 2), ("C1", "CtD", "D1")),
        ("sifdir", {}, (4, 3, 2), ("velmarin", "CtD", "grey cough")),
        ("gephi_type.csv", {}, (3, 3, 1), ("Orla", "links to", "Pim")),
        ("bench", {}, (4, 5, 2), ("Quill", "knows", "Orla")),
        ("kgx", {}, (4, 3, 2), ("grey cough", "subclass of", "lung trouble")),
        ("kgx.json", {}, (2, 1, 1), ("velmarin", "treats", "grey cough")),
        ("dbpedia.nt", {}, (6, 4, 3), ("Pim Oakes", "member of", "Salt/Pepper")),
        ("dbpedia.nt", {}, (6, 4, 3), ("Orla Venn", "wrote", "Mills: A History")),
        ("towns_underscore.tsv", {}, (14, 10, 1), ("Rua Dell", "lives in", "Upper Lode")),
        ("sparql_labels.csv", {}, (3, 2, 1), LIVES_IN),
        ("pykeen_df.tsv", {}, (3, 2, 1), LIVES_IN),
        ("wikidata.ttl", {}, (2, 1, 1), LIVES_IN),
        ("split_a.nt split_b.nt", {}, (2, 1, 1), ("Orla Venn", "is friends with", "Pim")),
        ("nested_properties.json", {}, (2, 1, 1), LIVES_IN),
        ("lightrag.graphml", {}, (2, 1, 1), ("ORLA", "residence", "FENWICK")),
        ("graphragcsv", {}, (2, 1, 1), ("ORLA", "links to", "FENWICK")),
        ("conceptnet.csv", {}, (3, 2, 2), ("river barge", "is a", "boat")),
        (
            "conceptnet.csv",
            {"columns": ("-", "relation", "head", "tail", "-")},
            (3, 2, 2),
            ("river barge", "is a", "boat"),
        ),
        *[
            (f"multigraph_key.{ending}", options, (2, 2, 2), ("Orla", "was born in", "Fenwick"))
            for ending in ("json", "graphml")
            for options in ({}, {"relation_from": "key"})
        ],
        ("openke", {}, (3, 3, 2), LIVES_IN),
        ("openke/train2id.txt", {}, (3, 3, 2), LIVES_IN),
        ("gephi09.gexf", {}, (2, 2, 2), LIVES_IN),
        ("viz_and_time.gexf", {}, (2, 1, 1), FEEDS),
        ("default_for_all.xml", {}, (2, 1, 1), FEEDS),
        ("composite", {}, (2, 1, 1), FEEDS),
        ("apoc.csv", {}, (3, 2, 2), LIVES_IN),
        ("apoc.json", {}, (2, 1, 1), LIVES_IN),
        ("apoc.graphml", {}, (2, 1, 1), LIVES_IN),
        ("apoc_undeclared_key.graphml", {}, (2, 1, 1), LIVES_IN),
        ("keys_inside.graphml", {}, (2, 1, 1), LIVES_IN),
        ("arrows.json", {}, (2, 1, 1), LIVES_IN),
        ("llamaindex.json", {}, (3, 2, 2), LIVES_IN),
        ("cytoscape.cyjs", {}, (2, 1, 1), LIVES_IN),
        ("primekg.csv", {}, (3, 2, 2), ("velmarin", "target", "ZOR1")),
        *[
            (name, options, (3, 2, 1), LIVES_IN)
            for name in ("small.tsv.gz", "book.xlsx")
            for options in ({}, {"format": "table"})
        ],
        ("relationships.parquet", {}, (3, 2, 1), LIVES_IN),
        ("sparse_no_header.tsv", {}, (17, 12, 2), ("Quill Rook", "rows for", "The Herons")),
        ("stanza_comment.obo", {}, (3, 1, 1), ("rust", "is a", "ore")),
        ("d3_numeric_name.json", {}, (3, 2, 1), ("1904", "links to", "Barges")),
        ("accents.csv", {}, (4, 4, 4), ("n1", "rencontré", "n2")),
    ],
)
def test_a_file_as_its_tool_writes_it_is_read_right(names, options, sizes, fact):
    graph = case(names, **options).graph
    assert (len(graph.nodes), len(graph.edges), len(graph.relations)) == sizes
    assert fact in triples(graph)


@pytest.mark.parametrize(
    ("names", "key", "fields"),
    [
        ("kgx", "X:1", {"kind": "Drug", "aliases": ("VM-9", "velmarine")}),
        (
            "lightrag.graphml",
            '"ORLA"',
            {"name": "ORLA", "kind": "PERSON", "description": "A baker. Lives by the mill."},
        ),
        ("apoc.graphml", "n0", {"kind": "Baker"}),
        ("apoc.csv", "1", {"kind": "Town"}),
        ("primekg.csv", "2", {"kind": "gene/protein", "attributes": {"y_id": "77"}}),
        ("stanza_comment.obo", "A:2", {"name": "Fe {III} oxide"}),
        ("bad_date.nt", "http://example.org/Orla", {"attributes": {"born": "1901-00-00", "code": "007"}}),
    ],
)
def test_a_node_keeps_what_its_file_says_of_it(names, key, fields):
    graph = case(names).graph
    assert {field: getattr(graph.nodes[graph.index[key]], field) for field in fields} == fields


@pytest.mark.parametrize(
    ("names", "message"),
    [("weighted.csv", "--columns head,tail,weight"), ("labels_only.nt", "only literals, and no edges")],
)
def test_a_file_that_gives_no_sure_graph_is_refused(names, message):
    with pytest.raises(InputError, match=message):
        case(names)


def test_a_negated_edge_is_refuted_and_no_fact():
    graph, notes, _ = case("kgx")
    assert [graph.nodes[head].name for head in graph.triples[:, 0]] == ["velmarin", "grey cough"]
    assert notes == ["Edges that are negated or refuted are stored, but never used as facts: 1."]


def test_labels_may_have_their_ids_second():
    write({"numbers.txt": (CASES / "openke/train2id.txt").read_text()})
    options = Options(columns=("head", "tail", "relation"), labels=CASES / "entity2id_nocount.txt")
    for path in (Path("numbers.txt"), CASES / "openke/train2id.txt"):
        assert [node.name for node in read_graph([path], options).graph.nodes] == ["Orla", "Fenwick", "Pim"]


def test_dates_that_python_cannot_hold_are_imported_quietly(kg_process):
    ran = kg_process("graph", "import", CASES / "bad_date.nt", "--name", "t")
    assert (ran.code, ran.err) == (0, "")
