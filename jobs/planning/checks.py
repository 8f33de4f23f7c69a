"""This module finds out what a spec would do, without registering it. It loads torch, and shows no test question."""

from typing import cast

from graphstore.controls import CONTROLS
from graphstore.errors import InputError
from graphstore.storage import snapshots
from graphstore.storage.database import Database
from jobs.ledger import experiments, freezing
from jobs.ledger.experiments import QuestionSetSummary
from jobs.reports.summary_types import Check, CostEstimate
from kernel import resolution, systems
from kernel.analysis import statistics, tripwires, verdicts
from kernel.metrics import METRICS
from kernel.specs.spec import Spec
from kernel.specs.specfiles import Written
from kernel.specs.stored import StoredSpec

SAMPLES = 3


def check(db: Database, written: Written) -> Check:
    """Raise InputError for an invalid spec. A used id is only a warning, since the spec can still be piloted."""
    spec, warnings, registered = resolution.resolve(written), [], None
    try:
        registered = freezing.same_as_registered(db, spec)
    except InputError as refusal:
        warnings.append(str(refusal))
    graph = snapshots.load(db, registered.snapshot) if registered else freezing.graph_for(db, spec)
    questions = freezing.questions_for(spec, graph)
    held_out = questions.splits["test" if spec.hypotheses else "dev"]
    reported = cast(QuestionSetSummary, questions.summary)
    entities = len({question.entity for question in held_out})
    look = registered.look if registered else freezing.look_of(db, spec)
    detectable = {
        name: statistics.detectable(len(spec.seeds), entities, verdicts.alpha_of(spec, name, look), hypothesis.margin)
        for name, hypothesis in spec.hypotheses.items()
        if hypothesis.test == "greater" and METRICS[hypothesis.metric].is_proportion
    }
    train, dev = questions.splits["train"], questions.splits["dev"]
    estimates = [each for system, share in systems.shares(spec).items() if (each := system.forecast(share, train, dev))]
    largest = max(estimates, key=lambda each: each.memory_bytes, default=None)
    estimate = largest and largest._replace(seconds=sum(each.seconds for each in estimates))
    if estimate and estimate.memory_bytes > estimate.free_bytes:
        warnings.append(f"It needs more memory than {estimate.device} has free. Unfreeze less, or use a smaller model.")
    return {
        "id": spec.id,
        "registered": registered is not None,
        "snapshot": graph.hash,
        "runs": len(spec.arms) * len(spec.seeds),
        "questions": {split: len(each) for split, each in questions.splits.items()},
        "sources": entities,
        "coverage": reported.get("coverage"),
        "file": reported.get("file"),
        "samples": [
            {"text": question.text, "options": question.options, "answer": question.answer}
            for question in questions.splits["dev"][:SAMPLES]
        ],
        "baselines": experiments.baselines(reported, "dev"),
        "estimate": cast(CostEstimate, estimate._asdict()) if estimate else None,
        "detectable": detectable,
        "warnings": warnings + _design_warnings(spec),
        "spec": cast(StoredSpec, spec.model_dump(mode="json")),
    }


def _design_warnings(spec: Spec) -> list[str]:
    corrupting = ", ".join(f'"{name}"' for name, control in CONTROLS.items() if control.corrupts)
    warnings = [
        f"{name} has no corrupted-graph control, so a gain could come from anything but the graph's structure. "
        f'Add an arm with like = "{name}" and one of these controls: {corrupting}.'
        for name, twins in tripwires.corrupted_twins(spec).items()
        if not twins
    ]
    if not spec.hypotheses:
        warnings.append("It has no hypotheses, so it will be stored as a pilot and scored on the dev split.")
    return warnings
