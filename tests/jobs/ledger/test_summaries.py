import json
import re
import subprocess
import sys
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest
from pydantic import BaseModel

import kernel
from jobs.ledger.verification import Verification
from jobs.planning import pilots
from jobs.queueing import queue
from jobs.reports import answers, summaries, tripwires
from jobs.reports.comparisons import Comparison
from jobs.reports.cross_table import CrossTable
from jobs.reports.summary_types import Check, ExperimentSummary, ListedExperiment, QuestionScore, RankedPilot
from kernel.specs.spec import Spec
from kernel.specs.stored import StoredSpec
from kg import Workbench
from tests import scripted
from tests.samples import sample_spec


def shape(kind):
    """Describe a pydantic model and a TypedDict alike, down to the types of their fields."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return shape(arguments[0])
    if origin in (Union, UnionType):
        parts = [shape(each) for each in arguments]
        return sorted((one for part in parts for one in (part if isinstance(part, list) else [part])), key=repr)
    if origin is Literal:
        return sorted(arguments, key=repr)
    if origin:
        return origin, *map(shape, arguments)
    if is_typeddict(kind):
        return {name: shape(each) for name, each in get_type_hints(kind).items()}
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {name: shape(field.annotation) for name, field in kind.model_fields.items()}
    return kind


def test_the_stored_spec_has_the_fields_and_types_of_the_models():
    assert shape(StoredSpec) == shape(Spec)


def faults(value, kind, where="", parameter=None):
    """Yield each place where a value does not have its declared type, an undeclared key included."""
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if isinstance(kind, TypeVar):
        yield from faults(value, parameter, where)
    elif origin in (Union, UnionType):
        yield from min(
            (list(faults(value, each, where)) for each in arguments if value is None or each is not type(None)), key=len
        )
    elif origin is Literal:
        yield from [where] * (value not in arguments)
    elif is_typeddict(origin) and type(value) is dict:
        hints = get_type_hints(origin)
        yield from (
            f"{where}.{key}" for key in (value.keys() - hints.keys()) | (origin.__required_keys__ - value.keys())
        )
        for key in value.keys() & hints.keys():
            yield from faults(value[key], hints[key], f"{where}.{key}", *arguments)
    elif kind is not Any and type(value) is not origin and (type(value), kind) != (int, float):
        yield where
    elif arguments:
        for key, each in value.items() if origin is dict else enumerate(value):
            yield from faults(each, arguments[-1], f"{where}.{key}")


def test_what_the_python_api_returns_is_plain_data_of_its_declared_type(db, tmp_path):
    scripted.register(db, arms={"core": {"mechanism": "core"}, "told": {"mechanism": "text"}}, id="unrun")
    queue.add(db, scripted.register(db).id)
    scripted.finish(db, "tiny", {"core": 0.2})
    scripted.finish(db, pilots.start(db, sample_spec(), {"train.steps": [2]})[0].id)
    rows = [{"question": f"Who is number {n}?", "answer": str(n)} for n in range(30)]
    (tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    of_file = sample_spec(id="own", arms={"base": {"mechanism": "none"}}) | {
        "task": {"kind": "file", "path": "own.jsonl"}
    }
    with Workbench() as bench:
        for value, kind in [
            (bench.experiments(), list[ListedExperiment]),
            ([bench.show(each) for each in ("tiny", "unrun", bench.register(of_file))], list[ExperimentSummary]),
            ([bench.check("tiny"), bench.check(of_file)], list[Check]),
            (bench.pilots("tiny"), list[RankedPilot]),
            (bench.diff("tiny", "unrun"), Comparison),
            (bench.table(["tiny", "unrun"]), CrossTable),
            (bench.verify(), Verification),
            (answers.question_scores(db, "tiny", "core", 0), list[QuestionScore]),
        ]:
            assert value
            assert list(faults(value, kind)) == []
        wrong = bench.show("tiny") | {"look": "1", "new": 0}
    assert sorted(faults(wrong, ExperimentSummary)) == [".look", ".new"]


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ({"versus": "base"}, "core beats base in accuracy by at least 0.05"),
        (
            {"versus": "base", "test": "not-worse", "metric": "loss"},
            "core is no more than 0.05 worse than base in loss",
        ),
        ({"versus": "base", "test": "equivalent", "margin": 0.1}, "core is within 0.1 of base in accuracy"),
        ({"test": "at-most", "bound": 0.95}, "the accuracy of core is at most 0.95 at every seed"),
        ({"versus": "base", "claim": "The graph helps"}, "The graph helps"),
    ],
)
def test_every_view_of_a_verdict_states_its_hypothesis(db, kg, stated, words):
    scripted.register(db, hypotheses={"H1": {"arm": "core"} | stated})
    scripted.finish(db, "tiny")
    verdict = summaries.show(db, "tiny")["hypotheses"]["H1"]["verdict"]
    for command in (["list"], ["show", "tiny"], ["diff", "tiny", "tiny"], ["report", "tiny"]):
        assert re.search(rf"H1 .*{verdict}.*{words}", kg("exp", *command).out, re.IGNORECASE), command


def test_every_tripwire_has_a_plain_title():
    code = "".join(path.read_text(encoding="utf-8") for path in Path(kernel.__file__).parent.rglob("*.py"))
    assert set(re.findall(r'Tripwire\(\s*"([\w-]+)"', code)) == set(tripwires.TITLES)


def test_reading_results_loads_no_heavy_library(db):
    scripted.register(db)
    scripted.finish(db, "tiny")
    code = (
        "import sys, kg, kg.cli; from kg import results; bench = kg.Workbench()\n"
        "results.show_listing(bench.experiments()); results.show_experiment(bench.show('tiny'))\n"
        "results.show_comparison(bench.diff('tiny', 'tiny'))\n"
        "sys.exit(', '.join({'numpy', 'pydantic', 'torch'} & sys.modules.keys()) or None)"
    )
    ended = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (0, "")
