"""What a run's evidence held: how far each question got, and how many answers its control really changed."""

from collections.abc import Sequence

import numpy as np

from graphstore.controls import INTACT, rewired_evidence
from graphstore.graph import Floats, Ints
from graphstore.paths.adjacency import Adjacency, Route, among
from kernel.evidence.controls import control_of
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown, View
from kernel.predictions import Trace
from kernel.questions import Question
from kernel.tasks import reach

SAMPLE = 200  # questions on which a control is measured


def _right(store: EvidenceStore, question: Question) -> Ints:
    return store.true_nodes(question) if question.free else np.array(question.option_nodes[question.answer :][:1])


def traces(store: EvidenceStore, shown: Sequence[Shown], top: Sequence[int | None] | None) -> list[Trace]:
    """`top` has the node that the run's mechanism scored highest for each question, if it scores nodes."""
    found = []
    for index, (evidence, question) in enumerate(shown):
        right, first = _right(store, question), top[index] if top else None
        held = evidence.nodes if evidence.answers is None else evidence.nodes[evidence.activation > 0]
        if evidence.answers is not None and len(evidence.answers) and not top:
            first = int(evidence.answers[0])
        is_right = first in right or first in question.true_nodes if top or evidence.answers is not None else None
        routes = [(list(starts), list(relations), barred) for starts, relations, barred in evidence.routes]
        found.append(Trace(evidence.linked > 0, bool(among(held, right).any()), is_right, routes))
    return found


def answers_changed(store: EvidenceStore, view: View, questions: Sequence[Question]) -> float | None:
    """Return the share of its score that an exact follower of each question's path loses under the view's control.

    It is None for a control that does not corrupt, and where no question has a path.
    """
    if not control_of(view.control).corrupts or view.oracle:
        return None
    sample = list(map(view.sought, questions[:: max(1, len(questions) // SAMPLE)][:SAMPLE]))
    routes = reach.routes_of(store.graph, sample)
    sample, routes = [q for q, own in zip(sample, routes, strict=True) if own], [own for own in routes if own]
    if not sample:
        return None
    before, after = (_followed(store, each, sample, routes) for each in (view._replace(control=INTACT), view))
    return float(1 - np.minimum(before, after).sum() / before.sum()) if before.sum() else 0.0


def _followed(store: EvidenceStore, view: View, questions: list[Question], routes: list[Sequence[Route]]) -> Floats:
    """Return each question's chance of a right answer from a node at the end of its path."""
    if view.retrieval.reads_whole_graph:
        adjacency = Adjacency.of(store.graph_of(view))
        reached = [adjacency.common_ends(own) for own in routes]
    else:
        shown = store.see(view._replace(edges=True), questions)
        reached = [
            each.evidence.common_ends(own, len(store.graph.relations)) for each, own in zip(shown, routes, strict=True)
        ]
    return np.array([reach.chance_of(q, ends, _right(store, q)) for ends, q in zip(reached, questions, strict=True)])


def with_edges_swapped(shown: Sequence[Shown]) -> list[Shown] | None:
    """Change where the edges lead and nothing else, not even the activation. Return None if no edge can change.

    A reader that follows no edge answers exactly as before, whatever else of the graph it reads.
    """
    rng = np.random.default_rng(0)
    swapped = [each._replace(evidence=rewired_evidence(each.evidence, rng)) for each in shown]
    changed = any((a.evidence.edges != b.evidence.edges).any() for a, b in zip(shown, swapped, strict=True))
    return swapped if changed else None


def sensitivity(before: Floats, after: Floats) -> float:
    """Return how far a reader's outputs moved, as a share of their size."""
    return float(np.linalg.norm(before - after) / (np.linalg.norm(before) + 1e-12))
