"""What the columns of a question file mean, as published sets and people name them."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean, mode
from string import ascii_uppercase
from typing import Any, NamedTuple

from graphstore.errors import InputError, suggestion
from graphstore.files.tables import text
from kernel.tasks.files.cells import plain

# For each role, the names that it goes by. Where a file has several for one role, the earliest here is used.
ROLES = {
    "question": ["question", "questions", "question text", "raw question", "query", "stem", "prompt", "input"],
    "answer": [
        *("answer", "answers", "answer text", "correct answer", "gold", "gold answer", "golden answers", "a entity"),
        *("answer entities", "answer key", "answer idx", "answer index", "ground truth", "parses", "cop", "label"),
        *("target", "output"),
    ],
    "options": ["options", "choices", "candidates"],
    "topic": [
        *("topic", "topics", "q entity", "topic entity", "topic entities", "question entity", "question entities"),
        *("entity", "entities"),
    ],
    "bridge": ["bridge", "bridges", "bridge entity"],
    "direct": ["direct question"],
    "tags": ["tags", "tag"],
    "split": ["split"],
    "group": ["group"],
}
OPTION = "option"  # one of several columns that each hold one option
ONE_OPTION = re.compile(r"(?:option|choice|op|ending|sol)([a-z]|\d+)|(?:answer)?([a-j])")
FEWEST_WORDS = 3  # of a question, where nothing else tells it from a column's name
HOW_TO_NAME = (
    'Name its columns, as in task.columns = {question = "Q", answer = "A"}, or list them in order, as in '
    '["question", "option", "option", "answer"].'
)

Column = str | int  # a name, or a number from 1
Given = Mapping[str, Column | Sequence[Column]] | Sequence[str]
Cells = Sequence[Any]


class Layout(NamedTuple):
    places: dict[str, int]  # of each role
    options: list[int]  # the places of columns that each hold one option, from the first option to the last
    width: int

    def unused(self) -> list[int]:
        return [place for place in range(self.width) if place not in (*self.places.values(), *self.options)]


def by_role(given: Given) -> dict[str, list[Column]]:
    """Return the columns that task.columns gives to each role. Only the options may have several."""
    found: dict[str, list[Column]] = {}
    pairs = given.items() if isinstance(given, Mapping) else ((role, i) for i, role in enumerate(given, 1))
    for role, wanted in pairs:
        if role not in (*ROLES, OPTION, "-"):
            raise InputError(f"task.columns: {role!r} is no part of a question. {suggestion(role, ROLES)}")
        found.setdefault("options" if role == OPTION else role, []).extend(
            [wanted] if isinstance(wanted, Column) else wanted
        )
    found.pop("-", None)
    for role, columns in found.items():
        if not columns or (len(columns) > 1 and role != "options"):
            raise InputError(f"task.columns gives {len(columns)} columns for {role}. Give one.")
        if any(isinstance(column, int) and column < 1 for column in columns):
            raise InputError(f"task.columns.{role}: columns are numbered from 1.")
    return found


def placed(given: Mapping[str, Sequence[Column]], header: Cells) -> Layout:
    """Return where the given columns are, without those that the file lacks."""
    names, width = list(map(plain, header)), len(header)
    known: dict[Column, int] = {place + 1: place for place in range(width)}
    known |= {name: names.index(name) for name in names}
    keys = {role: [plain(each) if isinstance(each, str) else each for each in given[role]] for role in given}
    found = {role: [known[key] for key in own] for role, own in keys.items() if known.keys() >= set(own)}
    options = found.pop("options") if len(found.get("options", ())) > 1 else []
    return Layout({role: place for role, [place] in found.items()}, options, width)


def of_header(header: Cells, given: Mapping[str, Sequence[Column]]) -> Layout | None:
    """Return the layout if these cells are a header, which names the question or the answer."""
    names = [plain(cell) for cell in header]
    layout = placed(given, header)
    for role in (role for role in ROLES if role not in given):
        free = [names[place] for place in layout.unused()]
        if name := next((name for name in map(plain, ROLES[role]) if name in free), None):
            layout.places[role] = names.index(name)
    is_numbered = all(isinstance(given.get(role, [""])[0], int) for role in ("question", "answer"))
    if is_numbered or not layout.places.keys() >= {"question", "answer"}:
        return None
    marks = {place: found[1] or found[2] for place in layout.unused() if (found := ONE_OPTION.fullmatch(names[place]))}
    if "options" not in (*layout.places, *given) and len(marks) > 1:
        layout.options.extend(sorted(marks, key=lambda place: (len(marks[place]), marks[place])))
    return layout


def check(layout: Layout, header: Cells, given: Mapping[str, Sequence[Column]], where: str) -> None:
    """Refuse a layout that lacks a column which the user gave, or in which two columns could have one role."""
    for role in sorted(given.keys() - layout.places.keys() - ({"options"} if layout.options else set())):
        wanted = " or ".join(map(repr, given[role]))
        advice = suggestion(str(given[role][0]), map(str, header))
        raise InputError(f"{where} has no column {wanted} for task.columns.{role}. {advice}")
    for role in sorted(layout.places.keys() - given.keys()) if header else ():
        used = header[layout.places[role]]
        for other in (header[place] for place in layout.unused() if place < len(header)):
            if plain(other).removesuffix("s") == plain(used).removesuffix("s"):
                raise InputError(
                    f"{where}: two columns mean the same, {used} and {other}. Keep one, or say which to use, as in "
                    f'task.columns = {{{role} = "{used}"}}.'
                )


def reads_as_question(cell: Any) -> bool:
    return len(text(cell).split()) >= FEWEST_WORDS or text(cell).endswith(("?", "\uff1f"))


def by_position(rows: Sequence[Cells], given: Mapping[str, Sequence[Column]], where: str) -> Layout:
    """Return the layout of a file whose columns have no known names.

    Unless the user numbers them, the question comes first. Options and a letter follow it, or else the answer does.
    """
    widest = max(map(len, rows))
    if given.keys() >= {"question", "answer"} and all(isinstance(c, int) for each in given.values() for c in each):
        return placed(given, [""] * max(widest, *(int(column) for each in given.values() for column in each)))
    asks = [reads_as_question(row[0]) for row in rows]
    if given or widest < 2 or not asks[0] or fmean(asks) < 0.5:
        raise InputError(f"{where} has no header row with the columns question and answer. {HOW_TO_NAME}")
    # A row that is wider than most has a stray delimiter, which would cut its question short.
    width, texts = max(2, mode(map(len, rows))), [list(map(text, row)) for row in rows]
    for last in range(3, width):
        if all(len(row) > last and row[last].upper() in list(ascii_uppercase[: last - 1]) for row in texts):
            return Layout({"question": 0, "answer": last}, list(range(1, last)), width)
    if width > 3 and all(len(row[-1]) == 1 or len(set(row)) < len(row) for row in texts):
        raise InputError(f"{where} has no header, and its second column could be an answer or an option. {HOW_TO_NAME}")
    return Layout({"question": 0, "answer": 1}, [], width)
