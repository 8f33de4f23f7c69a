"""From a file's rows to questions with their answers, options and topics, before any of them is linked to a graph."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from graphstore.errors import InputError
from graphstore.files import tables
from graphstore.files.options import Dialect
from graphstore.linking import folded
from kernel.questions import Split
from kernel.specs.datafiles import SPLITS
from kernel.tasks.files import columns

TITLE_ROWS = 20  # that may stand above the header
STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
PRINTED_LIST = re.compile(rf"\[\s*(?:(?:{STRING})[,\s]*)*\]")  # as Python, pandas or NumPy prints one


class Row(NamedTuple):
    where: str
    question: str
    answers: list[str]
    options: list[str]
    topics: list[list[str]]  # for each topic, the names or ids that it may go by
    tags: list[str]
    split: Split | None
    group: str
    labels: list[str]  # of the options, where the file gives them some


class Read(NamedTuple):
    rows: list[Row]
    unused: list[str]  # columns
    unanswered: int  # questions whose list of answers is empty


class Reader:
    def __init__(
        self, given: Mapping[str, str | int] | Sequence[str], separator: str, dialect: Dialect, first_option: int | None
    ) -> None:
        columns.check(given)
        self.given, self.separator, self.dialect, self.first_option = given, separator, dialect, first_option

    def read(self, path: Path, split: Split | None) -> Read:
        named = self.given if isinstance(self.given, Mapping) else {}
        rows = tables.read_rows(path, self.dialect, lambda cells: columns.of_header(cells, named, str(path)))
        top = list(islice(rows, TITLE_ROWS))
        if not top:
            raise InputError(f"{path} has no questions.")
        headers = ((index, columns.of_header(cells, named, where)) for index, (where, cells) in enumerate(top))
        start, layout = next((found for found in headers if found[1]), (-1, None))
        header = top[start][1] if layout else []
        if not layout or not isinstance(self.given, Mapping):
            top = top[start + 1 :] if layout else [row for row in top if len(row[1]) > 1] or top
            start, layout = -1, columns.without_header([cells for _, cells in top], self.given)
        if not layout or not {"question", "answer"} <= set(layout):
            raise InputError(
                f"{path} has no header row with the columns question and answer. Name its columns, as in "
                'task.columns = {question = "Q", answer = "A"}, or list them in order, as in ["question", "answer"].'
            )
        body = [(where, cells) for where, cells in chain(top[start + 1 :], rows) if cells != header]
        read = [self._row(where, cells, layout, split) for where, cells in body if not _is_remark(cells)]
        answered = list(filter(None, read))
        unused = [
            str(header[place]) if header else f"column {place + 1}" for place, role in enumerate(layout) if not role
        ]
        return Read(self._resolved(path, answered), list(filter(None, unused)), len(read) - len(answered))

    def _row(self, where: str, cells: Sequence[Any], layout: columns.Layout, split: Split | None) -> Row | None:
        if len(cells) > len(layout):
            raise InputError(f"{where} has more cells than the header. Quote cells that hold the delimiter.")
        record: dict[str | None, Any] = dict(zip(layout, cells, strict=False))
        if isinstance(nested := record.get("question"), Mapping):  # as in CommonsenseQA and ARC
            record |= {"question": nested.get("stem"), "options": nested.get("choices")}
        labels, options = self._options(record.get("options"))
        if columns.OPTION in layout:
            singles = [tables.text(cell) for cell, role in zip(cells, layout, strict=False) if role == columns.OPTION]
            labels, options = (
                [ascii_uppercase[i] for i, each in enumerate(singles) if each],
                list(filter(None, singles)),
            )
        question, answers = tables.text(record.get("question")), _with_all_answers(self._several(record.get("answer")))
        if (
            question
            and not answers
            and tables.text(record.get("answer")) in ("", "[]")
            and record.get("answer") not in ("", None)
        ):
            return None
        if not question or not answers:
            raise InputError(f"{where} has no {'answer' if question else 'question'}. Fill it in, or remove the row.")
        if (own := tables.text(record.get("split")).lower()) and own not in SPLITS:
            raise InputError(f"{where}: the split {own!r} is not train, dev or test.")
        topics = record.get("topic")
        if isinstance(topics, Mapping):  # of ids to names
            topics = [[tables.text(key), tables.text(name)] for key, name in topics.items() if name is not None]
        else:
            topics = [[name] for name in self._several(topics)]
        tags, group = self._several(record.get("tags")), tables.text(record.get("group"))
        return Row(where, question, answers, options, topics, tags, split or SPLITS.get(own), group, labels)

    def _options(self, cell: Any) -> tuple[list[str], list[str]]:
        """Return the options' labels, if they have any, and their texts."""
        if isinstance(cell, str) and cell.startswith("{"):
            cell = _literal(cell)
        if isinstance(cell, Mapping) and "text" in cell:
            return list(map(tables.text, cell.get("label") or ())), list(map(tables.text, cell["text"]))
        if isinstance(cell, list) and cell and isinstance(cell[0], Mapping):
            cell = {each.get("label", ascii_uppercase[i % 26]): each.get("text") for i, each in enumerate(cell)}
        if isinstance(cell, Mapping):
            texts = {tables.text(label): tables.text(text) for label, text in cell.items() if text is not None}
            return list(texts), list(texts.values())
        return [], self._several(cell, repeats=True)

    def _several(self, cell: Any, *, repeats: bool = False) -> list[str]:
        if isinstance(cell, str):
            printed = PRINTED_LIST.fullmatch(cell.strip())
            cell = [_literal(each) for each in re.findall(STRING, cell)] if printed else cell.split(self.separator)
        parts = (
            " ".join(tables.text(_name_in(part)).split())
            for part in (cell if isinstance(cell, list | tuple) else [cell])
        )
        found = list(filter(None, parts))
        return found if repeats else list(dict.fromkeys(found))

    def _resolved(self, path: Path, rows: list[Row]) -> list[Row]:
        """Write out answers that are given as a letter or an index. A whole file is read in one way."""
        asked = [row for row in rows if row.options]
        written_out = sum(folded(row.answers[0]) in map(folded, row.options) for row in asked)
        by_label = sum(row.answers[0].upper().strip("().") in _labels(row) for row in asked)
        numbers = [int(row.answers[0]) for row in asked if row.answers[0].isdecimal()]
        if written_out >= max(by_label, len(numbers)):
            return rows
        first = 0 if by_label >= len(numbers) else self._first_option(path, asked, numbers)

        def resolved(row: Row) -> Row:
            labels = _labels(row) if by_label >= len(numbers) else [str(first + i) for i in range(len(row.options))]
            if (label := row.answers[0].upper().strip("().")) not in labels or len(row.answers) > 1:
                raise InputError(
                    f"{row.where}: the answer {'|'.join(row.answers)!r} is not one of {', '.join(labels)}."
                )
            return row._replace(answers=[row.options[labels.index(label)]])

        return [resolved(row) if row.options else row for row in rows]

    def _first_option(self, path: Path, rows: list[Row], numbers: list[int]) -> int:
        if self.first_option is not None:
            return self.first_option
        if 0 in numbers or max(numbers) >= max(len(row.options) for row in rows):
            return int(0 not in numbers)
        raise InputError(
            f"{path}: the answers are numbers of options, which could count from 0 or from 1. "
            "Say which, with task.first_option = 0 or 1."
        )


def _labels(row: Row) -> list[str]:
    return [label.upper() for label in row.labels] or list(ascii_uppercase[: len(row.options)])


def _is_remark(cells: Sequence[Any]) -> bool:
    return len(cells) == 1 and str(cells[0]).startswith("#")


def _literal(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, RecursionError):
            continue
    return text


def _name_in(part: Any) -> Any:
    """An answer may be an object, such as {"kb_id": "m.05", "text": "Paris"}."""
    if not isinstance(part, Mapping):
        return part
    keys = (
        "text",
        "name",
        "entityname",
        "entity_name",
        "label",
        "answer",
        "answerargument",
        "answer_argument",
        "kb_id",
        "id",
    )
    fields = {str(key).lower(): value for key, value in part.items() if value not in (None, "")}
    return next((fields[key] for key in keys if key in fields), part)


def _with_all_answers(answers: list[str]) -> list[str]:
    """Read "first(first/second/)", in which one answer is followed by all of them."""
    if len(answers) == 1 and answers[0].endswith("/)"):
        for bracket in re.finditer(r"\(", answers[0]):
            first, every = answers[0][: bracket.start()], answers[0][bracket.end() : -2].split("/")
            if first in every:
                return list(dict.fromkeys([first, *every]))
    return answers
