"""Fitting and scoring the rules. Arms with the same control and seed share their evidence."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from graphstore.controls import INTACT
from graphstore.paths.adjacency import Route
from kernel.evidence import audit
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown, View
from kernel.metrics import text
from kernel.orders import Emit, Finished, Progress, Started, WorkOrder
from kernel.predictions import Choices, Generations
from kernel.questions import Question
from kernel.systems.calibration.rules import RULES, Fitted, Seen
from kernel.tasks import reach, task_of
from kernel.tasks.shortcuts import template_of

MOST_TRAINING = 1000  # questions
UNSEEN = -1e4  # the score of an option that was not retrieved

Paths = tuple[tuple[tuple[int, ...], bool], ...]  # the relations and the bar, from each topic


def run(order: WorkOrder, emit: Emit, stopping: Callable[[], bool]) -> None:
    emit(Started.on("CPU", "fp64", ["numpy"]))
    store, train = EvidenceStore(task_of(order.spec.task).visible(order.graph)), order.train[:MOST_TRAINING]
    usual = _usual_paths(store, train)

    def seen(each: Shown) -> Seen:
        question, template = each.question, template_of(store.graph, each.question)
        topics = [mention.nodes for mention in store.query(question).mentions]
        paths = ((tuple(question.path), False),) if question.path else usual.get(template, usual.get(None, ()))
        return Seen(store.graph, each.evidence, template, [Route(t, *p) for t, p in zip(topics, paths, strict=False)])

    @cache
    def prepared(view: View) -> tuple[list[tuple[Seen, list[int]]], list[Shown], list[Seen], float | None]:
        labelled = [(seen(each), each.question.true_nodes) for each in store.see(view, train)]
        shown = store.see(view, order.held_out)
        return labelled, shown, list(map(seen, shown)), audit.answers_changed(store, view, order.held_out)

    @cache
    def scored(view: View, rule: str) -> tuple[list[dict[int, float]], dict[str, float]]:
        labelled, shown, held_out, changed = prepared(view)
        fitted, metrics = Fitted(RULES[rule], labelled), {} if changed is None else {"answers_changed": changed}
        scores = list(map(fitted.scores, held_out))
        if view.control == INTACT and (swapped := audit.with_edges_swapped(shown[: audit.SAMPLE])):
            both = scores[: audit.SAMPLE], [fitted.scores(seen(each)) for each in swapped]
            flat = (np.array([score for own in each for score in own.values()]) for each in both)
            metrics["edge_sensitivity"] = audit.sensitivity(*flat)
        return scores, metrics

    runs = [(pack, each) for pack in order.packs for each in pack.runs]
    for number, (pack, each) in enumerate(runs):
        if stopping():
            return
        emit(Progress(f"scoring {each.arm}", pack.id, number / len(runs), None))
        arm = order.spec.arms[each.arm]
        shown = prepared(view := View.of(arm, each.seed))[1]
        scores, metrics = scored(view, arm.options["rule"])
        made = replace(_predictions(store, order.held_out, scores, each.seed), traces=audit.traces(store, shown, None))
        emit(Finished(each.id, {"": made}, metrics))


def _usual_paths(store: EvidenceStore, train: Sequence[Question]) -> dict[Hashable, Paths]:
    """Learn the path that goes with each wording, and under None the commonest of all."""
    counts: dict[Hashable, Counter[Paths]] = defaultdict(Counter)
    for question, routes in zip(train, reach.routes_of(store.graph, train), strict=True):
        for key in (template_of(store.graph, question), None) if routes else ():
            counts[key][tuple((tuple(route.relations), route.barred) for route in routes)] += 1
    return {key: each.most_common(1)[0][0] for key, each in counts.items()}


def _predictions(
    store: EvidenceStore, questions: Sequence[Question], scores: list[dict[int, float]], seed: int
) -> Choices | Generations:
    pairs = list(zip(questions, scores, strict=True))
    if not questions[0].free:
        by_option = [[own.get(node, UNSEEN) for node in question.option_nodes] for question, own in pairs]
        return Choices.best_of(by_option, [question.answer for question in questions], seed)
    chosen = Choices.best_of([[*own.values(), UNSEEN] for own in scores], [], seed).choices
    names = [[*(store.graph.nodes[node].name for node in own), ""][at] for own, at in zip(scores, chosen, strict=True)]
    hits, sets = zip(
        *(text.judge(name, [name], q.options) for name, q in zip(names, questions, strict=True)), strict=True
    )
    return Generations(names, [max(own.values(), default=UNSEEN) for own in scores], list(hits), sets=list(sets))
