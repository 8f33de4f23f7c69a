"""Finding a finished run's weights."""

from graphstore import snapshots
from graphstore.database import Database
from graphstore.errors import InputError, suggestion
from jobs.ledger import experiments
from kernel.engine.checkpoints import DamagedCheckpointError
from kernel.specs.spec import Spec
from kernel.tasks import task_of
from kernel.tasks.questions import LANGUAGE_MODEL
from kernel.trained import TrainedRun


def load(db: Database, experiment_id: str, arm: str, seed: int | None = None, device: str = "auto") -> TrainedRun:
    """By default the first seed, which is no choice of the best one."""
    experiment = experiments.get(db, experiment_id)
    spec = Spec.model_validate(experiment.spec)
    seed = spec.seeds[0] if seed is None else seed
    if task_of(spec.task).runner != LANGUAGE_MODEL:
        raise InputError(f"{spec.id} is a {spec.task['kind']} experiment, which trains no language model to ask.")
    if arm not in spec.arms:
        raise InputError(f"{spec.id} has no arm {arm!r}. {suggestion(arm, spec.arms)}")
    if seed not in spec.seeds:
        raise InputError(f"{spec.id} has the seeds {spec.seeds}, and not {seed}.")
    [(outcome, checkpoint, row)] = db.rows(
        "SELECT runs.outcome, checkpoint, (SELECT count(*) FROM runs WHERE pack = done.pack AND id < done.id)"
        " FROM runs JOIN runs AS done ON done.id = coalesce(runs.reused_from, runs.id)"
        " LEFT JOIN packs ON packs.id = done.pack"
        " WHERE (runs.experiment, runs.arm, runs.seed) = (?, ?, ?)",
        [spec.id, arm, seed],
    )
    if outcome != "done":
        advice = "Try another --seed." if outcome else f"Finish it with `kg jobs submit {spec.id} --wait`."
        raise InputError(f"{arm} at seed {seed} has {'diverged' if outcome else 'not finished'}. {advice}")
    weights = (db.beside("checkpoints") / str(checkpoint), row) if spec.arms[arm].trains else None
    try:
        return TrainedRun(spec, snapshots.load(db, experiment.snapshot), arm, seed, weights, device)
    except DamagedCheckpointError as error:
        raise InputError(
            f"{error}, and it held this run's weights. Restore it, or run the spec in a new database."
        ) from error
