"""Every family of causal language model gives its own results through the engine, or is refused with the cause."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import safetensors.torch
import torch
import transformers
from torch.testing import assert_close

from graphstore.errors import InputError
from jobs.planning import checks
from kernel import models
from kernel.engine import proof
from kernel.engine.encoding import LanguageModel
from kernel.engine.frozen.backbone import Backbone
from kernel.engine.reference import Reference
from kernel.engine.scoring.evaluator import Answering
from kernel.engine.scoring.passes import RunModel
from kernel.specs import spec
from kernel.training import hardware
from tests.kernel import families
from tests.samples import sample_spec, work_order

CPU = torch.device("cpu")


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("family", families.FAST | families.PLAIN)
def test_a_family_scores_trains_and_generates_as_its_own_forward_pass_does(training, model_folder, family, precision):
    backbone = {"model": model_folder(family, families.config_of(family)), "precision": precision}
    arms = {"a": {"mechanism": "core", "gate": 0.01, "layers": [1], "warmup_steps": 1, "probes": ["generated"]}}
    task = {"kind": "fact-qa", "train_items": 4, "eval_items": 4}
    order = work_order(sample_spec(backbone=backbone, arms=arms, task=task) | {"seeds": [0]})
    ours = training(order)
    assert ours.runs.backbone.is_plain == (family in families.PLAIN), ours.runs.backbone.plain_because
    model = models.load_model(order.spec.backbone, hardware.DTYPES[precision])
    model.set_attn_implementation("eager")  # the others leave out Gemma 2's cap on attention
    plain, evaluator = Reference(order, order.packs[0].runs[0], model, store=ours.store), ours.held_out.evaluator
    evaluator.answering = Answering(most_tokens=3)
    found, tolerance = evaluator.outputs(RunModel(ours.runs), ours.tables[""], generates=True), 1e-3
    if precision == "bf16":
        errors = (torch.tensor(found.option_scores) - plain.score(order.held_out)).abs()
        assert errors.mean() < 0.25
        return
    assert_close(torch.tensor(found.option_scores), plain.score(order.held_out), atol=tolerance, rtol=0)
    said, likelihood = [], 0
    while len(said) < 3 and "\n" not in plain.tokenizer.decode(said):
        best = plain.forward(order.held_out[:1], [[*said, 0]])[0][0, -1].log_softmax(-1).max(-1)
        said, likelihood = [*said, best.indices.item()], likelihood + best.values.item()
    assert found.generated[0].likelihood == pytest.approx(likelihood, abs=tolerance)
    [stage] = ours.stages
    gradient = ours.runs.named(stage.gradient(stage.schedule[0])[0])["mechanism.log_amplitudes"]
    plain.losses(plain.batches(1, 4)[0])["loss"].backward()
    assert_close(gradient[0], plain.weights["mechanism.log_amplitudes"].grad, rtol=1e-2, atol=1e-5)


@pytest.mark.parametrize("family", ["gemma2", "jamba"])
def test_a_write_at_the_topic_is_right_under_a_sliding_window_and_on_the_plain_path(training, model_folder, family):
    backbone = {"model": model_folder(family, families.config_of(family))}
    arms = {"a": {"mechanism": "bridge", "retriever": "search", "layers": [1], "warmup_steps": 1, "examples": 1}}
    task = {"kind": "fact-qa", "train_items": 4, "eval_items": 4}
    order = work_order(sample_spec(backbone=backbone, arms=arms, task=task) | {"seeds": [0]})
    ours, model = training(order), models.load_model(order.spec.backbone, torch.float32)
    model.set_attn_implementation("eager")
    expected = Reference(order, order.packs[0].runs[0], model, store=ours.store).score(order.held_out)
    found = ours.held_out.evaluator.outputs(RunModel(ours.runs), ours.tables[""])
    assert_close(torch.tensor(found.option_scores), expected, atol=1e-3, rtol=0)


def test_training_a_whole_model_keeps_its_embedding_scale(training, model_folder):
    backbone, arms = {"model": model_folder("gemma2", families.config_of("gemma2"))}, {"mechanism": "none"}
    order = work_order(sample_spec(backbone=backbone, arms={"a": arms | {"whole_model": True}}) | {"seeds": [0]})
    [stage], model = training(order).stages, models.load_model(order.spec.backbone, torch.float32)
    model.set_attn_implementation("eager")
    plain = Reference(order, order.packs[0].runs[0], model)
    plain.losses(plain.batches(1, 4)[0])["loss"].backward()
    gradient = stage.pack.named(stage.gradient(stage.schedule[0])[0])["model.embedding.weight"]
    assert_close(gradient[0, 1:], plain.weights["model.embedding.weight"].grad[1:], rtol=1e-3, atol=1e-5)


def tried(model):
    proof.choose_path(backbone := Backbone(model))
    return backbone.plain_because


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_proof_catches_faults_that_no_config_announces(dtype):
    def model():
        return models.load_model(spec.Backbone(model=spec.FRESH_TINY), dtype)

    assert tried(model()) is None
    leaky, capped, broken = model(), model(), model()
    leaky.model.layers[0].register_forward_hook(lambda layer, given, out: out + 0.02 * out.cummax(1).values)
    assert tried(leaky) in ("it carries state from one sequence to the next", proof.OTHER_LOGITS)

    def cap(module, given, output):
        output.logits = output.logits.clamp(-30, 30)

    capped.register_forward_hook(cap)
    assert tried(capped) == "it changes its logits after the head"
    broken.model.layers[1].register_forward_hook(lambda layer, given, out: out * torch.nan)
    with pytest.raises(InputError, match="not finite"):
        tried(broken)


def test_a_check_says_which_path_runs_and_why(db, kg, spec_file, model_folder):
    path = spec_file(backbone={"model": model_folder("lfm2", families.config_of("lfm2"))})
    assert "is plain, since it has layers of the kind conv." in " ".join(kg("exp", "check", path).out.split())
    assert json.loads(kg("exp", "check", spec_file(), "--json").out)["estimate"]["engines"] == {"fresh-tiny": "fast"}


def copy_of(folder, tmp_path):
    for file in Path(folder).iterdir():
        (tmp_path / "model").mkdir(exist_ok=True)
        (tmp_path / "model" / file.name).write_bytes(file.read_bytes())
    return tmp_path / "model"


def test_a_checkpoint_that_lacks_weights_is_refused_at_the_check(db, model_folder, tmp_path):
    folder = copy_of(model_folder("llama"), tmp_path)
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    safetensors.torch.save_file({k: w.clone() for k, w in weights.items() if k != "lm_head.weight"}, folder / "new")
    (folder / "new").replace(folder / "model.safetensors")
    with pytest.raises(InputError, match=r"lacks 1 of its model's weights.*lm_head\.weight"):
        checks.check(db, sample_spec(backbone={"model": str(folder)}))


def test_an_encoder_is_refused(db, model_folder, tmp_path):
    folder = copy_of(model_folder("llama"), tmp_path)
    transformers.BertConfig().save_pretrained(folder)
    with pytest.raises(InputError, match="not a decoder-only language model"):
        checks.check(db, sample_spec(backbone={"model": str(folder)}))


def test_a_model_that_overflows_in_fp16_is_moved_to_fp32_unless_fp16_was_asked_for(monkeypatch):
    def loud(*given, load=models.load_model):
        model = load(*given)
        model.model.layers[1].mlp.down_proj.weight.data *= 2e4
        return model

    monkeypatch.setattr(models, "load_model", loud)
    monkeypatch.setattr(hardware, "choose_precision", lambda wanted, device: "fp16")
    wanted = spec.Backbone(model=spec.FRESH_TINY)
    assert LanguageModel(wanted, CPU).started.environment["precision"] == "fp32"
    with pytest.raises(InputError, match="overflows in fp16"):
        LanguageModel(wanted.model_copy(update={"precision": "fp16"}), CPU)


@pytest.mark.parametrize(("bits", "tolerance"), [("8bit", 0.5), ("4bit", 4)])
def test_a_quantized_model_follows_the_full_one_and_trains_with_lora(carry_out, model_folder, bits, tolerance):
    pytest.importorskip("bitsandbytes")
    arms = {"base": {"mechanism": "none"}, "lora": {"mechanism": "lora", "learning_rate": 0.01, "steps": 8}}
    sizes = families.SIZES | {"hidden_size": 64, "intermediate_size": 128, "initializer_range": 0.1}
    folder = model_folder("wide", transformers.LlamaConfig(**sizes))
    full = work_order(sample_spec(backbone={"model": folder}, arms=arms) | {"seeds": [0]})
    backbone = full.spec.backbone.model_copy(update={"quantization": bits})
    ours, theirs = carry_out(replace(full, spec=full.spec.model_copy(update={"backbone": backbone}))), carry_out(full)
    scores = [torch.tensor(each.finished[0].predictions[""].option_scores) for each in (ours, theirs)]
    assert 0 < (scores[0] - scores[1]).abs().mean() < tolerance
    assert ours.figures(1)["loss"] < ours.figures(0)["loss"] - 0.2


def test_a_small_model_whose_logits_are_too_coarse_in_bf16_is_moved_to_fp32(monkeypatch):
    def offset(*given, load=models.load_model):
        model = load(*given)
        model.lm_head.bias = torch.nn.Parameter(torch.full([256], -100, dtype=model.dtype))
        return model

    monkeypatch.setattr(hardware, "choose_precision", lambda wanted, device: "bf16")
    wanted = spec.Backbone(model=spec.FRESH_TINY)
    assert LanguageModel(wanted, CPU).backbone.dtype == torch.bfloat16
    monkeypatch.setattr(models, "load_model", offset)
    assert LanguageModel(wanted, CPU).backbone.dtype == torch.float32
    assert LanguageModel(wanted.model_copy(update={"precision": "bf16"}), CPU).path == "fast"
