"""Specs as written: a user's TOML file or a built-in one, with a profile applied."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from graphstore.errors import InputError, suggestion
from kernel.specs import datafiles

Written = dict[str, Any]
BUILTIN = Path(__file__).parents[1] / "builtin"
LARGEST_FILE = 1_000_000  # bytes


def builtin() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILTIN.glob("*.toml"))}


def read(path: Path, profile: str | None = None) -> Written:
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
    profiles = written.pop("profiles", {})
    if not isinstance(profiles, dict) or not all(isinstance(p, dict) for p in profiles.values()):
        raise InputError(f"{path}: profiles holds one table for each profile, such as [profiles.cpu].")
    if profile is None:
        return _with_sources(written, path.parent)
    if profile not in profiles:
        raise InputError(f"{path.name} has no profile {profile!r}. {suggestion(profile, profiles)}")
    renamed = {"id": f"{written['id']}.{profile}"} if "id" in written else {}
    return _with_sources(merged(written, profiles[profile] | renamed), path.parent)


def _with_sources(written: Written, folder: Path) -> Written:
    """The files that a spec names are part of it: a mechanism by its source, and questions by their hash."""
    task = written.get("task")
    if isinstance(task, dict) and isinstance(path := task.get("path"), str | dict):
        named = {"": path} if isinstance(path, str) else path
        found = {key: str((folder / Path(str(each)).expanduser()).resolve()) for key, each in named.items()}
        task["path"] = found[""] if isinstance(path, str) else found
        with suppress(InputError, OSError):  # the task says what is wrong, if it is ever asked for its questions
            task.setdefault("sha256", datafiles.hash_of(datafiles.files_of(task["path"])))
    arms = written.get("arms")
    for name, arm in arms.items() if isinstance(arms, dict) else ():
        if isinstance(arm, dict) and ".py:" in str(arm.get("mechanism")) and not arm.get("source"):
            file = folder / str(arm["mechanism"]).rpartition(":")[0]
            try:
                arm["source"] = file.read_text(encoding="utf-8-sig")
            except (OSError, UnicodeDecodeError) as error:
                raise InputError(f"arms.{name}.mechanism: cannot read {file}: {error}") from error
    return written


def merged(base: Written, overrides: Written) -> Written:
    """Tables merge key by key; anything else is replaced."""
    result = dict(base)
    for key, value in overrides.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_tables else value
    return result


def as_toml(spec: Written) -> str:
    import tomli_w  # here, since every command loads this module

    return tomli_w.dumps(_without_nulls(spec), multiline_strings=True)


def _without_nulls(table: Written) -> Written:
    """TOML has none."""
    return {k: _without_nulls(v) if isinstance(v, dict) else v for k, v in table.items() if v is not None}
