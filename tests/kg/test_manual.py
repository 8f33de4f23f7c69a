"""The manual's example specs run, and so do the parts that the architecture page adds."""

import json
import re
import tomllib

import pytest

from graphstore.controls import CONTROLS, Control
from jobs.ledger import registration
from jobs.queueing import inline
from kernel.mechanisms import MECHANISMS
from kernel.metrics import METRICS
from kernel.retrievers import RETRIEVERS
from kernel.specs.specfiles import merged
from kernel.systems import SYSTEMS
from kernel.tasks import TASKS
from tests.samples import sample_spec
from tests.usercode.test_guides import blocks

REGISTRIES = {
    "TASKS": TASKS,
    "CONTROLS": CONTROLS,
    "RETRIEVERS": RETRIEVERS,
    "MECHANISMS": MECHANISMS,
    "SYSTEMS": SYSTEMS,
    "METRICS": METRICS,
}


@pytest.fixture
def means(db, kg):
    def run(written):
        assert inline.run(db, registration.register(db, written).id).state == "done"
        arms = json.loads(kg("exp", "show", written["id"], "--json").out)["arms"]
        return {name: arm["mean"] for name, arm in arms.items()}

    return run


def test_the_example_arms_run_on_the_example_task(means, kg):
    written = {}
    for page in ("experiments.md", "mechanisms.md", "models.md"):
        written = merged(written, tomllib.loads(blocks(page, "toml")[0]))
    small = {key: value for key, value in sample_spec().items() if key in ("graph", "backbone", "train")}
    brief = {name: {"warmup_steps": 2, "warmup_batch_size": 4} for name in ("core", "paths")}
    sizes = {"seeds": [0], "hypotheses": False, "task": {"train_items": 8, "eval_items": 2}, "arms": brief}
    found = means(merged(written, small | sizes))
    assert found["bare"]["prompt_tokens"] < found["base"]["prompt_tokens"] < found["rag"]["prompt_tokens"]
    assert found["rag-lora"]["parameters"] == found["lora"]["parameters"] > 0
    told = re.findall(r"^\| (\S+) .* up to 4 worked examples", kg("exp", "report", "structure").out, re.MULTILINE)
    assert told == ["base", "rag", "paths", "facts"]


def test_the_six_parts_of_the_architecture_page_work_together(means, monkeypatch):
    added = []
    for block in blocks("architecture.md", "python"):
        exec(block, names := {"Control": Control, "__name__": "example"})
        [(registry, line)] = re.findall(r"^# ([A-Z]+): (.*)", block, re.MULTILINE)
        monkeypatch.setitem(REGISTRIES[registry], *eval(f"{{{line}}}", names).popitem())
        added.append(registry)
    assert added == list(REGISTRIES)

    arms = {
        "mean": {"mechanism": "mean", "retriever": "outgoing", "control": "reversed"},
        "counts": {"system": "commonest"},
    }
    found = means(sample_spec(arms=arms, seeds=[0]))
    assert found["mean"]["gate"] > 0
    assert 0 <= found["counts"]["accuracy"] < 1
    free = sample_spec(id="free", arms={"base": {"mechanism": "none"}}, seeds=[0]) | {"task": {"kind": "first-word"}}
    assert means(free)["base"]["length"] > 0
