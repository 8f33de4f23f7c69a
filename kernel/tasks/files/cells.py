"""The names in one cell of a question file. A cell may hold text, a list, an object, or any of those as printed."""

import ast
import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from graphstore.errors import InputError
from graphstore.files import tables

STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
NUMBER = r"-?\d++(?:\.\d*+)?"
# Python, pandas and NumPy print a list in this way, with or without commas.
PRINTED_LIST = re.compile(rf"\[\s*(?:(?:{STRING}|{NUMBER})[,\s]*)*\]|[({{]\s*(?:(?:{STRING})[,\s]*)+[)}}]")
NUMPY_ARRAY = re.compile(r"array\((\[.*?\]),\s*dtype=\w+\)", re.DOTALL)
# An object such as {"kb_id": "m.05", "text": "Paris"} stands for the first of these that it has.
NAME_KEYS = (
    *("text", "name", "entityname", "friendlyname", "answers", "answer", "value", "label", "mention"),
    *("answerargument", "kbid", "id"),
)


def plain(name: Any) -> str:
    """Reduce a column's name or an object's key to its letters and digits, so that `answerKey` is "Answer key"."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def text(cell: Any) -> str:
    """Text that looks the same must be the same, or a model would read it as other tokens."""
    return unicodedata.normalize("NFC", tables.text(cell)).replace("\xa0", " ")


def parsed(cell: Any) -> Any:
    """Return the list or object that a cell is the printed form of, or else the cell."""
    if not isinstance(cell, str) or not (printed := cell.strip()).startswith(("[", "{", "(")):
        return cell
    if PRINTED_LIST.fullmatch(printed):
        return [_literal(each) if each[0] in "'\"" else each for each in re.findall(f"{STRING}|{NUMBER}", printed)]
    value = _literal(re.sub(r"}\s+{", "}, {", NUMPY_ARRAY.sub(r"\1", printed)))
    return value if isinstance(value, list | dict) else cell


def _literal(printed: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(printed)
        except ValueError, TypeError, SyntaxError, RecursionError, MemoryError:
            continue
    return printed


def items(cell: Any, separator: str) -> list[Any]:
    """Return what a cell lists, with any gaps, since an answer may count the options."""
    cell = parsed(cell)
    return cell.split(separator) if isinstance(cell, str) else list(cell) if isinstance(cell, list | tuple) else [cell]


def names(value: Any, where: str) -> list[str]:
    """Return the distinct names in a text, a list or an object."""
    if isinstance(value, list | tuple):
        return list(dict.fromkeys(name for each in value for name in names(each, where)))
    if not isinstance(value, Mapping):
        return list(filter(None, [" ".join(text(value).split())]))
    fields = {plain(key): each for key, each in value.items()}
    if fields and fields.keys().isdisjoint(NAME_KEYS):
        raise InputError(f'{where}: an object with the keys {", ".join(map(str, value))} has no "text". Give it one.')
    return next(filter(None, (names(fields.get(key), where) for key in NAME_KEYS)), [])
