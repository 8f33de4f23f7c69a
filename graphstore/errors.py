"""This module defines the one error that is the user's to fix."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """This error means bad usage or input.

    The message names the cause and the fix, and is shown without a traceback.
    """


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the closest known word, or else lists the first few."""
    choices = sorted(known)
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {close[0]!r}?"
    if not choices:
        return "There are none yet."
    return f"Choose from: {', '.join(choices[:20])}{', …' if len(choices) > 20 else ''}."
