"""The main job as users run it: real processes, the real worker, and once the real models."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest
import tomli_w

from docs import generate
from graphstore.builders.machine import dpkg
from graphstore.storage import snapshots
from jobs import demo
from jobs.database import connect
from jobs.ledger import registration, trained
from jobs.planning import checks
from jobs.queueing import inline, worker
from kernel import models, resolution
from kernel.specs import specfiles
from tests.samples import sample_graph, sample_spec

DOCS = Path(__file__).parents[2] / "docs"
SMALL = {"task": {"train_items": 48, "eval_items": 12}, "train": {"steps": 3, "batch_size": 4}}
OFFLINE = {"backbone": {"model": "fresh-tiny"}, "features": {"model": "hashed"}}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def quickstart(monkeypatch):
    """Changes the built-in spec as the demo reads it."""

    def change(overrides):
        read = specfiles.read
        monkeypatch.setattr(specfiles, "read", lambda *arguments: specfiles.merged(read(*arguments), overrides))

    return change


def test_in_the_demo_a_two_hop_core_in_the_real_model_beats_its_rewired_control(kg, kg_process, db, quickstart):
    task = {"kind": "two-hop", "train_items": 160, "eval_items": 30}
    quickstart({"graph": "sample", "task": task, "arms": {"core": {"warmup_steps": 50, "steps": 9, "batch_size": 8}}})
    first = kg("demo")
    assert first.code == 0, first.err
    assert re.search(r"^core-rewired( +\d\.\d{3}){6}", first.out, re.MULTILINE)
    assert "Try next" in first.out
    shown = json.loads(kg_process("exp", "show", "quickstart", "--json").out)
    assert re.fullmatch("[0-9a-f]{40}", shown["spec"]["backbone"]["revision"])
    assert {"base", "core", "core:off", "core:alone", "core-rewired"} <= set(shown["arms"])
    assert [each["verdict"] for each in shown["hypotheses"].values()] == ["supported", "supported"]
    core, rewired, base = (shown["arms"][name]["mean"] for name in ("core", "core-rewired", "base"))
    assert core["accuracy"] > 0.9 > 0.4 > rewired["accuracy"]
    assert core["parameters"] > 100_000  # the search's network counts, and not only the channel
    # A pretrained model is better than a uniform guess (10.8), and the open gate makes it better still.
    assert core["loss"] < base["loss"] < 10

    worker.stop(db)
    again = kg_process("demo")
    assert (again.code, again.out, again.err) == (0, first.out, "")
    assert not worker.is_running(db)


def test_without_dpkg_the_demo_asks_about_python_packages_and_says_so(db, quickstart, monkeypatch):
    monkeypatch.setattr(dpkg, "STATUS", "no/such/status")
    quickstart(OFFLINE)
    said = []
    experiment = demo.prepare(db, said.append)
    assert any("installed Python packages" in line for line in said)
    assert "torch" in {node.name for node in snapshots.load(db, experiment.snapshot).nodes}
    assert experiment.spec["task"]["train_items"] >= 100


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"train": {"stpes": 3}}, "Unknown key train.stpes. Did you mean 'steps'?"),
        ({"backbone": {"model": "no such/model"}}, "cannot find 'no such/model'"),
        ({"graph": "sampel"}, "no graph named 'sampel'. Did you mean 'sample'?"),
        ({"task": {"train_items": 100_000}}, "Lower task.train_items"),
    ],
)
def test_a_bad_spec_gets_a_short_message_and_writes_nothing(kg, db, spec_file, overrides, message):
    before = list(db.connection.iterdump())
    refused = kg("jobs", "submit", spec_file(**overrides), "--wait")
    assert (refused.code, refused.out) == (2, "")
    assert message in refused.err
    assert len(refused.err.splitlines()) == 1
    assert list(db.connection.iterdump()) == before


def test_the_tutorials_commands_work(kg, tmp_path):
    graph = sample_graph()
    triples = (f"{edge.head.name}\t{edge.relation.name}\t{edge.tail.name}\n" for edge in graph.each_edge())
    (tmp_path / "my-graph.tsv").write_text("".join(triples))
    lines = "".join(blocks("tutorial.md", "sh")).splitlines()
    try:
        for line in lines:
            ran = kg(*shlex.split(line.replace("200,400", "2,3"))[1:])
            assert ran.code == 0, (line, ran.err)
            if "exp new" in line:  # "edit what you like"
                small = SMALL | OFFLINE | {"arms": {"core": {"warmup_steps": 2}}}
                spec = tmp_path / "first.toml"
                spec.write_text(tomli_w.dumps(specfiles.merged(specfiles.read(spec), small)))
    finally:
        kg("worker", "stop")
    assert len(lines) > 10
    assert "first" in (tmp_path / "first.html").read_text()
    assert json.loads(kg("exp", "show", "first.5-seeds", "--json").out)["hypotheses"]["H1"]["verdict"]


def test_ask_shows_the_path_behind_the_answer_and_follows_a_reused_run(kg, db):
    """One hop and a pinned gate, so that even an untrained model voices what the core finds."""
    core = {"mechanism": "core", "hops": 1, "layers": [3], "gate": 9.0, "steps": 0, "warmup_steps": 150}
    written = sample_spec(
        task={"kind": "fact-qa", "train_items": 300},
        arms={"core": core | {"learning_rate": 0.01}},
        hypotheses={"H": {"arm": "core", "versus": "core:off"}},
    )
    inline.run(db, registration.register(db, written).id)
    registration.register(db, written | {"id": "again"})
    edge = next(edge for edge in sample_graph().each_edge() if edge.relation.name == "owns")
    reply = json.loads(kg("ask", "again", "core", f'"{edge.head.name}" owns what?', "--seed", "1", "--json").out)
    assert reply["answer"] == reply["nodes"][0]["name"] == edge.tail.name != reply["answer_without_graph"]
    assert reply["path"] == [[edge.head.name, "owns", edge.tail.name]]
    passages = ["It rained, so we stayed in.", "", f'We saw "{edge.head.name}" go out into the rain.', "More of it."]
    found = trained.load(db, "again", "core").perplexity(passages)
    ordinary, naming = found["names_no_node"], found["names_a_node"]
    assert (ordinary["passages"], naming["passages"]) == (2, 1)
    assert ordinary["run"] == pytest.approx(ordinary["base"], rel=1e-4)
    assert naming["run"] == pytest.approx(naming["base"], rel=1e-4)
    with db.write() as sql:
        sql.execute("DELETE FROM weights")
    assert "held this run's weights" in kg("ask", "tiny", "core", "Anything?").err


def test_the_toy_runs_from_nothing_and_its_export_passes_the_audit(kg, tmp_path):
    try:
        assert kg("jobs", "submit", "evidence-toy", "--require", "bridges").code == 0
    finally:
        kg("worker", "stop")
    assert "Micro-F1 on 128 test questions" in kg("exp", "show", "evidence-toy").out
    assert kg("exp", "export", "evidence-toy", "--out", tmp_path / "toy").code == 0
    audited = kg("exp", "audit", tmp_path / "toy")
    assert (audited.code, "3,072 evidence records" in audited.out, "its bridge" in audited.out) == (0, True, True)
    assert kg("exp", "verify").code == 0
    with connect(tmp_path / "experiments.sqlite") as db:
        assert snapshots.names(db) == {}


def test_backbone_check_tells_a_model_that_overflows_in_fp16(kg, tmp_path, monkeypatch):
    from kernel import models
    from kernel.engine import trial

    def loud(*given, load=models.load_model):
        model = load(*given)
        model.model.layers[1].mlp.down_proj.weight.data *= 1e5
        return model

    monkeypatch.setattr(models, "load_model", loud)
    monkeypatch.setattr(trial, "SECONDS", 0)
    rows = json.loads(kg("backbone", "check", "fresh-tiny", "--json").out)
    assert {row["precision"]: row["verdict"] for row in rows} == {
        "bf16": "stable",
        "fp16": "overflows",
        "fp32": "stable",
    }


@pytest.mark.parametrize("path", specfiles.builtin().values(), ids=specfiles.builtin())
def test_every_built_in_spec_and_each_profile_is_valid_and_controlled(path, monkeypatch):
    depths = {"Qwen/Qwen2.5-0.5B": 24, "Qwen/Qwen2.5-1.5B": 28, "HuggingFaceTB/SmolLM2-135M": 30, "fresh-tiny": 4}
    monkeypatch.setattr(models, "pin", lambda model, where: model)
    monkeypatch.setattr(models, "depth", lambda backbone: depths.get(backbone.model, 32))
    for profile in [None, *tomllib.loads(path.read_text()).get("profiles", ())]:
        spec = resolution.resolve(specfiles.read(path, profile))
        assert spec.id.removesuffix(f".{profile}") == path.stem
        assert bool(spec.hypotheses) != (path.stem in ("compose-map", "compose-memorised"))  # These two are pilots.
        assert checks.design_warnings(spec) == []


def test_the_references_are_those_that_the_code_gives():
    for name, text in generate.pages().items():
        assert (DOCS / name).read_text(encoding="utf-8") == text, "run `just docs`"


def test_a_graph_with_one_relation_gets_a_spec_that_works(kg, tmp_path):
    (tmp_path / "routes.tsv").write_text("".join(f"port{i}\troute\tport{(7 * i + 1) % 90}\n" for i in range(90)))
    kg("graph", "import", "routes.tsv", "--name", "routes")
    assert kg("exp", "new", "mine").code == kg("exp", "new", "facts", "--task", "fact-qa").code == 0
    assert specfiles.read(tmp_path / "facts.toml")["task"]["kind"] == "fact-qa"
