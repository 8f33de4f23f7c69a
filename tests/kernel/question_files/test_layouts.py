"""Questions as published sets, data frames and spreadsheets write them."""

import gzip
import json
import unicodedata

import pyarrow
import pytest
from pyarrow import parquet

from graphstore.errors import InputError
from tests.kernel.question_files.towns import (
    CASES,
    FREE,
    HOMES,
    TOWNS,
    WITH_OPTIONS,
    as_csv,
    as_lines,
    every,
    facts,
    generate,
    graph,
    read,
    rows,
    texts,
)

LETTERS = "ABCD"
PLAIN = rows(lambda q, a, i: {"question": q, "answer": a})
LETTERED = rows(lambda q, a, i: [q, *TOWNS, LETTERS[i]])
COLUMNS = ["question", *LETTERS, "answer"]


@pytest.mark.parametrize(
    ("name", "on", "expected"),
    [
        ("q_brackets.tsv", "towns_what", sorted(FREE * 2)),
        ("q_letter_columns.csv", "towns", WITH_OPTIONS),
        ("q_pylist1.csv", "towns", FREE),
        ("q_rog.jsonl", "towns", FREE),
        ("q_plain.csv", "towns_underscore", FREE),
        ("q_metaqa.txt", "towns", FREE),
        ("q_mmlu_no_header.csv", "towns", WITH_OPTIONS),
        ("q_csqa.jsonl", "towns", WITH_OPTIONS),
        ("q_medqa.jsonl", "towns", WITH_OPTIONS),
        ("q_answer_index.jsonl", "towns", WITH_OPTIONS),
        ("q_answer_str_topicdict.jsonl", "towns", FREE),
        ("q_array.json", "towns", FREE),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_each_case_gives_its_topics_answers_and_options(name, on, expected):
    found = generate(CASES / name, graph(on))
    assert facts(found, graph(on)) == expected
    assert sum(len({q.entity for q in split}) for split in found.splits.values()) == len(HOMES)
    assert not any("[" in text for text in texts(every(found)))


def test_a_graph_too_small_for_a_draft_is_not_blamed_on_a_spec(kg):
    kg("graph", "import", CASES / "towns.tsv", "--name", "towns")
    refusal = kg("exp", "new", "y", "--graph", "towns", "--task", "two-hop")
    assert (refusal.code, "too small" in refusal.err) == (2, True)
    assert not any(word in refusal.err for word in ("task.", "spec", "2,800"))


@pytest.mark.parametrize(
    "answer",
    [
        lambda a: [a],
        lambda a: str([a]),
        lambda a: str((a,)),
        lambda a: str([a, None]),
        lambda a: [{"kb_id": "m.1", "text": a}],
        lambda a: str([{"kb_id": "m.1", "text": a}]),
        lambda a: {"text": [a, a], "answer_start": [0, 4]},
        lambda a: f"{{'text': array(['{a}'], dtype=object), 'answer_start': array([0], dtype=int32)}}",
        lambda a: [{"answer_argument": "m.1", "entity_name": a}],
        lambda a: [{"TopicEntityName": "x", "Answers": [{"AnswerArgument": "m.1", "EntityName": a}]}],
        lambda a: f"{a}({a}/)",
        lambda a: a.lower().replace(" ", "_"),
    ],
)
def test_an_answer_is_found_inside_whatever_holds_it(answer):
    assert facts(read(as_lines(rows(lambda q, a, i: {"question": q, "answers": answer(a)})), "q.jsonl")) == FREE


@pytest.mark.parametrize(
    ("cell", "answers"),
    [
        ("[1999, 2001]", ["1999", "2001"]),
        ("['Dunby' 'Marlow']", ["Dunby", "Marlow"]),
        ("""["Mary's, Inc", 'a|b']""", ["Mary's, Inc", "a|b"]),
        ("[REC]", ["[REC]"]),
        ("{[]}", ["{[]}"]),
        ("007|NA", ["007", "NA"]),
        ("x_(y)(z/x_(y)/)", ["x_(y)", "z"]),
        (unicodedata.normalize("NFD", "Café\xa0Noir"), ["Café Noir"]),
    ],
)
def test_a_cell_may_list_several_answers(cell, answers):
    assert every(read(as_csv([row | {"answer": cell} for row in PLAIN])))[0].options == answers


@pytest.mark.parametrize(
    "record",
    [
        lambda i: {"options": dict(zip(LETTERS[::-1], TOWNS[::-1], strict=True)), "answer_idx": LETTERS[i]},
        lambda i: {"choices": {"label": [*"1234"], "text": TOWNS}, "answerKey": str(i + 1)},
        lambda i: {
            "choices": f"{{'label': array({[*LETTERS]}, dtype=object), 'text': array({TOWNS},\n dtype=object)}}",
            "answerKey": LETTERS[i],
        },
        lambda i: {"options": [f"{k}. {t}" for k, t in zip(LETTERS, TOWNS, strict=True)], "answer": f"({'abcd'[i]})"},
        lambda i: {"options": ["", *TOWNS], "answer": i + 2},
        lambda i: {"options": "|".join(TOWNS), "label": float(i)},
        lambda i: dict(zip(["opd", "opc", "opb", "opa"], TOWNS[::-1], strict=True)) | {"cop": i},
        lambda i: {f"answer{k}": t for k, t in zip(LETTERS, TOWNS, strict=True)} | {"label": i + 1},
        lambda i: {f"Option {k}": t for k, t in zip((11, 10, 9, 8), TOWNS[::-1], strict=True)} | {"Answer(s)": i},
    ],
)
@pytest.mark.parametrize(("write", "name"), [(as_lines, "q.jsonl"), (as_csv, "q.csv")])
def test_options_come_in_any_form_and_an_answer_may_be_a_letter_or_a_number(record, write, name):
    assert facts(read(write(rows(lambda q, a, i: {"question": q} | record(i))), name)) == WITH_OPTIONS


def test_numbers_that_could_count_from_0_or_1_or_be_the_answers_are_settled_by_first_option():
    content = as_lines(rows(lambda q, a, i: {"question": q, "options": TOWNS, "answer": 1}))
    with pytest.raises(InputError, match=r"task\.first_option = 0 or 1"):
        read(content, "q.jsonl")
    assert [facts(read(content, "q.jsonl", first_option=first))[0][1] for first in (0, 1)] == [["Marlow"], ["Fenwick"]]
    content = content.replace(json.dumps(TOWNS), "[3, 2, 1]")
    assert [facts(read(content, "q.jsonl", **given))[0][1] for given in ({}, {"first_option": 1})] == [["1"], ["3"]]


@pytest.mark.parametrize(
    "value",
    [
        {"version": 1, "data": PLAIN},
        {key: [row[key] for row in PLAIN] for key in PLAIN[0]},
        {key: {i: row[key] for i, row in enumerate(PLAIN)} for key in PLAIN[0]},
        dict(enumerate(PLAIN)),
        [list(row.values()) for row in PLAIN],
    ],
    ids=["wrapped", "lists", "columns", "by id", "arrays"],
)
def test_json_may_be_turned_any_way_and_compressed(value):
    assert facts(read(gzip.compress(json.dumps(value).encode()), "q.json.gz")) == FREE


def test_parquet_keeps_its_lists_and_mappings():
    records = [
        {"question": f"And number {i}?", "choices": {"text": TOWNS}, "a_entity": [town], "q_entity": {f"m.{i}": person}}
        for i, (person, town) in enumerate(HOMES.items())
    ]
    parquet.write_table(pyarrow.Table.from_pylist(records), "q.parquet")
    assert facts(generate("q.parquet")) == WITH_OPTIONS


@pytest.mark.parametrize(
    ("content", "columns", "unused"),
    [
        (as_csv([row[::-1] for row in LETTERED], COLUMNS[::-1]), {}, []),
        (as_csv([[*row, "note"] for row in LETTERED]), {}, ["column 7"]),
        ("My quiz\n" + as_csv(LETTERED), {}, []),
        (as_csv(LETTERED, [*"Qwxyz", "key"]), {"question": "q", "answer": 6, "options": [*"wxyz"]}, []),
        (as_csv(LETTERED, [*"Qwxyz", "key"]), ["question", *["option"] * 4, "answer"], []),
        (as_csv(LETTERED, COLUMNS), {"question": 1, "answer": 6, "options": [2, 3, 4, 5]}, []),
        (as_csv([[*row, "x"] for row in LETTERED], [*COLUMNS[:-1], "key", "answer"]), {"answer": "key"}, ["answer"]),
        (as_csv([[7, *row] for row in LETTERED]), ["-", "question", *["option"] * 4, "answer"], ["column 1"]),
    ],
    ids=range(8),
)
def test_columns_are_found_in_any_order_or_given_and_a_header_is_never_a_question(content, columns, unused):
    found = read(content, columns=columns)
    assert (facts(found), found.summary["file"]["unused_columns"]) == (WITH_OPTIONS, unused)


def test_a_question_may_start_with_a_hash_and_an_empty_list_of_answers_is_counted():
    extra = [{"question": "# of homes of Orla Venn?", "answer": "1"}, {"question": "Who else?", "answer": "[]"}]
    found = read(as_csv(PLAIN + extra) + "# The end\n")
    assert "# of homes of Orla Venn?" in texts(every(found))
    assert (found.summary["file"]["questions"], found.summary["file"]["unanswered"]) == (11, 1)


PAIRS = as_csv([list(row.values()) for row in PLAIN])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (as_csv(LETTERED, ["question", *"wxyz", "answer"]), {}, "every answer is a letter.* among w, x, y, z"),
        (as_csv(rows(lambda q, a, i: [q, *TOWNS, i])), {}, "could be an answer or an option"),
        (as_csv(rows(lambda q, a, i: [q, *TOWNS, a])), {}, "could be an answer or an option"),
        (as_csv(rows(lambda q, a, i: [q, *TOWNS[: max(2, i + 1)], LETTERS[i]])), {}, "could be an answer or an option"),
        (PAIRS + "Where does Orla live, now?,Dunby\n", {}, "line 11 has more cells"),
        (PAIRS + "Where does Orla live?\n", {}, "line 11 has no answer"),
        (as_csv([row | {"answer": '{"town": "Dunby"}'} for row in PLAIN]), {}, "line 2: an object with the keys town"),
        (as_csv([row | {"answers": "x"} for row in PLAIN]), {}, "two columns mean the same, answer and answers"),
        (as_csv(PLAIN), {"columns": {"answer": "anwser"}}, "no column 'anwser' for task.columns.answer.*answer"),
        (as_csv(PLAIN), {"columns": {"topic": "who"}}, "no column 'who' for task.columns.topic"),
        (as_csv(PLAIN), {"columns": {"answer": 0}}, "numbered from 1"),
        (as_csv(PLAIN), {"columns": ["question", "question"]}, "2 columns for question"),
        (as_csv(PLAIN), {"columns": {"qestion": 1}}, "no part of a question.*question"),
        (as_csv(PLAIN), {"split_by": "group"}, "line 2 has no group"),
    ],
    ids=range(14),
)
def test_a_file_that_would_be_misread_is_refused(content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)
