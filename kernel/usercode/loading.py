"""Running a user's frozen code. This is the only way in, and it asks for consent first."""

import inspect
import random
import traceback
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from graphstore.errors import InputError, suggestion
from kernel import consent
from kernel.failures import ExternalError
from kernel.usercode.importing import Importer, folder_of
from kernel.usercode.parts import Code, Part, file_of


class Loaded:
    """Frozen code that has been imported afresh. Its modules last for as long as this object does."""

    def __init__(self, code: Code) -> None:
        consent.require([code.request])
        weakref.finalize(self, (importer := Importer(code)).close)
        try:
            self.names = vars(importer.entry())
        except (Exception, SystemExit) as error:
            raise InputError(f"{code.entry} cannot be loaded: {described(error, code)}") from error

    def function(self, part: Part) -> Callable[..., Any]:
        known = {name: value for name, value in self.names.items() if callable(value) and not name.startswith("__")}
        if part.name not in known:
            file = file_of(part.reference)
            raise InputError(f"{file} has no function named {part.name!r}. {suggestion(part.name, known)}")
        function: Callable[..., Any] = known[part.name]
        return function


_once = cache(Loaded)


def shared(code: Code) -> Loaded:
    """Return the copy that the whole process shares. Code that is given a graph to keep needs a `Loaded` of its own."""
    consent.require([code.request])  # It may have been withdrawn since.
    return _once(code)


def function(part: Part) -> Callable[..., Any]:
    return shared(part.code).function(part)


def check_call(part: Part, positional: tuple[str, ...], options: Mapping[str, Any], where: str) -> None:
    """Refuse a part that could not be called with these arguments, without calling it."""
    try:
        inspect.signature(function(part)).bind(*positional, **options)
    except (TypeError, ValueError) as error:
        arguments = ", ".join([*positional, *(f"{key}=…" for key in options)])
        raise InputError(f"{where}: {part.reference}({arguments}) cannot be called: {error}.") from error


def takes(callable_: Callable[..., Any], parameter: str) -> bool:
    try:
        return parameter in inspect.signature(callable_).parameters
    except ValueError:  # Some built-in functions have no signature.
        return False


def seed_generators(seed: int) -> None:
    """Seed the global generators, which a user's code may draw from."""
    import numpy as np

    random.seed(seed)
    np.random.seed(seed)


@contextmanager
def calling(part: Part, occasion: str = "") -> Iterator[None]:
    """Report what the user's code raises as its own failure, and keep its traceback as the cause."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ExternalError(f"{part.reference} failed{occasion}: {described(error, part.code)}") from error


def described(error: BaseException, code: Code) -> str:
    """Return an error with the last line of the user's own that it came through."""
    folder = folder_of(code)
    places = [
        f" ({Path(frame.filename).relative_to(folder)}, line {frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).is_relative_to(folder)
    ]
    advice = ""
    if isinstance(error, FileNotFoundError) and Path(str(error.filename)).is_relative_to(folder):
        advice = ". To freeze a text file with the code, list it there in KG_FILES"
    return f"{type(error).__name__}: {error}{''.join(places[-1:])}{advice}."


def shown(value: object) -> str:
    """Describe what a user's function returned, briefly."""
    import reprlib

    return "None" if value is None else f"the {type(value).__name__} {reprlib.repr(value)}"
