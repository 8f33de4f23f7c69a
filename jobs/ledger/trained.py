"""Loading a finished run, to ask it questions."""

import shlex
from typing import TYPE_CHECKING

from graphstore.errors import InputError, suggestion
from graphstore.storage import snapshots
from graphstore.storage.database import Database
from jobs.ledger import experiments, places, registration, weights
from jobs.ledger.experiments import Experiment
from kernel import consent
from kernel.failures import DamagedCheckpointError
from kernel.specs import ownfiles

if TYPE_CHECKING:
    from kernel.systems.system import TrainedRun


def finished(db: Database, experiment: Experiment) -> list[tuple[str, int]]:
    """Return the arm and seed of each finished run but an oracle's. First come those that the experiment is about."""
    arms, seeds = experiment.spec["arms"], experiment.spec["seeds"]
    claimed = [each["arm"] for each in experiment.spec["hypotheses"].values() if each["primary"]]

    def rank(run: tuple[str, int]) -> tuple[int, ...]:
        name, arm = run[0], arms[run[0]]
        lesser = arm["control"] != "none", name not in claimed, not arm["traits"]["reads_graph"]
        return *lesser, not arm["traits"]["trains"], list(arms).index(name), seeds.index(run[1])

    rows = db.rows("SELECT arm, seed FROM runs WHERE experiment = ? AND outcome = 'done'", [experiment.id])
    return sorted(((arm, seed) for arm, seed in rows if not arms[arm]["channel"]), key=rank)


def load(
    db: Database, experiment_id: str, arm: str, seed: int | None = None, device: str = "auto", graph: str | None = None
) -> TrainedRun:
    """By default the first seed, which is no choice of the best one, and the snapshot that the experiment froze."""
    from jobs.ledger import question_sets  # These load numpy and pydantic, which listing runs does without.
    from kernel.specs.spec import Spec
    from kernel.systems import system_of
    from kernel.systems.system import FinishedRun

    experiment = experiments.get(db, experiment_id)
    places.check_models(experiment.spec)
    spec = Spec.from_stored(experiment.spec)
    seed = spec.seeds[0] if seed is None else seed
    if arm not in spec.arms:
        raise InputError(f"{spec.id} has no arm {arm!r}. {suggestion(arm, spec.arms)}")
    if seed not in spec.seeds:
        raise InputError(f"{spec.id} has the seeds {spec.seeds}, and not {seed}.")
    [(outcome, run)] = db.rows(
        "SELECT outcome, coalesce(reused_from, id) FROM runs WHERE (experiment, arm, seed) = (?, ?, ?)",
        [spec.id, arm, seed],
    )
    if outcome != "done":
        advice = "Try another --seed." if outcome else f"Finish it with `kg jobs submit {spec.id} --wait`."
        raise InputError(f"{arm} at seed {seed} has {'diverged' if outcome else 'not finished'}. {advice}")
    snapshot = experiment.snapshot if graph is None else snapshots.resolve(db, graph)
    consent.require(ownfiles.requests(experiment.spec, arm))
    saved = weights.locate(db, run) if spec.arms[arm].traits.trains else None
    own, train = snapshots.load(db, experiment.snapshot), question_sets.load(db, experiment.question_set, "train")
    other = None if snapshot == experiment.snapshot else snapshots.load(db, snapshot)
    if other and not other.nodes:
        raise InputError(f"The graph {graph} has no nodes to ask about.")
    try:
        loaded = system_of(spec, arm).load(FinishedRun(spec, own, train, arm, seed, saved, other), device)
    except DamagedCheckpointError as error:
        raise InputError(
            f"{error}, and it held this run's weights. Restore it, or run the spec in a new database."
        ) from error
    if graph is None and (newest := registration.newer_snapshot(db, experiment)):
        loaded.notices.append(
            f"{spec.id} answers from its frozen snapshot of {spec.graph} ({snapshot[:12]}). That graph has a newer "
            f"snapshot ({newest[:12]}): to use it, ask with --graph {shlex.quote(spec.graph)}."
        )
    return loaded
