"""The compose task, and the metrics of what a model knows."""

import json
from pathlib import Path
from statistics import fmean

import pytest

from graphstore.linking import words_of
from graphstore.paths.adjacency import Adjacency
from kernel import metrics, resolution
from kernel.analysis import verdicts
from kernel.analysis.results import Result
from kernel.predictions import Generations
from kernel.questions import Question
from kernel.tasks import reach, task_of
from kernel.tasks.compose import facts, world
from tests.samples import sample_spec

PUBLIC = Path(__file__).parents[2].parent / "shared" / "data"


def made(**keys):
    task = task_of({"kind": "compose"} | keys)
    return (graph := task.graph_from("", None)), task.generate(graph)


@pytest.fixture(scope="module")
def default():
    return made()


@pytest.mark.parametrize("keys", [{}, {"seed": 3, "entities": 17}])
def test_test_questions_share_no_entity_or_bridge_with_training_and_have_kinds_of_their_own(keys):
    graph, (splits, _) = made(**keys)
    for part in ("topics", "bridges"):
        train, dev, test = ({n for q in splits[split] for n in getattr(q, part)} for split in ("train", "dev", "test"))
        assert len(train | dev | test) == len(train) + len(dev) + len(test)
    train, dev, test = ({q.tags[0] for q in splits[split]} for split in ("train", "dev", "test"))
    assert len(train) >= 6
    assert test - train - dev
    assert dev - train - test
    assert all(("new kind" in q.tags) == (q.tags[0] not in train) for q in splits["test"])
    assert all(world.split_of(graph.nodes[q.entity].name) == "test" for q in splits["test"])


def test_no_answer_is_in_the_graph_or_the_question_and_no_question_names_its_bridge(default):
    graph, (splits, summary) = default
    names = {words_of(node.name) for node in graph.nodes}
    for question in (q for each in splits.values() for q in each):
        bridge, [(start, end, [topic])] = graph.nodes[question.bridges[0]].name, question.mentions
        assert names.isdisjoint(map(words_of, question.options))
        assert question.text[start:end] == graph.nodes[topic].name
        assert f" {bridge}" not in question.text.replace(graph.nodes[topic].name, "")
        assert bridge in question.direct
    assert max(summary["shortcuts"]["test"].values()) < 0.1


def test_a_path_of_the_tagged_length_or_less_leads_to_each_bridge_alone(default):
    graph, (splits, _) = default
    questions = splits["dev"][:60]
    assert {q.tags[2] for q in questions} == {"one hop", "two hops"}
    for question, routes in zip(questions, reach.routes_of(graph, [q.to_bridge() for q in questions]), strict=True):
        assert Adjacency.of(graph).common_ends(routes).tolist() == question.bridges
        assert len(routes[0].relations) <= 1 + ("two hops" in question.tags)


def test_without_bridge_labels_only_training_loses_them(default):
    splits = made(bridge_labels=False)[1].splits
    assert not any(question.bridges or question.direct for question in splits["train"])
    assert splits["test"] == default[1].splits["test"]


@pytest.mark.skipif(not (PUBLIC / "world-countries").exists(), reason="needs the public table of countries")
def test_the_facts_about_countries_agree_with_a_public_table():
    public = {}
    for country in json.loads((PUBLIC / "world-countries" / "countries.json").read_text("utf-8")):
        theirs = {
            "capital": country["capital"],
            "language": country["languages"].values(),
            "continent": [
                country["region"],
                country["subregion"],
                *["North America"] * (country["region"] == "Americas"),
            ],
            "demonym": country["demonyms"]["eng"].values(),
            "currency": [word for each in dict(country["currencies"]).values() for word in each["name"].split()],
        }
        public |= dict.fromkeys([country["name"]["common"], country["name"]["official"]], theirs)
    public["Turkey"] = public["Türkiye"]
    differing = {
        (name, fact.kind)
        for name, own in facts.known()["country"].items()
        for fact in own
        if name not in public or {*map(words_of, fact.answers)}.isdisjoint(map(words_of, public[name][fact.kind]))
    }
    # That table says Austro-Bavarian German, Persian (Farsi), Moldavian, and Norwegian Bokmål or Nynorsk.
    assert differing == {(name, "language") for name in ("Austria", "Iran", "Moldova", "Norway")}


def test_accuracy_on_known_facts_leaves_out_the_others_and_survives_storing():
    tags, known, hits = "aabbb", [True, False, True, True, False], [True, True, False, True, False]
    questions = [Question("", ["x"], 0, i, [], [], [], free=True, tags=[tag], direct="?") for i, tag in enumerate(tags)]
    said = Generations([""] * 5, [0.0] * 5, hits, known=known)
    found = metrics.compute(Generations.from_rows(list(said.rows())), questions, 2)
    expected = {"accuracy": 0.6, "known": 0.6, "known_accuracy": 2 / 3, "known_accuracy/a": 1, "known_accuracy/b": 0.5}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    values = metrics.METRICS["known_accuracy"].values(said, questions)
    assert values[1] == values[4] == pytest.approx(fmean(values))


def test_questions_that_the_model_does_not_know_leave_a_verdict_as_it_was():
    arms = {"a": {"mechanism": "none"}, "b": {"mechanism": "none", "examples": 1}}
    hypotheses = {"H": {"arm": "a", "versus": "b", "metric": "known_accuracy"}}
    spec = resolution.resolve(sample_spec(arms=arms, hypotheses=hypotheses))

    def interval(unknown):
        entities = [0] * 20 + [1] * 20 + list(range(2, 32 + unknown))
        questions = [Question("", ["x"], 0, each, [], [], [], free=True, direct="?") for each in entities]
        count, known = len(entities), [True] * 70 + [False] * unknown
        made = {
            arm: Generations([""] * count, [0.0] * count, [each % 3 < share for each in entities], known=known)
            for arm, share in (("a", 2), ("b", 1))
        }
        results = {
            arm: [Result(seed, {}, False, lambda own=own: own) for seed in spec.seeds] for arm, own in made.items()
        }
        return verdicts.decide(spec, "H", results, questions)[1:4]

    assert interval(430) == pytest.approx(interval(0))
