"""This module finds the earlier experiments that scored the same test entities, and so make a hypothesis post hoc.

A hypothesis is post hoc when earlier experiments had scored arms like both of its own, on much the same questions and
graph. Stating it again, unchanged, in a successor is a corrected second look instead.
"""

from collections.abc import Hashable, Iterator
from functools import cache
from typing import NamedTuple

from graphstore.graph import Graph
from graphstore.hashing import content_hash
from graphstore.linking import words_of
from graphstore.queries.diff import diff
from graphstore.storage import snapshots
from graphstore.storage.database import Database
from jobs.ledger import experiments, question_sets
from jobs.ledger.experiments import Experiment, Precedents
from kernel.analysis import likeness
from kernel.questions import Question
from kernel.specs.spec import Spec
from kernel.tasks import task_of

SAME_QUESTIONS = 0.25  # the share of the smaller set that two must have in common
OTHER_GRAPH = 0.2  # the share of its edges by which a graph must differ to be another one


class _Asked(NamedTuple):
    entities: set[Hashable]
    questions: set[str]  # hashes, which a removed pilot leaves behind


def _asked(spec: Spec, questions: list[Question], names: list[str]) -> _Asked:
    task = task_of(spec.task)
    entities = [words_of(names[q.entity] if 0 <= q.entity < len(names) else q.text) for q in questions]
    return _Asked(
        set(entities), {content_hash(each)[:16] for each in map(task.identity_of, questions, entities, strict=True)}
    )


def question_keys(db: Database, experiment: Experiment) -> set[str]:
    """Return what stands for the questions that an experiment is scored on."""
    questions = question_sets.load(db, experiment.question_set, experiment.split)
    return _asked(Spec.from_stored(experiment.spec), questions, snapshots.node_names(db, experiment.snapshot)).questions


def of(db: Database, spec: Spec, snapshot: str, test: list[Question], graph: Graph | None = None) -> Precedents:
    """`graph` is the snapshot's, where that is not stored yet."""
    graph_of = cache(lambda digest: graph if graph and digest == snapshot else snapshots.load(db, digest))
    names = cache(lambda digest: snapshots.node_names(db, digest) or [node.name for node in graph_of(digest).nodes])
    ours, family = _asked(spec, test, names(snapshot)), experiments.family(db, spec.supersedes)
    removed, stored = experiments.removed(db), db.column("SELECT hash FROM snapshots WHERE published")
    known = {(pilot.question_set, pilot.split): _Asked(set(), set(keys)) for pilot, keys in removed}
    same_entities, same_questions = [], []
    for earlier in _with_results(db, spec.id, [pilot for pilot, _ in removed]):
        theirs = Spec.from_stored(earlier.spec)
        if (key := (earlier.question_set, earlier.split)) not in known:
            known[key] = _asked(theirs, question_sets.load(db, *key), names(earlier.snapshot))
        shared, fewer = known[key].questions & ours.questions, min(len(known[key].questions), len(ours.questions))
        repeats = len(shared) >= SAME_QUESTIONS * fewer
        if repeats or (not earlier.pilot and known[key].entities & ours.entities):
            same_entities.append(earlier.id)
        # A removed pilot's graph may be gone, and that must not clear a hypothesis.
        same_graph = earlier.snapshot == snapshot or earlier.snapshot not in stored
        same_graph |= task_of(spec.task).graph_is_incidental and theirs.task["kind"] == spec.task["kind"]
        if repeats and (same_graph or _much_alike(graph_of(earlier.snapshot), graph_of(snapshot))):
            same_questions.append((earlier, theirs))
    post_hoc = {name: _seen_in(db, spec, name, same_questions, family) for name in spec.hypotheses}
    return {"experiments": same_entities, "post_hoc": {name: ids for name, ids in post_hoc.items() if ids}}


def _with_results(db: Database, but: str, removed: list[Experiment]) -> Iterator[Experiment]:
    scored = set(db.column("SELECT experiment FROM runs WHERE outcome IS NOT NULL")) - {but}
    yield from (experiments.get(db, each) for each in experiments.ids(db) if each in scored)
    yield from (pilot for pilot in removed if pilot.id in scored)


def _much_alike(old: Graph, new: Graph) -> bool:
    allowed = OTHER_GRAPH * max(len(old.edges), len(new.edges))
    if abs(len(old.edges) - len(new.edges)) > allowed:
        return False
    changes = diff(old, new)["edges"]
    return max(len(changes.added), len(changes.removed)) <= allowed


def _seen_in(
    db: Database, spec: Spec, name: str, scored: list[tuple[Experiment, Spec]], family: list[str]
) -> list[str]:
    hypothesis = spec.hypotheses[name]
    for relative in (experiments.get(db, each) for each in family):
        theirs = Spec.from_stored(relative.spec)
        for own_name, stated in theirs.hypotheses.items() if not relative.pilot else ():
            if likeness.same_hypothesis(spec, hypothesis, theirs, stated):
                return relative.precedents["post_hoc"].get(own_name, [])
    query = "SELECT DISTINCT arm FROM runs WHERE experiment = ? AND outcome IS NOT NULL"
    targets = [
        (earlier.id, theirs, f"{arm}:{probe}".rstrip(":"))
        for earlier, theirs in scored
        for arm in db.column(query, [earlier.id])
        for probe in ["", *theirs.arms[arm].probes]
    ]
    first = [
        next((id_ for id_, theirs, other in targets if likeness.same_target(spec, target, theirs, other)), "")
        for target in hypothesis.targets
    ]
    return list(dict.fromkeys(first)) if all(first) else []
