"""From a file's rows to questions with their answers, options and topics, before any of them is linked to a graph."""

import re
from collections.abc import Mapping
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

from graphstore.errors import InputError
from graphstore.files import tables
from graphstore.files.delimited import TITLE_ROWS
from graphstore.files.options import Dialect
from kernel.questions import Split
from kernel.specs.datafiles import SPLITS
from kernel.tasks.files import cells, columns, options
from kernel.tasks.files.columns import Cells, Layout

Placed = tuple[str, Cells]  # a row's place in its file, and its cells


class Row(NamedTuple):
    where: str
    question: str
    answers: list[str]
    options: list[str]
    topics: list[list[str]]  # for each topic, the names or ids that it may go by
    tags: list[str]
    split: Split | None
    group: str
    bridges: list[str]
    direct: str  # the question with its bridge simply named


class Read(NamedTuple):
    rows: list[Row]
    unused: list[str]  # columns
    unanswered: int  # questions whose list of answers is empty


class Reader:
    def __init__(self, given: columns.Given, separator: str, dialect: Dialect, first_option: int | None) -> None:
        self.given = columns.by_role(given)
        self.separator, self.dialect, self.first_option = separator, dialect, first_option

    def read(self, path: Path, split: Split | None) -> Read:
        """`split` is that of all the file's questions, if it is a file for one."""
        placed = tables.read_rows(
            path, self.dialect, lambda row: columns.of_header(row, self.given) or columns.of_header(row, {})
        )
        header, layout, top = self._top(path, list(islice(placed, TITLE_ROWS)))
        columns.check(layout, header, self.given, str(path))
        body = (each for each in chain(top, placed) if each[1] != header and not _is_remark(each[1]))
        read = [self._row(where, row, layout, split) for where, row in body]
        answered = [(row, options.Choice(row.where, row.answers, own)) for row, own in read if row.answers]
        texts = options.written_out(path, [choice for _, choice in answered], self.first_option)
        rows = [row._replace(answers=a, options=o) for (row, _), (a, o) in zip(answered, texts, strict=True)]
        names = (str(header[place]) if place < len(header) else f"column {place + 1}" for place in layout.unused())
        unused = list(filter(None, names))
        if unused and rows and all(not row.options and re.fullmatch(r"\(?[A-H]\)?", row.answers[0]) for row in rows):
            raise InputError(
                f"{path}: every answer is a letter, but no column is known to hold options. Name them among "
                f'{", ".join(unused)}, as in task.columns = {{options = ["first", "second"]}}. If the letters are '
                "the answers themselves, remove the other columns."
            )
        return Read(rows, unused, len(read) - len(rows))

    def _top(self, path: Path, top: list[Placed]) -> tuple[Cells, Layout, list[Placed]]:
        """Return the header, which is empty if there is none, the layout, and the first rows below them."""
        if not top:
            raise InputError(f"{path} has no questions.")
        for index, (_, row) in enumerate(top):
            if layout := columns.of_header(row, self.given):
                return row, layout, top[index + 1 :]
        top = list(dropwhile(lambda each: len(each[1]) < 2, top)) or top  # A title has only one cell.
        (where, first), *below = top
        if any(isinstance(column, str) for each in self.given.values() for column in each):
            columns.check(columns.placed(self.given, first), first, self.given, str(path))
        layout = columns.by_position([row for _, row in top if not _is_remark(row)] or [first], self.given, str(path))
        # Columns that are given by their numbers may still have names above them, which are no question.
        place = layout.places["question"]
        asks = [len(row) > place and columns.reads_as_question(row[place]) for _, row in top]
        is_header = where == str(path) or columns.of_header(first, {}) or (not asks[0] and below and all(asks[1:]))
        return (first, layout, below) if is_header else ((), layout, top)

    def _row(self, where: str, row: Cells, layout: Layout, split: Split | None) -> tuple[Row, dict[str, str]]:
        """Return a row without its options, and those by their labels. It has no answers if it lists none."""
        if len(row) > layout.width:
            raise InputError(f"{where} has more cells than the file has columns. Quote cells that hold the delimiter.")
        row = [*row, *[None] * (layout.width - len(row))]
        record = {role: row[place] for role, place in layout.places.items()}
        if layout.options:
            record["options"] = [row[place] for place in layout.options]
        if isinstance(nested := record["question"], Mapping):  # as in CommonsenseQA and ARC
            record |= {"question": nested.get("stem"), "options": nested.get("choices", record.get("options"))}
        if isinstance(record["question"], list):
            raise InputError(f"{where}: its question is a list. Give each question a row of its own, as text.")
        question, answer = cells.text(record["question"]), record["answer"]
        choices = options.labelled(record.get("options"), self.separator, where)
        is_option = isinstance(answer, str) and cells.text(answer) in choices.values()
        answers = _with_all_answers(self._names([answer] if is_option else answer, where))
        if not question or not (answers or isinstance(cells.parsed(answer), list | Mapping)):
            raise InputError(f"{where} has no {'answer' if question else 'question'}. Fill it in, or remove the row.")
        if not split and (own := cells.text(record.get("split")).lower()) and not (split := SPLITS.get(own)):
            raise InputError(f"{where}: the split {own!r} is not train, dev or test.")
        topics, tags = self._topics(record.get("topic"), where), self._names(record.get("tags"), where)
        group, direct = cells.text(record.get("group")), cells.text(record.get("direct"))
        bridges = self._names(record.get("bridge"), where)
        return Row(where, question, answers, [], topics, tags, split, group, bridges, direct), choices

    def _names(self, cell: Any, where: str) -> list[str]:
        return cells.names(cells.items(cell, self.separator), where)

    def _topics(self, cell: Any, where: str) -> list[list[str]]:
        found: list[list[str]] = []
        for topic in cells.items(cell, self.separator):
            if not isinstance(topic, Mapping):
                found += ([name] for name in cells.names(topic, where))
            elif own := [value for key, value in topic.items() if cells.plain(key) in cells.NAME_KEYS]:
                found.append([cells.text(each) for each in own if isinstance(each, str)])
            else:  # It maps ids to names. In Parquet, every row has the ids of all the others, with no name.
                found += ([cells.text(key), cells.text(name)] for key, name in topic.items() if name is not None)
        return found


def _is_remark(row: Cells) -> bool:
    return len(row) == 1 and str(row[0]).startswith("#")


def _with_all_answers(answers: list[str]) -> list[str]:
    """Read "first(first/second/)", in which one answer is followed by all of them."""
    if len(answers) == 1 and answers[0].endswith("/)"):
        for bracket in re.finditer(r"\(", answers[0]):
            first, every = answers[0][: bracket.start()], answers[0][bracket.end() : -2].split("/")
            if first in every:
                return list(dict.fromkeys([first, *every]))
    return answers
