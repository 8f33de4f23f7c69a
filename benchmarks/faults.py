"""The long fault harness: `python -m benchmarks.faults`. It exits with 1 if a promise or a target is missed.

It takes about a quarter of an hour on two cores, since each kill costs a trainer's start.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from jobs.database import connect
from jobs.ledger import registration
from jobs.queueing import queue, worker
from tests import faults, relocations

PICK_UP_SECONDS = 0.5
CANCEL_SECONDS = 5.0
SAMPLES = 10
missed = []


def report(what, held, seen):
    print(f"{'ok  ' if held else 'MISS'}  {what}: {seen}", flush=True)
    if not held:
        missed.append(what)


def report_times(what, seconds, target):
    seen = f"median {median(seconds):.2f} s, worst {max(seconds):.2f} s of {len(seconds)} (target {target} s)"
    report(what, max(seconds) <= target, seen)


def report_audit(lab, folder):
    audit = lab.audit(folder)
    report("no job lost or stuck", audit["jobs"] == ["done"] * audit["experiments"], dict(Counter(audit["jobs"])))
    differing = audit["tables that differ"]
    report("rows equal an undisturbed sweep's", not differing, differing or audit["rows"])
    report("integrity and references", not audit["failed checks"], audit["failed checks"] or "clean")


def kills(folder, count, seed):
    with faults.Lab(folder / "kills", steps=150) as lab:
        lab.job()
        began = time.monotonic()
        lab.in_mid_run()
        done = lab.kill_at_random(count, seed, start_seconds=time.monotonic() - began)
        print(f"      {len(done)} SIGKILLs of {dict(Counter(victim for victim, _, _ in done))}")
        print(f"      during {dict(Counter(activity for _, activity, _ in done))}")
        seen = Counter(state for victim, _, state in done if victim != "trainer")
        report("never running after the worker's death", "running" not in seen, dict(seen))
        report_audit(lab, folder / "kills-undisturbed")


def crowd(folder):
    seen = faults.crowd(folder / "crowd")
    with connect(folder / "crowd" / "experiments.sqlite") as db:
        try:
            sound = seen["exit codes"] == {0} and not seen["wrong ids printed"] and not seen["mentions of locked"]
            report("32 submitters and 2 readers on a new file", sound and seen["jobs"] == 33, seen)
            faults.until(lambda: all(job.state not in queue.OPEN for job in queue.listing(db)), 900)
            ended = Counter((job.state, job.attempts) for job in queue.listing(db))
            report("their jobs, by state and attempts", set(ended) == {("done", 1)}, dict(ended))
        finally:
            worker.stop(db)


def mishaps(folder, small_disk):
    with tempfile.TemporaryDirectory(dir=small_disk or folder) as place, faults.Lab(Path(place), steps=200) as lab:
        fates = lab.close_the_terminal()
        report("a closed terminal", all(fates.values()), fates)
        before, during, after = lab.fill_the_disk(really=bool(small_disk))
        held = (during.state, during.activity, after.attempts) == ("queued", worker.FULL_DISK, before.attempts)
        seen = f"{during.state}, {during.activity}; attempts {before.attempts} before and {after.attempts} after"
        report("a full disk" if small_disk else "files that cannot grow", held, seen)
        line = lab.damage_the_checkpoint()
        report("a damaged checkpoint", "is damaged" in line, line)
        line = lab.delete_the_caches()
        report("deleted checkpoints and caches", "is missing" in line, line)
        report_times("a cancel frees the device", [lab.cancel() for _ in range(SAMPLES)], CANCEL_SECONDS)
        report_audit(lab, folder / "mishaps-undisturbed")


def moves(folder):
    with faults.Lab(folder / "moves", steps=60) as lab:
        here, there = lab.folder, folder / "moves-elsewhere"
        for what, seen in [
            ("a rename in mid-run", lambda: relocations.move(lab, here / "study1.sqlite", in_mid_run=True)),
            ("a rename with an idle worker", lambda: relocations.move(lab, here / "study2.sqlite", in_mid_run=False)),
            ("a copy of only the file", lambda: relocations.copy(lab, there / "copy.sqlite")),
            ("a backup moved into place", lambda: relocations.restore(lab, here / "first.sqlite", overwrite=False)),
            ("a backup copied over it", lambda: relocations.restore(lab, here / "second.sqlite", overwrite=True)),
            ("a move to another folder", lambda: relocations.move(lab, there / "study3.sqlite", in_mid_run=True)),
        ]:
            facts = seen()
            report(what, all(facts.values()), facts)
        report_audit(lab, folder / "moves-undisturbed")


def pick_up(folder):
    with faults.Lab(folder / "pick-up", steps=0) as lab:
        worker.start(db := lab.db, until_ready=True)
        seconds = []
        for seed in range(SAMPLES):
            experiment = registration.register(db, faults.unique_spec(f"idle-{seed}", seed))
            time.sleep(1 + seed / 100)
            began = time.monotonic()
            job = queue.submit(db, experiment.id)
            faults.until(lambda job=job: queue.get(db, job.id).state == "running")
            seconds.append(time.monotonic() - began)
            queue.cancel(db, job.id)
        report_times("an idle worker picks up a job", seconds, PICK_UP_SECONDS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ("pick-up", "mishaps", "moves", "crowd", "kills")
    parser.add_argument("--only", choices=parts, action="append", help="run just this part")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--small-disk", type=Path, help="a folder on a scratch disk of about 100 MB, to fill for real")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(faults.environment(folder))
        for part in options.only or parts:
            print(part, flush=True)
            match part:
                case "pick-up":
                    pick_up(folder)
                case "mishaps":
                    mishaps(folder, options.small_disk)
                case "moves":
                    moves(folder)
                case "crowd":
                    crowd(folder)
                case "kills":
                    kills(folder, options.kills, options.seed)
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
