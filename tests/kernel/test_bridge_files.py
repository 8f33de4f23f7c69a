"""The bridge on a user's own file of questions, from a new spec to a reply."""

import tomllib
from pathlib import Path

import pytest

from graphstore.errors import InputError
from graphstore.graph import GraphBuilder, Relation
from graphstore.storage import snapshots
from jobs.ledger import freezing, registration
from jobs.planning import checks
from jobs.queueing import inline
from kernel import resolution
from kernel.evidence.prompts import Prompting
from kernel.evidence.store import EvidenceStore
from kernel.questions import unframed
from kernel.tasks import task_of
from kg import Workbench
from tests.asking.conftest import train
from tests.kernel.test_bridge import BRIDGE, TASK
from tests.samples import sample_spec


def question_file(folder, bridge=lambda name: name.upper()):
    task = task_of(TASK)
    graph = task.graph_from("", None)
    rows = [
        f'{unframed(q.text)},{q.options[0]},"{bridge(graph.nodes[q.bridges[0]].name)}",{split}'
        for split, each in task.generate(graph).splits.items()
        for q in each
    ]
    (folder / "own.csv").write_text("\n".join(["Question,Answer,Bridge,Split", *rows]), "utf-8")
    return graph, {"kind": "file", "path": str(folder / "own.csv")}


def test_a_files_bridge_column_trains_the_search_and_a_reply_shows_the_path_to_the_bridge(tmp_path):
    graph, task = question_file(tmp_path)
    arms = {"a": BRIDGE | {"warmup_steps": 60, "warmup_batch_size": 16, "steps": 0}}
    bench = Workbench(train(tmp_path, graph, sample_spec(arms=arms, seeds=[0]) | {"task": task}) / "experiments.sqlite")
    question = task_of(task).generate(graph).splits["train"][0]
    topic, bridge = (graph.nodes[nodes[0]].name for nodes in (question.topics, question.bridges))
    assert question.direct == question.text.replace(topic, bridge)
    reply = bench.load("tiny", "a").ask(unframed(question.text))
    assert (reply["path"][0][0], reply["path"][-1][-1]) == (topic, bridge)
    assert reply["answers"] == [reply["answer"]] != [bridge]
    assert bench.show("tiny")["arms"]["a"]["mean"]["known"] == 0


def test_a_bridge_that_is_no_node_is_refused_with_its_line(tmp_path):
    graph, task = question_file(tmp_path, bridge=lambda name: "Atlantis")
    with pytest.raises(InputError, match=r"own\.csv.*2.*no node 'Atlantis'"):
        task_of(task).generate(graph)


def test_a_new_compose_spec_runs_and_a_model_that_knows_no_fact_gives_no_verdict(kg, db):
    assert kg("exp", "new", "mine", "--task", "compose").code == 0
    written = tomllib.loads(Path("mine.toml").read_text())
    written |= {"backbone": {"model": "fresh-tiny"}, "features": {"model": "hashed"}, "task": TASK | {"eval_items": 4}}
    written["arms"]["bridge"] |= BRIDGE | {"steps": 1}
    written["hypotheses"]["H1"]["metric"] = "known_accuracy"
    inline.run(db, registration.register(db, written).id)
    shown = kg("exp", "show", "mine")
    assert "with each bridge simply named, fresh-tiny scores 0.000" in " ".join(shown.out.split())
    assert "H1 INVALID" in shown.out
    assert "Too few questions count towards the accuracy on what the model knows" in " ".join(shown.out.split())


def test_a_new_spec_for_a_file_with_bridges_uses_them_and_a_core_there_gets_a_warning(kg, db, tmp_path):
    snapshots.save(db, "own", question_file(tmp_path)[0])
    assert kg("exp", "new", "mine", "--graph", "own", "--questions", "own.csv").code == 0
    written = tomllib.loads(Path("mine.toml").read_text())
    assert written["arms"]["bridge"]["mechanism"] == "bridge"
    written["arms"]["core"] = {"mechanism": "core"}
    warnings = checks.check(db, written | {"backbone": {"model": "fresh-tiny"}})["warnings"]
    assert ["search of core" in each for each in warnings if "nothing to find" in each] == [True]


def firms(
    folder, header="question,answer,bridge", row="What is the capital of F{firm}'s land?,City {land},Land {land}"
):
    """Sixty firms in twelve countries."""
    builder = GraphBuilder()
    for firm in range(60):
        builder.edge(
            builder.node("firm", f"F{firm}"), Relation("is in", "has"), builder.node("land", f"Land {firm % 12}")
        )
    splits = ["train"] * 36 + ["dev"] * 12 + ["test"] * 12
    rows = [row.format(firm=firm, land=firm % 12, split=split) for firm, split in enumerate(splits)]
    (folder / "firms.csv").write_text("\n".join([header, *rows]))
    return builder.build(), {"kind": "file", "path": str(folder / "firms.csv")}


def test_a_files_questions_are_split_and_counted_by_their_bridges(tmp_path):
    graph, task = firms(tmp_path)
    splits = task_of(task).generate(graph).splits
    assert all([question.entity] == question.bridges for each in splits.values() for question in each)
    assert sum(len({question.entity for question in each}) for each in splits.values()) == 12


def test_no_worked_example_tells_a_held_out_question_its_answer(tmp_path):
    row = "What is the capital of F{firm}'s land?,City {land},Land {land},{split}"
    graph, task = firms(tmp_path, "question,answer,bridge,split", row)
    splits = task_of(task).generate(graph).splits
    prompts, _ = Prompting(examples=4, direct="examples").prompts(EvidenceStore(graph), splits["test"], splits["train"])
    assert sorted(len(prompt.examples) for prompt in prompts) == [3] * 4 + [4] * 8
    assert not any(q.options[0] in dict(p.examples).values() for p, q in zip(prompts, splits["test"], strict=True))


def test_a_file_that_lists_the_middle_of_its_paths_is_still_for_the_core(tmp_path):
    graph, task = firms(tmp_path, row="Who is a neighbour of F{firm}?,F{land},Land {land}")
    assert "core" in task_of(task).own_starter(graph)["arms"]
    assert "coverage" in task_of(task).generate(graph).summary


@pytest.mark.parametrize(
    ("header", "row", "more", "message"),
    [
        ("question,answer,topic", "What about customer {firm}?,City {land},F{firm}", {}, "most questions do not"),
        ("question,answer", "What about F{firm}?,City {land}", {"b": BRIDGE | {"probes": ["edited"]}}, "to edit"),
        (
            "question,answer",
            "What about F{firm}?,City {land}",
            {"b": {"mechanism": "oracle", "channel": "a"}},
            "oracle",
        ),
    ],
)
def test_an_arm_that_could_only_give_a_false_null_is_refused(tmp_path, header, row, more, message):
    graph, task = firms(tmp_path, header, row)
    with pytest.raises(InputError, match=message):
        freezing.questions_for(resolution.resolve(sample_spec(arms={"a": BRIDGE} | more) | {"task": task}), graph)


def test_a_bridge_cannot_be_learned_from_generated_questions():
    with pytest.raises(InputError, match="paths end at their answers"):
        resolution.resolve(sample_spec(arms={"a": BRIDGE}) | {"task": {"kind": "mixed"}})
