"""This module has the words of a verdict and its headline. It is quick to import."""

from typing import Literal

Word = Literal["supported", "below-margin", "refuted", "inconclusive", "invalid"]
POST_HOC = "post hoc"

_SPELT = {"below-margin": "real but below the margin", None: "pending"}


def label(word: Word | None, caveat: str | None, method: int = 0, *, capitals: bool = False) -> str:
    """Return a verdict as every view heads it, such as "supported, but post hoc"."""
    said = _SPELT.get(word) or str(word)
    joint = ", but " if word == "supported" else ", and "
    rest = (joint + caveat if caveat else "") + (" under method 1" if method == 1 and word else "")
    return (said.upper() if capitals else said) + rest


def is_clean_support(word: Word | None, caveat: str | None) -> bool:
    return word == "supported" and not caveat
