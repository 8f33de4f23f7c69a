"""What each mechanism sees, and what it can and cannot do with it."""

from dataclasses import replace

import numpy as np
import pytest
import tomli_w
import torch
from torch.testing import assert_close

from graphstore.errors import InputError
from graphstore.evidence import Evidence
from kernel import models
from kernel.engine.reference import Reference
from kernel.engine.scoring import node_probes
from kernel.engine.scoring.evaluator import SPARE_TOKENS
from kernel.evidence.prompts import Prompting
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown
from kernel.specs import specfiles
from kernel.specs.specfiles import merged
from kernel.tokenizer import Tokenizer
from tests.samples import sample_spec, work_order

OPEN_CORE = {"mechanism": "core", "gate": 1.0, "warmup_steps": 2, "steps": 1}
CORES = ["core", "subgraph-core"]
MINE = """
from torch import nn

class Mine(nn.Module):
    def __init__(self, setting, width=8):
        super().__init__()
        self.width = width
        self.layers = nn.Sequential(nn.Linear(setting.feature_width, width), nn.BatchNorm1d(width), nn.Dropout(0.3))

    def forward(self, context):
        if context.linked.sum().item() == 0:
            raise ValueError("nothing is linked")
        vector = self.layers(context.features.mean(1))
        return {"vector": vector, "log/size": vector.norm(dim=1)}
"""


def accuracy(scores):
    return np.equal(scores.choices, scores.answers).mean()


def one_seed(**overrides):
    return sample_spec(**overrides) | {"seeds": [0]}


@pytest.mark.parametrize(("mechanism", "steps"), [("core", 60), ("subgraph-core", 250)])
def test_a_core_learns_paths_from_the_real_graph_and_not_from_a_rewired_one(carry_out, model_folder, mechanism, steps):
    core = {"mechanism": mechanism, "layers": [0], "steps": 0, "warmup_steps": steps, "learning_rate": 0.003}
    arms = {"core": core, "rewired": {"like": "core", "control": "rewired"}}
    task = {"kind": "fact-qa", "train_items": 400, "eval_items": 60}
    written = one_seed(arms=arms, task=task, backbone={"model": model_folder("llama")})
    real, rewired = (f.predictions["alone"] for f in carry_out(work_order(written)).finished.values())
    assert accuracy(real) > 0.9
    assert accuracy(real) - accuracy(rewired) > 0.2


def test_the_subgraph_cores_scores_do_not_change_with_the_gold_label_or_the_options(carry_out):
    order = work_order(one_seed(arms={"core": OPEN_CORE | {"mechanism": "subgraph-core"}}))
    changed = [
        q._replace(
            options=q.options[:0:-1], option_nodes=q.option_nodes[:0:-1], answer=0, true_nodes=[], path=q.path[::-1]
        )
        for q in order.held_out
    ]
    before, after = (carry_out(replace(order, held_out=h)).finished[0].predictions for h in (order.held_out, changed))
    for probe in ("", "alone"):
        assert_close(torch.tensor(after[probe].option_scores), torch.tensor(before[probe].option_scores)[:, 1:].flip(1))


@pytest.mark.parametrize("options", ["hidden", "shown"])
def test_the_cores_answers_do_not_change_with_the_gold_label(carry_out, options):
    order = work_order(one_seed(arms={"core": OPEN_CORE}))
    honest = [q._replace(free=options == "hidden", answer=0) for q in order.held_out]
    changed = [q._replace(answer=0 if q.free else 3, true_nodes=[5], path=q.path[::-1]) for q in honest]
    if options == "hidden":
        changed = [q._replace(options=q.options[:1], option_nodes=q.option_nodes[::-1]) for q in changed]
    before, after = (carry_out(replace(order, held_out=h)).finished[0].predictions for h in (honest, changed))
    for probe in ("", "alone"):
        said = [[(row.text, row.scores) for row in each[probe].rows()] for each in (before, after)]
        assert said[0] == said[1]


@pytest.mark.parametrize(
    "arm",
    [OPEN_CORE, OPEN_CORE | {"mechanism": "subgraph-core"}, {"mechanism": "pooled", "gate": 1.0, "positions": "all"}],
)
def test_text_that_names_no_node_is_as_likely_as_without_the_graph(carry_out, arm):
    order = work_order(one_seed(arms={"a": arm}))
    ordinary = order.held_out[0]._replace(text="It was raining, so we stayed in and", mentions=[])
    scores = carry_out(replace(order, held_out=[ordinary, order.held_out[1]])).finished[0].predictions
    assert scores[""].option_scores[0] == pytest.approx(scores["off"].option_scores[0], abs=1e-4)
    assert scores[""].option_scores[1] != pytest.approx(scores["off"].option_scores[1], abs=0.1)


def test_an_oracle_gets_the_answer_through_its_channel(carry_out):
    arms = {"core": OPEN_CORE | {"layers": [3], "gate": 4.0}, "oracle": {"mechanism": "oracle", "channel": "core"}}
    scores = carry_out(work_order(one_seed(arms=arms))).finished[1].predictions
    assert accuracy(scores[""]) == 1 > 0.5 > max(accuracy(scores["off"]), accuracy(scores["swapped"]))


def test_a_pinned_gate_stays_and_a_ramped_one_opens_on_schedule(carry_out):
    arms = {"shut": {"mechanism": "pooled", "gate": 0.0}, "ramp": {"mechanism": "pooled", "gate": 0.9, "gate_ramp": 3}}
    outcome = carry_out(work_order(one_seed(arms=arms)))
    assert outcome.curves[0]["gate/2"] == [0, 0, 0, 0]
    assert outcome.curves[1]["gate/2"] == pytest.approx([0.3, 0.6, 0.9, 0.9])


def test_text_styles_hold_the_same_facts_and_irrelevant_text_holds_none_of_them():
    arms = {style: {"mechanism": "text", "style": style, "facts": 6} for style in ("structured", "flat", "irrelevant")}
    order = work_order(one_seed(arms=arms))
    store, question = EvidenceStore(order.graph), order.held_out[0]
    structured, flat, irrelevant = (
        Prompting.of(arm, 0).prompts(store, [question])[0][0].text.removesuffix(question.text).splitlines()
        for arm in order.spec.arms.values()
    )
    assert len(flat) == len(irrelevant) == 6
    assert [line.translate(str.maketrans("", "", "()[]->")) + "." for line in structured] == flat
    source = order.graph.nodes[question.entity].name
    assert source in flat[0].rstrip(".").split()
    assert not {source, *question.options} & {word for line in irrelevant for word in line.rstrip(".").split()}


def test_asked_text_holds_the_named_relations_in_the_named_direction():
    order = work_order(
        one_seed(arms={"text": {"mechanism": "text", "facts": 999, "asked": True}}, task={"answerable_only": True})
    )
    store, prompting = EvidenceStore(order.graph), Prompting.of(order.spec.arms["text"], 0)
    for question in order.held_out:
        facts = [line.rstrip(".").split() for line in prompting.prompts(store, [question])[0][0].text.splitlines()[:-2]]
        path, reached = [order.graph.wordings[r] for r in question.path], {order.graph.nodes[question.entity].name}
        assert {relation for _, relation, _ in facts} == set(path)
        for wording in path:
            reached = {tail for head, relation, tail in facts if head in reached and relation == wording}
        assert question.options[question.answer] in reached
    unnamed = question._replace(text=f'What of "{order.graph.nodes[question.entity].name}"?', mentions=[])
    everything = prompting._replace(text=prompting.text.model_copy(update={"asked": False}))
    assert prompting.prompts(store, [unnamed])[0] == everything.prompts(store, [unnamed])[0]


@pytest.mark.parametrize("text", [{"facts": 9, "evidence": "steiner"}, {"facts": 40}])  # several to a row, or one
def test_a_text_arm_scores_as_the_plain_model_does_on_its_prompts(carry_out, text):
    order = work_order(one_seed(arms={"text": {"mechanism": "text"} | text}))
    plain = Reference(order, order.packs[0].runs[0], models.load_model(order.spec.backbone, torch.float32))
    finished = carry_out(order).finished[0]
    assert_close(
        torch.tensor(finished.predictions[""].option_scores), plain.score(order.held_out), rtol=1e-4, atol=1e-4
    )
    assert finished.metrics["prompt_tokens"] > 150


def test_generation_is_the_plain_models_greedy_decoding(carry_out, model_folder):
    written = one_seed(arms={"base": {"mechanism": "none", "examples": 0}}, backbone={"model": model_folder("llama")})
    order = work_order(merged(written, {"task": {"decoding": "open"}}))
    model, tokenizer = models.load_model(order.spec.backbone, torch.float32), Tokenizer(order.spec.backbone)
    expected, most = [], len(tokenizer.answers(["a long accepted answer"])[0]) + SPARE_TOKENS
    for prompt in tokenizer.texts([question.text for question in order.held_out[:3]]):
        tokens = model.generate(torch.tensor([prompt]), max_new_tokens=most, do_sample=False, eos_token_id=None)
        expected.append(tokenizer.decode(tokens[0, len(prompt) :].tolist()).partition("\n")[0].strip())
    free = [q._replace(free=True, answer=0, options=["a long accepted answer"]) for q in order.held_out[:3]]
    assert carry_out(replace(order, held_out=free)).finished[0].predictions[""].texts == expected


def test_the_copy_distribution_follows_the_names_that_agree_so_far():
    names, untouched = [([1, 2], 0.6), ([1, 3], 0.2)], torch.full((2, 2), 0.5).log()
    expected = [[0.9 + 0.05, 0.9 * 0.75 + 0.05], [0.05, 0.5]]
    assert_close(node_probes.mix(names, [[1, 2], [4, 2]], untouched).exp(), torch.tensor(expected))


@pytest.mark.parametrize("mechanism", CORES)
def test_every_probe_is_scored(carry_out, mechanism):
    probes = ["swapped", "edited", "distracted", "pasted", "mixed", "generated"]
    scores = (
        carry_out(work_order(one_seed(arms={"core": OPEN_CORE | {"mechanism": mechanism, "probes": probes}})))
        .finished[0]
        .predictions
    )
    assert set(scores) == {"", "off", "alone", *probes}
    assert len({str(list(each.rows())) for each in scores.values()}) == len(scores)
    assert scores["edited"].answers != scores[""].answers == scores["distracted"].answers


def test_a_linear_probe_is_fitted_on_training_questions_only(carry_out):
    arms = {"base": {"mechanism": "none"}, "pooled": {"mechanism": "pooled"}}
    order = work_order(one_seed(arms=arms, task={"kind": "relation-probe"}))
    relabelled = [question._replace(answer=0) for question in order.held_out]
    honest, lied_to = (carry_out(replace(order, held_out=h)).finished for h in (order.held_out, relabelled))
    assert honest[1].predictions[""].option_scores == lied_to[1].predictions[""].option_scores
    assert honest[1].predictions["off"].option_scores == honest[0].predictions[""].option_scores
    assert accuracy(carry_out(replace(order, held_out=order.train)).finished[0].predictions[""]) > 0.9


def test_one_sweep_covers_several_backbones(carry_out, model_folder):
    arms = {"tiny": {"mechanism": "none"}, "other": {"mechanism": "none", "model": model_folder("gpt2")}}
    both = carry_out(work_order(one_seed(arms=arms))).finished
    alone = carry_out(work_order(one_seed(arms={"a": arms["tiny"]}, backbone={"model": model_folder("gpt2")})))
    assert both[0].predictions != both[1].predictions == alone.finished[0].predictions


def own_spec(folder, **arm):
    (folder / "mine.py").write_text(MINE)
    path = folder / "spec.toml"
    path.write_text(tomli_w.dumps(one_seed(arms={"mine": {"mechanism": "mine.py:Mine", "steps": 9} | arm})))
    return specfiles.read(path)


def test_a_users_own_module_trains_logs_and_resumes_from_its_stored_source(carry_out, tmp_path):
    order = work_order(own_spec(tmp_path, width=5), checkpoints=str(tmp_path))
    (tmp_path / "mine.py").write_text("raise SystemExit")
    whole = carry_out(order)
    assert len(whole.curves[0]["log/size"]) == 9
    assert whole.curves[0]["gate/2"][-1] != 0
    stopped = carry_out(order, stopping=lambda outcome: bool(outcome.curves))
    resumed = carry_out(replace(order, packs=[order.packs[0]._replace(checkpoint=stopped.checkpoints[-1].path)]))
    assert resumed.finished == whole.finished


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ({"mechanism": "mine.py:Mind"}, "no nn.Module named 'Mind'.*Mine"),
        ({"mechanism": "yours.py:Mine"}, "cannot read"),
        ({"wdth": 3}, "unexpected keyword argument 'wdth'"),
    ],
)
def test_a_wrong_reference_to_a_users_module_is_refused(tmp_path, arm, message):
    with pytest.raises(InputError, match=message):
        work_order(own_spec(tmp_path, **arm))


@pytest.mark.parametrize(("sign", "expected"), [(1, 0.4), (-1, 0.0)])
def test_the_cores_gate_starts_open_only_where_that_lowers_the_loss(training, monkeypatch, sign, expected):
    def see(store, view, questions):
        nodes = [np.array([q.option_nodes[q.answer]]) for q in questions]
        return [Shown(Evidence.of_nodes(own)._replace(answers=own), q) for own, q in zip(nodes, questions, strict=True)]

    monkeypatch.setattr(EvidenceStore, "see", see)
    arm = {"mechanism": "core", "warmup_steps": 1, "layers": [3], "batch_size": 16}
    ours = training(work_order(sample_spec(arms={"a": arm}, task={"kind": "fact-qa"}, seeds=[0, 1])))
    ours.runs.channel.mechanism.codes = sign * ours.runs.channel.mechanism.codes
    ours.stages[0].choose_first_gates()
    assert ours.runs.named(ours.runs.weights)["gates"].flatten().tolist() == pytest.approx([expected] * 2)
