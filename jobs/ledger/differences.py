"""This module finds where two frozen specs differ."""

import json
from collections.abc import Iterator
from typing import Any, TypedDict

from graphstore.hashing import content_hash


class Change(TypedDict):
    """A side that lacks the key has None."""

    key: str
    a: Any
    b: Any


def between(a: dict[str, Any], b: dict[str, Any]) -> list[Change]:
    """A change to [train] is listed once, and not again for each arm that inherits it."""
    changes = list(_walk((), a, b))
    general = [change for change in changes if change[0][0] == "train"]
    return [
        {"key": ".".join(path), "a": ours, "b": theirs}
        for path, ours, theirs in changes
        if path[0] != "arms" or (path[2:], ours, theirs) not in general
    ]


def _walk(path: tuple[str, ...], a: Any, b: Any) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    if isinstance(a, dict) and isinstance(b, dict):
        for key in a | b:
            yield from _walk((*path, key), a.get(key), b.get(key))
    elif a != b:
        yield path, a, b


def shown(value: Any) -> str:
    if value is None:
        return "(absent)"
    if isinstance(value, str) and "\n" in value:  # the code of a user's own mechanism
        return f"({len(value.splitlines())} lines, {content_hash(value)[:8]})"
    return "(present)" if isinstance(value, dict) else json.dumps(value, ensure_ascii=False)


def line(change: Change) -> str:
    return f"{change['key']}: {shown(change['a'])} → {shown(change['b'])}"
