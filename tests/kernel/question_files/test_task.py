"""A user's own questions, as people really save them."""

import csv
import io
import json

import pytest
import tomli_w

from graphstore.errors import InputError
from kernel.predictions import Generations
from kernel.specs import specfiles
from kernel.tasks import task_of
from tests.samples import sample_graph, sample_spec, work_order

NAMES = [node.name for node in sample_graph().nodes]
ROWS = [
    {
        "question": f'What, in short, does "{NAMES[i % 12]}" eat; now? ({i})',
        "answer": NAMES[40 + i],
        "options": f"{NAMES[40 + i]}|007|NA",
        "tags": "odd|any" if i % 2 else "any",
    }
    for i in range(24)
]


def as_table(rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def questions(content, name="questions.csv", **options):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return task_of({"kind": "file", "path": str(path)} | options).generate(sample_graph())

    return questions


def test_questions_are_linked_counted_and_split_by_source(read):
    found = read(as_table([*ROWS, ROWS[0] | {"question": "Who knows?", "answer": "007"}]))
    report = found.summary["file"]
    assert (report["questions"], report["linked"], report["answers_that_are_nodes"]) == (25, 24, 24)
    assert all(each == {"questions": 0, "sources": 0} for each in report["overlap"].values())
    [first] = [q for split in found.splits.values() for q in split if q.text.endswith("(1)\nAnswer:")]
    assert (first.options[first.answer], first.entity, first.tags) == (NAMES[41], 1, ["odd", "any"])
    assert sorted(first.options) == sorted([NAMES[41], "007", "NA"])


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (as_table(ROWS, ";"), "q.csv"),
        (as_table(ROWS, "\t").encode("utf-16"), "q.txt"),
        ("\ufeffMy questions\n\n" + as_table(ROWS).replace("\n", "\r\n,,,\r\n"), "q.csv"),
        (as_table(ROWS).replace("question,answer,options", "Question, ANSWERS ,Choices"), "q.CSV"),
        ("\n\n".join(json.dumps(row | {"options": row["options"].split("|")}) for row in ROWS), "q.jsonl"),
    ],
    ids=["semicolons", "utf-16 tabs", "title and empty rows", "letter case", "json lines"],
)
def test_other_ways_of_saving_give_the_same_questions(read, content, name):
    assert read(content, name) == read(as_table(ROWS))


def test_given_splits_and_topics_are_kept_and_a_test_question_leaves_training(read):
    rows = [row | {"split": ["Train", "valid", "TEST"][i // 8], "topic": NAMES[100]} for i, row in enumerate(ROWS)]
    found = read(as_table([*rows, rows[0] | {"split": "test"}]))
    assert [len(split) for split in found.splits.values()] == [7, 8, 9]
    assert {tuple(q.topics) for q in found.splits["test"]} == {(100,)}
    assert found.summary["file"]["overlap"]["train and test"] == {"questions": 0, "sources": 1}
    assert found.summary["file"]["repeats_dropped"] == 1


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("a,b\n1,2\n", "q.csv", "no header row with the columns question and answer"),
        (as_table([*ROWS, ROWS[0] | {"answer": ""}]), "q.csv", "line 26 has no answer"),
        (as_table([*ROWS, ROWS[0] | {"answer": "B"}]), "q.csv", "line 26: 0 of its 3 options"),
        (as_table([*ROWS, ROWS[0] | {"options": ""}]), "q.csv", "line 26: some questions have options"),
        ("question,answer\nWhat, now?,this\n", "q.csv", "line 2 has more cells"),
        (as_table(ROWS[:2]), "q.csv", "Add more"),
        ("question,answer\ncaf\xe9?,x\n".encode("cp1252"), "q.csv", 'task.encoding = "cp1252"'),
        ('{"question": "a", "answer": "b"}\n{oops', "q.jsonl", "line 2 is not JSON"),
    ],
    ids=range(8),
)
def test_a_wrong_file_is_told_the_line_and_the_cause(read, content, name, message):
    with pytest.raises(InputError) as refusal:
        read(content, name)
    assert message in str(refusal.value)


@pytest.mark.parametrize("free", [False, True])
def test_a_spec_finds_its_file_and_trains_on_it(carry_out, tmp_path, free):
    (folder := tmp_path / "elsewhere").mkdir()
    rows = [row | {"options": "" if free else row["options"] + "|more" * (i % 2)} for i, row in enumerate(ROWS)]
    (folder / "q.csv").write_text(as_table(rows))
    (folder / "spec.toml").write_text(tomli_w.dumps(sample_spec() | {"task": {"kind": "file", "path": "q.csv"}}))
    written = specfiles.read(folder / "spec.toml")
    order = work_order(written)
    outcome = carry_out(order)
    finished = outcome.finished[3]
    assert ("f1" in outcome.figures(3)) == isinstance(finished.predictions[""], Generations) == free
    assert [len(row.scores) for row in finished.predictions[""].rows()] == [
        1 if free else len(q.options) for q in order.held_out
    ]
    (folder / "q.csv").write_text(as_table(rows[1:]))
    assert specfiles.read(folder / "spec.toml") != written
