"""Which questions train, which are held out, and published sets that come as a folder."""

import json
from pathlib import Path
from random import Random

import pytest

from graphstore.errors import InputError
from graphstore.files.importing import read_graph
from jobs.ledger import registration
from kernel.specs import specfiles
from tests.graphstore.files.reading import write
from tests.kernel.question_files.towns import as_csv, every, generate, read, texts
from tests.samples import sample_graph

GRAPH = sample_graph(60)
FACTS = [(edge.head.name, edge.relation.name, edge.tail.name) for edge in GRAPH.each_edge()]
ROWS = [{"question": f"name what [{head}] {relation}", "answer": tail} for head, relation, tail in FACTS]


def split_texts(found):
    return {split: set(texts(questions)) for split, questions in found.splits.items()}


def unmarked(records):
    return {row["question"].replace("[", "").replace("]", "") for row in records}


def test_no_setting_order_or_added_question_moves_a_topic_to_another_split():
    shuffled = Random(0).sample(ROWS, 150)
    settings = [{}, {"seed": 3, "train_items": 30}, {"eval_items": 5, "seed": 1}, {"held_out_edges": "visible"}]
    found = [read(as_csv(ROWS), on=GRAPH, **each) for each in settings] + [read(as_csv(shuffled), on=GRAPH)]
    topics = [{q.entity for each in found for q in each.splits[split]} for split in ("train", "dev", "test")]
    assert sum(map(len, topics)) == len(set().union(*topics)) == 60


def test_samples_are_nested_and_a_learning_curve_keeps_its_dev_and_test_questions():
    sizes = [{"train_items": 5, "eval_items": 4}, {"train_items": 40, "eval_items": 4}, {"eval_items": 9}]
    small, large, whole = (split_texts(read(as_csv(ROWS), on=GRAPH, **each)) for each in sizes)
    assert [len(each) for each in (*small.values(), large["train"], whole["test"])] == [5, 4, 4, 40, 9]
    assert small["train"] < large["train"] < whole["train"]
    assert all(small[split] == large[split] < whole[split] for split in ("dev", "test"))


def test_a_question_that_a_later_split_repeats_in_any_spelling_leaves_the_earlier_one():
    shouted = [row | {"question": row["question"].replace("name what", "NAME  what") + "?"} for row in ROWS]
    write({"a.csv": as_csv(ROWS[:20]), "b.csv": as_csv(ROWS[18:30]), "c.csv": as_csv(shouted[:3] + shouted[29:40])})
    found = generate({"train": "a.csv", "validation": "b.csv", "test": "c.csv"}, GRAPH)
    assert split_texts(found)["train"] == unmarked(ROWS[3:18])
    assert split_texts(found)["dev"] == unmarked(ROWS[18:29])
    assert (len(found.splits["test"]), found.summary["file"]["repeats_dropped"]) == (14, 6)


@pytest.mark.parametrize(
    "names",
    [
        ("train.csv", "valid.csv", "test.csv"),
        ("x/qa_train.txt", "x/qa_dev.txt", "x/qa_test.txt"),
        ("train-00000-of-00001.csv", "validation-00000-of-00001.csv", "test-00000-of-00001.csv"),
        ("Train.csv", "dev_rand_split.csv", "test.CSV"),
    ],
)
def test_a_folder_has_a_file_for_each_split(names):
    Path("set").mkdir()
    write({f"set/{name}": as_csv(ROWS[10 * i : 10 * i + 10]) for i, name in enumerate(names)})
    assert list(split_texts(generate("set", GRAPH)).values()) == [unmarked(ROWS[i : i + 10]) for i in (0, 10, 20)]


def test_a_folders_other_files_are_named_and_several_sets_are_refused():
    write({"set/train.csv": as_csv(ROWS[:90]), "set/test.csv": as_csv(ROWS[90:]), "set/test_hard.csv": as_csv(ROWS)})
    found = generate("set", GRAPH)
    assert (len(every(found)), found.summary["file"]["unused_columns"]) == (len(ROWS), ["test_hard.csv"])
    assert split_texts(found)["test"] == unmarked(ROWS[90:])
    write({"other/test.csv": as_csv(ROWS)})
    with pytest.raises(InputError, match="several sets, in other, set"):
        generate(".", GRAPH)


@pytest.mark.parametrize("path", ["set/dev.csv", "set"])
def test_training_on_generated_questions_holds_out_the_whole_file_and_keeps_its_dev_split(path):
    write({"set/dev.csv": as_csv(ROWS)})
    usual, found = (generate(path, GRAPH, train_on=each, generated_items=40) for each in ("file", "generated"))
    before, after = split_texts(usual), split_texts(found)
    assert (after["dev"], after["test"]) == (before["dev"], before["train"] | before["test"])
    assert after["train"].isdisjoint(unmarked(ROWS))
    shared = {q.entity for q in found.splits["train"]} & {q.entity for q in found.splits["test"]}
    assert found.summary["file"]["overlap"]["train and test"] == {"questions": 0, "sources": len(shared)}
    assert shared


def test_generated_questions_do_not_raise_the_linking_rate():
    unlinked = [{"question": f"what is {number}?", "answer": "1"} for number in range(20)]
    found = read(as_csv(ROWS[:60] + unlinked), on=GRAPH, train_on="both", generated_items=40)
    assert (len(found.splits["train"]) > 80, found.summary["linked"]) == (True, 0.75)


def test_a_benchmarks_held_out_edges_are_hidden_from_a_files_questions():
    parts = {"train": FACTS[2::3], "valid": FACTS[1::3], "test": FACTS[::3]}
    write({f"kb/{name}.txt": as_csv(part, delimiter="\t") for name, part in parts.items()})
    graph, asked = read_graph([Path("kb")]).graph, as_csv(ROWS[::3])
    hidden, visible = (read(asked, on=graph, **each).summary for each in ({}, {"held_out_edges": "visible"}))
    assert (hidden["hidden_edges"], visible["hops"]) == (120, {"1": 1})
    assert hidden["hops"].get("1", 0) < 0.2


def test_metaqa_runs_from_its_folder_and_trains_on_a_part_of_dev_if_it_must(db, kg):
    Path("data/1-hop").mkdir(parents=True)
    lines = [f"{row['question']}\t{row['answer']}|1999\n" for row in ROWS]
    files = {"vanilla/qa_dev.txt": lines[:150], "vanilla/qa_test.txt": lines[150:], "qa_test_qtype.txt": ["a_to_b\n"]}
    write({f"data/1-hop/{name}": "".join(part) for name, part in files.items()})
    assert "needs --data FOLDER: MetaQA's folder" in kg("exp", "check", "metaqa-1hop").err
    assert "data has no kb.txt" in kg("exp", "check", "metaqa-1hop", "--data", "data").err
    write({"data/kb.txt": as_csv(FACTS, delimiter="|")})
    Path("spec.toml").write_text(specfiles.builtin()["metaqa-1hop"].read_text() + '[backbone]\nmodel = "fresh-tiny"')
    found = json.loads(kg("exp", "check", "spec.toml", "--data", "data", "--json").out)
    assert (found["questions"]["train"] + found["questions"]["dev"], found["questions"]["test"]) == (150, 30)
    assert [found["file"][key] for key in ("linked", "answers", "answers_that_are_nodes")] == [180, 360, 180]


def test_pathquestion_runs_from_its_folder_and_can_keep_each_path_in_one_split(db):
    lines = [
        f"{start} {head}_x 's {relation} ?\t{tail}_x({tail}_x/)\t{head}_x#{relation}#{tail}_x#<end>#{tail}_x\n"
        for head, relation, tail in FACTS[:90]
        for start in ("what is", "name")
    ]
    write({"data/PQ-2H.txt": "".join(lines), "data/2H-kb.txt": "".join(f"{h}_x\t{r}\t{t}_x\n" for h, r, t in FACTS)})
    shared = []
    for profile in (None, "by-path"):
        task = registration.written_as(db, "pathquestion-2h", profile, Path("data"))["task"]
        found = generate(on=read_graph([Path("data/2H-kb.txt")]).graph, **task)
        asked = {split: {tuple(text.split()[-4:-1]) for text in own} for split, own in split_texts(found).items()}
        shared.append(len(asked["train"] & asked["test"]))
        assert [found.summary["file"][key] for key in ("linked", "answers_that_are_nodes")] == [180, 180]
    assert shared[0] > shared[1] == 0
