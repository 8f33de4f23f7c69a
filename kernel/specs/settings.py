"""This module has the base of every table in a spec, and the wording of what is wrong with one."""

from collections.abc import Collection, Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from graphstore.errors import InputError, suggestion


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


def choice(value: object, known: Collection[str], where: str) -> str:
    if not isinstance(value, str) or value not in known:
        problem = "is missing" if value is None else f"= {value!r} is unknown"
        raise InputError(f"{where} {problem}. {suggestion(str(value), known)}")
    return value


def parse[S: Settings](kind: type[S], data: Any, where: str, *, also_known: Iterable[str] = ()) -> S:
    """Validate one table. `where` is its dotted path, and `also_known` the keys that it shares it with."""
    if not isinstance(data, dict):
        raise InputError(f"{where} must be a table, such as [{where}], not {data!r}.")
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one; the misspelling is the cause.
        problem = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        key = str(problem["loc"][0])
        path = f"{where}.{key}".lstrip(".")
        if problem["type"] == "extra_forbidden":
            message = f"Unknown key {path}. {suggestion(key, [*kind.model_fields, *also_known])}"
        elif problem["type"] == "missing":
            message = f"{path} is missing. Add it to the spec."
        elif problem["type"] == "string_pattern_mismatch":
            message = f"{path} = {problem['input']!r}: use up to 100 letters, digits, '-', '_' and '.'."
        else:
            message = f"{path} = {data[key]!r}: {problem['msg'].replace('Input should', 'it should')}."
        raise InputError(message) from None
