import tarfile
from pathlib import Path

import pyarrow
import pytest
from pyarrow import parquet

from graphstore.errors import InputError
from graphstore.files.importing import read_graph
from graphstore.files.options import Options
from graphstore.queries.stats import stats
from tests.graphstore.files.reading import CASES, DATA, TRIPLES, TSV, triples, write


def test_a_folder_keeps_its_splits_and_labels_and_tells_of_leaks(tmp_path):
    files = {"train.txt": "1\tr\t2\n2\ts\t3\n", "dev.tsv": "1\tr\t3\n", "test.txt": "1\tr\t2\n", "README.txt": "Hello"}
    files |= {"entity2text.txt": "1\tWashington, D.C.\n9\tunused\n", "relation2text.txt": "r\tnear\ns\tnear\n"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    graph, notes, _ = read_graph([tmp_path])
    assert stats(graph)["edges_by_split"] == {"train": 2, "valid": 1, "test": 1}
    assert graph.triples[graph.in_split("valid")].tolist() == [[0, 0, 2]]
    assert [node.name for node in graph.nodes] == ["Washington, D.C.", "2", "3"]
    assert [relation.name for relation in graph.relations] == ["near (r)", "near (s)"]
    assert notes == [
        f"{tmp_path}: these were not read: README.txt.",
        f"{tmp_path}/entity2text.txt has no label for 2 of the 3 ids.",
        "Most nodes are named by bare ids, such as '2', which mean nothing to a language model. "
        "Give --labels FILE with an id and a name on each line, or --name-from COLUMN.",
        "Valid or test triples that are also in train: 1.",
    ]


def test_an_openke_benchmark_is_named_through_its_ids_and_then_their_texts():
    files = {
        "train2id.txt": "1\n0 1 0\n",
        "test2id.txt": "1\n1 0 0\n",
        "test2id_all.txt": "1\n0\t1 0 0\n",
        "1-n.txt": "0\n",
    }
    files |= {"entity2id.txt": "2\n/m/01\t0\n/m/02\t1\n", "relation2id.txt": "1\n/people/person/place_of_birth\t0\n"}
    write({f"b/{name}": content for name, content in files.items()} | {"names.tsv": "/m/01\tOrla\n/m/02\tFenwick\n"})
    graph, notes, _ = read_graph([Path("b")], Options(labels=Path("names.tsv")))
    assert triples(graph) == [("Fenwick", "place of birth", "Orla"), ("Orla", "place of birth", "Fenwick")]
    assert (graph.nodes[0].aliases, stats(graph)["edges_by_split"]) == (("/m/01",), {"test": 1, "train": 1})
    assert "b: these were not read: 1-n.txt, test2id_all.txt." in notes


def test_graphrags_output_folder_gives_its_entities_and_relationships():
    tables = {
        "entities": {"id": ["u1", "u2", "u3"], "human_readable_id": [0, 1, 2], "title": ["ORLA", "FENWICK", None]}
        | {"type": ["PERSON", "GEO", ""], "description": ["A baker", "", ""], "text_unit_ids": [["t1", "t2"], [], []]},
        "relationships": {
            "id": ["r1"],
            "human_readable_id": [0],
            "source": ["ORLA"],
            "target": ["FENWICK"],
            "weight": [2.0],
        },
        "text_units": {"id": ["t1"], "text": ["Orla lives in Fenwick."]},
        "covariates": {"id": ["c1"], "subject_id": ["ORLA"], "object_id": ["NONE"]},
    }
    write({"output/stats.json": "{}"})
    for name, table in tables.items():
        parquet.write_table(pyarrow.table(table), f"output/{name}.parquet")
    graph, notes, _ = read_graph([Path("output")])
    assert [node[1:4] for node in graph.nodes] == [("FENWICK", "GEO", ""), ("ORLA", "PERSON", "A baker")]
    assert (triples(graph), graph.claims[0].attributes["weight"]) == ([("ORLA", "links to", "FENWICK")], "2")
    assert notes[:2] == [
        "output/entities.parquet: these rows have no title, and were not used: 3.",
        "output: these were not read: covariates.parquet, stats.json, text_units.parquet.",
    ]


def test_an_archive_is_read_as_a_folder_and_named_as_the_user_named_it():
    with tarfile.open("kgx.tar.gz", "w:gz") as archive:
        archive.add(CASES / "kgx", "release")
    imported = read_graph([Path("kgx.tar.gz")])
    assert imported.graph.hash == read_graph([CASES / "kgx"]).graph.hash
    assert list(imported.columns) == ["kgx.tar.gz/edges.tsv", "kgx.tar.gz/nodes.tsv"]


def test_json_that_is_no_graph_is_left_out_of_a_folder_and_named():
    write(
        {
            "f/edges.json": '[{"source": "a", "target": "b"}]',
            "f/config.json": '{"name": "run 1"}',
            "f/pom.xml": "<project/>",
        }
    )
    graph, notes, _ = read_graph([Path("f")])
    assert (len(graph.nodes), notes[0]) == (2, "f: these were not read: config.json, pom.xml.")


def test_a_folder_with_several_text_files_names_them_and_stops():
    write({"f/kb.txt": TSV, "f/README.txt": "Hello"})
    assert triples(read_graph([Path("f")]).graph) == TRIPLES
    write({"f/questions.txt": "who?\tNA\tpath\n"})
    with pytest.raises(InputError, match=r"kb\.txt, questions\.txt"):
        read_graph([Path("f")])


def test_a_workbook_gives_its_sheets_of_nodes_and_edges_and_names_the_others():
    graph, notes, _ = read_graph([CASES / "sheets.xlsx"])
    assert triples(graph) == [("Orla", "born on", "1901-02-03"), ("Orla", "lives in", "Fenwick")]
    assert "these sheets were not read: Notes." in notes[0]
    assert len(read_graph([CASES / "sheets.xlsx"], Options(sheet="Edges")).columns) == 1


@pytest.mark.skipif(not DATA.is_dir(), reason="the public test data is not beside the repository")
@pytest.mark.parametrize(
    ("path", "nodes", "edges", "one"),
    [
        ("metaqa/kb.txt", 43234, 133582, ("Memory", "starred actors", "Billy Zane")),
        ("pathquestion/2H-kb.txt", 1056, 1211, ("lothair of france", "parents", "gerberga of saxony")),
        ("pathquestion/3H-kb.txt", 1836, 2839, ("joan crawford", "spouse", "phillip terry")),
        ("umls", 135, 6529, ("alga", "is a", "entity")),
        ("graph-files/air-routes", 3749, 57645, ("ATL", "route", "AUS")),
        ("graph-files/air-routes/air-routes-small-latest.graphml", 47, 1390, ("ATL", "route", "AUS")),
        ("graph-files/neo4j-csv", 3, 2, ("1", "test edge", "2")),
        ("graph-files/sif", 330, 359, ("YKR026C", "pp", "YGL122C")),
        ("graph-files/yed-graphml/Login.graphml", 4, 9, None),
        ("graph-files/turtle", 40, 58, None),
        ("nbo", 986, 1083, ("body part movement", "is a", "kinesthetic behavior")),
    ],
)
def test_public_samples_import_whole(path, nodes, edges, one):
    graph = read_graph([DATA / path]).graph
    assert (len(graph.nodes), len(graph.edges)) == (nodes, edges)
    assert one is None or one in triples(graph)
