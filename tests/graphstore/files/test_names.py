from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphstore.files.inverses import inverses
from graphstore.files.names import relation_names
from tests.graphstore.files.reading import read, triples, write


def test_inverses_read_well_and_never_collide():
    assert inverses(["treats", "LOCATION_OF", "hasOwner", "caused_by", "route", "likes"], {"likes": "pleases"}) == {
        "treats": "is treated by",
        "LOCATION_OF": "has location",
        "hasOwner": "is the owner of",
        "caused_by": "causes",
        "route": "route (in reverse)",
        "likes": "pleases",
    }
    names = ["part_of", "partOf", "has part", "x", "X"]
    assert len({*names, *inverses(names, {}).values()}) == 2 * len(names)


@pytest.mark.parametrize(
    ("written", "forwards", "backwards"),
    [
        ("directed_by", "directed by", "directed"),
        ("has_tags", "has tags", "is a tag of"),
        ("in_language", "in language", "is the language of"),
        ("release_year", "release year", "is the release year of"),
        ("parents", "parents", "is a parent of"),
        ("/people/person/place_of_birth", "place of birth", "is the place of birth of"),
        ("people.person.nationality", "nationality", "is the nationality of"),
        ("/r/IsA", "is a", "includes"),
        ("<wasBornIn>", "was born in", "is the birthplace of"),
        ("biolink:interacts_with", "interacts with", "also interacts with"),
        ("_similar_to", "similar to", "is also similar to"),
        ("DRUGBANK::treats::Compound:Disease", "treats", "is treated by"),
        ("negatively_regulates", "negatively regulates", "is negatively regulated by"),
        ("FOUNDED", "founded", "was founded by"),
        ("CtD", "CtD", "CtD (in reverse)"),
        ("RO:0002434", "RO:0002434", "RO:0002434 (in reverse)"),
    ],
)
def test_a_relation_is_worded_in_both_directions(written, forwards, backwards):
    assert read({"g.tsv": f"a\t{written}\tb\n"}).graph.wordings == [forwards, backwards]


@given(
    st.sets(st.text("aB_/.: ", min_size=1, max_size=7) | st.sampled_from(["part of", "partOf", "has part"]), max_size=8)
)
def test_no_two_directions_of_any_relations_share_their_words(keys):
    names = list(relation_names({key: key for key in keys}).values())
    assert len({*names, *inverses(names, {}).values()}) == 2 * len(keys)


def test_relations_that_end_alike_keep_more_of_their_paths():
    names = relation_names({key: key for key in ("/film/film/genre", "/tv/tv_program/genre")})
    assert list(names.values()) == ["film genre", "tv program genre"]


@pytest.mark.parametrize(
    ("written", "name", "aliases"),
    [
        ("Orla_Venn", "Orla Venn", ("Orla_Venn",)),
        ("<Orla_Venn>", "Orla Venn", ("Orla_Venn",)),
        ("<http://example.org/resource/Caf%C3%A9/Bar>", "Café/Bar", ()),
        ("http://example.org/things/AC/DC", "AC/DC", ()),
        ("http://example.org/things/people/Orla", "Orla", ()),
        ("https://example.org/docs/index.html", "https://example.org/docs/index.html", ()),
        ("/c/en/ice_cream/n", "ice cream", ("ice_cream",)),
        ("__init__", "__init__", ()),
        ("std::vector", "std::vector", ()),
        ("GO_0008150", "GO_0008150", ()),
    ],
)
def test_a_node_is_named_as_a_person_would_and_keeps_its_key(written, name, aliases):
    graph = read({"g.tsv": f"{written}\tr\thttp://example.org/things/Pim\n"}).graph
    node = graph.nodes[graph.index[written]]
    assert (node.name, node.aliases) == (name, aliases)


def test_distinct_ids_never_merge():
    keys = ["New York", "New_York", "new york", "<New_York>", "http://a.org/New_York", "http://b.org/New_York"]
    graph = read({"g.tsv": "".join(f"{key}\tis in\tUSA\n" for key in keys)}).graph
    assert (len(graph.edges), {node.key for node in graph.nodes}) == (6, {*keys, "USA"})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.txt", 'Q1\tOrla\nQ2\tFenwick\nQ9\t"unused\n'),
        ("l.txt", "2\nOrla\tQ1\nFenwick\tQ2\n"),
        ("l.csv", "id,type,label\nQ1,baker,Orla\nQ2,town,Fenwick\n"),
        ("l.json", '{"Q1": {"label": "Orla"}, "Q2": "Fenwick"}'),
    ],
)
def test_label_files_name_nodes_and_relations(name, content):
    write({name: content, "r.tsv": "P1\tlives in\n"})
    files = {"g.tsv": "Q1\tP1\tQ2\n"}
    assert ["--labels FILE" in note or "--relation-labels FILE" in note for note in read(files).notes] == [True] * 2
    graph, notes, _ = read(files, labels=Path(name), relation_labels=Path("r.tsv"))
    assert (triples(graph), notes) == ([("Orla", "lives in", "Fenwick")], [])


def test_a_label_file_that_matches_nothing_is_reported():
    write({"l.tsv": "Q7\tOrla\n"})
    assert "l.tsv was not used" in read({"g.tsv": "Q1\tr\tQ2\n"}, labels=Path("l.tsv")).notes[0]


def test_a_wide_query_result_gives_a_relation_for_each_labelled_variable():
    header = "film,filmLabel,director,directorLabel,genre,genreLabel,year\n"
    graph, notes, _ = read({"q.csv": header + "Q1,Reeds,Q2,Orla,Q3,drama,1904\nQ4,Barges,Q2,Orla,,,\n"})
    assert triples(graph) == [
        ("Barges", "director", "Orla"),
        ("Reeds", "director", "Orla"),
        ("Reeds", "genre", "drama"),
    ]
    assert (graph.nodes[0].attributes, notes) == (
        {"year": "1904"},
        ["q.csv: these lines have no genre, and were not used: 3."],
    )


def test_a_query_result_with_a_property_variable_gives_triples():
    rows = "?item\t?itemLabel\t?p\t?pLabel\t?value\t?valueLabel\n"
    rows += '<e/1>\t"Orla"@en\t<p/1>\t"lives in"@en\t<e/2>\t"Lode"@en\n'
    assert triples(read({"q.tsv": rows}).graph) == [("Orla", "lives in", "Lode")]
