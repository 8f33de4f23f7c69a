"""This module handles the user's own Python files that a spec names, which become part of it under `code`.

This module is quick to import, and works on plain tables: a spec as it is written, or as the database holds it.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from graphstore.errors import InputError
from kernel import consent
from kernel.usercode.parts import ARM_KEYS, Code, file_of, is_reference

Tables = dict[str, Any]
NAMING_KEYS = (*ARM_KEYS, "metric", "metrics")


def with_references(written: Tables, change: Callable[[str, str], str]) -> Tables:
    """Return a copy of the spec in which each "FILE.py:NAME" is `change(reference, its place in the spec)`."""

    def walk(value: Any, keys: tuple[str, ...]) -> Any:
        if isinstance(value, dict):
            return {key: walk(each, (*keys, str(key))) for key, each in value.items()}
        if isinstance(value, list):
            return [walk(each, keys) for each in value]
        return change(value, ".".join(keys)) if is_reference(value) and keys[-1] in NAMING_KEYS else value

    return written | {key: walk(written[key], (key,)) for key in ("arms", "hypotheses", "metrics") if key in written}


def named_files(written: Tables) -> dict[str, str]:
    """Return each file that the spec names, with the first place that does."""
    found: dict[str, str] = {}
    with_references(written, lambda reference, where: found.setdefault(file_of(reference), where))
    return found


def code_in(spec: Mapping[str, Any]) -> dict[str, Code]:
    """Return the code that a spec holds, by file."""
    tables = spec.get("code", {})
    if not isinstance(tables, dict) or not all(map(_is_code, tables.values())):
        raise InputError("The key `code` is filled in from the files that the spec names. Remove it.")
    return {file: Code.of(**table) for file, table in tables.items()}


def _is_code(table: Any) -> bool:
    shape = isinstance(table, dict) and {key: type(value) for key, value in table.items()}
    return shape == {"entry": str, "files": dict} and all(isinstance(text, str) for text in table["files"].values())


def with_code(written: Tables, code: Mapping[str, Code]) -> Tables:
    """Put in the code of the files that the spec names, and no other."""
    tables = {file: code[file].as_table() for file in named_files(written) if file in code}
    return {key: value for key, value in written.items() if key != "code"} | ({"code": tables} if tables else {})


def without_sources(written: Tables) -> Tables:
    """Move each arm's `source` to `code`, where another arm or a pilot's grid cannot inherit it for the wrong file."""
    arms, code = written.get("arms"), code_in(written)
    if not isinstance(arms, dict):
        return written
    arms = dict(arms)
    for name, arm in list(arms.items()):
        if isinstance(arm, dict) and arm.get("source"):
            if not is_reference(arm.get("mechanism")) or not isinstance(arm["source"], str):
                raise InputError(f'arms.{name}.source is the text of a mechanism = "FILE.py:CLASS" in the same arm.')
            own = Code.of_source(arm["mechanism"], arm["source"])
            if code.setdefault(file_of(arm["mechanism"]), own) != own:
                raise InputError(f"arms.{name}.source is a second text for {own.entry}. Give each text its own file.")
            arms[name] = {key: value for key, value in arm.items() if key != "source"}
    return with_code(written | {"arms": arms}, code)


def read(written: Tables, folder: Path) -> Tables:
    """Freeze the files that a spec names, which are relative to `folder`. Naming a file is consent to run it.

    Code that stands in the spec itself is used only where its file is absent, and is not consented to by that.
    """
    written = without_sources(written)
    held = code_in(written)
    present = [file for file in named_files(written) if file not in held or path_of(file, folder).exists()]
    fresh = read_again(written, present, folder)
    for file, code in code_in(fresh).items():
        if file in held and any(code.files.get(name) != text for name, text in held[file].files.items()):
            raise InputError(
                f"The spec holds a copy of {file} that differs from {path_of(file, folder)}. "
                "Remove the copy, which is under `source` or `code`, to run the file."
            )
    return fresh


def read_again(written: Tables, files: Iterable[str], folder: Path) -> Tables:
    """Freeze these files as they are now, and keep the rest of the spec's code."""
    code, places = code_in(written), named_files(written)
    for file in files:
        from kernel.usercode.freezing import freeze

        try:
            code[file] = freeze(path_of(file, folder))
        except InputError as error:
            raise InputError(f"{places[file]}: {error}") from error
        consent.grant([code[file].request])
    return with_code(written, code)


def path_of(file: str, folder: Path) -> Path:
    return folder / Path(file).expanduser()


def requests(stored: Mapping[str, Any], arm: str | None = None) -> list[consent.Request]:
    """Return all the consent that it takes to run a frozen spec, or to ask one of its arms: code, then endpoints."""
    arms = {arm: stored["arms"][arm]} if arm else stored["arms"]
    traits = [each["traits"] for each in arms.values()]
    endpoints = {(each["endpoint"], "".join(each["variables"])) for each in traits if each["endpoint"]}
    own = {"arms": arms, "code": stored["code"]} if arm else dict(stored)
    return [*code_requests(own), *(consent.for_endpoint(*each) for each in sorted(endpoints))]


def code_requests(stored: Mapping[str, Any]) -> list[consent.Request]:
    code, arms = code_in(stored), stored["arms"].values()
    named = [code[file] for file in named_files(dict(stored)) if file in code]
    sources = [Code.of_source(arm["mechanism"], arm["source"]) for arm in arms if arm["source"] and not arm["channel"]]
    return [each.request for each in dict.fromkeys([*named, *sources])]
