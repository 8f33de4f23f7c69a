"""This module reads a spec as it is written, from a user's TOML file or a built-in one, and applies a profile."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from graphstore.errors import InputError, suggestion
from kernel.specs import datafiles, ownfiles

Written = dict[str, Any]
BUILTIN = Path(__file__).parents[1] / "builtin"
LARGEST_FILE = 1_000_000  # bytes
DEEPEST = 20  # tables and lists within each other


def builtin() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILTIN.glob("*.toml"))}


class DataFolder(NamedTuple):
    """A spec's [data] table says that it runs on a published set, in a folder that the user names."""

    about: str  # what the folder must hold, and who publishes it
    graph: str  # the file in it that the spec's graph is imported from


def data_folder(path: Path, profile: str | None = None) -> DataFolder | None:
    if (table := _tables(path, profile).get("data")) is None:
        return None
    if not isinstance(table, dict) or {key: type(value) for key, value in table.items()} != DataFolder.__annotations__:
        raise InputError(f"{path}: [data] holds two texts: `about` the folder, and the `graph` file that is in it.")
    return DataFolder(**table)


def read(path: Path, profile: str | None = None, data: Path | None = None) -> Written:
    """Files that the spec names are found beside it. Its questions are found in the folder `data`, if there is one."""
    written = {key: value for key, value in _tables(path, profile).items() if key != "data"}
    return ownfiles.read(with_questions(written, data or path.parent), path.parent)


def _tables(path: Path, profile: str | None) -> Written:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over {LARGEST_FILE:,} bytes, too large to be a spec.")
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except RecursionError as error:
        raise InputError(f"{path} nests its tables or lists too deeply to be a spec.") from error
    if _depth(written) > DEEPEST:
        raise InputError(f"{path} nests its tables or lists too deeply to be a spec.")
    profiles = written.pop("profiles", {})
    if not isinstance(profiles, dict) or not all(isinstance(p, dict) for p in profiles.values()):
        raise InputError(f"{path}: profiles holds one table for each profile, such as [profiles.cpu].")
    if profile is None:
        return written
    if profile not in profiles:
        raise InputError(f"{path.name} has no profile {profile!r}. {suggestion(profile, profiles)}")
    renamed = {"id": f"{written['id']}.{profile}"} if "id" in written else {}
    return merged(written, profiles[profile] | renamed)


def _depth(written: Written) -> int:
    depth, level = 0, list[Any]([written])
    while level := [
        inner
        for each in level
        if isinstance(each, dict | list)
        for inner in (each.values() if isinstance(each, dict) else each)
    ]:
        depth += 1
    return depth


def with_questions(written: Written, folder: Path) -> Written:
    """A file of questions is part of a spec, by its hash."""
    task = written.get("task")
    if isinstance(task, dict) and isinstance(path := task.get("path"), str | dict):
        named = {"": path} if isinstance(path, str) else path
        found = {key: str((folder / Path(str(each)).expanduser()).resolve()) for key, each in named.items()}
        task["path"] = found[""] if isinstance(path, str) else found
        with suppress(InputError, OSError):  # the task says what is wrong, if it is ever asked for its questions
            task.setdefault("sha256", datafiles.hash_of(datafiles.files_of(task["path"])))
    return written


def merged(base: Written, overrides: Written) -> Written:
    """Tables merge key by key, and `false` removes one. Anything else is replaced."""
    result = dict(base)
    for key, value in overrides.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_tables else value
        if value is False and isinstance(base.get(key), dict):
            del result[key]
    return result


def as_toml(spec: Written) -> str:
    import tomli_w  # here, since every command loads this module

    return tomli_w.dumps(_without_nulls(spec), multiline_strings=True)


def _without_nulls(table: Written) -> Written:
    """Leave out the keys whose value is None, since TOML has no null."""
    return {k: _without_nulls(v) if isinstance(v, dict) else v for k, v in table.items() if v is not None}
