"""This module finds out what a spec would do, without registering it. It loads torch, and shows no test question."""

from collections.abc import Callable, Iterator
from typing import cast

from graphstore.controls import INTACT, offered
from graphstore.errors import InputError
from graphstore.graph import Graph
from graphstore.storage import snapshots
from graphstore.storage.database import Database
from jobs.ledger import experiments, freezing, precedents
from jobs.ledger.experiments import QuestionSetSummary
from jobs.reports.summary_types import Check, CostEstimate
from jobs.wording import counted, listed, topic_entities
from kernel import packing, resolution, systems
from kernel.analysis import statistics, tripwires, verdicts
from kernel.evidence import audit
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import View
from kernel.questions import Question
from kernel.specs.spec import Spec
from kernel.specs.specfiles import Written
from kernel.specs.stored import StoredSpec
from kernel.tasks import task_of
from kernel.training import gpu_faults

SAMPLES = 3
NOTICEABLE = 0.1  # of the questions
USEFUL_GAIN = 0.2  # over the margin, which advice on the number of questions aims to detect


def check(db: Database, written: Written, begin: Callable[[str], None] = lambda stage: None) -> Check:
    """Raise InputError for an invalid spec. A used id is only a warning, since the spec can still be piloted.

    `begin` is told of each stage that is slow on a large graph.
    """
    spec, warnings, registered = resolution.resolve(written), [], None
    try:
        registered = freezing.same_as_registered(db, spec)
    except InputError as refusal:
        warnings.append(str(refusal))
    begin("Loading the graph")
    graph = snapshots.load(db, registered.snapshot) if registered else freezing.graph_for(db, spec)
    begin(f"Making the questions on {counted(len(graph.edges), 'edge')}, and trying the shortcuts")
    questions = freezing.questions_for(spec, graph)
    held_out = questions.splits["test" if spec.hypotheses else "dev"]
    reported = cast(QuestionSetSummary, questions.summary)
    entities = len({question.entity for question in held_out})
    look = registered.look if registered else freezing.look_of(db, spec)
    detectable, underpowered = _power(spec, entities, look)
    train, dev = questions.splits["train"], questions.splits["dev"]
    begin("Estimating the cost")
    estimates = [
        each for system, share in systems.shares(spec).items() if (each := system.forecast(share, train, held_out))
    ]
    largest = max(estimates, key=lambda each: each.memory_bytes, default=None)
    estimate = largest and largest._replace(seconds=sum(each.seconds for each in estimates))
    if estimate and estimate.memory_bytes > estimate.free_bytes:
        warnings.append(f"It needs more memory than {estimate.device} has free. Unfreeze less, or use a smaller model.")
    if packing.needs_device(spec) and (fault := gpu_faults.find()):
        warnings.append(f"Its job would stop. {fault}")
    if spec.hypotheses and not registered:
        warnings += [
            f"{name} would be post hoc, since {listed(ids)} scored its arms on these test entities. To test a stated "
            "hypothesis again, name its experiment in `supersedes`."
            for name, ids in precedents.of(db, spec, graph.hash, held_out, graph)["post_hoc"].items()
        ]
    begin("Measuring the controls")
    return {
        "id": spec.id,
        "registered": registered is not None,
        "snapshot": graph.hash,
        "runs": len(spec.arms) * len(spec.seeds),
        "questions": {split: len(each) for split, each in questions.splits.items()},
        "sources": entities,
        "linked": reported.get("linked"),
        "coverage": reported.get("coverage"),
        "hops": reported.get("hops", {}),
        "hidden_edges": reported.get("hidden_edges", 0),
        "file": reported.get("file"),
        "samples": [
            {"text": question.text, "options": question.options, "answer": question.answer}
            for question in questions.splits["dev"][:SAMPLES]
        ],
        "baselines": experiments.baselines(reported, "dev"),
        "estimate": cast(CostEstimate, estimate._asdict()) if estimate else None,
        "detectable": detectable,
        "warnings": [
            *warnings,
            *underpowered,
            *design_warnings(spec),
            *_reach_warnings(spec, reported),
            *_weak_controls(spec, graph, dev),
        ],
        "spec": cast(StoredSpec, spec.model_dump(mode="json")),
    }


def _power(spec: Spec, entities: int, look: int) -> tuple[dict[str, float], list[str]]:
    """Return each minimum detectable effect, and a warning wherever that would be more than a share can gain."""
    effects, warnings, seeds = {}, [], len(spec.seeds)
    for name, hypothesis in spec.hypotheses.items():
        if hypothesis.test == "greater" and spec.metric(hypothesis.metric).is_proportion:
            alpha, margin = verdicts.alpha_of(spec, name, look), hypothesis.margin
            effects[name] = min(statistics.detectable(seeds, entities, alpha, margin), statistics.LARGEST_GAIN)
            if effects[name] == statistics.LARGEST_GAIN:
                gain = min(margin + USEFUL_GAIN, statistics.LARGEST_GAIN)
                needed = statistics.entities_to_detect(gain, seeds, alpha, margin)
                remedy = "Lower its margin, or add seeds."
                if needed:
                    remedy = f"Add questions: about {topic_entities(needed)} would detect a gain of {gain:.2f}."
                warnings.append(f"{name} has too little power to count on detecting a gain of any size. {remedy}")
    return effects, warnings


def design_warnings(spec: Spec) -> list[str]:
    corrupting = ", ".join(f'"{name}"' for name, control in offered().items() if control.corrupts)
    favoured = {each.arm.partition(":")[0] for each in spec.hypotheses.values() if each.favours_arm}
    return [
        f"{name} has no corrupted-graph control, so a gain could come from anything but the graph's structure. "
        f'Add an arm with like = "{name}" and one of these controls: {corrupting}.'
        for name, twins in tripwires.corrupted_twins(spec).items()
        if not twins and name in favoured
    ]


def _reach_warnings(spec: Spec, reported: QuestionSetSummary) -> Iterator[str]:
    if (linked := reported.get("linked", 1)) < 1 - NOTICEABLE:
        yield (
            f"Only {linked:.0%} of the questions name a node of the graph, and it can do nothing for the others. "
            "Put each topic in [brackets], or give a topic column."
        )
    in_file = reported.get("file")
    has_no_nodes = in_file and in_file["answers_that_are_nodes"] < NOTICEABLE * in_file["answers"]
    for name, arm in spec.arms.items():
        view = View.of(arm, 0)
        if has_no_nodes and view.learns and not view.retrieval.finds_bridges and arm.control == INTACT:
            yield (
                f"Hardly any answer is a node of the graph, so the search of {name} has nothing to find. If the model "
                'has to go on from a node, use mechanism = "bridge".'
            )
        limits = [each["hops"] for each in (arm.retrieval, arm.options) if isinstance(each.get("hops"), int)]
        if not arm.retriever or not arm.traits.reads_graph or not limits:
            continue
        longer = {int(hops): share for hops, share in reported.get("hops", {}).items() if int(hops) > min(limits)}
        if sum(longer.values()) > NOTICEABLE:
            yield (
                f"{sum(longer.values()):.0%} of the questions need more hops than the {min(limits)} that {name} can "
                f"take. Set hops = {max(longer)} in that arm."
            )


def _weak_controls(spec: Spec, graph: Graph, dev: list[Question]) -> Iterator[str]:
    """Measure, before any run, the controls that a hypothesis compares an arm with."""
    store, twins = EvidenceStore(task_of(spec.task).visible(graph)), tripwires.corrupted_twins(spec)
    stated = [[target.partition(":")[0] for target in each.targets] for each in spec.hypotheses.values()]
    compared = [names[-1] for names in stated if names[-1] in twins.get(names[0], ())]
    views = {View.of(spec.arms[name], spec.seeds[0]): name for name in reversed(compared) if spec.arms[name].retriever}
    for view, name in views.items():
        if (changed := audit.answers_changed(store, view, dev)) is not None and changed < tripwires.FEWEST_CHANGED:
            yield tripwires.weak_control(name, changed)
