"""A user's own questions, from CSV or JSON Lines."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from pydantic import Field

from graphstore.errors import InputError
from graphstore.files.delimited import Delimited
from graphstore.files.options import Dialect
from graphstore.files.text import opened
from graphstore.graph import Graph
from graphstore.hashing import file_hash
from graphstore.linking import Linker, folded
from graphstore.spreading import SpreadingActivation
from kernel.questions import Question, Split, framed
from kernel.specs.spec import TaskTraits
from kernel.specs.specfiles import LARGEST_QUESTIONS
from kernel.tasks.shortcuts import shortcut_scores
from kernel.tasks.task import QuestionSet, Task

COLUMNS = {
    **dict.fromkeys(["question", "questions"], "question"),
    **dict.fromkeys(["answer", "answers"], "answers"),
    **dict.fromkeys(["options", "choices"], "options"),
    **dict.fromkeys(["topic", "topics", "entity", "entities", "topic entity", "topic entities"], "topics"),
    **dict.fromkeys(["tag", "tags"], "tags"),
    "split": "split",
}
SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
SHARES: dict[Split, float] = {"train": 0.7, "dev": 0.15, "test": 0.15}
FEWEST: dict[Split, int] = {"train": 1, "dev": 2, "test": 2}
MOST_OPTIONS = 256


class Row(NamedTuple):
    where: str
    question: str
    answers: list[str]
    options: list[str]
    topics: list[str]
    tags: list[str]
    split: Split | None


class QuestionFile(Task):
    has_paths = False

    path: str
    """A CSV, TSV or JSON Lines file, relative to the spec."""
    separator: str = Field(default="|", min_length=1)
    """Between several answers, options, topics or tags in one cell."""
    encoding: str = ""
    """Of a file that is not UTF-8 or UTF-16, such as "cp1252"."""
    sha256: str = ""
    """Of the file, filled in at registration."""

    def traits(self, graph: str) -> TaskTraits:
        return TaskTraits(questions=f"a file of questions about the graph {graph}")

    def generate(self, graph: Graph) -> QuestionSet:
        rows, linker, rng = self._rows(), Linker(graph), Random(self.seed)
        if odd := [
            row for row in rows if bool(row.options) != bool(rows[0].options) or bool(row.split) != bool(rows[0].split)
        ]:
            what = "options" if bool(odd[0].options) != bool(rows[0].options) else "a split"
            raise InputError(f"{odd[0].where}: some questions have {what} and some do not. Give all or none.")
        unlinked: dict[str, int] = {}
        questions = [_question(row, linker, rng, unlinked) for row in rows]
        splits = _split(rows, questions, rng)
        for split, fewest in FEWEST.items():
            if len(splits[split]) < fewest:
                raise InputError(
                    f"{self.path} gives {len(splits[split])} {split} questions, and {fewest} are needed. Add more."
                )
        answers = [answer for row in rows for answer in row.answers]
        summary: dict[str, Any] = {
            "file": {
                "questions": len(rows),
                "linked": sum(question.entity >= 0 for question in questions),
                "answers": len(answers),
                "answers_that_are_nodes": sum(bool(linker.named(answer)) for answer in answers),
                "overlap": _overlap(splits),
            }
        }
        if rows[0].options:
            summary["chance"] = sum(1 / len(q.options) for q in splits["test"]) / len(splits["test"])
            summary["shortcuts"] = shortcut_scores(graph, SpreadingActivation(graph), splits, self.retrieved_nodes)
        return QuestionSet(splits, summary)

    def _rows(self) -> list[Row]:
        path = Path(self.path)
        try:
            if path.stat().st_size > LARGEST_QUESTIONS:
                raise InputError(f"{path} is over {LARGEST_QUESTIONS:,} bytes. Split it.")
            if self.sha256 and file_hash(path) != self.sha256:
                raise InputError(
                    f"{path} has changed since this spec was read. Remove task.sha256, or restore the file."
                )
            read = _json_records if path.suffix.lower() in (".jsonl", ".ndjson", ".json") else _table_records
            rows = [self._row(f"{path}, line {line}", record) for line, record in read(path, self.encoding or None)]
        except OSError as error:
            raise InputError(f"task.path: cannot read {path}: {error.strerror}.") from error
        except LookupError as error:
            raise InputError(f"task.encoding: {error}.") from error
        except InputError as error:  # the readers' advice is worded for `kg graph import`
            raise InputError(str(error).replace("--encoding cp1252", 'task.encoding = "cp1252"')) from error
        if not rows:
            raise InputError(f"{path} has no questions.")
        return rows

    def _row(self, where: str, record: dict[str, Any]) -> Row:
        cells = {column: value for key, value in record.items() if (column := _column(key)) and value is not None}

        def several(column: str) -> list[str]:
            value = cells.get(column, [])
            parts = value if isinstance(value, list) else str(value).split(self.separator)
            if not all(isinstance(part, str | int | float) for part in parts) or isinstance(value, dict):
                raise InputError(f"{where}: {column} must be text, or a list of texts.")
            return list(dict.fromkeys(filter(None, (" ".join(str(part).split()) for part in parts))))

        question, split = str(cells.get("question", "")).strip(), str(cells.get("split", "")).strip().lower()
        if not question or not several("answers"):
            raise InputError(f"{where} has no {'answer' if question else 'question'}. Fill it in, or remove the row.")
        if split and split not in SPLITS:
            raise InputError(f"{where}: the split {split!r} is not train, dev or test.")
        answers, options, topics, tags = map(several, ("answers", "options", "topics", "tags"))
        return Row(where, question, answers, options, topics, tags, SPLITS.get(split))


def _column(key: str) -> str | None:
    return COLUMNS.get(" ".join(key.lower().replace("_", " ").split()))


def _json_records(path: Path, encoding: str | None) -> Iterator[tuple[int, dict[str, Any]]]:
    with opened(path, Dialect(encoding=encoding)) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    record = json.loads(line, parse_float=str)
                except json.JSONDecodeError as error:
                    raise InputError(
                        f"{path}, line {number} is not JSON ({error.msg}). Give one object a line."
                    ) from error
                if not isinstance(record, dict):
                    raise InputError(f'{path}, line {number} is not an object such as {{"question": …, "answer": …}}.')
                yield number, record


def _table_records(path: Path, encoding: str | None) -> Iterator[tuple[int, dict[str, Any]]]:
    """The header is the first row that names a question and an answer. What is above it is a title."""
    with opened(path, Dialect(encoding=encoding)) as file:
        # The header settles the delimiter: questions are full of commas, and cells of "|".
        mark = next((mark for line in file for mark in "\t,;" if _is_header(line.split(mark))), None)
    if not mark:
        raise InputError(f"{path} has no header row with the columns question and answer.")
    rows = Delimited(path, Dialect(encoding=encoding, delimiter=mark), _is_header).rows()
    header = next(cells for _, cells in rows if _is_header(cells))
    if len(named := list(filter(None, map(_column, header)))) > len(set(named)):
        raise InputError(f"{path}: two columns mean the same, among {', '.join(header)}. Keep one.")
    for line, cells in rows:
        if len(cells) > len(header):
            raise InputError(f"{path}, line {line} has more cells than the header. Quote cells that hold {mark!r}.")
        if cells != header:
            yield line, dict(zip(header, cells, strict=False))


def _is_header(cells: list[str]) -> bool:
    return {"question", "answers"} <= {_column(cell.strip('\ufeff"\n ')) for cell in cells}


def _question(row: Row, linker: Linker, rng: Random, unlinked: dict[str, int]) -> Question:
    """A question that names no node is a source of its own, below zero."""
    topics = list(dict.fromkeys(node for name in row.topics for node in linker.named(name)))
    linked = topics or linker.link(row.question)
    source = linked[0] if linked else unlinked.setdefault(folded(row.question), -1 - len(unlinked))
    options, answer = row.answers, 0
    if row.options:
        accepted = set(map(folded, row.answers))
        right = [option for option in row.options if folded(option) in accepted]
        if len(right) != 1 or not 2 <= len(row.options) <= MOST_OPTIONS:
            raise InputError(
                f"{row.where}: {len(right)} of its {len(row.options)} options are an answer. Give 2 to "
                f"{MOST_OPTIONS} options, with the answer written out as exactly one of them."
            )
        options = rng.sample(row.options, len(row.options))
        answer = options.index(right[0])
    return Question(
        framed(row.question),
        options,
        answer,
        source,
        option_nodes=[next(iter(linker.named(option)), -1) for option in options],
        true_nodes=sorted({node for name in row.answers for node in linker.named(name)}),
        path=[],
        topics=topics,
        free=not row.options,
        tags=row.tags,
    )


def _split(rows: list[Row], questions: list[Question], rng: Random) -> dict[Split, list[Question]]:
    """As the file says. Where it has no split, or no dev split, whole sources are dealt out."""
    splits: dict[Split, list[Question]] = {split: [] for split in SHARES}
    dealt: dict[int, list[Question]] = defaultdict(list)
    has_dev = any(row.split == "dev" for row in rows)
    for row, question in zip(rows, questions, strict=True):
        given = row.split if has_dev or row.split == "test" else None
        (splits[given] if given else dealt[question.entity]).append(question)
    open_splits = [split for split in SHARES if not (rows[0].split and split == "test")]
    for group in rng.sample(list(dealt.values()), len(dealt)):
        splits[min(open_splits, key=lambda split: len(splits[split]) / SHARES[split])] += group
    return splits


def _overlap(splits: dict[Split, list[Question]]) -> dict[str, dict[str, int]]:
    return {
        f"{a} and {b}": {
            "questions": len({folded(q.text) for q in splits[a]} & {folded(q.text) for q in splits[b]}),
            "sources": len({q.entity for q in splits[a] if q.entity >= 0} & {q.entity for q in splits[b]}),
        }
        for a, b in combinations(splits, 2)
    }
