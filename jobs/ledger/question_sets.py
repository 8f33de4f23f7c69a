"""Frozen questions in the database. Experiments that ask the same ones share a set."""

import json

from graphstore.database import Database
from graphstore.hashing import canonical_json, content_hash
from kernel.tasks.questions import Question, QuestionSet, Split


def hash_of(questions: QuestionSet) -> str:
    return content_hash(questions)


def save(db: Database, digest: str, questions: QuestionSet) -> None:
    with db.write() as sql:
        summary = json.dumps(questions.summary)
        if sql.execute("INSERT OR IGNORE INTO question_sets VALUES (?, ?)", [digest, summary]).rowcount:
            sql.executemany(
                "INSERT INTO questions VALUES (?, ?, ?, ?)",
                (
                    (digest, split, item, canonical_json(question._asdict()))
                    for split, each in questions.splits.items()
                    for item, question in enumerate(each)
                ),
            )


def load(db: Database, digest: str, split: Split) -> list[Question]:
    bodies = db.column("SELECT body FROM questions WHERE question_set = ? AND split = ? ORDER BY item", [digest, split])
    return [Question(**json.loads(body)) for body in bodies]
