"""Probes score a trained run again with one thing changed. Each system says which of them its arms can have."""

from typing import NamedTuple


class Probe(NamedTuple):
    title: str = ""  # of its column, where its name would not do
    changes_evidence: bool = False  # the run sees other evidence than it was retrieved
    uses_node_scores: bool = False  # the mechanism's node scores reach the answer some other way
    bypasses_channel: bool = False  # nothing is injected, so a dead channel cannot explain its score
    has_loss: bool = True
    moves_answers: bool = False  # the right answers are no longer the stored ones, which a user's own metric is given


PROBES = {
    "off": Probe("graph off", bypasses_channel=True),
    "swapped": Probe(changes_evidence=True),
    "edited": Probe(changes_evidence=True, moves_answers=True),
    "distracted": Probe(changes_evidence=True),
    "alone": Probe("core alone", uses_node_scores=True, bypasses_channel=True, has_loss=False),
    "pasted": Probe(uses_node_scores=True, bypasses_channel=True),
    "mixed": Probe(uses_node_scores=True, bypasses_channel=True),
    "generated": Probe(has_loss=False),
}
EVIDENCE_PROBES = tuple(name for name, probe in PROBES.items() if probe.changes_evidence)
NODE_PROBES = tuple(name for name, probe in PROBES.items() if probe.uses_node_scores)
