"""Freezing a spec together with its snapshot, model revisions and questions."""

import json
from pathlib import Path

from graphstore.database import Database
from graphstore.errors import InputError, suggestion
from graphstore.hashing import content_hash
from jobs.ledger import experiments
from jobs.ledger.experiments import Experiment
from kernel.specs import specfiles


def register_named(db: Database, name: str, profile: str | None = None) -> Experiment:
    """The experiment that a spec file, a registered id or a built-in id stands for, registered if need be."""
    if Path(name).is_file() or name.endswith(".toml") or "/" in name:
        return register(db, specfiles.read(Path(name), profile))
    if experiment := experiments.find(db, f"{name}.{profile}" if profile else name):
        return experiment
    builtin = specfiles.builtin()
    if name in builtin:
        return register(db, specfiles.read(builtin[name], profile))
    known = [*experiments.ids(db), *builtin]
    if name in known:
        raise InputError(f"{name}.{profile} is not registered. Give its spec file along with --profile.")
    raise InputError(f"{name!r} is neither a spec file nor an experiment. {suggestion(name, known)}")


def register(db: Database, written: specfiles.Written) -> Experiment:
    """All the checking and fetching comes before the one transaction, so a failure writes nothing."""
    existing = experiments.find(db, str(written.get("id")))
    if existing and existing.written == written:
        return existing

    # These load torch, which submitting an unchanged spec must not.
    from graphstore import snapshots
    from jobs.ledger import question_sets
    from kernel.specs import resolution
    from kernel.tasks import task_of

    spec = resolution.resolve(written)
    snapshot = snapshots.resolve(db, spec.graph)
    questions = task_of(spec.task).generate(snapshots.load(db, snapshot))
    question_set = question_sets.hash_of(questions)
    digest = content_hash({"spec": spec.model_dump(), "snapshot": snapshot, "questions": question_set})
    with db.write() as sql:
        if existing := experiments.find(db, spec.id):
            if existing.hash != digest:
                raise InputError(
                    f"{spec.id} is registered with different content, and cannot change. Give this spec a new id."
                )
            return existing
        question_sets.save(db, question_set, questions)
        sql.execute(
            "INSERT INTO experiments (id, hash, written, spec, snapshot, question_set) VALUES (?, ?, ?, ?, ?, ?)",
            [spec.id, digest, json.dumps(written), spec.model_dump_json(), snapshot, question_set],
        )
        sql.executemany(
            "INSERT INTO runs (experiment, arm, seed) VALUES (?, ?, ?)",
            [(spec.id, arm, seed) for arm in spec.arms for seed in spec.seeds],
        )
    return experiments.get(db, spec.id)
