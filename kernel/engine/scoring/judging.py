"""From a pass's outputs to predictions: choosing among options, and comparing free answers with the accepted ones."""

from collections.abc import Sequence

from kernel.engine.scoring.decoding import Generated
from kernel.engine.scoring.evaluator import Evaluator, Outputs
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown
from kernel.metrics import text
from kernel.predictions import Choices, Generations
from kernel.questions import Question


def judged(
    store: EvidenceStore, outputs: Outputs, evaluator: Evaluator, shown: Sequence[Shown] | None, seed: int
) -> Choices | Generations:
    """The `seed` breaks ties between options."""
    questions = [each.question for each in shown] if shown else evaluator.questions
    losses = _losses(outputs, evaluator, questions)
    if outputs.generated:
        return _generations(store, outputs.generated, questions, shown, losses)
    return Choices.best_of(outputs.option_scores, [question.answer for question in questions], seed, losses)


def _losses(outputs: Outputs, evaluator: Evaluator, questions: Sequence[Question]) -> list[float] | None:
    """Return each right answer's loss per token, or under a linear probe its cross-entropy."""
    if outputs.token_scores is None and not evaluator.probe_on:
        return None
    return [
        -scores[question.answer] / (1 if evaluator.probe_on else len(item.options[question.answer]))
        for scores, item, question in zip(outputs.option_scores, evaluator.items, questions, strict=True)
    ]


def _generations(
    store: EvidenceStore,
    generated: Sequence[Generated],
    questions: Sequence[Question],
    shown: Sequence[Shown] | None,
    losses: list[float] | None,
) -> Generations:
    """An answer that is one of a search's answers stands for all of them, since they end the same path."""
    nodes, judged = store.graph.nodes, []
    for index, (said, question) in enumerate(zip(generated, questions, strict=True)):
        accepted = question.options
        if not question.free:  # its options were hidden, so any true answer will do
            accepted = [accepted[question.answer], *(nodes[node].name for node in store.true_nodes(question).tolist())]
        listed = text.listed(said.text, accepted) if said.names is None else said.names
        if shown and listed and (found := shown[index].evidence.answers) is not None:
            names = [nodes[node].name for node in found.tolist()]
            listed = listed + names if text.is_hit(listed[0], names) else listed
        judged.append(text.judge(said.text, listed, accepted))
    hits, sets = zip(*judged, strict=True)
    return Generations([s.text for s in generated], [s.likelihood for s in generated], list(hits), losses, list(sets))
