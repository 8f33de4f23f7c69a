"""The engine against the plain loop, in fp32."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from kernel import models
from kernel.engine import proof
from kernel.engine.frozen import attention
from kernel.engine.frozen.batches import Batch, Budget
from kernel.engine.reference import Reference, pad
from kernel.engine.scoring import generation
from kernel.engine.scoring.evaluator import Answering
from kernel.engine.scoring.passes import RunModel
from kernel.selftest.bench import open_gates
from tests.samples import sample_spec, work_order

CORE = {"mechanism": "subgraph-core", "warmup_steps": 0}
ARMS = {
    "pooled-answer": {"mechanism": "pooled", "layers": [1, 3]},
    "pooled-all": {"mechanism": "pooled", "positions": "all", "layers": [0, 2], "control": "randomized"},
    "core-answer": CORE | {"layers": [1, 2], "control": "rewired"},
    "search-core": {"mechanism": "core", "warmup_steps": 4, "layers": [1, 3]},
    "pooled-from-topic": {"mechanism": "pooled", "positions": "topic", "layers": [1, 2], "examples": 1},
    "bridge": {"mechanism": "bridge", "retriever": "search", "warmup_steps": 4, "layers": [1], "examples": 2},
    "core-all": CORE | {"positions": "all"},
    "core-unfrozen": CORE | {"unfreeze": [1, 2]},
    "pooled-all-unfrozen": {"mechanism": "pooled", "positions": "all", "unfreeze": [2], "gate": 0.3},
    "only-unfrozen": {"mechanism": "none", "unfreeze": [3]},
    "pooled-question": {"mechanism": "pooled", "question": True},
    "soft-prompt": {"mechanism": "soft-prompt"},
    "soft-prompt-constant": {"mechanism": "soft-prompt", "graph": False, "tokens": 2},
    "adapter": {"mechanism": "adapter", "layers": [1, 2], "positions": "all"},
    "adapter-on-text": {"mechanism": "adapter", "layers": [1, 3], "graph": False, "text": {"facts": 5}},
    "lora": {"mechanism": "lora", "rank": 2},
    "lora-on-text": {"mechanism": "lora", "layers": [2, 3], "text": {"facts": 4, "asked": True}, "retriever": "dense"},
    "core-with-lora": CORE | {"lora": {"layers": [1, 3]}},
    "whole-model": {"mechanism": "pooled", "whole_model": True},
}


def on_path(shape, monkeypatch):
    if shape.endswith(", plainly"):
        monkeypatch.setattr(proof, "_not_attention", lambda backbone: "the test says so")
    return shape.removesuffix(", plainly")


def reference_for(order, run, store=None):
    return Reference(order, run, models.load_model(order.spec.backbone, torch.float32), order.device, store)


@pytest.mark.parametrize("shape", ["llama", "qwen2", "gpt2", "llama, plainly"])
@pytest.mark.parametrize("arm", ARMS)
def test_losses_and_gradients_match_the_plain_loop(training, model_folder, monkeypatch, shape, arm, device):
    shape = on_path(shape, monkeypatch)
    if shape == "qwen2":
        monkeypatch.setattr(attention, "SHORTEST_BLOCK", 2)  # so that even a row of answer tokens has several blocks
    written = sample_spec(backbone={"model": model_folder(shape)}, features={"model": "hashed"}, arms={"a": ARMS[arm]})
    order = work_order(written | {"seeds": [0, 1]}, device=device)
    ours = training(order)
    [stage], runs = ours.stages, ours.runs
    open_gates(runs.named(runs.weights))
    gradients, losses = stage.gradient(stage.schedule[0].to(device))

    for index, run in enumerate(order.packs[0].runs):
        plain = reference_for(order, run, ours.store)
        open_gates(plain.weights)
        expected = torch.stack(list(plain.losses(plain.batches(1, 4)[0]).values()))
        expected.sum().backward()
        assert_close(losses[index], expected.detach(), rtol=1e-4, atol=1e-5)
        for name, gradient in runs.named(gradients).items():
            if plain.rates[name]:
                assert plain.weights[name].grad.norm() > 0, name
                assert_close(gradient[index], plain.weights[name].grad, rtol=1e-3, atol=2e-5, msg=name)


@pytest.mark.parametrize(
    "arm",
    [
        {"mechanism": "subgraph-core", "warmup_steps": 5, "warmup_batch_size": 4},
        {"mechanism": "pooled", "positions": "all", "schedule": "linear"},
        {"mechanism": "pooled", "unfreeze": [2], "gate": 0.5},
        {"mechanism": "lora", "modules": ["q_proj", "v_proj"], "learning_rate": 0.01},
    ],
)
def test_a_whole_run_matches_the_plain_loop(carry_out, arm, device):
    order = work_order(sample_spec(arms={"a": arm}, train={"steps": 6}), device=device)
    outcome, run = carry_out(order), order.packs[0].runs[1]
    plain = reference_for(order, run)
    steps = [*(plain.steps(warmup=True) if "warmup_steps" in arm else []), *plain.steps()]
    for name in {name for step in steps for name in step}:
        assert outcome.curves[run.id][name] == pytest.approx([s[name] for s in steps if name in s], rel=1e-3)
    scores = torch.tensor(outcome.finished[run.id].predictions[""].option_scores)
    assert_close(scores, plain.score(order.held_out), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    "arm",
    [
        "search-core",
        "bridge",
        "core-answer",
        "core-all",
        "core-unfrozen",
        "soft-prompt",
        "adapter-on-text",
        "whole-model",
    ],
)
@pytest.mark.parametrize(("shape", "start"), [("qwen2", ""), ("qwen2", "Shared by all. " * 2), ("qwen2, plainly", "")])
def test_generation_is_the_plain_loops_greedy_decoding(training, model_folder, monkeypatch, shape, start, arm, device):
    on_path(shape, monkeypatch)
    monkeypatch.setitem(generation.PROMPT_TOKENS_AT_ONCE, device, 50)
    arms = {"a": ARMS[arm] | {"gate": 0.7}}
    written = sample_spec(backbone={"model": model_folder("qwen2")}, features={"model": "hashed"}, arms=arms)
    order = work_order(written | {"seeds": [0]}, device=device)
    held_out = [
        q._replace(
            free=True, text=start + q.text, mentions=[(a + len(start), b + len(start), n) for a, b, n in q.mentions]
        )
        for q in order.held_out[:3]
    ]
    order = replace(order, held_out=held_out)
    ours = training(order)
    plain, evaluator = reference_for(order, order.packs[0].runs[0], ours.store), ours.held_out.evaluator
    evaluator.answering = Answering(most_tokens=4)
    found = evaluator.outputs(RunModel(ours.runs), ours.tables[""]).generated
    for question, generated in zip(order.held_out, found, strict=False):
        said, likelihood = [], 0
        while len(said) < 4 and "\n" not in plain.tokenizer.decode(said):
            best = plain.forward([question], [[*said, 0]])[0][0, -1].log_softmax(-1).max(-1)
            said, likelihood = [*said, best.indices.item()], likelihood + best.values.item()
        assert generated == (
            plain.tokenizer.decode(said).partition("\n")[0].strip(),
            pytest.approx(likelihood, abs=1e-3),
            None,
        )


@pytest.mark.parametrize("arm", ["pooled-answer", "pooled-all", "core-answer", "core-all", "core-unfrozen"])
def test_with_gates_at_zero_the_logits_are_the_untouched_models(training, arm, device):
    order = work_order(sample_spec(arms={"a": ARMS[arm]}) | {"seeds": [0]}, device=device)
    [stage] = training(order).stages
    runs = stage.pack
    items, (cache, evidence) = torch.arange(5)[None], stage.inputs
    batch = Batch.of(cache, items.to(device), Budget.of(cache, items, runs.live_prompt))
    weights = runs.named(runs.weights)
    found = runs.run_mechanism(
        weights, cache, batch.places, evidence.take(slice(1), items.to(device)), batch.places.read()
    )
    logits = runs.backbone.logits(runs.slots(weights, cache, batch, found))
    assert torch.equal(logits, runs.backbone.logits(runs.slots(weights, cache, batch, {})))

    untouched = models.load_model(order.spec.backbone, torch.float32)
    expected = []
    for question in order.train[:5]:
        tokens = pad([list(f"{question.text} {question.options[question.answer]}".encode())])
        expected.append(untouched(tokens).logits[0, len(question.text) - 1 :].detach())
    assert_close(logits[0].cpu(), torch.cat(expected), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("shape", ["llama", "qwen2", "gpt2"])
def test_the_base_arm_scores_options_as_the_untouched_model_does(carry_out, model_folder, shape, device):
    written = sample_spec(backbone={"model": model_folder(shape)}, arms={"base": {"mechanism": "none"}})
    order = work_order(written, device=device)
    expected = reference_for(order, order.packs[0].runs[0]).score(order.held_out)
    scores = carry_out(order).finished[0].predictions[""]
    assert_close(torch.tensor(scores.option_scores), expected, rtol=1e-4, atol=1e-4)
    assert scores.choices == expected.argmax(1).tolist()
