import io
import json
import re
import sys

import pytest

from graphstore.graph import GraphBuilder, Relation
from graphstore.linking import Linker
from graphstore.spelling import Speller
from graphstore.storage import snapshots
from kernel.asking.support import Citing
from kernel.tasks.mixed import derived
from tests.asking.conftest import cited_graph, later_graph

OTTER = '"otter" eats what?'


def test_every_answer_comes_with_its_path_its_sources_and_any_debate(bench, kg):
    reply = json.loads(kg("ask", "tiny", "core", OTTER, "--json").out)
    assert reply == bench.load("tiny", "core").ask(OTTER)
    assert (sorted(reply["answers"]), reply["abstained"], reply["lacks"]) == (
        ["crayfish", "heron", "trout"],
        False,
        None,
    )
    assert reply["path"] == [["otter", "eats", reply["answer"]]] == [["otter", "eats", reply["answers"][0]]]
    edges = {each["name"]: (each["debated"], each["paths"][0][0]["sources"]) for each in reply["support"]}
    assert edges == {"trout": (False, ["survey"]), "crayfish": (False, ["note", "survey"]), "heron": (True, [])}
    assert reply["sources"]["survey"] == {"citation": "A survey", "url": "", "doi": "10.0/x"}
    shown = kg("ask", "tiny", "core", OTTER).out
    assert "otter —eats→ heron (debated)" in shown
    [note] = re.findall(r"against: Seen only once (\[\d\])", shown)
    [survey] = re.findall(r"otter —eats→ trout (\[\d\])", shown)
    assert (f"{note} A [b]note" in shown, f"{survey} A survey doi:10.0/x" in shown) == (True, True)


def test_it_says_what_the_graph_lacks_and_suggests_a_misspelt_name(bench):
    run = bench.load("tiny", "core")
    for question, lacks, reason, suggestions in [
        ('"otetr" eats what?', "node", "no node called 'otetr'", ["otter"]),
        ("crayfsh feeds what?", "node", "no node", ["crayfish"]),
        ('"platypus" eats what in the river?', "node", "no node called 'platypus'", []),
        ('"otter" owns what?', "path", "otter —owns→ ?", []),
        ("Thanks for telling us about the otter, it was a help.", "relation", "relations of otter are: eats.", []),
    ]:
        reply = run.ask(question)
        assert (reply["abstained"], reply["lacks"], reply["suggestions"]) == (True, lacks, suggestions), question
        assert (reply["answers"], reply["answer"], reply["path"]) == ([], "unknown", [])
        assert reason in reply["reason"]
    assert not bench.load("tiny", "base").ask("What is two and two?")["abstained"]


def test_the_channel_opens_only_on_text_that_asks_something(bench):
    run = bench.load("tiny", "core")
    prose = run.perplexity(["Last week an otter eats its way past the mill.", "Thanks for the otter: it was a help."])[
        "names_a_node"
    ]
    assert prose["run"] == pytest.approx(prose["base"], rel=1e-4)
    asking = run.perplexity(['Question: "heron" owns what? Answer: river and so on again'])["names_a_node"]
    assert asking["run"] != pytest.approx(asking["base"], rel=0.05)


def test_an_edge_that_a_control_made_up_is_marked_and_cites_nothing():
    graph = cited_graph()
    step = graph.index["thing:trout"], graph.wordings.index("eats"), graph.index["thing:otter"]
    [support], sources = Citing(graph, graph).support({"otter": [[step]]})
    assert (support["paths"][0][0]["status"], sources) == ("corrupted", {})


def test_another_snapshot_counts_at_once_and_is_pointed_out(bench, kg):
    assert kg("ask", "tiny", "core", OTTER).err == ""
    with bench.db as db:
        snapshots.save(db, "sample", later_graph(without="owns"))
    frozen = kg("ask", "tiny", "core", OTTER, "--json")
    assert ("--graph sample" in frozen.err, len(json.loads(frozen.out)["answers"])) == (True, 3)
    with pytest.warns(UserWarning, match="'admires'"):
        run = bench.load("tiny", "core", graph="sample")
    for question, answer in [(OTTER, "salmon"), ('"mink" eats what?', "trout"), ('"salmon" feeds what?', "otter")]:
        assert ((reply := run.ask(question))["answers"], reply["answer"]) == ([answer], answer)
    edge = next(edge for edge in cited_graph().each_edge() if edge.relation.name == "hits")
    assert run.ask(f'"{edge.head.name}" hits what?')["answers"] == [edge.tail.name]
    assert run.ask(f'"{edge.head.name}" owns what?')["lacks"] == "path"
    assert "no graph named 'smaple'" in kg("ask", "tiny", "core", OTTER, "--graph", "smaple").err


def test_with_no_question_each_line_is_one_and_a_bad_one_ends_nothing(bench, kg, monkeypatch):
    lines = f"{OTTER}\n\n{'long ' * 600}\n".encode() + b'\xff\n"heron" owns what?'
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines)))
    ran = kg("ask", "tiny", "core", "--json")
    first, too_long, junk, last = map(json.loads, ran.out.splitlines())
    assert (len(first["answers"]), junk["lacks"], last["answers"], ran.code) == (3, "node", ["river"], 2)
    assert "tokens" in too_long["error"]


def test_an_ancestor_is_cited_by_the_edges_on_the_way_and_an_attribute_by_its_node():
    builder, is_a = GraphBuilder(), Relation("is a", "has the kind", hierarchy=True)
    keys = [builder.node("kind", f"k{i}", sources=["atlas"], attributes={"size": str(i % 2)}) for i in range(12)]
    for i in range(11):
        builder.edge(keys[i], is_a, keys[i + 1], sources=[f"s{i}"], status="debated" if i == 1 else "established")
    visible = derived.with_derived(graph := builder.build())
    citing, low, high = Citing(graph, visible), graph.index["kind:k0"], graph.index["kind:k3"]
    down = visible.wordings.index(derived.ANCESTOR.inverse)
    [size] = [tuple(edge) for edge in visible.triples.tolist() if edge[0] == low and edge[2] >= len(graph.nodes)]
    (kind, value), _ = citing.support({"k0": [[(high, down, low)]], "0": [[size]]})
    steps = [(edge["relation"], edge["tail"], *edge["sources"]) for edge in kind["paths"][0]]
    assert steps == [("has the kind", "k2", "s2"), ("has the kind", "k1", "s1"), ("has the kind", "k0", "s0")]
    assert (kind["debated"], value["debated"], value["paths"][0][0]["sources"]) == (True, False, ["atlas"])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Who directed the matrx?", ["The Matrix"]),
        ("What does atp depend on?", ["apt", "ftp"]),
        ("Who directed Toy Storry 2?", ["Toy Story 2"]),
        ("What does a zebra depend on?", None),
        ("Who directed Toy Story 2?", None),
    ],
)
def test_a_near_name_is_found_among_the_ordinary_words(text, names):
    builder = GraphBuilder()
    keys = [builder.node("thing", name) for name in ("The Matrix", "apt", "ftp", "Toy", "Toy Story 2", "Defend")]
    for name in ("depends on", "directed"):
        builder.edge(keys[0], Relation(name, f"inverse of {name}"), keys[1])
    found = Speller(Linker(builder.build())).misspellings(text)
    assert (found[0].names if found else None) == names
