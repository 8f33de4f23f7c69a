"""What the model reads before it answers: the question, after any evidence that an arm gives as text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphstore.evidence import Evidence, Mention, Query
from graphstore.graph import Graph, Ints, with_inverses
from graphstore.linking import folded
from kernel.evidence.policies import POLICIES, Mask
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown, View
from kernel.questions import Question
from kernel.specs.spec import Arm, Text

IRRELEVANT_TRIES = 20
MOST_EXAMPLE_ANSWERS = 4


class Prompting(NamedTuple):
    """All that an arm's prompts depend on. Runs with the same share the frozen model's work on them."""

    text: Text | None = None
    view: View | None = None
    soft_tokens: int = 0
    examples: int = 0

    @classmethod
    def of(cls, arm: Arm, seed: int) -> "Prompting":
        view = None
        if arm.text:
            view = View.of(arm, seed)._replace(edges=True)
            view = view._replace(seed=seed) if arm.text.style == "irrelevant" else view
        return cls(arm.text, view, arm.traits.soft_tokens, arm.examples)

    def prompts(
        self, store: EvidenceStore, questions: Sequence[Question], train: Sequence[Question] = ()
    ) -> tuple[list[str], list[Shown] | None]:
        """Return each question's prompt, and any evidence that it spells out. Worked examples come from `train`."""
        examples = list(train[:: max(1, len(train) // max(1, self.examples))][: self.examples])
        asked, shown = [question.text for question in (*examples, *questions)], None
        if self.text and self.view:
            shown = store.see(self.view, [*examples, *questions])
            asked = [self.facts(store, *each) + text for each, text in zip(shown, asked, strict=True)]
        worked = [f"{text} {_listed(example)}\n\n" for text, example in zip(asked, examples, strict=False)]
        # A training question is not its own example.
        prompts = [
            "".join(text for text, example in zip(worked, examples, strict=True) if example is not question) + own
            for own, question in zip(asked[len(examples) :], questions, strict=True)
        ]
        return prompts, shown and shown[len(examples) :]

    def facts(self, store: EvidenceStore, evidence: Evidence, question: Question) -> str:
        assert self.text is not None
        assert self.view is not None
        facts = choose_facts(evidence, self.text, named_in(question.text, store.graph) if self.text.asked else None)
        if self.text.style == "irrelevant":
            facts = self._elsewhere(store, self.text, evidence, len(facts), self.view)
        return spell_out(store.graph, facts, self.text.style)

    @staticmethod
    def _elsewhere(store: EvidenceStore, text: Text, evidence: Evidence, wanted: int, view: View) -> Ints:
        """As many facts, retrieved in the same way around other nodes, and naming none of the question's own."""
        rng, facts = np.random.default_rng([view.seed, *evidence.nodes[: evidence.linked]]), evidence.edges[:0]
        for node in rng.integers(len(store.graph.nodes), size=IRRELEVANT_TRIES).tolist():
            if len(facts) < wanted:
                [around] = store.retriever(view.as_trained if view.learns else View(view.retrieval)).retrieve(
                    [Query(store.graph.nodes[node].name, [Mention(0, 0, [node])])]
                )
                found = choose_facts(around, text)
                facts = np.concatenate([facts, found[~np.isin(found[:, [0, 2]], evidence.nodes).any(1)]])
        return facts[:wanted]


def _listed(question: Question) -> str:
    return ", ".join(question.options[:MOST_EXAMPLE_ANSWERS]) if question.free else question.options[question.answer]


def named_in(question: str, graph: Graph) -> Mask:
    """Which of the directed relations have their wording in the question."""
    question = folded(question)
    return np.array([folded(wording) in question for wording in graph.wordings])


def choose_facts(evidence: Evidence, text: Text, named: Mask | None = None) -> Ints:
    """The policy's edges as the graph's own triples, those between the most active nodes first."""
    if evidence.answers is not None:  # a search's edges are its paths, in order, and need no policy
        head, relation, tail = evidence.edges[: text.facts].T
        return np.stack([evidence.nodes[head], relation, evidence.nodes[tail]], axis=1)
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
