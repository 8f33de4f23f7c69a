"""However a spec comes to name a file, that file is what runs."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

import kg as api
from graphstore.errors import InputError
from jobs.ledger import experiments, registration
from kernel.mechanisms import mechanism_of
from kernel.specs import ownfiles
from kernel.specs.spec import Spec
from tests.samples import sample_spec
from tests.usercode.sources import MECHANISM, values_logged, with_mechanism

PROJECT = {"mine.py": MECHANISM, "helpers.py": "VALUE = 1", "a.toml": with_mechanism(id="a")}
TWO = {"p/a.py": MECHANISM.replace("helpers.VALUE", "1"), "p/b.py": MECHANISM.replace("helpers.VALUE", "2")}
TWO["p/helpers.py"] = ""


def reused(shown):
    return shown["arms"]["x"]["runs"][0]["reused_from"]


def test_a_changed_helper_is_a_changed_input_and_a_moved_one_is_not(db, kg, write, run):
    write(PROJECT | {"lib/mine.py": MECHANISM, "lib/helpers.py": "VALUE = 1"})
    run("a.toml")
    write(
        {"helpers.py": "VALUE = 2", "b.toml": with_mechanism(id="b"), "c.toml": with_mechanism("lib/mine.py:M", id="c")}
    )
    refused = kg("exp", "register", "a.toml")
    assert (refused.code, "helpers.py" in refused.err) == (2, True)
    assert [reused(run("b.toml")), reused(run("c.toml"))] == [None, "a"]
    assert [values_logged(db, each) for each in "abc"] == [[1], [2], [1]]


@pytest.mark.parametrize("source", ["a.toml", "a"])
@pytest.mark.parametrize("copy", ["b.toml", "sub/b.toml"])
def test_a_copy_holds_no_code_and_edits_to_the_file_count(db, kg, write, run, source, copy):
    write(PROJECT | {"sub/keep": ""})
    registration.register_named(db, "a.toml")
    assert kg("exp", "new", "b", "--from", source, "-o", copy).code == 0
    assert "import torch" not in Path(copy).read_text()
    write({"helpers.py": "VALUE = 2"})
    run(copy)
    assert values_logged(db, "b") == [2]


def test_a_copy_of_an_experiment_says_that_its_file_has_changed(db, kg, write, run):
    write(PROJECT)
    registration.register_named(db, "a.toml")
    write({"helpers.py": "VALUE = 2"})
    assert "has changed since a was registered" in kg("exp", "new", "b", "--from", "a").err
    run("b.toml")
    assert values_logged(db, "b") == [2]


@pytest.mark.parametrize(("helper", "restored"), [("VALUE = 1", "mine.py"), ("VALUE = 5", "b-code/mine.py")])
def test_files_that_are_gone_are_written_again_over_nothing(db, kg, write, run, helper, restored):
    write(PROJECT)
    registration.register_named(db, "a.toml")
    Path("mine.py").unlink()
    write({"helpers.py": helper})
    assert f"is written to {restored}" in kg("exp", "new", "b", "--from", "a").err
    assert tomllib.loads(Path("b.toml").read_text())["arms"]["x"]["mechanism"] == f"{restored}:M"
    run("b.toml")
    assert (values_logged(db, "b"), Path("helpers.py").read_text()) == ([1], helper)


def test_a_grid_runs_each_file_that_it_names_or_stores_nothing(db, kg, write):
    write(TWO | {"p/spec.toml": with_mechanism("a.py:M")})
    refused = kg("exp", "pilot", "p/spec.toml", "--inline", "--set", "arms.x.mechanism=a.py:M,b.py:M,missing.py:M")
    assert (refused.code, "missing.py: No such file" in refused.err, experiments.ids(db)) == (2, True, [])
    assert kg("exp", "pilot", "p/spec.toml", "--inline", "--set", "arms.x.mechanism=a.py:M,b.py:M").code == 0
    assert [values_logged(db, each) for each in experiments.ids(db)] == [[1], [2]]
    assert list(experiments.get(db, "tiny.pilot-2").spec["code"]) == ["b.py"]


def test_like_sweep_profiles_and_dicts_each_get_the_file_that_they_name(db, write, monkeypatch):
    arms = {
        "x": {"mechanism": "a.py:M"},
        "liked": {"like": "x", "mechanism": "b.py:M"},
        "builtin": {"like": "x", "mechanism": "pooled"},
        "s": {"sweep": {"mechanism": ["a.py:M", "b.py:M"]}},
    }
    write(TWO | {"p/spec.toml": {"arms": arms, "profiles": {"p": {"arms": {"x": {"mechanism": "b.py:M"}}}}}})

    def files(experiment):
        spec = Spec.from_stored(experiments.get(db, experiment).spec)
        parts = [arm.part("mechanism") for arm in spec.arms.values()]
        return [part if isinstance(part, str) else part.code.files[part.code.entry] for part in parts]

    bench, a, b = api.Workbench(db.path), TWO["p/a.py"], TWO["p/b.py"]
    assert files(bench.register("p/spec.toml")) == [a, b, "pooled", a, b]
    assert files(bench.register("p/spec.toml", "p")) == [b, b, "pooled", a, b]
    monkeypatch.chdir("p")
    given = sample_spec(id="given", arms=arms)
    assert files(bench.register(given)) == [a, b, "pooled", a, b]
    write({"a.py": b})
    with pytest.raises(InputError, match="registered with different content"):
        bench.register(given)


def test_a_spec_that_holds_an_old_copy_of_its_file_is_refused(kg, db, write):
    arms = {"x": {"mechanism": "mine.py:M", "source": MECHANISM + "# as it was\n"}}
    write(PROJECT | {"old.toml": {"arms": arms}})
    refused = kg("exp", "check", "old.toml")
    assert (refused.code, "holds a copy of mine.py that differs" in refused.err) == (2, True)


def test_a_format_1_mechanism_loads_from_its_source_once_it_is_allowed(db, write):
    write(PROJECT)
    stored = json.loads(json.dumps(registration.register_named(db, "a.toml").spec)) | {"code": {}}
    stored["arms"]["x"]["source"] = MECHANISM.replace("import helpers", "")
    arm = Spec.from_stored(stored).arms["x"]
    shutil.move("mine.py", "gone.py")
    with pytest.raises(api.ConsentError) as refusal:
        mechanism_of(arm)
    assert refusal.value.requests == ownfiles.requests(stored)
    api.Workbench(db.path).trust(refusal.value.requests[0].short)
    assert mechanism_of(arm).reads_features
