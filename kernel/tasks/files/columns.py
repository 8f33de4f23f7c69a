"""What the columns of a question file mean, as published sets and people name them."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from graphstore.errors import InputError, suggestion

# For each role, the names that it goes by. Where a file has several for one role, the earliest here is used.
ROLES = {
    "question": ["question", "questions", "question text", "query", "stem", "prompt", "input"],
    "answer": [
        *("answer", "answers", "answer text", "correct answer", "gold", "a entity", "answer entities", "answerkey"),
        *("answer key", "answer idx", "answer index", "cop", "label", "target", "output"),
    ],
    "options": ["options", "choices", "candidates"],
    "topic": [
        "topic",
        "topics",
        "q entity",
        "topic entity",
        "topic entities",
        "entity",
        "entities",
        "question entities",
    ],
    "tags": ["tags", "tag"],
    "split": ["split"],
    "group": ["group"],
}
OPTION = "option"  # one of several columns that each hold one option
ONE_OPTION = re.compile(r"(?:(?:option|choice|op|ending) ?([a-j]|\d+)|([a-j]))")
FEWEST_WORDS = 3  # in the first cell of a file that has no header

Layout = list[str | None]  # each column's role, or None if it is not used


def _plain(name: Any) -> str:
    return " ".join(str(name).lower().replace("_", " ").split())


def of_header(header: Sequence[Any], given: Mapping[str, str | int], where: str) -> Layout | None:
    """Return the layout if these cells are a header. `given` names some roles' columns, or numbers them from 1."""
    names, layout = list(map(_plain, header)), list[str | None]([None] * len(header))
    for role, known in ROLES.items():
        wanted = given.get(role)
        choices = [_plain(wanted)] if isinstance(wanted, str) else known
        place = (
            wanted - 1
            if isinstance(wanted, int)
            else next((names.index(each) for each in choices if each in names), None)
        )
        if place is not None and place < len(layout) and (role in given or layout[place] is None):
            layout[place] = role
    named = [role for role in ("question", "answer") if not isinstance(given.get(role), int)]
    if not named or not {"question", "answer"} <= set(layout):
        return None
    for role, wanted in given.items():
        if role not in layout:
            raise InputError(
                f"{where} has no column {wanted!r} for task.columns.{role}. {suggestion(str(wanted), map(str, header))}"
            )
    for place, name in enumerate(names):
        first = layout[names.index(name)]
        if not first and name.endswith("s") and name[:-1] in names:
            first = layout[names.index(name[:-1])]
        if layout[place] is None and first and first not in given:
            raise InputError(f"{where}: two columns mean the same, among {', '.join(map(str, header))}. Keep one.")
    single = [place for place, name in enumerate(names) if layout[place] is None and ONE_OPTION.fullmatch(name)]
    if "options" not in layout and len(single) > 1:
        layout = [OPTION if place in single else role for place, role in enumerate(layout)]
    return layout


def without_header(rows: Sequence[Sequence[Any]], given: Mapping[str, str | int] | Sequence[str]) -> Layout | None:
    """Return the layout of a file that has no header, or None if its first row could not be a question.

    Unless it is given, the question comes first. Options and a letter follow it, or else the answer does.
    """
    width = max(map(len, rows))
    if not isinstance(given, Mapping):
        return [role if role != "-" else None for role in given]
    if given:
        places = {place: role for role, place in given.items() if isinstance(place, int)}
        return [places.get(place + 1) for place in range(width)] if len(places) == len(given) else None
    if width < 2 or len(str(rows[0][0]).split()) < FEWEST_WORDS:
        return None
    if width > 3 and all(
        len(row[-1]) == 1 and row[-1] in ascii_uppercase[: len(row) - 2] for row in rows if isinstance(row[-1], str)
    ):
        return ["question", *[OPTION] * (width - 2), "answer"]
    return ["question", "answer", *[None] * (width - 2)]


def check(given: Mapping[str, str | int] | Sequence[str]) -> None:
    for role in given:
        if role not in ROLES and (isinstance(given, Mapping) or role not in (OPTION, "-")):
            raise InputError(f"task.columns: {role!r} is no part of a question. {suggestion(role, ROLES)}")
