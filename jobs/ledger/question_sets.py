"""This module stores frozen questions. Experiments that ask the same ones share a set."""

import json
from collections.abc import Sequence

from graphstore.hashing import canonical_json, content_hash
from graphstore.storage.database import Database
from kernel.questions import Question, Split
from kernel.tasks.task import QuestionSet

QUESTIONS_AT_ONCE = 5000  # in a transaction


def save(db: Database, questions: QuestionSet) -> str:
    """Store the questions, and return the set's hash."""
    rows = [
        (split, item, _body(question))
        for split, each in sorted(questions.splits.items())
        for item, question in enumerate(each)
    ]
    return save_rows(db, json.dumps(questions.summary), rows)


def save_rows(db: Database, summary: str, rows: Sequence[tuple[str, int, str]]) -> str:
    """The rows go in a chunk at a time, and count once the summary follows them."""
    digest = _hash(summary, rows)
    for start in range(0, len(rows), QUESTIONS_AT_ONCE):
        with db.write() as sql:
            if db.row("SELECT 1 FROM question_sets WHERE hash = ?", [digest]):
                break
            chunk = rows[start : start + QUESTIONS_AT_ONCE]
            sql.executemany("INSERT OR IGNORE INTO questions VALUES (?, ?, ?, ?)", ((digest, *row) for row in chunk))
            if chunk[-1] is rows[-1]:
                sql.execute("INSERT INTO question_sets VALUES (?, ?)", [digest, summary])
    return digest


def _body(question: Question) -> str:
    """The database and its views call a question's entity its "source"."""
    body = question._asdict()
    return canonical_json({"source": body.pop("entity")} | body)


def _hash(summary: str, rows: Sequence[Sequence[object]]) -> str:
    return content_hash([json.loads(summary), rows])


def rows_of(db: Database, digest: str) -> list[tuple[str, int, str]]:
    query = "SELECT split, item, body FROM questions WHERE question_set = ? ORDER BY split, item"
    return list(map(tuple, db.rows(query, [digest])))


def intact(db: Database, digest: str) -> bool:
    summaries = db.column("SELECT summary FROM question_sets WHERE hash = ?", [digest])
    return any(_hash(summary, rows_of(db, digest)) == digest for summary in summaries)


def load(db: Database, digest: str, split: Split) -> list[Question]:
    bodies = db.column("SELECT body FROM questions WHERE question_set = ? AND split = ? ORDER BY item", [digest, split])
    return [
        Question(entity=body.pop("source"), mentions=list(map(tuple, body.pop("mentions", ()))), **body)
        for body in map(json.loads, bodies)
    ]
