"""What the model reads before it answers: the question, after any evidence that an arm gives as text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphstore.graph import Graph, Ints, with_inverses
from graphstore.linking import folded
from graphstore.retrieval import Evidence
from kernel.policies import POLICIES, Mask
from kernel.specs.spec import Arm, Text
from kernel.tasks.questions import Question
from kernel.views import View, Viewer

IRRELEVANT_TRIES = 20


class Prompting(NamedTuple):
    """All that an arm's prompts depend on. Runs with the same share the frozen model's work on them."""

    text: Text | None = None
    view: View | None = None
    soft_tokens: int = 0

    @classmethod
    def of(cls, arm: Arm, seed: int) -> "Prompting":
        soft_tokens = arm.options["tokens"] if arm.mechanism == "soft-prompt" else 0
        if arm.text is None:
            return cls(soft_tokens=soft_tokens)
        seeded = arm.control != "none" or arm.text.style == "irrelevant"
        return cls(arm.text, View(arm.control, seed if seeded else 0), soft_tokens)

    def prompts(self, viewer: Viewer, questions: Sequence[Question]) -> list[str]:
        if self.text is None or self.view is None:
            return [question.text for question in questions]
        seen = viewer.see(self.view, questions)
        prompts = []
        for (evidence, _), question in zip(seen, questions, strict=True):
            facts = choose_facts(
                evidence, self.text, named_in(question.text, viewer.graph) if self.text.asked else None
            )
            if self.text.style == "irrelevant":
                facts = self._elsewhere(viewer, self.text, evidence, len(facts), self.view.seed)
            prompts.append(spell_out(viewer.graph, facts, self.text.style) + question.text)
        return prompts

    @staticmethod
    def _elsewhere(viewer: Viewer, text: Text, evidence: Evidence, wanted: int, seed: int) -> Ints:
        """As many facts, retrieved in the same way around other nodes, and naming none of the question's own."""
        rng, facts = np.random.default_rng([seed, *evidence.nodes[: evidence.linked]]), evidence.edges[:0]
        for node in rng.integers(len(viewer.graph.nodes), size=IRRELEVANT_TRIES).tolist():
            if len(facts) < wanted:
                found = choose_facts(viewer.retriever.retrieve([node], viewer.limit), text)
                facts = np.concatenate([facts, found[~np.isin(found[:, [0, 2]], evidence.nodes).any(1)]])
        return facts[:wanted]


def named_in(question: str, graph: Graph) -> Mask:
    """Which of the directed relations have their wording in the question."""
    question = folded(question)
    return np.array([folded(wording) in question for wording in graph.wordings])


def choose_facts(evidence: Evidence, text: Text, named: Mask | None = None) -> Ints:
    """The policy's edges as the graph's own triples, those between the most active nodes first."""
    sources = np.arange(evidence.linked)
    candidates = np.arange(evidence.linked, len(evidence.nodes))[: text.candidates]
    # A question may follow an edge either way, so an edge is kept if it or its inverse is.
    kept = POLICIES[text.evidence](with_inverses(evidence.edges, 0), sources, candidates)
    edges = evidence.edges[kept.reshape(2, -1).any(0)]
    if named is not None and named.any():
        edges = with_inverses(edges, len(named) // 2)
        edges = edges[named[edges[:, 1]]]
    strength = evidence.activation[edges[:, 0]] * evidence.activation[edges[:, 2]]
    head, relation, tail = edges[np.argsort(-strength, kind="stable")[: text.facts]].T
    return np.stack([evidence.nodes[head], relation, evidence.nodes[tail]], axis=1)


def spell_out(graph: Graph, facts: Ints, style: str) -> str:
    form = "({}) -[{}]-> ({})\n" if style == "structured" else "{} {} {}.\n"
    nodes, wordings = graph.nodes, graph.wordings
    return "".join(form.format(nodes[h].name, wordings[r], nodes[t].name) for h, r, t in facts.tolist())
