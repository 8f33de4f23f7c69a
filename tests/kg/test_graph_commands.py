import json
from pathlib import Path

import pytest

from graphstore.storage import snapshots
from tests.graphstore.small_graph import small_graph


@pytest.fixture
def small(db):
    snapshots.save(db, "canonical", small_graph())


def data(ran):
    assert ran.code == 0, ran.err
    return json.loads(ran.out)


def test_a_graph_is_imported_listed_exported_and_compared(kg):
    assert data(kg("graph", "list", "--json")) == []
    Path("a.csv").write_text("from,verb,to\nNA,treats,007\n007,treats,null\n")
    first = data(kg("graph", "import", "a.csv", "--name", "mine", "--inverse", "treats=yields to", "--json"))
    assert "yields to" in kg("graph", "show", "null").out
    assert kg("graph", "export", "mine", "out.graphml").code == 0
    assert kg("graph", "import", "out.graphml", "--name", "copy").code == 0
    listed = data(kg("graph", "list", "--json"))
    assert [(row["name"], row["hash"], row["edges"]) for row in listed] == [
        ("copy", first["hash"], 2),
        ("mine", first["hash"], 2),
    ]
    assert "same snapshot" in kg("graph", "diff", "mine", "copy").out
    assert "so name one" in kg("graph", "search", "x").err

    Path("a.csv").write_text("NA,treats,007\n007,treats,new\n")
    assert first["hash"][:12] in kg("graph", "import", "a.csv", "--name", "mine").err
    assert data(kg("graph", "diff", first["hash"][:12], "mine", "--json"))["nodes"]["removed"] == ["null"]
    assert "+ 007  treats  new" in kg("graph", "diff", "copy", "mine").out


def test_an_import_ends_with_its_columns_and_sentences_and_a_dry_run_stores_nothing(kg):
    Path("a.csv").write_text("Source,Target,Type,Label,Weight\nOrla_Venn,Fenwick,Directed,LIVES_IN,2\n")
    dry = kg("graph", "import", "a.csv", "--name", "mine", "--dry-run")
    assert dry.out.splitlines()[1:] == [
        "From a.csv: Source as head; Target as tail; Label as relation; Weight as an attribute.",
        '  "Orla Venn" lives in "Fenwick".  Backwards: "Fenwick" is home to "Orla Venn".',
        "This was a dry run, so nothing was stored.",
    ]
    assert dry.err == "a.csv: these columns were not used: Type.\n"
    assert data(kg("graph", "import", "a.csv", "--name", "mine", "--dry-run", "--json"))["stored"] is False
    assert [path.name for path in Path().iterdir()] == ["a.csv"]
    assert kg("graph", "import", "a.csv", "--name", "mine").out.splitlines() == dry.out.splitlines()[:-1]


def test_a_failed_import_changes_nothing_and_makes_no_database(kg, db):
    Path("bad.tsv").write_text("a\tr\tb\n" * 300 + "a\n")
    before = list(db.connection.iterdump())
    for where in (db.path, "new.sqlite"):
        ran = kg("graph", "import", "bad.tsv", "--name", "sample", "--db", where)
        assert (ran.code, ran.out, "line 301" in ran.err) == (2, "", True)
    assert list(db.connection.iterdump()) == before
    assert not Path("new.sqlite").exists()


def test_a_large_import_shows_its_progress_on_stderr(kg, monkeypatch):
    monkeypatch.setattr("kg.commands.graph.SLOW_BYTES", 0)
    Path("[b]a.tsv").write_text("a\tr\tb\n")
    ran = kg("graph", "import", "[b]a.tsv", "--name", "a", "--json")
    assert data(ran)["edges"] == 1
    assert all(word in ran.err for word in ("[b]a.tsv", "Storing", "100%"))


@pytest.mark.usefixtures("small")
def test_the_canonical_graph_can_be_searched_walked_and_activated(kg):
    assert data(kg("graph", "stats", "canonical", "--json"))["debated"] == 1
    assert "concept 5, package 2" in kg("graph", "stats").out
    assert [row["name"] for row in data(kg("graph", "search", "memory", "--json"))] == ["memory", "working memory"]
    assert "The package manager" in kg("graph", "search", "APT").out
    shown = kg("graph", "show", "wm").out
    assert all(text in shown for text in ("debated, confidence 0.5", "against: Did not [two]", "[two] Its replication"))
    assert len(data(kg("graph", "show", "wm", "--json"))["edges"]) == 4
    steps = data(kg("graph", "path", "apt", "wm", "--json"))
    assert [step["wording"] for step in steps] == ["depends on", "is like", "includes"]
    assert kg("graph", "path", "apt", "wm", "--directed").code == 1
    lit = data(kg("graph", "activate", "what is wm?", "--lens", "musical", "--json"))["nodes"]
    assert {node["name"]: node["gain"] for node in lit}["phonological loop"] == 2
    assert "lens ×2" in kg("graph", "activate", "wm", "--lens", "musical").out


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stats", "canonicle"], "Did you mean 'canonical'"),
        (["activate", "nothing known"], "names no node"),
        (["export", "canonical", "g.png"], ".graphml, .json or .tsv"),
        (["export", "canonical", "no/g.json"], "Cannot write"),
        (["export", "canonical", "experiments.sqlite", "--format", "json"], "is the database"),
        (["import", "gone.tsv", "--name", "a"], "No such file"),
        (["import", "gone.tsv", "--name", ""], "cannot name a graph"),
        (["import", "gone.tsv", "--name", "a", "--inverse", "x"], "RELATION=WORDS"),
    ],
)
def test_bad_input_is_told_its_cause(kg, arguments, message):
    ran = kg("graph", *arguments)
    assert (ran.code, message in ran.err) == (2, True), ran.err
