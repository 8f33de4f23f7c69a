"""`kg exp new` gives a file that `kg exp check` accepts, or a reason that can be acted on without one."""

import tomllib
from pathlib import Path

import pytest

from graphstore.graph import GraphBuilder, Relation
from graphstore.storage import snapshots
from jobs.planning import checks, fitting
from kernel.specs import specfiles
from kernel.tasks import TASKS
from kg import Workbench
from tests.samples import sample_graph


def facts():
    graph = sample_graph()
    return [(graph.nodes[h].name, graph.relations[r].name, graph.nodes[t].name) for h, r, t in graph.triples.tolist()]


@pytest.fixture
def questions(tmp_path):
    lines = ["question\tanswer", *(f"What is it that [{head}] {verb}?\t{tail}" for head, verb, tail in facts())]
    (path := tmp_path / "questions.tsv").write_text("\n".join(lines))
    return path


@pytest.fixture
def with_splits(db):
    builder = GraphBuilder()
    for number, (head, verb, tail) in enumerate(facts()):
        ends = [builder.node("thing", name, "") for name in (head, tail)]
        split = {0: "valid", 1: "test"}.get(number % 20, "train")
        builder.edge(ends[0], Relation(verb, f"is {verb} by"), ends[1], split=split)
    snapshots.save(db, "split", builder.build())


def warnings(db, path):
    """The draft is checked with the model that needs no download."""
    return checks.check(db, specfiles.read(Path(path)) | {"backbone": {"model": "fresh-tiny"}})["warnings"]


@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize("kind", TASKS)
def test_every_kind_of_task_gives_a_file_that_draws_no_warning(db, kg, with_splits, questions, spec_file, kind, copied):
    Path("specs").mkdir()
    arguments = ["--questions", questions] * fitting.takes_questions()[kind]
    arguments += ["--from", spec_file(task={"kind": "multi-hop", "hops": 3})] * copied
    code, _, err = kg("exp", "new", "mine", "--task", kind, "--graph", "split", "-o", "specs/mine.toml", *arguments)
    assert code == 0, err
    assert warnings(db, "specs/mine.toml") == []
    written = tomllib.loads(Path("specs/mine.toml").read_text())
    assert (written["task"]["kind"], written["task"].get("path", "../questions.tsv")) == (kind, "../questions.tsv")


def test_a_copy_keeps_the_arms_that_suit_its_new_task(db, kg, spec_file):
    source = spec_file(arms={"own": {"mechanism": "pooled"}})
    kg("exp", "new", "kept", "--from", source, "--task", "relation")
    assert list(tomllib.loads(Path("kept.toml").read_text())["arms"]) == ["own"]
    assert "usual ones" in kg("exp", "new", "changed", "--from", source, "--task", "evidence-toy").err


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--task", "file"], "Name their file or folder with --questions."),
        (["--questions", "absent.tsv"], "--questions: cannot read"),
        (["--task", "relation", "--questions", "questions.tsv"], "makes its own questions"),
        (["--task", "link-prediction", "--graph", "sample"], "needs a graph with splits"),
        (["--task", "relation", "--graph", "pair"], "Try --task fact-qa."),
        (["--task", "two-hop", "--graph", "pair"], "of the kind fact-qa (--task fact-qa), or"),
        (["--set", "task.source_kinds=['plant']", "--graph", "sample"], "no node is a 'plant'"),
        (["--set", "train.steps=3"], "a key of [task]"),
    ],
)
def test_a_refusal_names_options_of_the_command_and_writes_nothing(db, kg, arguments, reason):
    builder = GraphBuilder()
    builder.edge(builder.node("thing", "a", ""), Relation("eats", "feeds"), builder.node("thing", "b", ""))
    snapshots.save(db, "pair", builder.build())
    code, _, err = kg("exp", "new", "mine", "--graph", "sample", *arguments)
    assert (code, Path("mine.toml").exists()) == (2, False)
    assert reason in err


def test_advice_about_a_key_can_be_followed_without_a_spec(db, kg, questions):
    questions.write_text(questions.read_text().replace("question\tanswer", "Frage\tLösung") + "\nCafé?\tx", "cp1252")
    assert "--set task.encoding=VALUE" in kg("exp", "new", "mine", "--questions", questions).err
    keys = ["--set", "task.encoding=cp1252", "--set", 'task.columns={question = "Frage", answer = "Lösung"}']
    assert kg("exp", "new", "mine", "--questions", questions, *keys).code == 0
    assert warnings(db, "mine.toml") == []


def test_python_writes_the_same_file(db, kg, questions):
    kg("exp", "new", "mine", "--questions", questions, "--set", "task.eval_items=9")
    path = Workbench().new("mine", questions=questions, out="same.toml", eval_items=9)
    assert path.read_text() == Path("mine.toml").read_text()
    assert tomllib.loads(path.read_text())["task"]["eval_items"] == 9
