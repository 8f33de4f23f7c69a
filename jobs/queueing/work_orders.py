"""What an experiment still lacks, as a work order."""

from collections import defaultdict

from graphstore import snapshots
from graphstore.database import Database
from jobs.ledger import curves, experiments, question_sets
from kernel.orders import Pack, Run, WorkOrder, group_into_packs
from kernel.specs.spec import Spec

PILOT_CHECKS = 4


def prepare(db: Database, experiment_id: str) -> WorkOrder:
    """Metrics past each pack's checkpoint are dropped, since the trainer will emit them again."""
    experiment = experiments.get(db, experiment_id)
    spec = Spec.model_validate(experiment.spec)
    return WorkOrder(
        spec,
        snapshots.load(db, experiment.snapshot),
        question_sets.load(db, experiment.question_set, "train"),
        question_sets.load(db, experiment.question_set, "dev" if experiment.pilot else "test"),
        _unfinished_packs(db, spec),
        progress_checks=PILOT_CHECKS if experiment.pilot else 0,
        checkpoints=str(db.beside("checkpoints")),
    )


def _unfinished_packs(db: Database, spec: Spec) -> list[Pack]:
    """A pack's members are fixed when it is first made, so that it resumes whole."""
    with db.write() as sql:
        loose = db.rows(
            "SELECT id, arm, seed FROM runs WHERE experiment = ? AND pack IS NULL AND outcome IS NULL ORDER BY id",
            [spec.id],
        )
        for runs in group_into_packs(spec, [Run(*row) for row in loose]):
            pack = sql.execute("INSERT INTO packs DEFAULT VALUES").lastrowid
            sql.executemany("UPDATE runs SET pack = ? WHERE id = ?", [(pack, run.id) for run in runs])
        members: dict[tuple[int, str | None], list[Run]] = defaultdict(list)
        for row in db.rows(
            "SELECT runs.id, arm, seed, pack, checkpoint, warmup_step, step FROM runs JOIN packs ON packs.id = pack"
            " WHERE pack IN (SELECT pack FROM runs WHERE experiment = ? AND outcome IS NULL) ORDER BY runs.id",
            [spec.id],
        ):
            members[row["pack"], row["checkpoint"]].append(Run(*row[:3]))
            curves.rewind(db, row["id"], row["warmup_step"], row["step"])
    folder = db.beside("checkpoints")
    return [Pack(pack, runs, str(folder / name) if name else None) for (pack, name), runs in members.items()]
