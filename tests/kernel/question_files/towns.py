"""Ten people, the towns that they live in, and files of questions about them."""

import csv
import io
import json
from functools import cache
from pathlib import Path

from graphstore.files.importing import read_graph
from kernel.questions import unframed
from kernel.tasks import task_of
from tests.graphstore.files.reading import write

CASES = Path(__file__).parent / "cases"
HOMES = dict(line.split("\tlives in\t") for line in (CASES / "towns.tsv").read_text().splitlines())
TOWNS = ["Fenwick", "Marlow", "Dunby", "Upper Lode"]
FREE = sorted((person, [town]) for person, town in HOMES.items())
WITH_OPTIONS = sorted((person, [town], sorted(TOWNS)) for person, town in HOMES.items())


@cache
def graph(name="towns"):
    return read_graph([CASES / f"{name}.tsv"]).graph


def rows(make):
    """`make` is given each question, its answer, and the answer's place among the towns."""
    return [make(f"Where does {person} live?", town, TOWNS.index(town)) for person, town in HOMES.items()]


def as_csv(records, header=None, delimiter=","):
    if isinstance(records[0], dict):
        header, records = list(records[0]), [each.values() for each in records]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header, *records] if header else records)
    return text.getvalue()


def as_lines(records):
    return "\n".join(map(json.dumps, records))


def generate(path, on=None, **options):
    return task_of({"kind": "file", "path": path if isinstance(path, dict) else str(path)} | options).generate(
        on or graph()
    )


def read(content, name="q.csv", on=None, **options):
    write({name: content})
    return generate(name, on, **options)


def every(found):
    return [question for split in found.splits.values() for question in split]


def texts(questions):
    return [unframed(question.text) for question in questions]


def facts(found, on=None):
    """Return each question's topic, its answers, and any options, in the form of FREE or of WITH_OPTIONS."""

    def fact(q):
        topic = "|".join((on or graph()).nodes[node].name for node in q.topics)
        return (topic, q.options) if q.free else (topic, [q.options[q.answer]], sorted(q.options))

    return sorted(map(fact, every(found)))
