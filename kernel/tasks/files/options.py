"""A question's options as published sets write them, and answers that are given as a letter or a number."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from graphstore.errors import InputError
from graphstore.linking import folded
from kernel.tasks.files import cells

LETTERED = re.compile(r"\(?([A-Za-z])[.):]\s*(.+)")  # as in "A. Fenwick" or "(a) Fenwick"


class Choice(NamedTuple):
    """A question's answers and options as its row has them."""

    where: str
    answers: list[str]
    options: dict[str, str]  # by label, in order; a gap keeps its label, and has no text


def labelled(cell: Any, separator: str, where: str) -> dict[str, str]:
    """Return the options in a cell by their labels, which are letters unless the cell has its own."""
    cell = cells.parsed(cell)
    if isinstance(cell, Mapping) and "text" not in cell:
        labels, options = list(cell), list(cell.values())
    elif isinstance(cell, Mapping):  # as Hugging Face stores CommonsenseQA and ARC
        labels, options = cells.items(cell.get("label") or [], separator), cells.items(cell["text"], separator)
    else:
        options = cells.items(cell, separator)
        labels = [each["label"] for each in options if isinstance(each, Mapping) and "label" in each]
    texts = [separator.join(cells.names(each, where)) for each in options]
    own = dict(zip((cells.text(label).upper() for label in labels), texts, strict=False))
    if len(own) < len(texts):
        own = dict(zip([*ascii_uppercase, *map(str, range(27, len(texts) + 1))], texts, strict=False))
    return dict(sorted(own.items(), key=lambda pair: _order(pair[0]))) if any(texts) else {}


def _order(label: str) -> tuple[bool, int, str]:
    return label.isdecimal(), len(label), label


def written_out(path: Path, choices: Sequence[Choice], first_option: int | None) -> list[tuple[list[str], list[str]]]:
    """Return each question's answers and options as texts. A whole file gives its answers in one way."""
    asked = [each for each in choices if each.options]
    as_text = sum(folded(each.answers[0]) in map(folded, each.options.values()) for each in asked)
    as_label = sum(_label(each) in each.options for each in asked)
    numbers = [int(_label(each)) for each in asked if _label(each).isdecimal()]
    # Where the options are numbers too, only task.first_option shows that the answers count them.
    is_counted = bool(numbers) and len(numbers) + (first_option is not None) > max(as_text, as_label)
    first = _first_option(path, asked, numbers) if is_counted and first_option is None else first_option or 0
    has_letters = all(_has_letters(each) for each in asked)

    def texts(choice: Choice) -> tuple[list[str], list[str]]:
        where, answers, options = choice
        if is_counted:
            options = {str(first + place): option for place, option in enumerate(options.values())}
        options = {label: option for label, option in options.items() if option}
        if options and (is_counted or as_label > as_text):
            if _label(choice) not in options or len(answers) > 1:
                raise InputError(f"{where}: the answer {'|'.join(answers)!r} is not one of {', '.join(options)}.")
            answers = [options[_label(choice)]]
        # Options are shuffled and scored by their text, so a letter that is part of it has to go.
        bare = {each: LETTERED.sub(r"\2", each) for each in options.values()} if has_letters else {}
        return [bare.get(each, each) for each in answers], [bare.get(each, each) for each in options.values()]

    return list(map(texts, choices))


def _label(choice: Choice) -> str:
    """Read "(b)" as B, and the "2.0" of a spreadsheet or a data frame as 2."""
    label = choice.answers[0].upper().strip("().")
    return str(int(float(label))) if re.fullmatch(r"\d{1,3}(\.0+)?(E\+?0+)?", label) else label


def _has_letters(choice: Choice) -> bool:
    found = [LETTERED.fullmatch(option) for option in choice.options.values() if option]
    return [each and each[1].upper() for each in found] == list(ascii_uppercase[: len(found)])


def _first_option(path: Path, asked: Sequence[Choice], numbers: Sequence[int]) -> int:
    if 0 in numbers or any(_label(each) == str(len(each.options)) for each in asked):
        return int(0 not in numbers)
    raise InputError(
        f"{path}: the answers are numbers of options, which could count from 0 or from 1. "
        "Say which, with task.first_option = 0 or 1."
    )
