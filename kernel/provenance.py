"""Which code a run ran."""

import hashlib
import subprocess
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
SCIENCE = ("graphstore", "kernel")


def fingerprint(packages: tuple[str, ...] = SCIENCE) -> str:
    """A hash of the source on disk. By default, of all that can change a run's result."""
    digest = hashlib.sha256()
    for path in sorted(path for package in packages for path in (ROOT / package).rglob("*.py")):
        digest.update(path.relative_to(ROOT).as_posix().encode() + b"\0" + path.read_bytes() + b"\0")
    return digest.hexdigest()[:16]


def code_version() -> dict[str, Any]:
    """`commit` and `dirty` are null unless kg runs from a git checkout."""
    commit, changes = _git("rev-parse", "HEAD"), _git("status", "--porcelain", "--untracked-files=no")
    try:
        release = version("kg-workbench")
    except PackageNotFoundError:
        release = None
    dirty = None if changes is None else bool(changes)
    return {"version": release, "commit": commit, "dirty": dirty, "fingerprint": fingerprint()}


def _git(*arguments: str) -> str | None:
    if not (ROOT / ".git").exists():  # an installed copy may sit inside someone else's repository
        return None
    try:
        command = ["git", "--no-optional-locks", "-C", str(ROOT), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except OSError, subprocess.CalledProcessError:
        return None
