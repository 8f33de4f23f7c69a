"""A run whose inputs and code are those of a finished one takes its result, and is not trained again.

An imported run is never reused, since anyone can write a shared file.
"""

from graphstore.hashing import content_hash
from graphstore.storage.database import Database
from jobs.ledger import chain
from kernel import provenance
from kernel.specs.spec import Spec
from kernel.specs.versions import without_places
from kernel.systems import system_of
from kernel.usercode.parts import ARM_KEYS, Part

# Of a spec: names, and what reaches a run only through its arm.
NOT_INPUTS = {"id", "title", "supersedes", "seeds", "graph", "train", "arms", "hypotheses", "traits", "code", "metrics"}
RUNS_AT_ONCE = 200  # in a transaction
REUSABLE = "done.experiment NOT IN (SELECT experiment FROM imports) AND done.id NOT IN (SELECT id FROM dropped_runs)"


def inputs(spec: Spec, snapshot: str, question_set: str, split: str) -> dict[tuple[str, int], str]:
    """Return, for each arm and seed, a hash of all that decides the run's result, but for kg's own code."""
    general, metrics = (
        without_places(spec.model_dump(exclude=NOT_INPUTS)),
        sorted(p.identity for p in spec.own_metrics()),
    )
    shared = content_hash([general, metrics, snapshot, question_set, split])
    hashes = {}
    for name, arm in spec.arms.items():
        channel = spec.channel_of(name)
        settings = channel.model_dump(exclude=set() if arm.traits.trains else {"train"})
        settings |= {key: part.identity for key in ARM_KEYS if isinstance(part := channel.part(key), Part)}
        settings |= {} if system_of(spec, name).repeatable else {"experiment": spec.id}
        for seed in spec.seeds:
            hashes[name, seed] = content_hash([shared, settings | {"channel": bool(arm.channel)}, seed])
    return hashes


def of_same_code(db: Database, experiment_id: str) -> set[str]:
    """Share results between this experiment and any other, in both directions. Returns those that gained."""
    pairs = db.rows(
        "SELECT waiting.id, waiting.experiment, done.id, json_extract(done.environment, '$.code.fingerprint')"
        " FROM runs AS waiting JOIN runs AS done USING (inputs)"
        " WHERE inputs IN (SELECT inputs FROM runs WHERE experiment = ?) AND waiting.experiment != done.experiment"
        " AND waiting.outcome IS NULL AND waiting.pack IS NULL AND done.outcome IS NOT NULL"
        f" AND done.reused_from IS NULL AND {REUSABLE} AND waiting.experiment IN (SELECT id FROM experiments)"
        " ORDER BY done.id",
        [experiment_id],
    )
    code = provenance.fingerprint() if pairs else None
    usable = [pair for pair in pairs if pair[3] == code]
    _adopt(db, [(run, source) for run, _, source, _ in usable])
    return {experiment for _, experiment, _, _ in usable}


def of_predecessor(db: Database, experiment_id: str, predecessor: str) -> None:
    """An extension keeps its predecessor's runs whatever the code, or it would be a way to try them again."""
    pairs = db.rows(
        "SELECT waiting.id, coalesce(done.reused_from, done.id) FROM runs AS waiting JOIN runs AS done"
        " USING (arm, seed) WHERE waiting.experiment = ? AND done.experiment = ? AND done.outcome IS NOT NULL",
        [experiment_id, predecessor],
    )
    _adopt(db, [(run, source) for run, source in pairs])


def _adopt(db: Database, pairs: list[tuple[int, int]]) -> None:
    for start in range(0, len(pairs), RUNS_AT_ONCE):
        with db.write() as sql:
            for run, source in pairs[start : start + RUNS_AT_ONCE]:
                if sql.execute(
                    "UPDATE runs SET (reused_from, outcome, environment, finished_at) ="
                    " (SELECT id, outcome, environment, finished_at FROM runs WHERE id = ?)"
                    " WHERE id = ? AND outcome IS NULL AND pack IS NULL"
                    f" AND EXISTS (SELECT 1 FROM runs AS done WHERE id = ? AND {REUSABLE})",
                    [source, run, source],
                ).rowcount:
                    chain.append(db, "run", run)
