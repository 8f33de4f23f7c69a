"""This module rebuilds the evidence that a run saw for a question, with the code that built it for the run."""

import numpy as np
from rich.text import Text

from graphstore.evidence import Evidence
from graphstore.graph import Graph
from graphstore.paths.adjacency import Adjacency, Route
from graphstore.storage.database import Database
from jobs.ledger import experiments, question_sets
from jobs.reports import answers
from jobs.wording import counted
from kernel.evidence.prompts import Prompting
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import View
from kernel.predictions import Trace
from kernel.probes import PROBES, Probe
from kernel.questions import Question
from kernel.specs.spec import Spec
from kernel.tasks import task_of
from kernel.usercode.parts import is_reference
from tui.content import graphs
from tui.text import GOOD, MUTED, joined, line, plain, sections, stacked

MOST_EDGES, MOST_WAYS = 150, 30


class EvidenceViewer:
    """This keeps one experiment's graph and questions in memory between calls."""

    def __init__(self, experiment: str) -> None:
        self.experiment = experiment
        self._spec: Spec | None = None
        self._loaded: tuple[EvidenceStore, list[Question]] | None = None

    def _load(self, db: Database) -> tuple[EvidenceStore, list[Question]]:
        experiment = experiments.get(db, self.experiment)
        viewer = EvidenceStore(task_of(experiment.spec["task"]).visible(graphs.explorer(db, experiment.snapshot).graph))
        return viewer, question_sets.load(db, experiment.question_set, experiment.split)

    def describe(self, db: Database, target: str, seed: int, item: int) -> Text:
        spec = self._spec = self._spec or Spec.from_stored(experiments.get(db, self.experiment).spec)
        arm = spec.arms[target.partition(":")[0]]
        if own := [name for name in (arm.system, arm.retriever, arm.control) if is_reference(name)]:
            return plain(f"What it saw depends on {own[0]}, which this page does not run.", MUTED)
        if not arm.retriever:
            return plain("It saw no graph.", MUTED)
        viewer, questions = self._loaded = self._loaded or self._load(db)
        name, _, probe = target.partition(":")
        parts, view = [], View.of(arm, seed, probe)
        if arm.text and not view.needs_model:
            [prompt], _ = Prompting.of(arm, seed).prompts(viewer, [questions[item]])
            parts.append(stacked([line("Its prompt", "bold"), prompt.asked.rstrip()]))
        change = PROBES.get(probe, Probe())
        used = change.uses_node_scores or not change.bypasses_channel  # whether the evidence could reach the answer
        if arm.channel and used:
            told = "another question's" if change.changes_evidence else "the right"
            parts.append(plain(f"In place of the graph, it was given {told} answer.", MUTED))
        elif view.learns and used:
            trace = None if change.changes_evidence else answers.trace_of(db, self.experiment, name, seed, item)
            parts.append(_searched(viewer.graph_of(view), trace, questions[item]))
        elif view.needs_model and used:
            parts.append(plain("Its evidence came from the sentence embedder, which this app does not load.", MUTED))
        elif arm.traits.injects_graph and used:
            # These probes draw their changes by the question's place among the others.
            asked = questions[: item + 1] if change.changes_evidence else [questions[item]]
            seen = viewer.see(view, asked)[-1]
            parts.append(_described(viewer.graph, *seen))
        return sections(parts) or plain("It saw no graph.", MUTED)


def _right(question: Question) -> list[int]:
    return question.true_nodes if question.free else question.option_nodes[question.answer :][:1]


def _searched(graph: Graph, trace: Trace | None, question: Question) -> Text:
    """A search needs its trained weights, so what it found is read from the run's record."""
    if trace is None:
        return plain("The search's paths are stored for the run itself, and not for a probe that changes them.", MUTED)
    if not trace.routes:
        return plain("Its search found no path." if trace.linked else "The question names no node.", MUTED)
    adjacency, routes, right = Adjacency.of(graph), [Route(*each) for each in trace.routes], _right(question)
    ends = adjacency.common_ends(routes)
    shown = ends[np.argsort(~np.isin(ends, right), kind="stable")][:MOST_WAYS]

    def name(node: int) -> Text:
        return line(graph.nodes[node].name, f"bold {GOOD}" * (node in right))

    ways = [
        joined([name(way[0][0]), *(part for _, r, t in way for part in (line(graph.wordings[r], MUTED), name(t)))], " ")
        for route in routes
        for way in adjacency.ways(route, shown)
    ]
    more = [line(f"… and {len(ends) - len(shown):,} more", MUTED)] * (len(ends) > len(shown))
    return stacked(
        [line(f"The path that its search chose leads to {counted(len(ends), 'node')}", "bold"), *ways, *more]
    )


def _described(graph: Graph, evidence: Evidence, question: Question) -> Text:
    right = _right(question)
    names = [line(graph.nodes[node].name, f"bold {GOOD}" * (node in right)) for node in evidence.nodes.tolist()]

    def listed(title: str, rows: list[int]) -> Text:
        edges = evidence.edges[rows[:MOST_EDGES]].tolist()
        facts = [joined([names[h], line(graph.relations[r].name, MUTED), names[t]], " ") for h, r, t in edges]
        more = [line(f"… and {len(rows) - MOST_EDGES:,} more", MUTED)] * (len(rows) > MOST_EDGES)
        return stacked([line(title, "bold"), *(facts or [line("none", MUTED)]), *more])

    followed = list(
        dict.fromkeys(int(row) for hop in evidence.edges_along(question.path, len(graph.relations)) for row in hop)
    )
    everything = f"All it saw: {counted(len(names), 'node')}, {counted(len(evidence.edges), 'edge')}"
    return sections(
        [
            listed("Edges along the question's path", followed) if question.path else Text(),
            listed(everything, list(range(len(evidence.edges)))),
        ]
    )
