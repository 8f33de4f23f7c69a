"""This module turns the ranker's logits into evidence, a symbolic reader's answers, and their metrics."""

from typing import NamedTuple

import numpy as np

from graphstore.graph import Floats
from kernel.evidence.policies import POLICIES
from kernel.systems.toy.graphs import NODES, Bools, Graphs


class Prompt(NamedTuple):
    """This is all that a reader may be given. The gold answer is not in it."""

    source: int
    query: list[int]
    candidates: list[int]
    triples: list[list[int]]


def prompts(graphs: Graphs, logits: Floats, policy: str, k: int) -> list[Prompt]:
    """The top k nodes are the candidates, whatever their logits' signs. Ties go to the lower node."""
    result = []
    for index, candidates in enumerate(np.argsort(-logits, axis=1, kind="stable")[:, :k]):
        edges, source = graphs.edges(index), graphs.source[index : index + 1]
        kept = edges[:0] if policy == "empty" else edges[POLICIES[policy](edges, source, candidates)]
        result.append(Prompt(int(source[0]), graphs.query[index].tolist(), candidates.tolist(), kept.tolist()))
    return result


def traverse(prompt: Prompt) -> list[int]:
    """Answer by exact traversal, which cannot give an answer that the evidence lacks."""
    reached = {prompt.source}
    for wanted in prompt.query:
        reached = {tail for head, relation, tail in prompt.triples if head in reached and relation == wanted}
    return sorted(reached & set(prompt.candidates))


def as_mask(node_lists: list[list[int]]) -> Bools:
    return np.array([np.isin(np.arange(NODES), nodes) for nodes in node_lists])


def counts(answers: Bools, labels: Bools) -> Floats:
    """Return the true positives, false positives and false negatives, as [graphs, 3]."""
    kinds = np.stack([answers & labels, answers & ~labels, ~answers & labels], -1)
    return np.asarray(kinds.sum(1), dtype=np.float64)


def metrics(answers: Bools, labels: Bools, given: list[Prompt] | None = None) -> dict[str, float]:
    """Return what does not follow from the predicted sets. Candidate recall leaves out queries with no answer."""
    found = {"false_positives": float((answers & ~labels).sum())}
    if given:
        offered, nonempty = as_mask([prompt.candidates for prompt in given]) & labels, labels.any(1)
        found["candidate_recall"] = float(np.mean(offered.sum(1)[nonempty] / labels.sum(1)[nonempty]))
        found["evidence_edges"] = float(np.mean([len(prompt.triples) for prompt in given]))
    return found
