"""The proof in a shared file is the sender's chain, from the first of the experiment's links to the head.

Anyone can write a file that agrees with itself. What they cannot write is one that leads to a head which the sender has
published, so that is what a colleague can hold it to.

The links of other experiments are there only as their seals, which say nothing of them. A link of format 1 has no seal,
so the proof has a gap there, and a head vouches only for what comes after the last gap before it.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from graphstore.errors import InputError
from graphstore.hashing import canonical_json
from graphstore.storage.database import Database
from jobs.ledger import chain, places, verification
from jobs.ledger.chain import Key, Link

Step = dict[str, Any]  # {"link": its fields}, {"seal": that of another's link}, or {"after": the hash after a gap}


class Vouched(NamedTuple):
    registration: bool
    results: bool


def records(db: Database, experiment_id: str) -> Iterator[tuple[str, Key]]:
    """Yield the kind and key of each of the experiment's records, with those of the runs that it reused."""
    yield "experiment", [experiment_id]
    for kind, query in {
        "run": "SELECT id FROM runs WHERE experiment = :id"
        " UNION SELECT reused_from FROM runs WHERE experiment = :id AND reused_from IS NOT NULL",
        "tripwire": f"{chain.KINDS['tripwire'].keys} WHERE experiment = :id",
        "verdict": f"{chain.KINDS['verdict'].keys} WHERE experiment = :id",
    }.items():
        yield from ((kind, list(key)) for key in db.rows(query, {"id": experiment_id}))


def of(db: Database, experiment_id: str) -> list[Step]:
    own = set(map(canonical_json, records(db, experiment_id)))
    steps: list[Step] = []
    previous, unbroken = "", False
    for link in chain.links(db):
        if canonical_json([link.kind, link.key]) in own:
            steps += [{"after": previous}] * (not unbroken) + [{"link": list(link)}]
            unbroken = True
        elif unbroken := unbroken and link.hash == chain.extended(previous, link.seal):
            steps.append({"seal": link.seal})
        previous = link.hash
    return steps


def check(db: Database, experiment_id: str, steps: list[Step]) -> dict[str, Vouched]:
    """Hold the experiment's records to the proof. Return each head that it leads through, and what that vouches for."""
    unproved = {canonical_json(record): record for record in records(db, experiment_id)}
    heads, head, needed = {}, "", len(unproved)
    proved, registered = 0, False  # since the last gap
    for step in steps:
        if "after" in step:
            head, proved, registered = step["after"], 0, False
            continue
        if "seal" in step:
            head = chain.extended(head, step["seal"])
        else:
            link = Link(*step["link"])
            name = verification.name_of(db, link.kind, link.key)
            if not link.follows(head) or not unproved.pop(canonical_json([link.kind, link.key]), None):
                raise InputError(f"the link for {name} was altered, or its record is gone")
            if chain.holds(db, link):
                proved, registered = proved + 1, registered or link.kind == "experiment"
            elif not _needs_paths(db, link, head):
                raise InputError(f"{name} was changed after it was written at {link.written_at}")
            head = link.hash
        heads[head] = Vouched(registered, proved == needed)
    for kind, key in unproved.values():
        raise InputError(f"{verification.name_of(db, kind, key)} is not on the chain")
    return heads


def _needs_paths(db: Database, link: Link, previous: str) -> bool:
    """Format 1's digest of a spec covers its paths, so it cannot be checked once they have been cut."""
    if link.kind != "experiment" or link.hash == chain.extended(previous, link.seal):
        return False
    [texts] = db.rows("SELECT varied, written, spec FROM experiments WHERE id = ?", link.key)
    return f'"{places.CUT}' in canonical_json(list(map(json.loads, texts)))
