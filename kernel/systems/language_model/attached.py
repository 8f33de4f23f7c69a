"""An exported run inside a user's own transformers model, whose `generate` then answers from the graph."""

import re
from collections.abc import Sequence
from functools import cached_property, wraps
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import BatchEncoding

from graphstore.errors import InputError
from kernel.asking.reply import Reply
from kernel.asking.replying import checked
from kernel.engine.encoding import LanguageModel
from kernel.engine.frozen.backbone import Backbone
from kernel.engine.pack import PackedRuns
from kernel.questions import framed
from kernel.specs import spec
from kernel.systems.language_model import exporting
from kernel.systems.language_model.steering import Row
from kernel.systems.language_model.trained import TrainedModel
from kernel.tokenizer import Tokenizer

QUESTION, EVIDENCE = "QQQQ", "EEEE"  # stand for these in a prompt, to find what is around them
ROUNDING = 0.02  # of the embeddings' size, which is several times what half precision loses
# These run the model on tokens that are not in `input_ids`, or on only some of them, so the run could not follow.
UNSUPPORTED = ("inputs_embeds", "assistant_model", "prompt_lookup_num_tokens", "prefill_chunk_size", "custom_generate")


class _Borrowed(LanguageModel):
    def __init__(self, wanted: spec.Backbone, model: Any) -> None:
        self.tokenizer, self.backbone = Tokenizer(wanted), Backbone(model, borrowed=True)


class Attached:
    """Only `model.generate` changes, and only until `detach`. Its weights and its `forward` stay as they are."""

    def __init__(self, model: Any, export: exporting.Export) -> None:
        if isinstance(getattr(vars(model).get("generate"), "attached", None), Attached):
            raise InputError("This model has a run attached already. Call that run's detach() first.")
        self.model, self._before, (setup, tensors) = model, vars(model).get("generate"), export
        wanted, trainable = setup.spec.backbone_of(setup.arm), [w for w in model.parameters() if w.requires_grad]
        try:
            with torch.random.fork_rng(range(torch.cuda.device_count())):  # Building a mechanism seeds torch.
                borrowed = _Borrowed(wanted, model)
                _check_same(exporting.fingerprint(borrowed.backbone), tensors.get(exporting.FINGERPRINT), wanted)
                start = exporting.RETRIEVER
                retriever = {name.removeprefix(start): each for name, each in tensors.items() if name.startswith(start)}
                self._run = TrainedModel(setup, borrowed, retriever, lambda pack: _restore(pack, tensors))
        finally:
            for weight in trainable:
                weight.requires_grad_(True)
        self._generate = model.generate

        @wraps(self._generate)
        def generate(inputs: Tensor | None = None, generation_config: Any = None, **settings: Any) -> Any:
            tokens = settings.pop("input_ids", None) if inputs is None else inputs
            return self._steered(tokens, settings | {"generation_config": generation_config})

        vars(generate)["attached"] = self
        model.generate = generate

    def detach(self) -> None:
        """Give the model its own `generate` back."""
        if getattr(vars(self.model).get("generate"), "attached", None) is self:
            del self.model.generate
            if self._before:
                self.model.generate = self._before

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()

    def ask(self, question: str) -> Reply:
        """Return what `kg ask --json` prints."""
        return self._run.ask(question)

    def inputs(self, questions: str | Sequence[str]) -> BatchEncoding:
        """Return the prompts that the run was trained on, with any chat template and evidence, for `model.generate`."""
        texts = [
            " ".join(checked(each).splitlines()) for each in ([questions] if isinstance(questions, str) else questions)
        ]
        if not texts:
            raise InputError("Give a question, or a list of some.")
        prompts = [self._run.prompt(self._run.replier.question(framed(text)), self._run.prompting) for text in texts]
        width = max(map(len, prompts))
        tokens = torch.stack([F.pad(torch.tensor(each), (width - len(each), 0), value=-1) for each in prompts])
        padded = {"input_ids": tokens.clamp(min=0), "attention_mask": (tokens >= 0).long()}
        return BatchEncoding({name: each.to(self.model.device) for name, each in padded.items()})

    @cached_property
    def _frames(self) -> list[re.Pattern[str]]:
        """Each finds the question in a prompt: in one that `inputs` made, or in one that was written by hand."""
        run = self._run
        bare = run.prompting._replace(text=None, view=None, soft_tokens=0, examples=0)
        bare = bare._replace(template=bare.template.replace("{evidence}", EVIDENCE))
        made = run.model.tokenizer.decode(run.prompt(run.replier.passage(framed(QUESTION)), bare))
        patterns = []
        for prompt in (made, framed(QUESTION)):
            before, _, after = prompt.rpartition(QUESTION)
            opening = re.escape(re.split(f"\n|{EVIDENCE}", before)[-1])
            patterns.append(re.compile(rf"{opening}([^\n]+){re.escape(after).replace(EVIDENCE, '.*')}\Z", re.DOTALL))
        return patterns

    def _row(self, prompt: list[int]) -> Row:
        run, text = self._run, self._run.model.tokenizer.decode(prompt)
        holders = run.model.tokenizer.newline[-1:] * run.prompting.soft_tokens
        if asked := next(filter(None, (frame.search(text) for frame in self._frames)), None):
            if prompt[: len(holders)] != holders:
                raise InputError("This run has a soft prompt, which needs room. Make the prompt with inputs(question).")
            return run.continuing(prompt, run.see(run.replier.question(framed(asked[1]))))
        if run.pack.channel is None or holders:
            return Row(prompt, None, "never")
        [shown] = run.opens_on([run.replier.passage(text)])
        return Row(prompt, shown if shown.evidence.linked or not run.arm.traits.injects_graph else None, "never")

    def _steered(self, tokens: Tensor | None, settings: dict[str, Any]) -> Any:
        configs = (
            settings,
            *(vars(each) for each in (settings["generation_config"], self.model.generation_config) if each),
        )
        for name in (name for name in UNSUPPORTED if any(each.get(name) is not None for each in configs)):
            raise InputError(
                f"A model with a run attached cannot generate with {name}. Leave it out, or detach the run."
            )
        if tokens is None:
            raise InputError("A model with a run attached needs input_ids, since the run reads the prompt's text.")
        mask = settings.get("attention_mask")
        mask = torch.ones_like(tokens) if mask is None else mask
        if (mask.long().diff(dim=1) < 0).any() or not mask[:, -1].all():
            raise InputError('The prompts are padded on the right. Give the tokenizer padding_side="left".')
        with torch.no_grad():
            rows = [self._row(own[real.bool()].tolist()) for own, real in zip(tokens, mask, strict=True)]
            steering = self._run.steering(rows)
        return steering.generate(self._generate, tokens.shape[1], settings | {"input_ids": tokens})


def _check_same(found: Tensor, expected: Tensor | None, wanted: spec.Backbone) -> None:
    if expected is None or found.shape != expected.shape or (found - expected).norm() > ROUNDING * expected.norm():
        raise InputError(
            f"This is not the model that the run was trained in, which is {wanted.model} at revision "
            f"{wanted.revision}. Load that one."
        )


def _restore(pack: PackedRuns, tensors: dict[str, Tensor]) -> None:
    for name, own in exporting.tensors_of(pack).items():
        if name not in tensors or tensors[name].shape != own.shape:
            raise InputError(f"{exporting.WEIGHTS} has no {name} of shape {list(own.shape)}. Export the run again.")
        own.copy_(tensors[name])
