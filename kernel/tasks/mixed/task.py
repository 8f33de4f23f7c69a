"""The mixed task: one to three hops, two constraints, ancestors, attributes, definitions, and what has no answer."""

from collections.abc import Hashable, Iterator
from itertools import islice
from random import Random
from typing import Literal

from pydantic import Field

from graphstore.graph import Graph
from graphstore.linking import Linker
from kernel.questions import Question, Split
from kernel.specs.settings import choice
from kernel.specs.spec import Features
from kernel.tasks.generated.task import FromGraph, entities_of
from kernel.tasks.mixed import derived, vocabulary
from kernel.tasks.mixed.everyday import EverydayGrammar, EverydayWriter
from kernel.tasks.mixed.grammar import Grammar
from kernel.tasks.mixed.writer import KINDS, Writer


class Mixed(FromGraph):
    has_paths = False  # not every question has one

    train_items: int = Field(default=4000, ge=1, le=1_000_000)
    """Training questions. A smaller number gives the first of a larger number's, and the same dev and test."""
    kinds: list[str] = Field(default_factory=lambda: list(KINDS))
    """The kinds of question to ask, of those that the graph offers. Each is a tag in the results."""
    unseen: Literal["sources", "wordings"] = "sources"
    """Dev and test never share a topic entity with training. They can also have wordings of their own."""

    @property
    def path_hops(self) -> int:
        return 3 if "three hops" in self.kinds else 2

    @property
    def labels_paths(self) -> bool:
        return True

    def identity_of(self, question: Question, entity: Hashable) -> Hashable:
        return self.kind, self.unseen, entity

    def visible(self, graph: Graph) -> Graph:
        return derived.with_derived(super().visible(graph))

    def drawn(self, graph: Graph) -> dict[Split, list[Question]]:
        sizes: dict[Split, int] = {"test": self.eval_items, "dev": self.eval_items, "train": self.train_items}
        return self._written(self.visible(graph), sizes)

    def write(self, graph: Graph, split: Split, count: int, embedder: Features | None = None) -> list[Question]:
        """With an `embedder`, they stand in for people's, and also call relations by words near their names."""
        return self._written(graph, {split: count}, embedder)[split]

    def _written(
        self, graph: Graph, sizes: dict[Split, int], embedder: Features | None = None
    ) -> dict[Split, list[Question]]:
        kinds, words = [choice(kind, KINDS, "task.kinds") for kind in self.kinds], vocabulary.own(graph)
        words = vocabulary.widened(graph, words, embedder) if embedder else words
        writer, speech = (EverydayWriter, EverydayGrammar) if embedder else (Writer, Grammar)
        linker, dealt = Linker(graph), entities_of(self, graph)

        def of_split(split: Split) -> Iterator[Question]:
            rng = Random(f"{self.seed} {split}")
            grammar = speech(rng, split != "train" if self.unseen == "wordings" else None)
            if entities := [node for node in dealt[split] if graph.nodes[node].kind != derived.VALUE]:
                yield from writer(linker, words, entities, rng, scored=split != "train").questions(grammar, kinds)

        return {split: list(islice(of_split(split), count)) for split, count in sizes.items()}
