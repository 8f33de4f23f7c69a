"""The evidence for a training question, where the model is taught one of its answers."""

from collections.abc import Sequence

import numpy as np

from graphstore.evidence import Evidence
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown, View
from kernel.questions import Question


def see(store: EvidenceStore, view: View, questions: Sequence[Question]) -> list[Shown]:
    """Return what the view sees, made to agree with what is taught if its reader only says what a search found.

    Where the search is usually right, its wrong answers are left out. They would teach the channel to write so faintly
    that the right ones are lost too.
    """
    found = [each.evidence for each in store.see(view, [question._replace(free=True) for question in questions])]
    if not view.edges and not view.retrieval.finds_bridges:
        agreed = {
            index: _agreeing(store, evidence, question)
            for index, (evidence, question) in enumerate(zip(found, questions, strict=True))
            if evidence.answers is not None and len(evidence.answers) and question.option_nodes
        }
        is_usually_right = 2 * sum(each is not None for each in agreed.values()) > len(agreed)
        for index, own in agreed.items():
            found[index] = own or (Evidence.of_nodes(np.zeros(0, np.int64)) if is_usually_right else found[index])
    return list(map(Shown, found, questions, strict=True))


def _agreeing(store: EvidenceStore, evidence: Evidence, question: Question) -> Evidence | None:
    """Let the taught answer change places with the search's first. Return None if the search was wrong."""
    first, taught, nodes = evidence.top, question.option_nodes[question.answer], evidence.nodes
    assert evidence.answers is not None
    assert first is not None
    if taught not in evidence.answers or first not in store.true_nodes(question):
        return None
    return evidence._replace(nodes=np.where(nodes == taught, first, np.where(nodes == first, taught, nodes)))
