"""Dealing entities into train, dev and test by a hash of their names.

No seed, size or kind of task moves an entity, so what a pilot has seen never turns up in a later test split.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable

from graphstore.linking import folded
from kernel.questions import Split

HELD_OUT_SHARE = 0.15  # for each of dev and test
FEWEST_HELD_OUT = 2  # entities in each, which only a tiny set has to borrow from its training entities


def place_of(key: str, salt: object = "") -> float:
    """Return a number from 0 to 1 that depends on nothing but the key's words and the salt."""
    words = " ".join(folded(key).replace("_", " ").split())
    return int.from_bytes(hashlib.sha256(f"{salt}\n{words}".encode()).digest()[:7]) / 2**56


def deal(keys: Iterable[str], into: Iterable[Split] = ("dev", "test")) -> dict[str, Split]:
    """Give each key its split. Those that a held-out split would get stay in train unless `into` names it."""
    places = {key: place_of(key) for key in keys}
    order, wanted = sorted(set(places.values())), set(into)
    test = max(bisect_left(order, HELD_OUT_SHARE), FEWEST_HELD_OUT) * ("test" in wanted)
    dev = max(len(order) - bisect_left(order, 1 - HELD_OUT_SHARE), FEWEST_HELD_OUT) * ("dev" in wanted)
    splits: dict[float, Split] = dict.fromkeys(order, "train")
    splits |= dict.fromkeys(order[len(order) - dev :] if dev else (), "dev")
    splits |= dict.fromkeys(order[:test], "test")
    return {key: splits[place] for key, place in places.items()}
