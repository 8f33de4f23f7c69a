"""The compose task: the graph leads to a bridge, and only the model knows the fact about it that is asked for."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import chain, islice, zip_longest
from random import Random
from typing import Literal

from pydantic import Field

from graphstore.graph import Graph
from kernel.questions import Question, Split, framed
from kernel.specs.spec import TaskTraits
from kernel.tasks.compose import facts, world
from kernel.tasks.compose.facts import Fact
from kernel.tasks.summary import summarised
from kernel.tasks.task import BRIDGE_STARTER, QuestionSet, Task

TRAINED, NEW = "trained kind", "new kind"  # tags
HOPS = {1: "one hop", 2: "two hops"}

Way = tuple[int, list[world.Link]]  # an invented entity, and the links from it to a bridge


class Compose(Task):
    has_paths = False  # they end at the bridge, and not at the answer
    graph_is_incidental = True
    starter = BRIDGE_STARTER

    decoding: Literal["open"] = "open"
    """No answer is a node's name, so any text will do."""
    entities: int = Field(default=100, ge=10, le=2000)
    """The invented firms in the graph that the task makes. It has as many invented people."""
    train_items: int = Field(default=1000, ge=1, le=100_000)
    """The most training questions."""
    eval_items: int = Field(default=400, ge=2, le=100_000)
    """The most test questions, and dev questions. Each fact is asked once before any is asked again."""
    bridge_labels: bool = True
    """Whether training questions name their bridges. Without that, the answers are the only labels."""

    @property
    def path_hops(self) -> int:
        return max(HOPS)

    def graph_from(self, name: str, load: Callable[[str], Graph]) -> Graph:
        return world.invented(self.entities, self.seed)

    def traits(self, graph: str) -> TaskTraits:
        return TaskTraits(questions="compose questions about invented firms and people", makes_graph=True)

    def identity_of(self, question: Question, entity: Hashable) -> Hashable:
        return self.kind, entity

    def generate(self, graph: Graph) -> QuestionSet:
        ways = _ways(graph)
        sizes: dict[Split, int] = {"train": self.train_items, "dev": self.eval_items, "test": self.eval_items}
        made = {split: list(islice(self._questions(graph, ways, split), size)) for split, size in sizes.items()}
        if not self.bridge_labels:
            made["train"] = [question._replace(bridges=[], direct="") for question in made["train"]]
        return summarised(self, graph, made)

    def _questions(self, graph: Graph, ways: dict[int, list[Way]], split: Split) -> Iterator[Question]:
        rng, by_fact = Random(f"{self.seed} {split}"), []
        for bridge, own in ways.items():
            node = graph.nodes[bridge]
            for fact in facts.known()[node.kind][node.name] if world.split_of(node.name) == split else ():
                if fact.only in ("", split):
                    by_fact.append([_question(graph, way, bridge, fact, rng) for way in rng.sample(own, len(own))])
        rng.shuffle(by_fact)
        return filter(None, chain.from_iterable(zip_longest(*by_fact)))


def _ways(graph: Graph) -> dict[int, list[Way]]:
    """Return every way of one or two hops to each bridge."""
    links, leaving = {link.name: link for link in world.LINKS}, defaultdict(list)
    for head, relation, tail in graph.triples.tolist():
        leaving[head].append((links[graph.relations[relation].name], tail))
    ways: dict[int, list[Way]] = defaultdict(list)
    for start, edges in leaving.items():
        for first, middle in edges:
            for path, end in [([first], middle), *(([first, link], end) for link, end in leaving.get(middle, ()))]:
                if end not in leaving:
                    ways[end].append((start, path))
    return dict(sorted(ways.items()))


def _question(graph: Graph, way: Way, bridge: int, fact: Fact, rng: Random) -> Question:
    (topic, path), wording = way, framed(rng.choice(fact.wordings))
    asked, name = wording, graph.nodes[topic].name
    for link in reversed(path):
        asked = asked.format(rng.choice(link.phrases))
    start = asked.index("{}")
    return Question(
        asked.format(name),
        fact.answers,
        0,
        bridge,  # Questions about one bridge stand or fall together.
        option_nodes=[-1] * len(fact.answers),
        true_nodes=[],
        path=[],
        topics=[topic],
        free=True,
        tags=[fact.kind, NEW if fact.only else TRAINED, HOPS[len(path)]],
        mentions=[(start, start + len(name), [topic])],
        is_linked=True,
        bridges=[bridge],
        direct=wording.format(graph.nodes[bridge].name),
    )
