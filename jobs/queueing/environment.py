"""This module gets a key from the shell that submits a job to its worker, without writing it anywhere.

A trainer inherits its worker's environment, which is that of whichever shell started the worker, perhaps weeks ago.
"""

import os
from collections.abc import Collection

from graphstore.errors import InputError
from graphstore.storage.database import Database
from jobs.queueing import worker


def hand_over(db: Database, names: Collection[str]) -> None:
    """See that jobs get these variables as this process has them. An idle worker that does not is started again."""
    if not names:
        return
    theirs, command = dict(os.environ), []
    if pid := worker.pid(db):
        import psutil

        try:
            theirs, command = psutil.Process(pid).environ(), psutil.Process(pid).cmdline()
        except psutil.Error:  # It is another user's, or on another machine. Jobs then use its owner's keys.
            return
    ours = {name: value for name in sorted(names) if (value := os.environ.get(name))}
    for name in sorted(set(names) - ours.keys()):
        if not theirs.get(name):
            raise InputError(f"The experiment needs the environment variable {name}. Export it, and try again.")
    if not (changed := [name for name, value in ours.items() if theirs.get(name) != value]):
        return
    local = worker.command(db.path, None)
    is_detached = command[1 : len(local)] == local[1:]  # and not `kg worker run`, which someone is watching
    if not is_detached or db.row("SELECT 1 FROM jobs WHERE state IN ('queued', 'running')"):
        raise InputError(
            f"The worker was started without this shell's {changed[0]}, and is {'busy' if is_detached else 'in use'}. "
            "Run `kg worker stop`, and then this command again. Its jobs will resume from their checkpoints."
        )
    worker.stop(db)
    worker.start(db, *command[len(local) :], variables=theirs | ours)
