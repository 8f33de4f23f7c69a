"""What the model reads before it answers: the question, after any evidence that an arm gives as text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphstore.evidence import Evidence, Query
from graphstore.graph import Graph, Ints, with_inverses
from graphstore.linking import folded
from kernel.evidence.policies import POLICIES, Mask
from kernel.evidence.views import EvidenceStore, View
from kernel.questions import Question
from kernel.specs.spec import Arm, Text

IRRELEVANT_TRIES = 20


class Prompting(NamedTuple):
    """All that an arm's prompts depend on. Runs with the same share the frozen model's work on them."""

    text: Text | None = None
    view: View | None = None
    soft_tokens: int = 0

    @classmethod
    def of(cls, arm: Arm, seed: int) -> "Prompting":
        if arm.text is None:
            return cls(soft_tokens=arm.traits.soft_tokens)
        view = View.of(arm, seed)
        return cls(
            arm.text, view._replace(seed=seed) if arm.text.style == "irrelevant" else view, arm.traits.soft_tokens
        )

    def prompts(self, store: EvidenceStore, questions: Sequence[Question]) -> list[str]:
        if self.text is None or self.view is None:
            return [question.text for question in questions]
        seen = store.see(self.view, questions)
        prompts = []
        for (evidence, _), question in zip(seen, questions, strict=True):
            facts = choose_facts(evidence, self.text, named_in(question.text, store.graph) if self.text.asked else None)
            if self.text.style == "irrelevant":
                facts = self._elsewhere(store, self.text, evidence, len(facts), self.view)
            prompts.append(spell_out(store.graph, facts, self.text.style) + question.text)
        return prompts

    @staticmethod
    def _elsewhere(store: EvidenceStore, text: Text, evidence: Evidence, wanted: int, view: View) -> Ints:
        """As many facts, retrieved in the same way around other nodes, and naming none of the question's own."""
        rng, facts = np.random.default_rng([view.seed, *evidence.nodes[: evidence.linked]]), evidence.edges[:0]
        for node in rng.integers(len(store.graph.nodes), size=IRRELEVANT_TRIES).tolist():
            if len(facts) < wanted:
                [around] = store.retriever(View(view.retrieval)).retrieve(
                    [Query(store.graph.nodes[node].name, (node,))]
                )
                found = choose_facts(around, text)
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
