import json
from pathlib import Path

import networkx as nx
import pytest
import rdflib
from hypothesis import given
from hypothesis import strategies as st

from graphstore.errors import InputError
from graphstore.files import options as limits
from graphstore.files.exported import export
from graphstore.files.importing import read_graph
from graphstore.files.inverses import inverses
from graphstore.files.options import Options
from graphstore.graph import GraphBuilder, Relation
from graphstore.queries.stats import stats
from tests.graphstore.small_graph import small_graph

DATA = Path(__file__).parents[3] / "shared/data"
TRIPLES = [
    ("007", "works for", "MI6, London"),
    ("NA", "knows", "007"),
    ("Zoë", "knows", "null"),
    ("null", "knows", "NA"),
]
TSV = "".join("\t".join(triple) + "\n" for triple in TRIPLES)
CSV = TSV.replace("MI6, London", '"MI6, London"').replace("\t", ",")
CHAIN = "".join(f"n{i}\tnext\tn{i + 1}\n" for i in range(30))


def read(files, **options):
    for name, content in files.items():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_graph([Path(name) for name in files], Options(**options))


def triples(graph):
    return sorted((edge.head.name, edge.relation.name, edge.tail.name) for edge in graph.each_edge())


SAVED = {
    "comma": CSV,
    "semicolon": TSV.replace("\t", ";"),
    "pipe": TSV.replace("\t", "|"),
    "header": "Subject,Predicate,Object\n" + CSV,
    "header of letters": "h\tr\tt\n" + TSV,
    "header with only a known middle": "Entity,Relation,Entity\n" + CSV,
    "header with an unknown middle": "from,verb,to\n" + CSV,
    "header repeated": "head,relation,tail\n" + CSV.replace("\nNA", "\nhead,relation,tail\nNA"),
    "columns moved": "tail\thead\trelation\n" + "".join(f"{t}\t{h}\t{r}\n" for h, r, t in TRIPLES),
    "pandas index": "\thead\trelation\ttail\n" + "".join(f"{i}\t{row}" for i, row in enumerate(TSV.splitlines(True))),
    "mark and crlf": ("\ufeff" + CSV).replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "utf-16": TSV.encode("utf-16"),
    "excel hint": "sep=;\n" + TSV.replace("\t", ";"),
    "title": "My graph,,\nExported,2027,\n,,\nhead,relation,tail\n" + CSV,
    "comments and gaps": "# people, mostly\n\n" + CSV.replace("\n", ",,\n,,,,\n"),
    "padding": TSV.replace("\t", " \t ").replace(" London", "\xa0London"),
    "empty first column": "".join(f"\t{row}" for row in TSV.splitlines(True)),
    "all quoted": "".join("\t".join(f'"{cell}"' for cell in triple) + "\n" for triple in TRIPLES),
    "reversed and repeated": "".join(TSV.splitlines(True)[::-1]) + TSV.rstrip(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it_gives_the_clean_ones_graph(content):
    graph = read({"saved.csv": content}).graph
    assert triples(graph) == TRIPLES
    assert graph.hash == read({"clean.tsv": TSV}).graph.hash


@pytest.mark.parametrize(
    ("content", "message", "options", "edges"),
    [
        (CSV.encode("cp1252"), "--encoding cp1252", {"encoding": "cp1252"}, 4),
        ("a,b;c,d;e\nf,g;h,i;j\n", "--delimiter comma", {"delimiter": "semicolon"}, 2),
        ("drug\teffect\tdisease\n" + CHAIN, "line 1.*--header or --no-header", {"header": True}, 30),
        ("drug\teffect\tdisease\n" + CHAIN, "line 1.*--header or --no-header", {"header": False}, 31),
        ("a\tr\tb\t0.5\n", "--columns", {"columns": ("head", "relation", "tail", "confidence")}, 1),
        (
            "".join(f"n{i} n{i + 1} next\n" for i in range(12)),
            "second column looks like nodes",
            {"columns": ("head", "tail", "relation")},
            12,
        ),
        ('"Weird Al" Y,plays,polka\n', "line 1.*--no-quotes", {"quotes": False}, 1),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(content, message, options, edges):
    with pytest.raises(InputError, match=message):
        read({"g.csv": content})
    assert len(read({"g.csv": content}, **options).graph.edges) == edges


@pytest.mark.parametrize(
    "rows",
    [
        [('"Weird Al" Y', "plays", "polka"), ("polka", "is", '7" single')],
        [('"open', "r", "b"), ("b", "r", 'shut"')],
        [("source", "feeds", "target"), ("river", "feeds", "sea")],
        [("#python", "tags", "post"), ("post", "tags", "#c")],
    ],
)
def test_labels_that_look_like_syntax_are_kept(rows):
    assert triples(read({"g.tsv": "\n".join(map("\t".join, rows))}).graph) == sorted(rows)


def test_a_known_header_stays_one_when_a_label_repeats_it():
    assert triples(read({"g.csv": "source,target,type\narrow,target,hits\n"}).graph) == [("arrow", "hits", "target")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.tsv", TSV + "a\tb\n", "line 5.*has no tail"),
        ("g.tsv", TSV + "a\t\tb\n", "line 5.*has no relation"),
        ("g.csv", CSV + "a,r,b, c\n", "line 5.*4 cells, not 3"),
        ("g.csv", "from,to,confidence\na,b,85\n", "line 2.*'85' is not from 0 to 1"),
        ("g.csv", "id,name\n1,a\n", "list of nodes"),
        ("g.csv", "", "no rows"),
        ("g.csv", b"PK\x03\x04\0\0\0\0a", "not text"),
        ("g.xlsx", "", "save a workbook as CSV"),
        ("g.graphml", "<graphml><graph>", "as graphml: no element found"),
        ("g.graphml", "<html/>", "starts with <html>"),
        ("g.gml", "graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "undefined target"),
        ("g.json", "[1]", '"nodes" and "edges"'),
        ("g.json", '{"nodes": [], "links": [{"source": "a"}]}', 'no "target"'),
        ("g.json", '{"nodes": [], "links": [{"source": "a", "target": "\\ud800"}]}', "half a character"),
        ("g.ttl", "<a> <b> .", "as turtle"),
        ("g.sif", "a pp b\na pp\n", "line 2.*no target"),
        ("g.obo", "[Term]\nname: x\n", "has no id"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read({name: content})


@pytest.mark.parametrize(
    ("limit", "name"), [("MAX_ROWS", "g.tsv"), ("MAX_TABLE_BYTES", "g.tsv"), ("MAX_OTHER_BYTES", "g.ttl")]
)
def test_too_large_a_file_is_refused_before_it_is_parsed(monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(InputError, match="the limit"):
        read({name: b"\xff not even text\n" * 20})


def test_gephi_tables_keep_parallel_edges_and_their_claims():
    graph = read(
        {
            "edges.csv": "Source;Target;Type;Id;Label;Weight;Confidence;Status\n"
            "1;2;Directed;0;knows;1,0;0,5;Debated\n1;2;Directed;1;knows;1,0;50%;debated\n2;1;Undirected;2;;3;;open\n",
            "nodes.csv": "Id,Label,Category,Aliases\n1,Ann,person,A|Annie\n2,007,,\n3,Alone,,\n",
        }
    ).graph
    assert triples(graph) == [("007", "links to", "Ann"), ("Ann", "knows", "007"), ("Ann", "knows", "007")]
    assert (graph.nodes[0].kind, graph.nodes[0].aliases, len(graph.nodes)) == ("person", ("A", "Annie"), 3)
    assert [(claim.confidence, claim.status, claim.attributes) for claim in graph.claims] == [
        (0.5, "debated", {"Weight": "1,0"}),
        (1, "established", {"Weight": "3", "Status": "open"}),
    ]


def test_neo4j_id_groups_keep_equal_ids_apart():
    files = {
        "people.csv": "id:ID(Person),name,start,end,:LABEL\n1,Ann,1990,2000,Person\n",
        "films.csv": ":ID(Film),title,:LABEL\n1,Heat,Film\n",
        "roles_header.csv": ":START_ID(Person),:END_ID(Film),:TYPE,note:IGNORE\n",
        "roles_part1.csv": "1,1,ACTED_IN,x\n",
    }
    [edge] = read(files).graph.each_edge()
    assert (edge.head.name, edge.relation.name, edge.tail.name, edge.tail.kind) == ("Ann", "ACTED_IN", "Heat", "Film")
    assert (edge.head.attributes, edge.claim.attributes) == ({"start": "1990", "end": "2000"}, {})


def test_a_node_table_keyed_by_name_is_not_taken_for_triples():
    graph = read({"n.csv": "name,type,description\na,drug,A pill\n", "e.csv": "a,treats,b\nb,treats,a\n"}).graph
    assert (len(graph.edges), graph.nodes[0][:4]) == (2, ("a", "a", "drug", "A pill"))


def test_a_folder_keeps_its_splits_and_labels_and_tells_of_leaks(tmp_path):
    files = {"train.txt": "1\tr\t2\n2\ts\t3\n", "dev.tsv": "1\tr\t3\n", "test.txt": "1\tr\t2\n", "README.txt": "Hello"}
    files |= {"entity2text.txt": "1\tWashington, D.C.\n9\tunused\n", "relation2text.txt": "r\tnear\ns\tnear\n"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    graph, notes = read_graph([tmp_path])
    assert stats(graph)["edges_by_split"] == {"train": 2, "valid": 1, "test": 1}
    assert graph.triples[graph.in_split("valid")].tolist() == [[0, 0, 2]]
    assert [node.name for node in graph.nodes] == ["Washington, D.C.", "2", "3"]
    assert [relation.name for relation in graph.relations] == ["near (r)", "near (s)"]
    assert notes == ["Valid or test triples that are also in train: 1."]


@pytest.mark.parametrize("form", ["graphml", "gexf", "gml", "json"])
def test_what_networkx_writes_is_read_with_its_parallel_edges(form):
    peer = nx.MultiDiGraph()
    written = [*TRIPLES, TRIPLES[0], ("007", "hates", "MI6, London")]
    peer.add_edges_from((head, tail, {"relation": relation}) for head, relation, tail in written)
    if form == "json":
        Path("g.json").write_text(json.dumps(nx.node_link_data(peer, edges="links")))
    else:
        getattr(nx, f"write_{form}")(peer, f"g.{form}")
    assert triples(read_graph([Path(f"g.{form}")]).graph) == sorted(written)


def test_graphml_keeps_numbers_as_text_directions_as_written_and_nested_nodes():
    text = """<graphml><key id="name" for="node" attr.type="int"/><graph edgedefault="undirected">
    <node id="a"><data key="name">007</data></node><node id="g"><graph><node id="b"/></graph></node>
    <edge id="e" source="b" target="a"/><edge id="e" source="b" target="a" directed="true"/></graph></graphml>"""
    graph = read({"g.graphml": text}).graph
    assert (triples(graph), len(graph.nodes)) == ([("b", "links to", "007")] * 2, 3)


def test_gml_with_undeclared_parallel_edges_and_d3_with_positions_are_read():
    gml = 'graph [ node [ id 1 label "Zoë" ] node [ id 2 label "b" ]' + " edge [ source 2 target 1 ]" * 2 + " ]"
    d3 = {"nodes": [{"name": "Zoë"}, {"name": "b"}], "links": [{"source": 1, "target": 0}] * 2}
    for files in ({"g.gml": gml}, {"g.json": json.dumps(d3)}):
        assert triples(read(files).graph) == [("b", "links to", "Zoë")] * 2


def test_sif_has_several_targets_and_lone_nodes():
    graph = read({"g.sif": "a pp b c\nd\n"}).graph
    assert (triples(graph), len(graph.nodes)) == ([("a", "pp", "b"), ("a", "pp", "c")], 4)


OBO = """format-version: 1.2
[Term]
id: X:1
name: paw {note="x"} ! a comment
def: "The \\"foot\\"! Soft." [X:9]
synonym: "pad" EXACT []
is_a: X:2 ! limb
relationship: R:1 X:2
[Term]
id: X:2
name: limb
[Term]
id: X:3
is_obsolete: true
[Typedef]
id: R:1
name: part of
"""
OWL = """@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:it a owl:Ontology ; owl:imports :elsewhere .
:R1 a owl:ObjectProperty ; rdfs:label "part of" .
:X1 a owl:Class ; rdfs:label "pad"@de, "paw"@en ; rdfs:comment 'The "foot"! Soft.' ; rdfs:seeAlso :page ;
    rdfs:subClassOf :limb, [ a owl:Restriction ; owl:onProperty :R1 ; owl:someValuesFrom :limb ] .
"""


@pytest.mark.parametrize("files", [{"g.obo": OBO}, {"g.ttl": OWL}], ids=["obo", "owl"])
def test_an_ontology_gives_terms_synonyms_and_a_hierarchy(files):
    graph = read(files).graph
    assert (triples(graph), len(graph.nodes)) == ([("paw", "is a", "limb"), ("paw", "part of", "limb")], 2)
    assert (graph.nodes[0].description, graph.nodes[0].aliases) == ('The "foot"! Soft.', ("pad",))
    assert [(r.inverse, r.hierarchy) for r in graph.relations] == [("includes", True), ("has part", False)]


def test_blank_nodes_get_the_same_keys_every_time():
    files = {"g.ttl": '<a> <lives> [ <city> "Oslo" ], [ <city> "Rome" ] .'}
    first = read(files).graph
    assert (first.hash, len(first.edges)) == (read(files).graph.hash, 2)


@pytest.mark.parametrize("context", ["context.json", [{}, "context.json"], {"@import": "context.json"}])
def test_a_context_named_in_json_ld_is_never_opened(context):
    inline = {"@vocab": "http://example.org/"}
    Path("context.json").write_text(json.dumps({"@context": inline}))
    data = {"@id": "a", "knows": {"@id": "b"}}
    assert triples(read({"g.jsonld": json.dumps({"@context": inline} | data)}).graph) == [("a", "knows", "b")]
    with pytest.raises(InputError, match="fetches nothing"):
        read({"g.jsonld": json.dumps({"@context": inline, "@graph": [{"@context": context} | data]})})


def test_an_external_entity_in_xml_is_never_opened(tmp_path):
    (tmp_path / "other.txt").write_text("from another file")
    start = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
    rdf = f"""{start}<r:RDF xmlns:r="{rdflib.RDF}" xmlns="http://example.org/"><r:Description r:about="a">
    <name>a&e;</name><knows r:resource="b"/></r:Description></r:RDF>"""
    assert triples(read({"g.rdf": rdf}).graph) == [("a", "knows", "b")]
    with pytest.raises(InputError, match="entity"):
        read({"g.graphml": f"{start}<graphml><graph>&e;</graph></graphml>"})


def test_inverses_read_well_and_never_collide():
    assert inverses(["treats", "LOCATION_OF", "hasOwner", "caused_by", "route", "likes"], {"likes": "pleases"}) == {
        "treats": "is treated by",
        "LOCATION_OF": "has location",
        "hasOwner": "is owner of",
        "caused_by": "causes",
        "route": "route (in reverse)",
        "likes": "pleases",
    }
    names = ["part_of", "partOf", "has part", "x", "X"]
    assert len({*names, *inverses(names, {}).values()}) == 2 * len(names)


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
        assert triples(read_graph([path], Options(header=False, quotes=True, delimiter="tab")).graph) == sorted(rows)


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


@pytest.mark.skipif(not DATA.is_dir(), reason="the public test data is not beside the repository")
@pytest.mark.parametrize(
    ("path", "nodes", "edges", "one"),
    [
        ("umls", 135, 6529, ("alga", "is a", "entity")),
        ("graph-files/air-routes", 3749, 57645, ("ATL", "route", "AUS")),
        ("graph-files/air-routes/air-routes-small-latest.graphml", 47, 1390, ("ATL", "route", "AUS")),
        ("graph-files/neo4j-csv", 3, 2, ("1", "testEdge", "2")),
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
