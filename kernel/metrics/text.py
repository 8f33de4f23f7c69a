"""How a generated answer compares with the accepted ones."""

import re
from collections import Counter
from collections.abc import Sequence

from kernel.metrics.metric import Metric
from kernel.predictions import Generations


def _words(text: str) -> list[str]:
    """Case, spacing and closing punctuation aside. Inner marks stay: "g++" is not "g"."""
    return re.sub(r"[.,;!?]+(\s|$)", " ", text.casefold()).split()


def is_hit(text: str, accepted: Sequence[str]) -> bool:
    return any(_words(text) == _words(answer) for answer in accepted)


def f1(text: str, accepted: Sequence[str]) -> float:
    """Over words, against the closest accepted answer."""
    said, answers = Counter(_words(text)), [Counter(_words(answer)) for answer in accepted]
    return max(2 * (said & answer).total() / max(1, said.total() + answer.total()) for answer in answers)


WORD_F1 = Metric(
    "F1",
    "F1 over the words of a generated answer, against the closest accepted answer.",
    reads=(Generations,),
    per_question=lambda said, questions: [f1(text, q.options) for text, q in zip(said.texts, questions, strict=True)],
    needs=lambda questions: None if questions[0].free else "questions without options",
    headline=True,
)
