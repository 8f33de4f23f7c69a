"""This module checks the ledger against its chain, and its verdicts against the per-question scores."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypedDict

from graphstore.errors import InputError
from graphstore.hashing import canonical_json
from graphstore.storage import snapshots
from graphstore.storage.database import Database
from jobs.ledger import chain, experiments, question_sets
from jobs.ledger.experiments import Experiment
from jobs.ledger.results import Conclusions
from kernel import consent, metrics, systems
from kernel.analysis import words
from kernel.consent import ConsentError
from kernel.failures import ExternalError

SHORTEST_HEAD = 12  # hex digits
GUARDED = (
    *("question_sets", "questions", "experiments", "runs", "scores", "results", "verdicts", "tripwires", "chain"),
    *("imports", "removed_pilots"),
)

Problem = tuple[str, str]  # the record, and what is wrong with it


class ReportedProblem(TypedDict):
    record: str
    detail: str


class Verification(TypedDict):
    ok: bool
    head: str
    records: int
    experiments: int
    verdicts: int
    problems: list[ReportedProblem]
    unchecked: list[ReportedProblem]  # what could not be computed again without running code that lacks consent
    missing_triggers: list[str]


def verify(db: Database, published: str | None = None) -> Verification:
    """`published` is a head hash from earlier, which the chain must still pass through."""
    check_head(published)
    db.connection.execute("BEGIN")  # one view of the file, while a worker goes on writing
    try:
        checks: dict[str, Callable[[], Iterable[Problem]]] = {"the chain": partial(_chain, db, published)}
        for column, check in (("snapshot", _snapshot), ("question_set", _questions)):
            for digest, users in db.rows(f"SELECT {column}, group_concat(id, ', ') FROM experiments GROUP BY 1"):
                record = f"{column.replace('_', ' ')} {digest[:12]} of {users}"
                checks[record] = partial(check, db, digest, record)
        ids = experiments.ids(db)
        checks |= {f"experiment {each}": partial(_conclusions, db, each) for each in ids}
        unchecked: list[Problem] = []
        checks |= {f"own metrics of {each}": partial(_own_metrics, db, each, unchecked) for each in ids}
        problems = [problem for record, check in checks.items() for problem in _despite_damage(record, check)]
        length, head = chain.head(db)
        triggers = db.column("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        expected = [f"frozen_{table}_{change}" for table in GUARDED for change in ("insert", "update", "delete")]
        return {
            "ok": not problems,
            "head": head,
            "records": length,
            "experiments": len(ids),
            "verdicts": db.column("SELECT count(*) FROM verdicts")[0],
            "problems": [{"record": record, "detail": detail} for record, detail in problems],
            "unchecked": [{"record": record, "detail": detail} for record, detail in unchecked],
            "missing_triggers": [name for name in expected if name not in triggers],
        }
    finally:
        db.connection.execute("ROLLBACK")


def check_head(published: str | None) -> None:
    if published is not None and len(published) < SHORTEST_HEAD:
        raise InputError(f"Give at least the first {SHORTEST_HEAD} digits of the head hash.")


def of_experiment(db: Database, experiment: Experiment) -> Iterator[Problem]:
    """Check an experiment's questions, results and verdicts, but not its links."""
    yield from _questions(db, experiment.question_set, "its question set")
    yield from _conclusions(db, experiment.id)


def _despite_damage(record: str, check: Callable[[], Iterable[Problem]]) -> Iterator[Problem]:
    """An edited row can hold anything, and must not stop the other records from being checked."""
    try:
        yield from check()
    except (ValueError, LookupError, TypeError, AttributeError, InputError, ExternalError) as error:
        yield record, f"it cannot be read ({str(error).splitlines()[0]})"


def _chain(db: Database, published: str | None) -> Iterator[Problem]:
    links, previous, dropped = chain.links(db), "", _dropped(db)
    for link in links:
        if not link.follows(previous):
            name = name_of(db, link.kind, link.key)
            yield f"link {link.position}, for {name}", "it, or the one before it, was altered"
        elif link.key[0] not in dropped.get(link.kind, ()) and not chain.holds(db, link):
            name = name_of(db, link.kind, link.key)
            yield name, f"it was changed or deleted after it was written at {link.written_at}"
        previous = link.hash
    linked = {(link.kind, canonical_json(link.key)) for link in links}
    for kind, queries in chain.KINDS.items():
        for key in map(list, db.rows(queries.keys)):
            if (kind, canonical_json(key)) not in linked:
                yield name_of(db, kind, key), "it is not on the chain"
    for each in db.column("SELECT id FROM removed_pilots WHERE NOT pilot"):
        yield f"experiment {each}", "it was removed, although it is no pilot"
    if published and not any(link.hash.startswith(published.lower()) for link in links):
        yield "the chain", f"it does not pass through {published}, so it was cut or rewritten, or is another file's"


def _dropped(db: Database) -> dict[str, set[str | int]]:
    """Return, by kind, what the keys of the records that went with removed pilots start with.

    It trusts no view or constraint, which could have been edited. A row that claims to be a pilot is held to its link.
    """
    removed = "SELECT id FROM removed_pilots WHERE pilot"
    runs = f"SELECT id FROM runs WHERE experiment IN ({removed})"
    reused = f"SELECT reused_from FROM runs WHERE experiment NOT IN ({removed})"
    return {"tripwire": set(db.column(removed)), "run": set(db.column(f"{runs} EXCEPT {reused}"))}


def name_of(db: Database, kind: str, key: chain.Key) -> str:
    if kind == "run" and (run := db.row("SELECT experiment, arm, seed FROM runs WHERE id = ?", key)):
        return f"run {key[0]} ({run['experiment']}, arm {run['arm']}, seed {run['seed']})"
    return " ".join(map(str, [kind, *key])).strip()


def _snapshot(db: Database, digest: str, record: str) -> Iterator[Problem]:
    if snapshots.load(db, digest).hash != digest:
        yield record, "its nodes or edges no longer have that hash"


def _questions(db: Database, digest: str, record: str) -> Iterator[Problem]:
    if not question_sets.intact(db, digest):
        yield record, "its questions no longer have that hash"


def _conclusions(db: Database, experiment_id: str) -> Iterator[Problem]:
    found = Conclusions(db, experiments.get(db, experiment_id))
    of_format_1 = db.row(
        "SELECT 1 FROM experiments WHERE id = ? AND json_type(spec, '$.traits') IS NULL", [experiment_id]
    )
    for target, runs in found.results.items():
        for run in runs:
            for metric, value in metrics.compute(run.predictions(), found.questions, found.spec.method).items():
                if of_format_1 and ":" in target and metric not in run.metrics:
                    continue  # that format did not store every metric of a probe
                if not _close(value, stored := run.metrics.get(metric, math.nan)):
                    record = f"{metric} of {experiment_id}, arm {target}, seed {run.seed}"
                    yield record, f"it is stored as {stored:.4f}, but the per-question scores give {value:.4f}"
    decidable = found.decidable()
    for name, word, caveat, *numbers in db.rows(
        "SELECT hypothesis, verdict, caveat, difference, low, high, alpha FROM verdicts WHERE experiment = ?",
        [experiment_id],
    ):
        record = f"verdict {experiment_id} {name}"
        if name not in decidable:
            yield record, "the runs that it needs have no results"
            continue
        again = found.verdict(name)
        same_numbers = all(map(_close, again.numbers, map(float, numbers), strict=False))
        if (again.verdict, again.caveat) != (word, caveat) or not same_numbers:
            was, now = words.label(word, caveat), words.label(again.verdict, again.caveat)
            yield record, f"it is stored as {was}, but the per-question scores give {now}: {again.sentence.rstrip('.')}"


def _own_metrics(db: Database, experiment_id: str, unchecked: list[Problem]) -> Iterator[Problem]:
    """Score the stored answers again with the user's own metrics. Nothing else in verifying runs their code."""
    if not (experiment := experiments.get(db, experiment_id)).spec["metrics"]:
        return
    found = Conclusions(db, experiment)
    try:
        consent.require(part.code.request for part in found.spec.own_metrics() if found.results)
    except ConsentError as refusal:
        names = ", ".join(found.spec.metrics)
        detail = f"its scores for each question were taken as stored, and not computed from the answers. {refusal}"
        unchecked.append((f"{names} of {experiment_id}", detail))
        return
    for target, runs in found.results.items():
        for run in runs:
            stored: Any = run.predictions()
            again = systems.with_own_scores(found.spec, target.partition(":")[2], stored, found.questions)
            for name, values in (getattr(again, "own", None) or {}).items():
                if differing := sum(not _close(a, b) for a, b in zip(values, stored.own[name], strict=True)):
                    record = f"{name} of {experiment_id}, arm {target}, seed {run.seed}"
                    yield record, f"its function now gives another score to {differing} of the stored answers"


def _close(a: float, b: float) -> bool:
    """Other builds of numpy and scipy round differently."""
    return math.isclose(a, b, rel_tol=1e-7, abs_tol=1e-9) or (math.isnan(a) and math.isnan(b))
