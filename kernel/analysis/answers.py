"""How a generated answer compares with the accepted ones."""

import re
from collections import Counter
from collections.abc import Sequence


def _words(text: str) -> list[str]:
    """Case, spacing and closing punctuation aside. Inner marks stay: "g++" is not "g"."""
    return re.sub(r"[.,;!?]+(\s|$)", " ", text.casefold()).split()


def is_hit(text: str, accepted: Sequence[str]) -> bool:
    return any(_words(text) == _words(answer) for answer in accepted)


def f1(text: str, accepted: Sequence[str]) -> float:
    """Over words, against the closest accepted answer."""
    said, answers = Counter(_words(text)), [Counter(_words(answer)) for answer in accepted]
    return max(2 * (said & answer).total() / max(1, said.total() + answer.total()) for answer in answers)
