"""Every kind of run, asked by the command and inside a plain model, against what the engine answered when scoring."""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
import transformers

import kg as package
from graphstore.storage import snapshots
from jobs.ledger import trained
from kernel import consent, models
from kernel.specs import ownfiles
from kernel.specs.spec import FRESH_TINY, Backbone
from tests.asking.conftest import cited_graph, copy_of, later_graph, train
from tests.kernel.test_prompts import CHAT
from tests.samples import sample_spec

OPEN = {"gate": 2.0, "layers": [1, 3]}
ARMS = {
    "subgraph-core": {"mechanism": "subgraph-core", "warmup_steps": 2, **OPEN},
    "pooled": {"mechanism": "pooled", "positions": "all", **OPEN},
    "bridge": {"mechanism": "bridge", "warmup_steps": 20, "hops": 1, "examples": 1},
    "soft-prompt": {"mechanism": "soft-prompt"},
    "unfrozen": {"mechanism": "adapter", "unfreeze": [2], **OPEN},
    "lora": {"mechanism": "lora", "text": {"facts": 2}, "template": "{question}\n{evidence}\nIt is"},
    "text": {"mechanism": "text", "facts": 2, "examples": 2},
}
OWN = """
import torch
from torch import nn

class M(nn.Module):
    def __init__(self, setting):
        super().__init__()
        self.width, self.table = 4, nn.Embedding(setting.nodes, 4)

    def forward(self, context):
        return self.table(context.nodes[:, 0].clamp(min=0))
"""


def file_task(folder):
    edges = [edge for edge in cited_graph().each_edge() if edge.relation.name == "hits"][:20]
    splits = ["train"] * 6 + ["dev"] * 6 + ["test"] * 8
    rows = [f"[{e.head.name}] hits {'what' * (i % 3)}?\t{e.tail.name}\t{splits[i]}" for i, e in enumerate(edges)]
    (folder / "questions.tsv").write_text("\n".join(["question\tanswer\tsplit", *rows]))
    return {"kind": "file", "path": str(folder / "questions.tsv")}


def spec_of(folder, arms, **overrides):
    return sample_spec(arms=arms, seeds=[0], train={"steps": 2, "learning_rate": 0.05}, **overrides) | {
        "task": file_task(folder)
    }


@pytest.fixture(scope="module")
def trained_kinds(tmp_path_factory):
    return train(folder := tmp_path_factory.mktemp("kinds"), cited_graph(), spec_of(folder, ARMS))


@pytest.fixture
def model():
    return models.load_model(Backbone(model=FRESH_TINY), torch.float32)


def scored(bench, arm):
    """Return the dev questions, and the first name that the engine gave for each."""
    rows = [row for row in bench.rows("tiny", "scores") if (row["arm"], row["probe"]) == (arm, "")]
    questions = [row["question"].removeprefix("Question: ").removesuffix("\nAnswer:") for row in rows]
    return questions, [row["choice"].split(", ")[0] for row in rows]


def generated(model, inputs, decode=lambda tokens: bytes(tokens).decode(), **settings):
    tokens = model.generate(**inputs, **{"max_new_tokens": 20, "pad_token_id": 0} | settings)
    return [decode(row).partition("\n")[0].strip() for row in tokens[:, inputs["input_ids"].shape[1] :].tolist()]


def as_bytes(text):
    return {"input_ids": torch.tensor([list(text.encode())])}


@pytest.mark.parametrize("arm", ARMS)
def test_each_kind_of_run_answers_as_it_was_scored(trained_kinds, tmp_path, model, arm):
    bench = copy_of(trained_kinds, tmp_path)
    (questions, answers), run = scored(bench, arm), bench.load("tiny", arm)
    assert [run.ask(question)["answer"] for question in questions] == answers
    if arm != "text":
        with package.attach(model, bench.export_weights("tiny", arm=arm)) as attached:
            assert generated(model, attached.inputs(questions)) == answers
            assert generated(model, attached.inputs(questions[:2]), use_cache=False) == answers[:2]
    with bench.db as db:
        snapshots.save(db, "later", later_graph())
        later = trained.load(db, "tiny", arm, graph="later")
    expected = "by their names" if arm == "bridge" else "ignores their edges"
    assert [expected in notice for notice in later.notices] == [True] * (arm not in ("lora", "text"))
    assert later.ask('"mink" eats what?')["linked"] == ["mink"]
    # These questions are far from what changed, so only the numbers of their nodes and relations differ.
    assert [later.ask(question)["answer"] for question in questions] == answers


def test_an_attached_core_answers_as_the_command_does_and_leaves_the_model_as_it_was(bench, kg, model):
    questions = ['"otter" eats what?', '"heron" owns what?', '"otter" owns what?', "Is anyone there?"]
    prose, weights = (
        as_bytes("Last week an otter swam past the"),
        safetensors.torch.save({k: v.clone() for k, v in model.state_dict().items()}),
    )
    before = model.generate(**prose, max_new_tokens=8)
    assert kg("exp", "export", "tiny", "--what", "weights").out.split()[0] == "tiny-core-seed0/weights.safetensors"
    assert {"channel.gates", "retriever.scorer.learned"} < set(
        safetensors.torch.load_file("tiny-core-seed0/weights.safetensors")
    )
    run, seeds = bench.load("tiny", "core"), torch.get_rng_state()
    attached = package.attach(model, "tiny-core-seed0")
    assert torch.equal(seeds, torch.get_rng_state())
    replies = list(map(run.ask, questions))
    assert list(map(attached.ask, questions)) == replies
    answers = [reply["answer"] for reply in replies]
    assert answers[1:] == ["river", "unknown", "unknown"]
    for settings in ({}, {"num_beams": 3}, {"do_sample": True, "temperature": 9.0, "repetition_penalty": 5.0}):
        assert generated(model, attached.inputs(questions), **settings) == answers
    assert generated(model, as_bytes(f"Question: {questions[1]}\nAnswer:")) == ["river"]
    assert torch.equal(model.generate(**prose, max_new_tokens=8), before)
    with pytest.raises(package.InputError, match="padded on the right"):
        model.generate(torch.ones(1, 2, dtype=torch.long), attention_mask=torch.tensor([[1, 0]]))
    with pytest.raises(package.InputError, match="attached already"):
        package.attach(model, "tiny-core-seed0")
    attached.detach()
    assert {"generate", "prepare_inputs_for_generation"}.isdisjoint(vars(model))
    assert safetensors.torch.save({k: v.clone() for k, v in model.state_dict().items()}) == weights
    assert all(weight.requires_grad for weight in model.parameters())


def test_a_wrong_model_folder_or_arm_is_refused_and_no_file_is_replaced(bench, kg, model):
    export = ["exp", "export", "tiny", "--what", "weights", "--out", "run"]
    assert "Choose from: core." in kg(*export, "--arm", "base").err
    assert (kg(*export, "--seed", 7).code, Path("run").exists()) == (2, False)
    Path("run").mkdir()
    Path("run/config.json").write_text("{}")
    assert "exists already" in kg(*export).err
    assert [(path.name, path.read_text()) for path in Path("run").iterdir()] == [("config.json", "{}")]
    folder = bench.export_weights("tiny", "other")
    torch.manual_seed(1)
    other = transformers.AutoModelForCausalLM.from_config(model.config)
    with pytest.raises(package.InputError, match="not the model that the run was trained in"):
        package.attach(other, folder)
    for text, message in [(json.dumps(later_graph().to_json()), "not the graph"), ("[", "damaged")]:
        (folder / "graph.json").write_text(text)
        with pytest.raises(package.InputError, match=message):
            package.attach(model, folder)


def test_a_chat_models_folder_and_a_users_code_go_to_another_machine(model_folder, tmp_path):
    folder = shutil.copytree(model_folder("llama"), tmp_path / "private" / "small")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.chat_template = CHAT
    tokenizer.save_pretrained(folder)
    Path("mine.py").write_text(OWN)
    written = spec_of(
        tmp_path,
        {"x": {"mechanism": f"{tmp_path}/mine.py:M", **OPEN}},
        backbone={"model": str(folder)},
        features={"model": "hashed"},
    )
    bench = package.Workbench(tmp_path / "experiments.sqlite", create=True)
    with bench.db as db:
        snapshots.save(db, "later", later_graph())
    train(tmp_path, cited_graph(), ownfiles.read(written, tmp_path))
    (questions, answers), exported = scored(bench, "x"), bench.export_weights("tiny")
    with pytest.raises(package.InputError, match="weights for each node"):
        bench.load("tiny", "x", graph="later").ask('"mink" eats what?')
    assert str(tmp_path) not in (exported / "config.json").read_text()
    shutil.rmtree(consent.folder().parent)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder.rename(tmp_path / "moved"))
    with pytest.raises(package.ConsentError) as refusal:
        package.attach(model, exported)
    consent.grant(refusal.value.requests)
    inputs = package.attach(model, exported).inputs(questions)
    assert "<|assistant|>" in tokenizer.decode(inputs["input_ids"][0])
    assert generated(model, inputs, lambda tokens: tokenizer.decode(tokens, skip_special_tokens=True)) == answers
