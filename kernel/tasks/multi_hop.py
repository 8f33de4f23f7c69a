"""Path questions: start at a node and follow relations in turn.

The task must be unanswerable without following the path. So the seven wrong options are as many hops from
the source: at least two by a path that is right but for its last relation, at least two by one that is
right but for its first, and none is a true answer anywhere in the full graph.
"""

from collections import defaultdict
from functools import cache
from random import Random
from typing import Literal

from pydantic import Field

from graphstore.graph import Graph
from kernel.questions import Question, Split
from kernel.tasks.generated import OPTIONS, Asker, Generated
from kernel.tasks.walking import Path, Walker

NEAR_MISSES = 2  # wrong options of each kind
FEWEST_RELATIONS = 3  # with fewer, the questions that exist come from a few odd corners of the graph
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


Pattern = tuple[int | None, ...]  # a path, with None for any relation


def _near_misses(path: Path) -> tuple[Pattern, Pattern]:
    return (*path[:-1], None), (None, *path[1:])


class MultiHop(Generated):
    hops: int = Field(default=3, ge=2, le=4)
    """Relations in a question's path. A core needs as many."""
    unseen: Literal["sources", "wordings", "paths"] = "sources"
    """Dev and test never share a source with training. They can also have wordings or paths of their own."""

    def ask(self, asker: Asker, source: int, *, answerable_only: bool) -> list[Question]:
        evidence = asker.retriever.retrieve([source], self.retrieved_nodes)
        walker = Walker.within(evidence, len(asker.graph.relations)) if answerable_only else asker.walker
        offered = {path: nodes - {source} for path, nodes in walker.paths(source, self.hops).items()}
        ends: dict[Pattern, set[int]] = defaultdict(set)
        for path, nodes in offered.items():
            for pattern in _near_misses(path):
                ends[pattern] |= nodes
        pool = cache(lambda pattern: asker.pool(ends[pattern]))
        reached, retrieved = set().union(*offered.values()), set(evidence.nodes.tolist())
        candidates, any_wrong, questions = reached | retrieved, asker.pool(reached), []
        for path, answers in sorted(offered.items()):
            near = _near_misses(path)
            if min(len(ends[pattern]) for pattern in near) - len(answers) < NEAR_MISSES:
                continue
            true = asker.walker.reaching(source, path, candidates)
            right = asker.draw(asker.pool(answers), 1, set())
            taken = {asker.names[node] for node in true}
            wrong = [node for pattern in near for node in asker.draw(pool(pattern), NEAR_MISSES, taken)]
            if right and len(wrong) == 2 * NEAR_MISSES:
                wrong += asker.draw(any_wrong, OPTIONS - 1 - len(wrong), taken)
                if len(wrong) == OPTIONS - 1:
                    questions.append(asker.question("", source, path, right[0], wrong, true & retrieved))
        return questions

    def fits(self, question: Question, split: Split) -> bool:
        if self.unseen != "paths":
            return True
        return (Random(f"{self.seed} {question.path}").random() < UNSEEN_PATH_SHARE) == (split != "train")

    def word(self, asker: Asker, question: Question, split: Split) -> Question:
        frame, joint = asker.rng.choice(UNSEEN_WORDINGS.get(split, WORDINGS) if self.unseen == "wordings" else WORDINGS)
        path = joint.join(asker.words[relation] for relation in question.path)
        return question._replace(text=frame.format(source=asker.names[question.entity], path=path))

    def advice(self, graph: Graph, available: int) -> str | None:
        if available and len(graph.relations) >= FEWEST_RELATIONS:
            return None
        lack = "relation types" if len(graph.relations) < FEWEST_RELATIONS else "such paths"
        return (
            f"Each needs {OPTIONS} nodes {self.hops} hops from one source by varied relations, and the graph has too "
            f'few {lack} for that. Ask one-hop questions instead: kind = "fact-qa" under [task], or '
            "`kg exp new --task fact-qa`."
        )


class TwoHop(MultiHop):
    hops: Literal[2] = 2
    """Always two."""
