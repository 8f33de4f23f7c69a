"""A trained run on the held-out questions, and again under each of its probes."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphstore.graph import Graph
from kernel.analysis.answers import is_hit
from kernel.engine.evidence import Exhibits
from kernel.engine.pack import Material, PackedRuns, needs_of
from kernel.engine.reading import Reading
from kernel.engine.scoring import generation, linear, rivals
from kernel.engine.scoring.passes import Candidate
from kernel.mechanisms.mechanism import Findings
from kernel.orders import Scores
from kernel.specs.spec import Arm

UNTOUCHED = Arm(mechanism="none")
SPARE_TOKENS = 2  # a free answer may run this far past the longest accepted one


class Attempt(NamedTuple):
    """A pass's outcome before ties are broken, which is all that the seed adds."""

    options: Tensor  # [questions, O]
    tokens: Tensor | None = None  # [questions, O, K] log-likelihoods, where the options' are sums of them
    findings: Findings | None = None
    generated: list[generation.Generated] | None = None


class Exam:
    """The held-out questions under one way of prompting. A linear probe also needs the training ones."""

    def __init__(self, graph: Graph, held_out: Reading, probe_on: Reading | None) -> None:
        self.graph, self.held_out, self.probe_on = graph, held_out, probe_on
        self.questions, self.reader = held_out.questions, held_out.reader
        self.lengths = (held_out.unfilled.forest.places.option_tokens >= 0).sum(-1)
        self._untouched: Attempt | None = None

    def untouched(self) -> Attempt:
        """The same for every seed, and for every frozen arm with its graph path closed."""
        if self._untouched is None:
            self._untouched = self.attempt(Candidate(PackedRuns(self.reader.backbone, UNTOUCHED, [0])))
        return self._untouched

    def attempt(
        self, candidate: Candidate, seen: Exhibits | None = None, trained_on: Exhibits | None = None
    ) -> Attempt:
        material = Material(self.held_out.cache, seen)
        if self.probe_on:
            states = candidate.states(Material(self.probe_on.cache, trained_on))
            labels = torch.tensor([question.answer for question in self.probe_on.questions], device=states.device)
            return Attempt(linear.probe(states, labels, candidate.states(material), self.lengths.shape[1]))
        tokens, findings = candidate.likelihoods(material)
        generated = self._generate(candidate, seen) if self.questions[0].free else None
        return Attempt(tokens.sum(-1), tokens, findings, generated)

    def _generate(self, candidate: Candidate, seen: Exhibits | None) -> list[generation.Generated]:
        prompts, most = [item.prompt for item in self.held_out.items], int(self.lengths.max()) + SPARE_TOKENS
        return generation.generate(candidate, self.reader.tokenizer, prompts, seen, most)

    def judge(self, attempt: Attempt, seed: int, answers: Sequence[int] | None = None) -> Scores:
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
        return Scores(options, answers, choices, losses)

    def generated(self, candidate: Candidate, seen: Exhibits | None) -> Scores:
        """The probe that hides the options: any true answer will do."""
        nodes = self.graph.nodes
        accepted = [[q.options[q.answer], *(nodes[n].name for n in q.true_nodes)] for q in self.questions]
        return _free(self._generate(candidate, seen), accepted, None)

    def rival(self, probe: str, candidate: Candidate, seen: Exhibits, own: Attempt) -> Attempt:
        assert own.findings is not None
        assert candidate.pack.table is not None
        scores, nodes = own.findings["node_scores"], seen.stored.nodes[seen.view_of_run[candidate.run]]
        if probe == "alone":
            if self.questions[0].free:
                tops = rivals.top_names(self.graph, scores, nodes.cpu())
                named = list(map(generation.Generated, tops, scores.amax(1).tolist()))
                return Attempt(own.options, generated=named)
            return Attempt(rivals.alone(scores, nodes.cpu(), self.questions))
        if probe == "pasted":
            prompts = rivals.pasted(self.graph, scores, nodes.cpu(), self.held_out.prompts)
            needs = needs_of([UNTOUCHED], self.reader.backbone.depth)
            reading = Reading(self.reader, prompts, self.questions, needs, self.held_out.progress)
            return Exam(self.graph, reading, None).untouched()
        untouched, tokens = self.untouched().tokens, self.held_out.cache.forest.places.option_tokens
        assert untouched is not None
        mixed = rivals.mixed(scores, candidate.pack.table.names_of(nodes, tokens.shape[-1]).cpu(), tokens, untouched)
        return Attempt(mixed.sum(-1), mixed)

    def metrics(self, attempt: Attempt) -> dict[str, float]:
        """Those that are not a mean over the stored per-question scores."""
        metrics = {"prompt_tokens": fmean(len(item.prompt) for item in self.held_out.items)}
        if attempt.findings and "vector" in attempt.findings:
            # How much of the graph vector's size differs between questions: 0 when it is the same for all.
            vectors = attempt.findings["vector"]
            metrics["vector_spread"] = float(torch.dist(vectors, vectors.mean(0)) / vectors.norm().clamp(min=1e-12))
        return metrics


def _free(generated: list[generation.Generated], accepted: list[list[str]], losses: list[float] | None) -> Scores:
    """A free answer is stored as one option, with the choice 0 for a hit and 1 for a miss."""
    choices = [
        int(not is_hit(said.text, answers)) if np.isfinite(said.likelihood) else -1
        for said, answers in zip(generated, accepted, strict=True)
    ]
    texts = [said.text for said in generated]
    return Scores([[said.likelihood] for said in generated], [0] * len(choices), choices, losses, texts)
