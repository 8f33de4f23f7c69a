"""This module finds the absolute paths in a frozen spec, which name its author and so are left out of a shared file.

What a path pointed at is frozen apart from it: questions and a model's folder by their hashes, and code by its text.
A model's folder is needed again to ask a run, so each user has a list of the folders that they have, by those hashes.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from graphstore.errors import InputError

CUT = "…/"  # stands for the folders
PROSE = ("title", "claim")  # the author wrote these for the reader, and they may be about a graph of files
# The chain's digests depend on this pattern and on `cut`, so neither can change without a new format.
_PATH = re.compile(r"(~[^/\s]*|/[^/\s]+)/[^\n]+")


def replaced(value: Any, change: Callable[[str], str]) -> Any:
    """Return a spec, or a part of one, with `change` applied to each text in it that is a setting."""
    if isinstance(value, dict):
        return {
            change(k): each if k in PROSE and isinstance(each, str) else replaced(each, change)
            for k, each in value.items()
        }
    if isinstance(value, list):
        return [replaced(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def cut(cell: Any) -> Any:
    """Cut each path in a column of JSON down to its last part. Any other cell comes back exactly as it was."""
    with suppress(ValueError, TypeError):
        whole = json.loads(cell)
        short = replaced(whole, lambda text: CUT + Path(text).name if _PATH.fullmatch(text) else text)
        return cell if short == whole else json.dumps(short)
    return cell


def models(spec: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the name and revision of each model that the spec's runs load."""
    for arm in spec["arms"].values():
        if arm["traits"]["uses_model"]:
            backbone = arm if arm["model"] else spec["backbone"]
            yield backbone["model"], backbone["revision"]
        if arm["traits"]["uses_features"]:
            yield spec["features"]["model"], spec["features"]["revision"]


def remember(folder: Path, revision: str) -> None:
    with suppress(OSError):  # a read-only home must not stop a command
        if link := _link(revision):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(folder.resolve())


def _link(revision: str) -> Path | None:
    # A revision may come from someone else's file, so nothing else is ever made part of a path.
    return platformdirs.user_state_path("kg") / "models" / revision if re.fullmatch("[0-9a-f]{64}", revision) else None


def with_own_folders(spec: dict[str, Any], written: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return both with this user's folder in the place of each model whose path was cut, where there is one."""
    folders = {}
    for table in (spec["backbone"], spec["features"], *spec["arms"].values()):
        if (name := table["model"]).startswith(CUT) and (link := _link(table["revision"])) and link.is_dir():
            folders[name] = table["model"] = str(link.resolve())
    return spec, replaced(written, lambda text: folders.get(text, text)) if folders else written


def missing(spec: Mapping[str, Any]) -> dict[str, str]:
    """Return the names of the model folders that have not been found, by their revisions."""
    return {revision: name.removeprefix(CUT) for name, revision in models(spec) if name.startswith(CUT)}


def advice(name: str) -> str:
    return (
        f"It ran on a model in the sender's folder {name}, which a shared file does not hold. To ask its runs, get a "
        "copy of that folder, and run `kg exp import FILE --model FOLDER`."
    )


def check_models(spec: Mapping[str, Any]) -> None:
    for name in missing(spec).values():
        raise InputError(f"{spec['id']} was imported. {advice(name)}")
