"""How a free answer compares with the accepted ones, by the measures of the literature on graph question answering."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

from kernel.metrics.metric import Metric, Questions
from kernel.predictions import AnswerSet, Generations

MOST_STORED = 20  # answers of one question
WRAPPING = re.compile(r'["“”`]|(?<![\w*])(\*+)([^*]+)\1')  # Quotes, and Markdown's marks for code and emphasis.
BETWEEN_ANSWERS = re.compile(r"((?:[;|]|(?<!\d),|,(?!\d{3}\b))\s*(?:and\s)?|\sand\s)")  # "1,000" is one answer.


@lru_cache(2**18)
def normalised(text: str) -> str:
    """Set aside letter case, spacing, underscores, quotes, emphasis and closing punctuation.

    Inner marks stay, so "g++" is not "g".
    """
    text = unicodedata.normalize("NFKC", text).casefold().replace("_", " ").replace("\u2019", "'")
    return " ".join(re.sub(r"[.,;!?]+(\s|$)", " ", WRAPPING.sub(r"\2", text)).split()) or text.strip()


def is_hit(text: str, accepted: Sequence[str]) -> bool:
    return normalised(text) in map(normalised, accepted)


def listed(text: str, accepted: Sequence[str]) -> list[str]:
    """Split open text into its answers. A comma or an "and" that is part of an accepted name does not split it."""
    known, parts, answers = set(map(normalised, accepted)), BETWEEN_ANSWERS.split(text), []
    while parts:
        length = next((n for n in range(len(parts), 1, -2) if normalised("".join(parts[:n])) in known), 1)
        answers.append("".join(parts[:length]).strip())
        parts = parts[length + 1 :]
    return list(filter(None, answers))


def judge(text: str, answers: Sequence[str], accepted: Sequence[str]) -> tuple[bool, AnswerSet]:
    """Say whether the first of the answers is right, and count the whole set."""
    known, given = set(map(normalised, accepted)), {normalised(answer): answer for answer in answers}
    right, whole = len(known & given.keys()), normalised(text)
    named = right > 0 or any(_stands_in(answer, whole) for answer in known if answer in whole)
    counted = AnswerSet(list(given.values())[:MOST_STORED], len(given), right, len(known), named)
    return next(iter(given), None) in known, counted


def _stands_in(answer: str, text: str) -> bool:
    """Say whether the answer is there as whole words: "g" stands in "(g)" and "g's", but not in "g++" or "g-b"."""
    return bool(re.search(rf"(^|[\s(\[])'?{re.escape(answer)}('s?)?[.,:]?([\s)\]]|$)", text))


def _of_sets(value: Callable[[AnswerSet], float]) -> Callable[[Generations, Questions], list[float] | None]:
    return lambda said, questions: [float(value(each)) for each in said.sets or ()] or None


def _needs_free(questions: Questions) -> str | None:
    return None if questions[0].free else "questions without options"


def _all_go_on(questions: Questions) -> bool:
    return all(question.goes_on for question in questions)


HIT = Metric(
    "Hit",
    "The share of questions for which any right answer is among those given, or stands anywhere in the text.",
    reads=(Generations,),
    per_question=_of_sets(lambda answers: answers.any_named),
    needs=_needs_free,
    headline=True,
)
SET_F1 = Metric(
    "answer-set F1",
    "The mean F1 between the set of answers that is given and the set of right answers.",
    reads=(Generations,),
    per_question=_of_sets(lambda answers: 2 * answers.right / (answers.given + answers.accepted)),
    needs=lambda questions: "questions with a set of answers" if _all_go_on(questions) else _needs_free(questions),
    headline=True,
)


def _word_f1(text: str, accepted: Sequence[str]) -> float:
    said, *answers = (Counter(re.sub(r"[.,;!?]+(\s|$)", " ", each.casefold()).split()) for each in (text, *accepted))
    return max(2 * (said & answer).total() / max(1, said.total() + answer.total()) for answer in answers)


WORD_F1 = Metric(
    "word F1",
    "F1 over the words of a free answer, against the closest accepted answer. It is what f1 was under method 1.",
    reads=(Generations,),
    per_question=lambda said, questions: [
        _word_f1(text, q.options) for text, q in zip(said.texts, questions, strict=True)
    ],
    needs=_needs_free,
    headline=True,
)
