"""This module turns an experiment's unfinished runs into a work order.

A pack is a group of runs that train together and share a checkpoint. Messages name its runs instead.
"""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from graphstore.errors import InputError
from graphstore.storage import sharing, snapshots
from graphstore.storage.database import Database
from jobs.ledger import curves, experiments, question_sets, weights
from jobs.queueing import queue
from kernel import consent
from kernel.orders import Pack, Response, Run, WorkOrder
from kernel.packing import cost_of, group_into_packs
from kernel.specs import ownfiles
from kernel.specs.spec import Spec
from kernel.systems import system_of

PILOT_CHECKS = 4


def prepare(db: Database, experiment_id: str, log: Callable[[str], None] = lambda text: None) -> WorkOrder:
    """Return the order. Metrics past each pack's checkpoint are dropped, since the trainer will emit them again."""
    experiment = experiments.get(db, experiment_id)
    spec = Spec.from_stored(experiment.spec)
    consented = _consented(experiment) if queue.lacks_runs(db, spec.id) else []
    _pack_loose_runs(db, spec)
    sharing.make_folder(db.own_folder(weights.FOLDER))
    return WorkOrder(
        spec,
        snapshots.load(db, experiment.snapshot),
        question_sets.load(db, experiment.question_set, "train"),
        question_sets.load(db, experiment.question_set, "dev" if experiment.pilot else "test"),
        [_rewound(db, pack, runs, log) for pack, runs in _unfinished_packs(db, spec.id).items()],
        progress_checks=PILOT_CHECKS if experiment.pilot else 0,
        checkpoints=str(db.own_folder(weights.FOLDER)),
        checkpoint_seconds=float(os.environ.get("KG_CHECKPOINT_SECONDS", WorkOrder.checkpoint_seconds)),
        responses=_responses(db, spec),
        consented=consented,
    )


def _consented(experiment: experiments.Experiment) -> list[str]:
    """A job runs as the worker's owner, so it is their consent that counts, whoever submitted it."""
    try:
        consent.require(requests := ownfiles.requests(experiment.spec))
    except consent.ConsentError as refusal:
        raise InputError(
            f"A job runs as the worker's owner, who has not allowed this one. For them: {refusal} Then retry the job."
        ) from None
    return [request.hash for request in requests]


def _responses(db: Database, spec: Spec) -> dict[str, Response]:
    """Return what has been asked already, for this experiment or for those that it extends with more seeds."""
    reused = db.rows(
        "SELECT DISTINCT runs.arm, source.experiment FROM runs JOIN runs AS source ON source.id = runs.reused_from"
        " WHERE runs.experiment = ?",
        [spec.id],
    )
    sources = {spec.id, *(source for arm, source in reused if not system_of(spec, arm).repeatable)}
    query = "SELECT request, response FROM responses WHERE experiment = ?"
    return {key: Response(*json.loads(text)) for each in sorted(sources) for key, text in db.rows(query, [each])}


def _pack_loose_runs(db: Database, spec: Spec) -> None:
    """Put new runs into packs. A pack's members are fixed when it is first made, so that it resumes whole."""
    with db.write() as sql:
        loose = db.rows(
            "SELECT id, arm, seed FROM runs WHERE experiment = ? AND pack IS NULL AND outcome IS NULL ORDER BY id",
            [spec.id],
        )
        for runs in group_into_packs(spec, [Run(*row) for row in loose]):
            pack = sql.execute("INSERT INTO packs DEFAULT VALUES").lastrowid
            sql.executemany("UPDATE runs SET pack = ? WHERE id = ?", [(pack, run.id) for run in runs])


def _unfinished_packs(db: Database, experiment_id: str) -> dict[int, list[Run]]:
    members: dict[int, list[Run]] = defaultdict(list)
    for pack, *run in db.rows(
        "SELECT pack, runs.id, arm, seed FROM runs JOIN packs ON packs.id = pack WHERE experiment = :id"
        " AND pack IN (SELECT pack FROM runs WHERE experiment = :id AND outcome IS NULL)"
        " ORDER BY failures, pack, runs.id",
        {"id": experiment_id},
    ):
        members[pack].append(Run(*run))
    return members


def _rewound(db: Database, pack: int, runs: list[Run], log: Callable[[str], None]) -> Pack:
    folder = db.own_folder(weights.FOLDER)
    [name] = db.column("SELECT checkpoint FROM packs WHERE id = ?", [pack])
    if name and not weights.fetch(db, name, folder):
        log(f"The checkpoint {name} is missing. {start_over(db, pack)}")
    [[name, warmup_step, step]] = db.rows("SELECT checkpoint, warmup_step, step FROM packs WHERE id = ?", [pack])
    if name:
        place = f"step {step}" if step else f"warm-up step {warmup_step}"
        log(f"Training resumes after {place} for {describe(db, pack)}.")
    for run in db.column("SELECT id FROM runs WHERE pack = ? AND outcome IS NULL", [pack]):
        curves.rewind(db, run, warmup_step, step)
    for file in folder.glob(f"pack-{pack}-*"):
        if file.is_dir():  # its trainer died while writing
            shutil.rmtree(file, ignore_errors=True)
        elif file.name != name:  # or before the worker had committed it
            file.unlink(missing_ok=True)
    return Pack(pack, runs, str(folder / name) if name else None)


def describe(db: Database, *packs: int) -> str:
    """Return the packs' runs in words, such as "6 runs of core and core-rewired"."""
    arms = [arm for pack in packs for arm in db.column("SELECT arm FROM runs WHERE pack = ? ORDER BY id", [pack])]
    *others, last = dict.fromkeys(arms)
    return f"{len(arms)} run{'s' * (len(arms) != 1)} of {', '.join(others)}{' and ' * bool(others)}{last}"


def start_over(db: Database, pack: int) -> str:
    """Forget a pack's checkpoint. Return the sentence that says so."""
    with db.write() as sql:
        sql.execute("UPDATE packs SET checkpoint = NULL, warmup_step = 0, step = 0, code = '[]' WHERE id = ?", [pack])
    return f"Training starts again from step 0 for {describe(db, pack)}."


def halve(db: Database, pack: int) -> str | None:
    """Make two packs of one that has saved no step through the model. Return the sentence that says so."""
    with db.write() as sql:
        runs = db.rows("SELECT id, outcome FROM runs WHERE pack = ? ORDER BY id", [pack])
        if len(runs) < 2 or any(run[1] for run in runs) or db.row("SELECT 1 FROM packs WHERE id = ? AND step", [pack]):
            return None
        start_over(db, pack)
        together = describe(db, pack)
        other = sql.execute("INSERT INTO packs DEFAULT VALUES").lastrowid
        sql.execute("UPDATE runs SET pack = ? WHERE pack = ? AND id >= ?", [other, pack, runs[len(runs) // 2][0]])
    return f"The {together} do not fit in memory together, so they will train in two groups."


def packs_that_train(order: WorkOrder) -> int:
    return sum(cost_of(order.spec, pack) > 0 for pack in order.packs)


def spread(order: WorkOrder, devices: int) -> list[WorkOrder]:
    """Return one order for each device, with about the same amount of work. Packs keep their order."""
    cost = partial(cost_of, order.spec)
    shares: list[list[Pack]] = [[] for _ in range(devices)]
    for pack in sorted(order.packs, key=cost, reverse=True):
        min(shares, key=lambda share: sum(map(cost, share))).append(pack)
    return [replace(order, packs=sorted(share, key=order.packs.index)) for share in shares]
