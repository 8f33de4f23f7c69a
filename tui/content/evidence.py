"""The evidence that a run saw for a question, made again by the code that made it for the run."""

import numpy as np
from rich.text import Text

from graphstore.graph import Graph
from graphstore.retrieval import Evidence
from graphstore.storage.database import Database
from jobs.ledger import experiments, question_sets
from jobs.reports.tables import counted
from kernel.prompts import Prompting
from kernel.specs.spec import EVIDENCE_PROBES, Spec
from kernel.tasks import TASKS
from kernel.tasks.questions import LANGUAGE_MODEL, Question
from kernel.views import View, Viewer
from tui.content import findings, graphs
from tui.text import GOOD, MUTED, joined, line, plain, stacked

MOST_EDGES = 150


class Witness:
    """Keeps one experiment's graph and questions between calls."""

    def __init__(self, experiment: str) -> None:
        self.experiment = experiment
        self._spec: Spec | None = None
        self._material: tuple[Viewer, list[Question]] | None = None

    def _load(self, db: Database, spec: Spec) -> tuple[Viewer, list[Question]]:
        experiment = experiments.get(db, self.experiment)
        viewer = Viewer(graphs.explorer(db, experiment.snapshot).graph, spec.task["retrieved_nodes"])
        return viewer, question_sets.load(db, experiment.question_set, experiment.split)

    def saw(self, db: Database, target: str, seed: int, item: int) -> Text:
        spec = self._spec = self._spec or Spec.from_stored(experiments.get(db, self.experiment).spec)
        if TASKS[spec.task["kind"]].runner != LANGUAGE_MODEL:
            return plain("This task retrieves no evidence from a snapshot.", MUTED)
        viewer, questions = self._material = self._material or self._load(db, spec)
        name, _, probe = target.partition(":")
        arm = spec.arms[name]
        parts = []
        if arm.text:
            [prompt] = Prompting.of(arm, seed).prompts(viewer, [questions[item]])
            parts.append(stacked([line("Its prompt", "bold"), prompt.rstrip()]))
        if arm.channel and probe != "off":
            told = "another question's" if probe == "swapped" else "the right"
            parts.append(plain(f"An oracle: it was given {told} answer.", MUTED))
        elif arm.layers and arm.options.get("graph", True) and probe != "off":
            # These probes draw their changes by the question's place among the others.
            asked = questions[: item + 1] if probe in EVIDENCE_PROBES else [questions[item]]
            seen = viewer.see(View.of(arm, seed, probe), asked)[-1]
            parts.append(_described(viewer.graph, seen.evidence, questions[item], seen.answer))
        return findings.sections(parts) or plain("It saw no graph.", MUTED)


def _on_path(evidence: Evidence, path: list[int], relations: int) -> list[int]:
    """The edges that the question's own relations follow from the linked nodes, hop by hop."""
    frontier, edges, found = np.arange(evidence.linked), evidence.edges, []
    for relation in path:
        start, end = (0, 2) if relation < relations else (2, 0)
        taken = (edges[:, 1] == relation % relations) & np.isin(edges[:, start], frontier)
        found += np.flatnonzero(taken).tolist()
        frontier = edges[taken, end]
    return list(dict.fromkeys(found))


def _described(graph: Graph, evidence: Evidence, question: Question, answer: int) -> Text:
    right = question.option_nodes[answer : answer + 1]
    names = [line(graph.nodes[node].name, f"bold {GOOD}" * (node in right)) for node in evidence.nodes.tolist()]

    def listed(title: str, rows: list[int]) -> Text:
        edges = evidence.edges[rows[:MOST_EDGES]].tolist()
        facts = [joined([names[h], line(graph.relations[r].name, MUTED), names[t]], " ") for h, r, t in edges]
        more = [line(f"… and {len(rows) - MOST_EDGES:,} more", MUTED)] * (len(rows) > MOST_EDGES)
        return stacked([line(title, "bold"), *(facts or [line("none", MUTED)]), *more])

    followed = _on_path(evidence, question.path, len(graph.relations))
    everything = f"All it saw: {counted(len(names), 'node')}, {counted(len(evidence.edges), 'edge')}"
    return findings.sections(
        [
            listed("Edges along the question's path", followed) if question.path else Text(),
            listed(everything, list(range(len(evidence.edges)))),
        ]
    )
