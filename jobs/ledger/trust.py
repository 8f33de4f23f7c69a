"""This module finds what needs consent, by its hash or by an experiment that has it."""

from collections.abc import Callable

from graphstore.storage.database import Database
from jobs.ledger import experiments
from kernel import consent
from kernel.specs import ownfiles


def named(name: str, database: Callable[[], Database]) -> list[consent.Request]:
    """A hash needs no database, and comes before an experiment of the same name, which anyone could have put there."""
    if request := consent.find(name):
        return [request]
    with database() as db:
        return ownfiles.requests(experiments.get(db, name).spec)
