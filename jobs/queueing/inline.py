"""This module runs a job in this process, so that `breakpoint()` and debuggers work. It records what a worker would."""

from contextlib import suppress

from graphstore.errors import InputError
from graphstore.storage.database import Database
from jobs.ledger import experiments
from jobs.queueing import claims, queue
from jobs.queueing.attempts import Attempt
from kernel import consent, failures, orders, trainer
from kernel.specs import ownfiles


def run(db: Database, experiment_id: str, observe: orders.Emit = lambda event: None) -> queue.Job:
    """Do the experiment's job here, in place of `queue.submit`. `observe` sees each event once it is recorded.

    An error fails the job and is raised again, for a post-mortem. Ctrl-C cancels it.
    """
    if queue.lacks_runs(db, experiment_id):
        consent.require(ownfiles.requests(experiments.get(db, experiment_id).spec))
    while True:
        claims.release_the_dead(db)
        with db.write():  # one transaction, so that no worker takes the job first
            job, _ = queue.add(db, experiment_id)
            if job.state not in queue.OPEN:
                return job
            if not (claim := claims.take(db, job.id)):
                raise InputError(f"Job {job.id} is running {experiment_id}. Wait for it, or `kg jobs cancel {job.id}`.")
        with claim.lock, suppress(claims.LostClaimError):
            _attempt(claim, observe)
        if (job := queue.get(db, job.id)).state not in queue.OPEN:
            return job


def _attempt(claim: claims.Claim, observe: orders.Emit) -> None:
    attempt = Attempt(claim)

    def emit(event: orders.Event) -> None:
        attempt.recorder.record(event)
        observe(event)

    try:
        if (order := attempt.prepare()).packs:
            trainer.carry_out(order, emit)
        attempt.settle()
    except KeyboardInterrupt:
        queue.cancel(claim.db, claim.job.id)
        raise
    except Exception as error:
        attempt.blame(error)
        if not attempt.mended():
            claim.fail(failures.from_error(error), for_good=True)
            raise
    else:
        attempt.conclude()
