"""Renames, moves, copies and restores of a database that real workers use. They extend the faults in faults.py."""

import shutil
import subprocess

from graphstore.storage import maintenance
from jobs import database
from jobs.database import connect
from jobs.queueing import logs, queue, worker
from tests import faults
from tests.faults import until


def cp(source, target):
    """In a process of its own, since closing any descriptor of a file drops this process's SQLite locks on it."""
    subprocess.run(["cp", source, target], check=True)


def contents(db):
    """All that a finished database holds: its results, its weights and its jobs' logs."""
    return faults.recorded(db) | {"logs": [logs.tail(db, job.id) for job in queue.listing(db)]}


def move(lab, target, *, in_mid_run):
    """`mv` only the one file, from under a worker that is training or idle, and go on working at the new name."""
    job = lab.in_mid_run()
    if not in_mid_run:
        lab.finish()
    [own, trainers], old = lab.processes(), lab.db.path
    [steps] = lab.db.column("SELECT sum(warmup_step + step) FROM packs")
    lab.db.close()
    target.parent.mkdir(exist_ok=True)
    old.rename(target)
    until(lambda: not any(map(faults.is_alive, [own, *trainers])))
    lab.db = connect(target)
    kept = lab.db.column("SELECT sum(warmup_step + step) FROM packs")[0] >= steps
    found_the_log = bool(logs.tail(lab.db, job.id))
    lab.in_mid_run()
    return {
        "nothing at the old name": not old.exists(),
        "progress kept": kept and "from step 0" not in "".join(logs.tail(lab.db, job.id)),
        "log found": found_the_log,
    }


def copy(lab, target):
    """`cp` only the one file, while the worker is idle."""
    lab.in_mid_run()
    lab.finish()
    target.parent.mkdir(exist_ok=True)
    cp(lab.db.path, target)
    with connect(target) as copied:
        trained = copied.column("SELECT DISTINCT checkpoint FROM packs WHERE checkpoint NOT NULL ORDER BY 1")
        return {
            "worker running": worker.is_running(lab.db),
            "same results and weights": faults.recorded(copied) == faults.recorded(lab.db),
            "weights inside": trained == copied.column("SELECT checkpoint FROM weights ORDER BY 1"),
            "sound": not faults.failed_checks(copied),
        }


def restore(lab, archive, *, overwrite):
    """Back up in mid-run and do more work. Then set that file aside, restore the backup, and use its ids again.

    With `overwrite`, the backup is copied over the file while the worker runs on. Otherwise both files are moved.
    """
    lab.in_mid_run()
    database.backup(lab.db, backup := archive.with_suffix(".backup"))
    with connect(backup) as saved:
        specs = [spec for spec in lab.specs if queue.latest(saved, spec["id"])]
        sound = all(check.passed for check in maintenance.check(saved))
    lab.finish()
    lab.job()
    lab.finish()
    before, used_ids = contents(lab.db), {job.id for job in queue.listing(lab.db)}
    lab.db.close()
    put = cp if overwrite else shutil.move
    put(lab.db.path, archive)
    put(backup, lab.db.path)
    lab.specs = specs
    lab.finish()
    job = lab.job()
    lab.finish()
    others = [line for line in logs.tail(lab.db, job.id) if "Attempt" in line and job.experiment not in line]
    with connect(archive) as other:
        return {
            "backup sound": sound,
            "an id was used again": job.id in used_ids,
            "the other file is whole": contents(other) == before,
            "logs apart": not others,
        }
