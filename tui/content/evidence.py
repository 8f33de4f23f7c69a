"""This module rebuilds the evidence that a run saw for a question, with the code that built it for the run."""

from rich.text import Text

from graphstore.evidence import Evidence
from graphstore.graph import Graph
from graphstore.storage.database import Database
from jobs.ledger import experiments, question_sets
from jobs.wording import counted
from kernel.evidence.prompts import Prompting
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import View
from kernel.probes import PROBES, Probe
from kernel.questions import Question
from kernel.specs.spec import Spec
from tui.content import graphs
from tui.text import GOOD, MUTED, joined, line, plain, sections, stacked

MOST_EDGES = 150


class EvidenceViewer:
    """This keeps one experiment's graph and questions in memory between calls."""

    def __init__(self, experiment: str) -> None:
        self.experiment = experiment
        self._spec: Spec | None = None
        self._loaded: tuple[EvidenceStore, list[Question]] | None = None

    def _load(self, db: Database) -> tuple[EvidenceStore, list[Question]]:
        experiment = experiments.get(db, self.experiment)
        viewer = EvidenceStore(graphs.explorer(db, experiment.snapshot).graph)
        return viewer, question_sets.load(db, experiment.question_set, experiment.split)

    def describe(self, db: Database, target: str, seed: int, item: int) -> Text:
        spec = self._spec = self._spec or Spec.from_stored(experiments.get(db, self.experiment).spec)
        if not spec.arms[target.partition(":")[0]].retriever:
            return plain("It saw no graph.", MUTED)
        viewer, questions = self._loaded = self._loaded or self._load(db)
        name, _, probe = target.partition(":")
        arm = spec.arms[name]
        parts = []
        if arm.text:
            [prompt] = Prompting.of(arm, seed).prompts(viewer, [questions[item]])
            parts.append(stacked([line("Its prompt", "bold"), prompt.rstrip()]))
        change = PROBES.get(probe, Probe())
        used = change.uses_node_scores or not change.bypasses_channel  # whether the evidence could reach the answer
        if arm.channel and used:
            told = "another question's" if change.changes_evidence else "the right"
            parts.append(plain(f"In place of the graph, it was given {told} answer.", MUTED))
        elif arm.traits.injects_graph and used:
            # These probes draw their changes by the question's place among the others.
            asked = questions[: item + 1] if change.changes_evidence else [questions[item]]
            seen = viewer.see(View.of(arm, seed, probe), asked)[-1]
            parts.append(_described(viewer.graph, seen.evidence, questions[item], seen.answer))
        return sections(parts) or plain("It saw no graph.", MUTED)


def _described(graph: Graph, evidence: Evidence, question: Question, answer: int) -> Text:
    right = question.option_nodes[answer : answer + 1]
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
