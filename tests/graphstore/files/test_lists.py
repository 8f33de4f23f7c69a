import gzip
import tarfile
import zipfile
from pathlib import Path

import pyarrow
import pytest
from pyarrow import parquet

from graphstore.errors import InputError
from graphstore.files import options as limits
from graphstore.files.importing import read_graph
from tests.graphstore.files.reading import CHAIN, CSV, TRIPLES, TSV, read, triples, write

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
        ("g.xlsx", "", "as a workbook"),
        ("g.graphml", "<graphml><graph>", "as graphml: no element found"),
        ("g.graphml", "<html/>", "starts with <html>"),
        ("g.gml", "graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "undefined target"),
        ("g.json", "[1]", '"nodes" and "edges"'),
        ("g.json", '{"nodes": [], "links": [{"source": "a"}]}', 'no "target"'),
        ("g.json", '{"nodes": [], "links": [{"source": "a", "target": "\\ud800"}]}', "half a character"),
        ("g.json", '{"nodes": [{"name": "a"}], "links": [{"source": 0, "target": 1}]}', "ends at '1'.*0 to 0"),
        ("g.csv", "_id,_start,_end,_type\n0,,,\n,0,0,\n", "line 3.*has no relation"),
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
    assert (edge.head.name, edge.relation.name, edge.tail.name, edge.tail.kind) == ("Ann", "acted in", "Heat", "Film")
    assert (edge.head.attributes, edge.claim.attributes) == ({"start": "1990", "end": "2000"}, {})


def test_a_node_table_keyed_by_name_is_not_taken_for_triples():
    graph = read({"n.csv": "name,type,description\na,drug,A pill\n", "e.csv": "a,treats,b\nb,treats,a\n"}).graph
    assert (len(graph.edges), graph.nodes[0][:4]) == (2, ("a", "a", "drug", "A pill"))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("protein1 protein2 combined_score\nA B 900\n", [("A", "links to", "B")]),
        ("node1,node2\nnode2,node3\n", [("node1", "links to", "node2"), ("node2", "links to", "node3")]),
        ("drug,relation,disease,score\nA,treats,B,3\n", [("A", "treats", "B")]),
        ("0,1,2\nA,r,B\n", [("A", "r", "B")]),
        ("Unnamed: 0,from,to\n0,A,B\n1,A,B\n", [("A", "links to", "B")]),
        ("source,weight,target\nA,3,B\n", [("A", "links to", "B")]),
        ("a.name,type(r),b.name\nA,KNOWS,B\n", [("A", "knows", "B")]),
        ("Source,Target,Start,End\nA,B,2001,2002\n", [("A", "links to", "B")]),
        ("source,target,key\nA,B,0\nA,B,likes\n", [("A", "likes", "B"), ("A", "links to", "B")]),
        ("% sym unweighted\n% 2 3 3\n1 2\n2 3\n", [("1", "links to", "2"), ("2", "links to", "3")]),
        ("A,age,34\nB,age,41\n", [("A", "age", "34"), ("B", "age", "41")]),
        ("A B {'weight': np.float64(0.5), 'relation': 'is near'}\n", [("A", "is near", "B")]),
        ("New York\tB\t{'relation': 'r'}\n", [("New York", "r", "B")]),
        ("A,B,{'weight': 1, 'label': 'r'}\n", [("A", "r", "B")]),
    ],
)
def test_an_edge_list_is_read_as_it_was_meant(content, expected):
    assert triples(read({"g.txt": content}).graph) == expected


@pytest.mark.parametrize(
    "content", ["A B 0.5\nC D 2\n", "1 2 3\n4 5 6\n", "1,2,0.5\n3,2,0.25\n", "A,B,knows\nB,C,knows\nC,A,likes\n"]
)
def test_tails_never_become_relations(content):
    with pytest.raises(InputError, match="--columns head,tail,weight"):
        read({"g.txt": content})


def test_the_column_between_the_ends_is_the_relation_whether_or_not_the_user_names_it():
    files = {"g.csv": "source,does,target\na,likes,b\n"}
    assert triples(read(files).graph) == triples(read(files, relation_from="does").graph) == [("a", "likes", "b")]


def test_ids_that_each_kind_numbers_on_its_own_do_not_merge():
    header = "head_id,head_name,head_type,relation,tail_id,tail_name,tail_type\n"
    assert triples(read({"g.csv": header + "1,Ann,person,saw,1,Heat,film\n"}).graph) == [("Ann", "saw", "Heat")]
    with pytest.raises(InputError, match=r"'1' is 'Ann' in a\.csv, and 'Heat' in b\.csv"):
        read({"a.csv": "id,name\n1,Ann\n", "b.csv": "id,name\n1,Heat\n", "e.csv": "from,to\n1,1\n"})


def test_edges_may_name_their_ends_by_name_and_describe_them_too():
    files = {
        "e.csv": "source,source_type,target,target_type\nAnn,person,Heat,film\n",
        "n.csv": "id,name\nu1,Ann\nu2,Heat\n",
    }
    assert [node[:3] for node in read(files).graph.nodes] == [("u1", "Ann", "person"), ("u2", "Heat", "film")]


def test_a_label_with_few_values_is_a_kind():
    rows = "".join(f"Ann {i},Person,saw,Film {i},Movie\n" for i in range(6))
    [first, *_] = read({"g.csv": "source,source_label,relation,target,target_label\n" + rows}).graph.each_edge()
    assert (first.head[1:3], first.tail[1:3]) == (("Ann 0", "Person"), ("Film 0", "Movie"))


def test_repeated_edges_count_once_with_the_sources_of_all():
    graph, notes, _ = read({"g.csv": "head,relation,tail,source\na,r,b,y\na,r,b,x\na,r,b,y\nb,r,a,x\n"})
    assert [edge.claim.sources for edge in graph.each_edge()] == [("x", "y"), ("x",)]
    assert (len(graph.claims), notes) == (2, ["Edges that repeat an earlier one count once: 2."])


def test_every_column_and_row_that_is_not_used_is_named():
    header = ",head,relation,tail,weight,embedding\n"
    imported = read({"g.csv": f"My graph\n{header}0,a,r,b,2,0.1\n# checked\n{header}1,b,r,a,3,0.2\n"})
    assert imported.columns == {
        "g.csv": {"head": "head", "relation": "relation", "tail": "tail", "weight": "attribute"}
    }
    assert imported.notes == [
        "g.csv: these columns were not used: column 1, embedding.",
        "g.csv: these lines stand above the table, and were not used: 1.",
        "g.csv: these lines are comments, and were not used: 4.",
        "g.csv: these lines repeat the header, and were not used: 5.",
    ]


def test_a_fault_far_down_a_file_has_its_own_line_number():
    with pytest.raises(InputError, match=r"line 2502: .* has no relation"):
        read({"g.tsv": "head\trelation\ttail\n" + "a\tr\tb\n" * 2500 + "a\t\tb\n" + TSV})


@pytest.mark.parametrize("name", ["g.tsv.gz", "g.graphml.gz", "g.zip", "g.tar.gz", "g.parquet"])
def test_the_limit_counts_bytes_after_decompression(monkeypatch, name):
    write({"g.tsv": (content := b"a\tr\tb\n" * 20_000), name: gzip.compress(content)})
    with zipfile.ZipFile("g.zip", "w", zipfile.ZIP_DEFLATED) as zipped, tarfile.open("g.tar.gz", "w:gz") as tarred:
        zipped.write("g.tsv")
        tarred.add("g.tsv")
    parquet.write_table(pyarrow.table({"head": ["a" * 99_999], "tail": ["b"]}), "g.parquet", compression="zstd")
    monkeypatch.setattr(limits, "MAX_TABLE_BYTES", 50_000)
    monkeypatch.setattr(limits, "MAX_OTHER_BYTES", 50_000)
    assert Path(name).stat().st_size < 5_000
    with pytest.raises(InputError, match="the limit"):
        read_graph([Path(name)])
