"""The questions that stand in for people's own."""

from collections import Counter
from itertools import islice
from random import Random

from graphstore.graph import GraphBuilder, Relation
from graphstore.linking import Linker
from graphstore.paths.adjacency import Adjacency, Route
from kernel import resolution
from kernel.tasks.mixed import vocabulary
from kernel.tasks.mixed.everyday import EverydayGrammar, EverydayWriter
from kernel.tasks.mixed.grammar import Grammar
from kernel.tasks.mixed.writer import Writer
from tests.samples import sample_spec


def club():
    """Partners come in pairs, and everyone has one of two teams, which are hubs."""
    builder = GraphBuilder()
    people = [builder.node("person", f"Member {number}") for number in range(80)]
    for number, person in enumerate(people):
        builder.edge(person, Relation("partner", "is the partner of"), people[number ^ 1])
        builder.edge(person, Relation("team", "is the team of"), builder.node("team", f"Team {number % 3 == 0}"))
    return builder.build()


def two_hops(writer, grammar):
    graph, rng = club(), Random(0)
    own = writer(Linker(graph), vocabulary.own(graph), range(len(graph.nodes)), rng, scored=False)
    return graph, list(islice(own.questions(grammar(rng), ["two hops"]), 300))


def test_they_lean_to_paths_along_the_edges_and_away_from_hubs():
    shares = []
    for kinds in ((Writer, Grammar), (EverydayWriter, EverydayGrammar)):
        graph, questions = two_hops(*kinds)
        paths = Counter(tuple(graph.wordings[r] for r in question.paths[0]) for question in questions)
        shares.append((paths["partner", "team"] / 300, paths["team", "is the team of"] / 300))
    (plain_along, plain_hub), (along, hub) = shares
    assert along > 2 * plain_along
    assert hub < plain_hub / 2


def test_each_label_is_true_and_only_a_path_that_is_not_there_and_back_returns_to_its_topic():
    graph, questions = two_hops(EverydayWriter, EverydayGrammar)
    returning = set()
    for question in questions:
        [(start, end, topic)], [path] = question.mentions, question.paths
        assert question.text[start:end] == graph.nodes[topic[0]].name
        returns = topic[0] in question.true_nodes
        assert Adjacency.of(graph).ends(Route(topic, path, not returns)).tolist() == question.true_nodes
        returning |= {tuple(graph.wordings[r] for r in path)} if returns else set()
    assert returning == {("partner", "partner"), ("is the partner of", "is the partner of")}
    assert any("'s partner's team" in question.text for question in questions)


def test_only_a_search_that_never_sees_the_files_wordings_leans_to_longer_paths(tmp_path):
    (tmp_path / "q.csv").write_text("question,answer\nWho?,x\n")
    leans = {}
    for train_on in ("file", "both", "generated"):
        task = {"kind": "file", "path": str(tmp_path / "q.csv"), "train_on": train_on}
        leans[train_on] = resolution.resolve(sample_spec() | {"task": task}).arms["core"].retrieval["lean"]
    assert leans == {"file": 0, "both": 0, "generated": 1}
