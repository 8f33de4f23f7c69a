"""The words of a verdict, and its headline. This module is quick to import."""

from typing import Literal

Word = Literal["supported", "below-margin", "refuted", "inconclusive", "invalid"]
POST_HOC = "post hoc"

_SPELT = {"below-margin": "REAL BUT BELOW THE MARGIN", None: "PENDING"}


def headline(word: Word | None, caveat: str | None, method: int) -> str:
    """Return a verdict as every view heads it, such as "SUPPORTED, but post hoc"."""
    said = _SPELT.get(word) or str(word).upper()
    joint = ", but " if word == "supported" else ", and "
    return said + (joint + caveat if caveat else "") + (" under method 1" if method == 1 and word else "")


def is_clean_support(word: Word | None, caveat: str | None) -> bool:
    return word == "supported" and not caveat
