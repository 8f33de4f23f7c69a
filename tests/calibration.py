"""The calibration suite from spec to verdicts, with no database."""

from dataclasses import replace

from graphstore.builders.synthetic import SYNTHETIC
from jobs.ledger.experiments import baselines
from kernel.analysis import tripwires, verdicts
from kernel.analysis.results import Result
from kernel.specs import specfiles
from kernel.tasks import task_of
from tests.kernel.outcomes import Outcome
from tests.samples import work_order

PROFILES = [None, "dense", "star", "one-hop", "one-hop-dense", "one-hop-star"]


def verdicts_of(profile, seed=0, graph=None, **task):
    written = specfiles.merged(specfiles.read(specfiles.builtin()["calibration"], profile), {"task": task})
    graph = graph or SYNTHETIC[written["graph"]](seed=seed)
    questions = task_of(written["task"]).generate(graph)
    order = replace(work_order(written, graph, questions), held_out=questions.splits["test"])
    outcome, results = Outcome(order), {}
    for run in (run for pack in order.packs for run in pack.runs):
        made = outcome.finished[run.id].predictions[""]
        results.setdefault(run.arm, []).append(Result(run.seed, outcome.figures(run.id), False, lambda made=made: made))
    fired = tripwires.check(order.spec, results, order.held_out, baselines(questions.summary, "test")["shortcuts"])
    return {name: verdicts.decide(order.spec, name, results, order.held_out, fired) for name in order.spec.hypotheses}
