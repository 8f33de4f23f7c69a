"""What a question is about, and which nodes its answers are."""

import pytest

from graphstore.graph import GraphBuilder, Relation
from tests.kernel.question_files.towns import FREE, HOMES, as_csv, as_lines, every, facts, read, rows, texts


@pytest.fixture(scope="module")
def numbered():
    """The towns, whose keys are numbers, with a node for an ordinary word and one whose name has brackets."""
    builder = GraphBuilder()
    homes = HOMES | {"town": "Dunby", "[REC] 2": "Dunby"}
    keys = {name: str(i) for i, name in enumerate(dict.fromkeys([*homes.values(), *homes]))}
    for pair in homes.items():
        head, tail = (builder.node("n", name, key=keys[name]) for name in pair)
        builder.edge(head, Relation("lives in", "is home to"), tail)
    return builder.build()


def test_a_mention_is_where_the_prompt_has_the_name(numbered):
    marked = [[f"do [{person}] and [[REC] 2] share a town [sic]", "yes"] for person in HOMES]
    for question in every(read(as_csv(marked), on=numbered)):
        names = [question.text[start:end] for start, end, _ in question.mentions]
        assert names == [numbered.nodes[question.entity].name, "[REC] 2"]
        assert texts([question]) == [f"do {names[0]} and [REC] 2 share a town [sic]"]


@pytest.mark.parametrize(
    "record",
    [
        lambda person: {"question": f"which town has [{person}]"},
        lambda person: {"question": f"which town has {person}", "topic": person},
        lambda person: {"question": f"which town has {person}", "entities": [{"kb_id": "m.0", "text": person}]},
    ],
)
def test_a_stated_topic_that_the_graph_lacks_is_not_replaced_by_another_word(numbered, record):
    records = [record(person) | {"answer": town} for person, town in (HOMES | {"Nobody": "Dunby"}).items()]
    found = read(as_lines(records), "q.jsonl", numbered)
    assert facts(found, numbered) == [("", ["Dunby"]), *FREE]
    assert found.summary["file"]["linked"] == 10


def test_topics_and_brackets_that_are_not_about_nodes_leave_the_text_to_be_linked():
    records = rows(lambda q, a, i: {"question": f"{q} In [MASK].", "answer": a, "topic": "geography"})
    assert facts(read(as_csv(records))) == FREE


def test_a_number_is_a_nodes_id_only_in_a_file_that_answers_with_ids(numbered):
    by_id = rows(lambda q, a, i: {"question": q, "answer": i})
    assert facts(read(as_csv(by_id), on=numbered), numbered) == FREE
    counted = [*rows(lambda q, a, i: {"question": q, "answer": a}), {"question": "How many in Dunby?", "answer": 2}]
    assert facts(read(as_csv(counted), on=numbered), numbered) == [("Dunby", ["2"]), *FREE]
