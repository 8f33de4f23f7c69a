"""Questions about where a path of relations leads, in several wordings."""

from collections.abc import Hashable, Sequence
from random import Random
from typing import Literal

from pydantic import Field

from graphstore.graph import Graph
from kernel.questions import Question, Split
from kernel.tasks.generated.paths import OPTIONS, Draws, PathQuestions, Pool
from kernel.tasks.generated.task import Asker

UNSEEN_PATH_SHARE = 0.25

# Each is a frame, and what goes between the relations.
WORDINGS = [
    ('Question: "{source}" {path} what?\nAnswer:', " something that "),
    ('Follow the link {path}, from "{source}".\nYou reach:', ", then the link "),
    ('Route: {path}. Start: "{source}".\nEnd:', " -> "),
    ('Begin at "{source}" and take {path}.\nResult:', " followed by "),
    ('Q: "{source}" {path} which node?\nA:', " a node which "),
    ('Hops: {path}. Origin: "{source}".\nDestination:', "; "),
    ('Where does {path} lead from "{source}"?\nIt leads to:', " and next "),
    ('We know that "{source}" {path} X.\nX is:', " one thing, and that thing "),
]
UNSEEN_WORDINGS = {
    "dev": [
        ('Set out from "{source}" by {path}.\nArrival:', ", and go on by "),
        ('Chain [{path}] applied to "{source}".\nOutput:', ", "),
    ],
    "test": [
        ('Trace "{source}" through {path}.\nFound:', " and afterwards through "),
        ('Using the edges {path}, what lies beyond "{source}"?\nReply:', " / "),
    ],
}


class MultiHop(PathQuestions):
    hops: int = Field(default=3, ge=1, le=4)
    """Relations in a question's path."""
    unseen: Literal["sources", "wordings", "paths"] = "sources"
    """Dev and test never share a topic entity with training. They can also have wordings or paths of their own."""

    @property
    def path_hops(self) -> int:
        return self.hops

    def identity_of(self, question: Question, entity: Hashable) -> Hashable:
        return self.hops, self.unseen, entity

    def worded(self, asker: Asker, entity: int, path: Sequence[int], split: Split, rng: Random) -> str:
        frame, joint = rng.choice(UNSEEN_WORDINGS.get(split, WORDINGS) if self.unseen == "wordings" else WORDINGS)
        return frame.format(source=asker.names[entity], path=joint.join(asker.words[relation] for relation in path))

    def fits(self, path: Sequence[int], split: Split) -> bool:
        return self.unseen != "paths" or (Random(f"{self.seed} {path}").random() < UNSEEN_PATH_SHARE) == (
            split != "train"
        )

    def pools(self, draws: Draws) -> list[tuple[Pool, int]]:
        near = [(draws.other_last_relation_nearby, 2), (draws.other_first_relation_nearby, 2)]
        if self.answerable_only:
            return [*near, (draws.nearby_of_the_same_type, 2), (draws.as_far, OPTIONS), (draws.nearby, OPTIONS)]
        near += [(draws.other_last_relation, 1), (draws.other_first_relation, 1), (draws.nearby_of_the_same_type, 2)]
        far = [draws.same_path_elsewhere, draws.nearby_of_the_same_type, draws.same_relation_elsewhere]
        far += [draws.any_end_of_the_relation, draws.any_node]
        return [(draws.same_path_elsewhere, 2), *near, *((pool, OPTIONS) for pool in far)]

    def advice(self, graph: Graph, available: int) -> str | None:
        if available:
            return None
        return (
            f"Each needs a path of {self.hops} hops, and {OPTIONS - 1} nodes that it does not lead to. Ask one-hop "
            'questions instead, of the kind "fact-qa", or use a larger graph.'
        )


class TwoHop(MultiHop):
    hops: Literal[2] = 2
    """Always two."""
