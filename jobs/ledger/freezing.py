"""This module freezes a spec together with its snapshot, model revisions and questions. It loads torch."""

import json
from typing import Any

from numpy.random import default_rng

from graphstore.builders.synthetic import SYNTHETIC
from graphstore.controls import check_applies
from graphstore.errors import InputError, suggestion
from graphstore.graph import Graph
from graphstore.hashing import content_hash
from graphstore.storage import snapshots, staging
from graphstore.storage.database import Database
from jobs.ledger import chain, differences, experiments, places, precedents, question_sets, results, reuse
from jobs.ledger.experiments import Experiment
from kernel import consent, resolution
from kernel.evidence.controls import control_of
from kernel.failures import ExternalError
from kernel.metrics import own
from kernel.specs import ownfiles
from kernel.specs.settings import parse
from kernel.specs.spec import Spec
from kernel.specs.specfiles import Written
from kernel.systems import system_of
from kernel.tasks import task_of
from kernel.tasks.task import QuestionSet

MOST_DIFFERENCES = 12  # in an error


@staging.stages
def register(db: Database, written: Written) -> Experiment:
    """All the checking and fetching comes first, so a spec that is refused writes nothing."""
    spec = resolution.resolve(written)
    if existing := same_as_registered(db, spec):
        return existing
    graph = graph_for(db, spec)
    question_set = store(db, graph, questions_for(spec, graph))
    # With nothing at stake, there is no reason to spend a look at the test questions.
    return freeze(db, written, spec, graph.hash, question_set, pilot=not spec.hypotheses)


def same_as_registered(db: Database, spec: Spec) -> Experiment | None:
    """Return None when the id is free. Different content under a used id is refused, as is superseding nothing."""
    experiments.check_not_removed(db, spec.id)
    existing = experiments.find(db, spec.id)
    # Read as today's spec, so that a setting which has been added since counts at its default.
    frozen = existing and Spec.from_stored(existing.spec).content()
    if frozen and (changes := differences.between(frozen, spec.content())):
        lines = [f"  {differences.line(change)}" for change in changes[:MOST_DIFFERENCES]]
        more = [f"  and {len(changes) - len(lines)} more"] * (len(changes) > len(lines))
        way = f'Give this spec a new id, with supersedes = "{spec.id}". The original will be left standing.'
        first = f"{spec.id} is registered with different content, and cannot change:"
        raise InputError("\n".join([first, *lines, *more, way]))
    if spec.supersedes and spec.supersedes not in (known := experiments.ids(db)):
        raise InputError(f"supersedes = {spec.supersedes!r} is not registered. {suggestion(spec.supersedes, known)}")
    return existing


def graph_for(db: Database, spec: Spec) -> Graph:
    """Return the newest snapshot of the spec's graph, or what its task makes in place of that."""

    def load(name: str) -> Graph:
        is_made = name in SYNTHETIC and name not in snapshots.names(db)
        return SYNTHETIC[name]() if is_made else snapshots.load(db, snapshots.resolve(db, name))

    return task_of(spec.task).graph_from(spec.graph, load)


def store(db: Database, graph: Graph, questions: QuestionSet) -> str:
    """Return the question set's hash."""
    snapshots.save(db, None, graph)
    return question_sets.save(db, questions)


def questions_for(spec: Spec, graph: Graph) -> QuestionSet:
    check_fit(spec, graph, questions := task_of(spec.task).generate(graph))
    return questions


def check_fit(spec: Spec, graph: Graph, questions: QuestionSet) -> None:
    """Refuse a control, arm or metric that does not suit the graph or questions. The user's own are tried once."""
    try:
        for control in dict.fromkeys(arm.part("control") for arm in spec.arms.values()):
            if isinstance(control, str):
                check_applies(control, graph)
            elif change := control_of(control).graph:
                change(task_of(spec.task).visible(graph), default_rng(spec.seeds[0]))
        for part in spec.own_metrics():
            own.try_out(part, spec.metric(part.reference).range, questions.splits["dev"])
    except ExternalError as error:
        raise InputError(str(error)) from error
    for name in spec.arms:
        held_out = questions.splits["test" if spec.hypotheses else "dev"]
        if lacking := system_of(spec, name).lacking(spec, name, held_out):
            raise InputError(f"arms.{name} {lacking}. Change the arm, or the questions.")
    for name, hypothesis in spec.hypotheses.items():
        if lacking := spec.metric(hypothesis.metric).needs(questions.splits["test"]):
            raise InputError(f'hypotheses.{name}: {hypothesis.metric} needs {lacking}. Use metric = "accuracy".')


def amended(spec: Spec, **changes: Any) -> Spec:
    """Return the same frozen settings under another id, or at other seeds."""
    result = parse(Spec, spec.model_dump() | changes, "")
    if len(set(result.seeds)) < len(result.seeds):
        raise InputError(f"seeds = {result.seeds} repeats a seed, which would count one run twice.")
    if (runs := len(result.arms) * len(result.seeds)) > resolution.MOST_RUNS:
        raise InputError(f"That makes {runs:,} runs, and the limit is {resolution.MOST_RUNS:,}. Use fewer seeds.")
    return result


def freeze(
    db: Database,
    written: Written,
    spec: Spec,
    snapshot: str,
    question_set: str,
    *,
    pilot: bool = False,
    varied: dict[str, Any] | None = None,
    extends: bool = False,
) -> Experiment:
    digest = content_hash({"spec": spec.content(), "snapshot": snapshot, "questions": question_set})
    inputs = reuse.inputs(spec, snapshot, question_set, "dev" if pilot else "test")
    known = None if pilot else precedents.of(db, spec, snapshot, question_sets.load(db, question_set, "test"))
    with db.write() as sql:
        if existing := same_as_registered(db, spec):
            return existing
        look = 1 if pilot else look_of(db, spec)
        texts = json.dumps(varied or {}), json.dumps(written), spec.model_dump_json(), known and json.dumps(known)
        sql.execute(
            "INSERT INTO experiments (id, hash, pilot, look, varied, written, spec, precedents, snapshot, question_set)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [spec.id, digest, pilot, look, *texts, snapshot, question_set],
        )
        sql.executemany(
            "INSERT INTO runs (experiment, arm, seed, inputs) VALUES (?, ?, ?, ?)",
            [(spec.id, arm, seed, each) for (arm, seed), each in inputs.items()],
        )
        chain.append(db, "experiment", spec.id)
        if extends:
            reuse.of_predecessor(db, spec.id, spec.supersedes)
    results.settle(db, spec.id)
    return experiments.get(db, spec.id)


def look_of(db: Database, spec: Spec) -> int:
    """Return one more than its relatives by `supersedes`, on any branch, that have results on test questions."""
    scored = "SELECT 1 FROM runs JOIN experiments ON experiments.id = experiment AND NOT pilot WHERE experiment = ?"
    family = experiments.family(db, spec.supersedes)
    return 1 + sum(bool(db.row(f"{scored} AND outcome IS NOT NULL", [member])) for member in family)


def extend(db: Database, experiment_id: str, seeds: list[int], new_id: str | None = None) -> Experiment:
    """Register a successor with more seeds, on the same snapshot, revisions and questions."""
    earlier = experiments.get(db, experiment_id)
    places.check_models(earlier.spec)
    if earlier.pilot:
        raise InputError(f"{earlier.id} is a pilot, with no verdict to extend. Pilot its spec again with more --seeds.")
    if db.row("SELECT 1 FROM runs WHERE experiment = ? AND outcome IS NULL", [earlier.id]):
        raise InputError(f"{earlier.id} has unfinished runs. Finish them first: `kg jobs submit {earlier.id} --wait`.")
    had = earlier.spec["seeds"]
    if not seeds or set(seeds) & set(had):
        raise InputError(f"{earlier.id} has the seeds {had}. Name only new ones, such as --seeds {max(had) + 1}.")
    consent.require(ownfiles.code_requests(earlier.spec))
    stem = earlier.id.removesuffix(f".{len(had)}-seeds")
    changes = {"id": new_id or f"{stem}.{len(had + seeds)}-seeds", "seeds": had + seeds, "supersedes": earlier.id}
    spec = amended(Spec.from_stored(earlier.spec), **changes)
    return freeze(db, earlier.written | changes, spec, earlier.snapshot, earlier.question_set, extends=True)
