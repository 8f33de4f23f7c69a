"""A user's pipeline, audited with kg's controls and probes."""

import json
import threading
from pathlib import Path

import pytest

from graphstore.errors import InputError
from graphstore.graph import GraphBuilder, Relation
from graphstore.storage import snapshots
from jobs.ledger import experiments, question_sets, registration
from jobs.queueing import inline
from kernel.evidence.store import EvidenceStore
from kernel.failures import ExternalError
from kernel.questions import Question, framed, unframed
from kernel.systems.external import judging
from tests.samples import sample_graph
from tests.usercode.sources import WALKER

PROBES = ["swapped", "edited", "distracted"]
WALKS = {"system": "p.py:build"}
ALONE = {"arms": {"x": WALKS | {"probe_off": False}}, "seeds": [0]}


def lines(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def accuracies(shown):
    return {name: arm["mean"]["accuracy"] for name, arm in shown["arms"].items()}


@pytest.mark.parametrize("from_a_file", [False, True])
def test_a_pipeline_that_follows_its_graph_follows_every_change_to_it(write, run, from_a_file):
    controls = {name: {"like": "x", "control": name} for name in ("rewired", "randomized", "no-graph")}
    spec = {"arms": {"x": WALKS | {"probes": PROBES}} | controls, "task": {"eval_items": 20}, "seeds": [0]}
    if from_a_file:  # Its answers are free, and its paths have to be inferred.
        eaten = [(e.head.name, e.tail.name) for e in sample_graph().each_edge() if e.relation.name == "eats"]
        write({"q.jsonl": "\n".join(json.dumps({"question": f'"{h}" eats what?', "answer": t}) for h, t in eaten)})
        spec["task"] = {"kind": "file", "path": "q.jsonl"}
    write({"p.py": WALKER, "a.toml": spec})
    shown = run("a.toml")
    scores = accuracies(shown)
    assert [scores[name] for name in ("x", "x:edited", "x:distracted", "x:off", "no-graph")] == [1, 1, 1, 0, 0]
    assert max(scores[name] for name in ("x:swapped", "rewired", "randomized")) < 0.3
    assert min(shown["arms"]["x"]["mean"][f"{probe}_share"] for probe in PROBES[1:]) > 0.5
    assert shown["arms"]["rewired"]["mean"]["answers_changed"] > 0.7
    assert shown["tripwires"] == []


def test_a_pipeline_that_knows_the_answers_anyway_fails_the_edits_and_trips_the_wires(db, write, run):
    triples = [(e.head.name, e.tail.name, {"relation": e.relation.name}) for e in sample_graph().each_edge()]
    knows = f"""
        import networkx, walker
        def build(graph):
            own = networkx.MultiDiGraph({triples!r}, **graph.graph)
            return walker.build(own if len(graph) else graph)
    """
    arms = {"x": WALKS | {"probes": ["edited"]}, "y": {"like": "x", "control": "rewired"}}
    hypotheses = {"H": {"arm": "x", "versus": "x:off"}, "null": {"arm": "x", "versus": "y", "margin": 0.5}}
    write({"p.py": knows, "walker.py": WALKER, "a.toml": {"arms": arms, "hypotheses": hypotheses}})
    shown = run("a.toml")
    assert accuracies(shown)["x:edited"] == pytest.approx(1 - shown["arms"]["x"]["mean"]["edited_share"])
    assert shown["hypotheses"]["H"]["caveat"] == "undercut by side-channel"
    assert shown["hypotheses"]["null"]["verdict"] == "refuted"


def test_a_question_that_two_paths_explain_is_not_edited(db, write, run):
    """An edit to one of them would count a pipeline that rightly follows the other as wrong."""
    builder, pairs = GraphBuilder(), [(f"a{n}", f"b{n}") for n in range(80)]
    for number, (head, tail) in enumerate(pairs):
        for relation in [Relation("owns", "serves"), Relation("eats", "feeds")][: 1 + number % 2]:
            builder.edge(builder.node("thing", head), relation, builder.node("thing", tail))
    snapshots.save(db, "twice", builder.build())
    write({"q.jsonl": "\n".join(json.dumps({"question": f'"{h}" owns what?', "answer": t}) for h, t in pairs)})
    spec = {"graph": "twice", "task": {"kind": "file", "path": "q.jsonl"}, "seeds": [0]}
    write({"p.py": WALKER, "a.toml": spec | {"arms": {"x": WALKS | {"probes": ["edited"]}}}})
    shown = run("a.toml")
    assert accuracies(shown)["x:edited"] == 1
    assert 0 < shown["arms"]["x"]["mean"]["edited_share"] < 1


def test_check_warns_of_a_missing_control_and_builds_nothing(db, kg, write):
    spec = {"arms": {"x": WALKS}, "hypotheses": {"H": {"arm": "x", "versus": "x:off"}}}
    write({"p.py": "def build(graph): 1 / 0", "a.toml": spec})
    assert "x has no corrupted-graph control" in kg("exp", "check", "a.toml").out


def test_a_cache_in_a_module_does_not_carry_answers_from_one_graph_to_the_next(write, run):
    cached = """
        import walker
        KNOWN = {}
        def build(graph):
            answer = walker.build(graph)
            return lambda question: KNOWN.setdefault(question, answer(question))
    """
    write({"p.py": cached, "walker.py": WALKER, "a.toml": {"arms": {"x": WALKS}, "seeds": [0]}})
    assert accuracies(run("a.toml")) == {"x": 1, "x:off": 0}


SPY = """
    import json
    def build(graph, seed, batch_size=0, style=""):
        print(json.dumps([list(graph.edges()), seed, batch_size, style]), file=open("built", "a"))
        def answer(question, options):
            print(json.dumps([question, options]), file=open("asked", "a"))
            return ""
        return answer
"""


def test_it_gets_its_arguments_and_the_bare_questions_and_no_edge_that_is_hidden(db, write, run):
    builder = GraphBuilder()
    for number, edge in enumerate(sample_graph().each_edge()):
        ends = [builder.node("thing", node.name) for node in (edge.head, edge.tail)]
        builder.edge(ends[0], edge.relation, ends[1], split={0: "test", 1: "valid"}.get(number % 11, "train"))
    snapshots.save(db, "split", graph := builder.build())
    arms = {"x": ALONE["arms"]["x"] | {"batch_size": 5, "style": "terse"}}
    write({"p.py": SPY, "a.toml": {"arms": arms, "seeds": [4], "graph": "split", "task": {"kind": "relation"}}})
    run("a.toml")
    questions = question_sets.load(db, experiments.get(db, "tiny").question_set, "dev")
    assert lines("asked") == [[unframed(q.text), q.options] for q in questions]
    assert all(text.startswith("How is") and text.endswith("?") for text, _ in lines("asked"))
    asked = [{graph.nodes[node].name for node in question.hidden} for question in questions]
    train = [[e.head.name, e.tail.name] for e in graph.each_edge() if e.claim.split == "train"]
    [[edges, *arguments]] = lines("built")
    assert sorted(edges) == sorted(edge for edge in train if set(edge) not in asked)
    assert arguments == [4, 5, "terse"]


@pytest.mark.parametrize("failure", ["raise KeyError('mine')", "os._exit(9)"])
def test_a_failure_is_never_scored_and_the_retry_asks_only_for_the_rest(db, kg, write, failure):
    code = f"""
        import os, walker
        def build(graph):
            def answer(question):
                if os.path.exists("asked") and len(open("asked").readlines()) == 5 and os.path.exists("broken"):
                    {failure}
                print(question, file=open("asked", "a"))
                return walker.build(graph)(question)
            return answer
    """
    write({"p.py": code, "walker.py": WALKER, "a.toml": ALONE, "broken": ""})
    registration.register_named(db, "a.toml")
    for name in ("p.py", "walker.py"):
        Path(name).unlink()
    assert kg("jobs", "submit", "tiny", "--wait").code == 1
    assert db.column("SELECT count(*) FROM scores") == [0]
    if "KeyError" in failure:
        shown = kg("jobs", "show", 1).out
        assert "given the graph: KeyError: 'mine' (p.py, line 6)" in shown
        assert f'p.py", line 6, in answer\n    {failure}' in shown
    Path("broken").unlink()
    assert (kg("jobs", "retry", 1).code, kg("jobs", "wait", 1).code) == (0, 0)
    assert len(asked := Path("asked").read_text().splitlines()) == len(set(asked)) == 12
    assert accuracies(json.loads(kg("exp", "show", "tiny", "--json").out)) == {"x": 1}


def test_async_code_is_asked_several_questions_at_once(write, run):
    code = """
        import asyncio, walker
        async def build(graph):
            together = asyncio.Barrier(3)
            async def answer(question):
                await together.wait()
                return walker.build(graph)(question)
            return answer
    """
    arms = {"x": ALONE["arms"]["x"] | {"concurrency": 3, "timeout": 60}}
    write({"p.py": code, "walker.py": WALKER, "a.toml": ALONE | {"arms": arms}})
    assert accuracies(run("a.toml")) == {"x": 1}


@pytest.mark.parametrize(
    ("body", "keys", "error", "message"),
    [
        ("return 'text'", {}, InputError, "must return a function from a question"),
        ("return lambda question: None", {}, InputError, 'returned None. .* For no answer, return ""'),
        ("return lambda question: [1]", {}, InputError, r"returned the list \[1\]"),
        ("return lambda question: min(graph)", {}, ExternalError, "given the empty graph: .*probe_off = false"),
        ("__import__('threading').never.wait()", {"timeout": 0.05}, ExternalError, "did not return within 0.05 s"),
        ("pass", {"k": 3}, InputError, "unexpected keyword argument 'k'"),
        ("pass", {"probes": ["alone"]}, InputError, "has no probe 'alone'"),
        ("pass", {"system": "p.py"}, InputError, 'Write "p.py:NAME"'),
    ],
)
def test_a_wrong_pipeline_gets_a_clear_error(db, write, monkeypatch, body, keys, error, message):
    monkeypatch.setattr(threading, "never", never := threading.Event(), raising=False)
    write({"p.py": f"def build(graph):\n    {body}", "a.toml": {"arms": {"x": WALKS | keys}}})
    with pytest.raises(error, match=message):
        inline.run(db, registration.register_named(db, "a.toml").id)
    never.set()


def test_ask_shows_the_users_traceback(kg, write, run):
    write({"p.py": WALKER, "a.toml": ALONE})
    run("a.toml")
    failed = kg("ask", "tiny", "x", "No quotes here?")
    assert (failed.code, 'p.py", line 8, in answer' in failed.err) == (1, True)


FREE, AMONG = (["Michael Mann"], True), (["Michael Mann", "Ann Lee", "Mann"], False)


@pytest.mark.parametrize(
    ("kind", "said", "right"),
    [
        (FREE, "michael mann.", True),
        (FREE, "person:Michael Mann", True),
        (FREE, "M. Mann", True),
        (FREE, "**Michael Mann**\nBecause of the graph.", True),
        (FREE, 'Well, the director of "Heat" is Michael Mann, not Ann Lee.', True),
        (FREE, "It is Ann Lee, not Michael Mann.", False),
        (FREE, "Ann Lee, Michael Mann", False),
        (FREE, ["Nobody", "Michael Mann"], False),
        (FREE, "I do not know who directed Heat.", False),
        (FREE, [], False),
        (AMONG, ["Heat", "Michael Mann"], True),
        (AMONG, "I think it is Michael Mann", True),
        (AMONG, "I think it is Mann", False),
        (AMONG, ["Ann Lee", "Michael Mann"], False),
        (AMONG, "", False),
    ],
)
def test_a_reply_is_judged_by_the_answer_that_it_gives_first(kind, said, right):
    builder = GraphBuilder()
    keys = [builder.node("person", "Michael Mann", aliases=["M. Mann"]), builder.node("film", "Heat")]
    builder.edge(keys[0], Relation("directed", "directed by"), keys[1])
    for name in ("Ann Lee", "director"):
        builder.node("other", name)
    question = Question(framed("Who made Heat?"), kind[0], 0, 0, [], [], [], free=kind[1])
    assert judging.judged(EvidenceStore(builder.build()), [said], [question], names=True).hits == [right]
