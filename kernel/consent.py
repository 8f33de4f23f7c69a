"""What this user has allowed: frozen code to run, and endpoints to be sent requests. This module is quick to import.

A database can come from anyone, so consent is never kept in one. It is a file in the user's own state folder, named for
the hash of what was allowed. A request that was refused is kept there too, so that one command can show it or allow it.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs

from graphstore.errors import InputError
from graphstore.hashing import content_hash
from graphstore.storage import disk

SHORT_DIGITS = 12


class Request(NamedTuple):
    hash: str
    title: str  # what would be done, such as "run pipeline.py"
    text: str  # all that the user should read first

    @property
    def short(self) -> str:
        return self.hash[:SHORT_DIGITS]


class ConsentError(InputError):
    """Something needs this user's consent, and there was nobody to ask or they said no."""

    def __init__(self, requests: Sequence[Request]) -> None:
        super().__init__(requests)  # so that it can be pickled
        self.requests = list(requests)

    def __str__(self) -> str:
        hashes = " ".join(request.short for request in self.requests)
        return (
            f"This needs your consent to {', and to '.join(request.title for request in self.requests)}. "
            f"Read what you would allow with `kg trust show {hashes}`, and allow it with `kg trust add {hashes}`."
        )


ask: Callable[[Sequence[Request]], bool] | None = None  # The command sets this when a person is at the terminal.
_assumed: set[str] = set()


def for_endpoint(url: str, key_variable: str) -> Request:
    """The key's variable is part of it, so that a spec cannot send another secret to an endpoint that is known."""
    what = f"prompts and the key in ${key_variable}" if key_variable else "prompts"
    text = f"Endpoint: {url}\nIt is sent the questions, facts from the graph, and the answers of any worked examples."
    text += f"\nIt is also sent the value of ${key_variable}, as its key." if key_variable else "\nIt is sent no key."
    text += "\nThe connection is not encrypted." * url.startswith("http:")
    return Request(content_hash(["endpoint", url, key_variable]), f"send {what} to {url}", text)


def in_full(request: Request) -> str:
    state = "not allowed yet" if missing([request]) else "allowed"
    return f"# {request.short} ({state}): {request.title}\n{request.text}"


def require(requests: Iterable[Request]) -> None:
    """Return only if the user has allowed them all, or does so now."""
    if not (lacking := missing(requests)):
        return
    for request in lacking:
        _write("asked", request)
    if not (ask and ask(lacking)):
        raise ConsentError(lacking)
    grant(lacking)


def missing(requests: Iterable[Request]) -> list[Request]:
    distinct = {request.hash: request for request in requests if request.hash not in _assumed}
    return [request for request in distinct.values() if not _path("given", request.hash).exists()]


def grant(requests: Iterable[Request]) -> None:
    for request in missing(requests):
        _write("given", request)


def revoke(requests: Iterable[Request]) -> None:
    for request in requests:
        _path("given", request.hash).unlink(missing_ok=True)


def assume(hashes: Iterable[str]) -> None:
    """Take these as allowed in this process. A trainer is told so by its worker, which may be on another machine."""
    _assumed.update(hashes)


def given() -> list[Request]:
    """Return all that this user has allowed, the oldest first."""
    return list(map(_read, sorted((folder() / "given").glob("*.json"), key=lambda path: path.stat().st_mtime)))


def find(digits: str) -> Request | None:
    """Return the request, allowed or not, whose hash starts with these digits."""
    if not re.fullmatch(f"[0-9a-f]{{{SHORT_DIGITS},64}}", digits):
        return None
    found = {path.stem: path for path in folder().glob(f"*/{digits}*.json")}
    if len(found) > 1:
        raise InputError(f"Several hashes start with {digits}. Give the whole of one: {', '.join(found)}.")
    return _read(found.popitem()[1]) if found else None


def folder() -> Path:
    return platformdirs.user_state_path("kg") / "trust"


def _path(state: str, digest: str) -> Path:
    return folder() / state / f"{digest}.json"


def _write(state: str, request: Request) -> None:
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    disk.write_whole(_path(state, request.hash), [json.dumps(request).encode()])


def _read(path: Path) -> Request:
    return Request(*json.loads(path.read_bytes()))
