"""A trained run on the held-out questions, and again under each of its probes."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphstore.graph import Graph
from kernel.engine.encoding import EncodedSplit
from kernel.engine.pack import Inputs, PackedRuns, needs_of
from kernel.engine.scoring import generation, linear, node_probes
from kernel.engine.scoring.passes import RunModel
from kernel.engine.subgraphs import SubgraphTable
from kernel.mechanisms.mechanism import MechanismOutput
from kernel.metrics.text import is_hit
from kernel.predictions import Choices, Generations
from kernel.specs.spec import Arm

UNTOUCHED = Arm(mechanism="none")
SPARE_TOKENS = 2  # a free answer may run this far past the longest accepted one


class RawScores(NamedTuple):
    """A pass's outcome before ties are broken, which is all that the seed adds."""

    options: Tensor  # [questions, O]
    tokens: Tensor | None = None  # [questions, O, K] log-likelihoods, where the options' are sums of them
    output: MechanismOutput | None = None
    generated: list[generation.Generated] | None = None


class Evaluator:
    """The held-out questions under one way of prompting. A linear probe also needs the training ones."""

    def __init__(self, graph: Graph, held_out: EncodedSplit, probe_on: EncodedSplit | None) -> None:
        self.graph, self.held_out, self.probe_on = graph, held_out, probe_on
        self.questions, self.model = held_out.questions, held_out.model
        self.lengths = (held_out.unfilled.forest.places.option_tokens >= 0).sum(-1)
        self._untouched: RawScores | None = None

    def untouched(self) -> RawScores:
        """The same for every seed, and for every frozen arm with its graph path closed."""
        if self._untouched is None:
            self._untouched = self.attempt(RunModel(PackedRuns(self.model.backbone, UNTOUCHED, [0])))
        return self._untouched

    def attempt(
        self, run_model: RunModel, seen: SubgraphTable | None = None, trained_on: SubgraphTable | None = None
    ) -> RawScores:
        inputs = Inputs(self.held_out.cache, seen)
        if self.probe_on:
            states = run_model.states(Inputs(self.probe_on.cache, trained_on))
            labels = torch.tensor([question.answer for question in self.probe_on.questions], device=states.device)
            return RawScores(linear.probe(states, labels, run_model.states(inputs), self.lengths.shape[1]))
        tokens, output = run_model.likelihoods(inputs)
        generated = self._generate(run_model, seen) if self.questions[0].free else None
        return RawScores(tokens.sum(-1), tokens, output, generated)

    def _generate(self, run_model: RunModel, seen: SubgraphTable | None) -> list[generation.Generated]:
        prompts, most = [item.prompt for item in self.held_out.items], int(self.lengths.max()) + SPARE_TOKENS
        return generation.generate(run_model, self.model.tokenizer, prompts, seen, most)

    def judge(self, attempt: RawScores, seed: int, answers: Sequence[int] | None = None) -> Choices | Generations:
        """Choose each question's best option, breaking ties at random."""
        answers = list(answers or (question.answer for question in self.questions))
        right = np.arange(len(answers)), answers
        scores = attempt.options.masked_fill(self.lengths == 0, -torch.inf).numpy()
        best = scores.max(1, keepdims=True)
        chance = np.random.default_rng(seed).random(scores.shape) + 1
        choices = np.where(np.isfinite(best[:, 0]), ((scores == best) * chance).argmax(1), -1).tolist()
        losses = None
        if attempt.tokens is not None or self.probe_on:
            losses = (-scores[right] / (1 if self.probe_on else self.lengths.numpy()[right])).tolist()
        if attempt.generated:
            return _free(attempt.generated, [question.options for question in self.questions], losses)
        options = [row[: len(q.options)] for row, q in zip(scores.tolist(), self.questions, strict=True)]
        return Choices(options, answers, choices, losses)

    def generated(self, run_model: RunModel, seen: SubgraphTable | None) -> Generations:
        """The probe that hides the options: any true answer will do."""
        nodes = self.graph.nodes
        accepted = [[q.options[q.answer], *(nodes[n].name for n in q.true_nodes)] for q in self.questions]
        return _free(self._generate(run_model, seen), accepted, None)

    def rival(self, probe: str, run_model: RunModel, seen: SubgraphTable, own: RawScores) -> RawScores:
        assert own.output is not None
        assert run_model.pack.table is not None
        scores, nodes = own.output["node_scores"], seen.stored.nodes[seen.view_of_run[run_model.run]]
        if probe == "alone":
            if self.questions[0].free:
                tops = node_probes.top_names(self.graph, scores, nodes.cpu())
                named = list(map(generation.Generated, tops, scores.amax(1).tolist()))
                return RawScores(own.options, generated=named)
            return RawScores(node_probes.alone(scores, nodes.cpu(), self.questions))
        if probe == "pasted":
            prompts = node_probes.pasted(self.graph, scores, nodes.cpu(), self.held_out.prompts)
            needs = needs_of([UNTOUCHED], self.model.backbone.depth)
            reading = EncodedSplit(self.model, prompts, self.questions, needs, self.held_out.progress)
            return Evaluator(self.graph, reading, None).untouched()
        untouched, tokens = self.untouched().tokens, self.held_out.cache.forest.places.option_tokens
        assert untouched is not None
        mixed = node_probes.mixed(
            scores, run_model.pack.table.names_of(nodes, tokens.shape[-1]).cpu(), tokens, untouched
        )
        return RawScores(mixed.sum(-1), mixed)

    def metrics(self, attempt: RawScores) -> dict[str, float]:
        """Those that are not a mean over the stored per-question scores."""
        metrics = {"prompt_tokens": fmean(len(item.prompt) for item in self.held_out.items)}
        if attempt.output and "vector" in attempt.output:
            # How much of the graph vector's size differs between questions: 0 when it is the same for all.
            vectors = attempt.output["vector"]
            metrics["vector_spread"] = float(torch.dist(vectors, vectors.mean(0)) / vectors.norm().clamp(min=1e-12))
        return metrics


def _free(generated: list[generation.Generated], accepted: list[list[str]], losses: list[float] | None) -> Generations:
    texts, likelihoods = [said.text for said in generated], [said.likelihood for said in generated]
    return Generations(texts, likelihoods, list(map(is_hit, texts, accepted)), losses)
