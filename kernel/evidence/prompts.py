"""What the model reads before it answers: the question, after any evidence that an arm gives as text."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from graphstore.evidence import Evidence, Mention, Query
from graphstore.graph import Graph, Ints, with_inverses
from graphstore.linking import folded
from kernel.evidence.policies import POLICIES, Mask
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown, View
from kernel.questions import DEFAULT_EXAMPLES, Prompt, Question, topic_of, unframed
from kernel.specs.spec import Arm, Text

IRRELEVANT_TRIES = 20
MOST_EXAMPLE_ANSWERS = 4


class Prompting(NamedTuple):
    """All that an arm's prompts depend on. Runs with the same share the frozen model's work on them."""

    text: Text | None = None
    view: View | None = None
    soft_tokens: int = 0
    examples: int | None = 0  # None stands for as many as the questions and the model suit
    template: str = ""
    direct: Literal["", "examples", "all"] = ""  # which questions simply name their bridge, of those that have one
    finds_topic: bool = False

    @classmethod
    def of(cls, arm: Arm, seed: int) -> Prompting:
        view = None
        if arm.text:
            view = View.of(arm, seed)._replace(edges=True)
            view = view._replace(seed=seed) if arm.text.style == "irrelevant" else view
        # An arm that makes a question read as if it named its bridge is shown questions that do.
        at_topic = arm.positions == "topic" and bool(arm.layers)
        names_bridge = at_topic or (arm.text is not None and arm.text.style == "in-place")
        learns_the_format = bool(arm.tuned_layers or (arm.layers and not at_topic))
        examples = 0 if arm.examples is None and learns_the_format else arm.examples
        direct: Literal["", "examples"] = "examples" if names_bridge else ""
        return cls(arm.text, view, arm.traits.soft_tokens, examples, arm.template, direct, at_topic)

    def given(self, questions: Sequence[Question]) -> Prompting:
        """Leave out the default examples where the questions have options, since then there is no format to show."""
        return self._replace(examples=0) if self.examples is None and not questions[0].free else self

    def examples_from(self, train: Sequence[Question]) -> list[Question]:
        count = DEFAULT_EXAMPLES if self.examples is None else self.examples
        return list(train[:: max(1, len(train) // max(1, count))][:count])

    def without_graph(self) -> Prompting:
        return self._replace(text=None, view=None, soft_tokens=0, template=self.template.replace("{evidence}", ""))

    def prompts(
        self,
        store: EvidenceStore,
        questions: Sequence[Question],
        train: Sequence[Question] = (),
        fits: Callable[[Prompt], bool] = lambda prompt: True,
    ) -> tuple[list[Prompt], list[Shown] | None]:
        """Return each question's prompt, and any evidence that it spells out. Worked examples come from `train`.

        Of the default examples there are as many as leave the longest prompt such that it `fits`.
        """
        wanted, examples = self.given(questions).examples, self.given(questions).examples_from(train)
        every = [*examples, *questions]
        shown = store.see(self.view, every) if self.view else None
        named = {"": 0, "examples": len(examples), "all": len(every)}[self.direct]
        asked = [
            self._asked("", question.direct)
            if place < named and question.direct
            else self._asked(*self._with_evidence(store, shown[place]) if shown else ("", question.text))
            for place, question in enumerate(every)
        ]
        worked = [(example, (text, _listed(example))) for example, text in zip(examples, asked, strict=False)]
        longest = max(asked[len(examples) :], key=len)
        while wanted is None and worked and not fits(Prompt(longest, tuple(pair for _, pair in worked))):
            worked.pop()
        taught = {id(each) for each in train} if any(example.bridges for example in examples) else set()

        def gives_away(example: Question, question: Question) -> bool:
            """An example must not be the question itself, or tell a fact about a held-out question's bridge."""
            return example is question or (
                id(question) not in taught and bool({*example.bridges} & {*question.bridges})
            )

        prompts = [
            Prompt(
                own,
                tuple(pair for example, pair in worked if not gives_away(example, question)),
                topic_of(question) if self.finds_topic else ("", ""),
            )
            for own, question in zip(asked[len(examples) :], questions, strict=True)
        ]
        return prompts, shown and shown[len(examples) :]

    def _with_evidence(self, store: EvidenceStore, shown: Shown) -> tuple[str, str]:
        """Return the facts that go before a question, and its own text."""
        (evidence, question), nodes = shown, store.graph.nodes
        if self.text and self.text.style == "in-place":
            return "", question.text if evidence.top is None else store.query(question).about(nodes[evidence.top].name)
        return self.facts(store, evidence, question), question.text

    def _asked(self, facts: str, question: str) -> str:
        parts = {"{question}": unframed(question), "{evidence}": facts.rstrip("\n")}
        own = re.sub(r"\{question\}|\{evidence\}", lambda found: parts[found[0]], self.template)
        return own.rstrip(" ") or facts + question

    def facts(self, store: EvidenceStore, evidence: Evidence, question: Question) -> str:
        assert self.text is not None
        assert self.view is not None
        facts = choose_facts(evidence, self.text, named_in(question.text, store.graph) if self.text.asked else None)
        if self.text.style == "irrelevant":
            facts = self._elsewhere(store, self.text, evidence, len(facts), self.view)
        return spell_out(store.graph, facts, self.text.style)

    @staticmethod
    def _elsewhere(store: EvidenceStore, text: Text, evidence: Evidence, wanted: int, view: View) -> Ints:
        """Return as many facts, retrieved in the same way around other nodes, and naming none of the question's own."""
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
    is_list = question.free and not question.goes_on
    return ", ".join(question.options[:MOST_EXAMPLE_ANSWERS]) if is_list else question.options[question.answer]


def named_in(question: str, graph: Graph) -> Mask:
    """Say which of the directed relations have their wording in the question."""
    question = folded(question)
    return np.array([folded(wording) in question for wording in graph.wordings])


def choose_facts(evidence: Evidence, text: Text, named: Mask | None = None) -> Ints:
    """Return the policy's edges as the graph's own triples, those between the most active nodes first."""
    if evidence.chosen:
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
