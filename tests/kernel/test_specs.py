"""What a spec resolves to, and what a wrong one is told."""

import pytest

from graphstore.errors import InputError
from kernel.resolution import resolve
from kernel.specs import specfiles
from tests.samples import sample_spec

CORE = {"mechanism": "core"}


def test_defaults_are_filled_in_and_the_frozen_form_resolves_to_itself():
    spec = resolve(sample_spec())
    assert spec.seeds == [0, 1, 2]
    assert spec.features.model == "hashed"
    assert (spec.arms["core"].layers, spec.arms["core"].probes) == ([2], ["off", "alone"])
    assert spec.arms["core-rewired"].retrieval == spec.arms["core"].retrieval
    assert (spec.arms["core"].retriever, spec.arms["core"].retrieval["hops"]) == ("search", 4)
    assert spec.hypotheses["H1"].primary
    assert resolve(spec.model_dump(exclude_none=True)) == spec


def test_a_sweep_expands_and_an_arm_overrides_training():
    sweep = {"layers": [[1], [2, 3]], "learning_rate": [0.01]}
    arms = resolve(sample_spec(arms={"a": CORE | {"steps": 9, "sweep": sweep}})).arms
    assert list(arms) == ["a.layers-1.learning_rate-0.01", "a.layers-2_3.learning_rate-0.01"]
    assert [(a.layers, a.train.steps, a.train.learning_rate) for a in arms.values()] == [
        ([1], 9, 0.01),
        ([2, 3], 9, 0.01),
    ]


def test_an_oracle_has_its_channels_settings_and_no_control():
    arms = {"a": CORE | {"layers": [1], "control": "rewired"}, "o": {"mechanism": "oracle", "channel": "a"}}
    oracle = resolve(sample_spec(arms=arms)).channel_of("o")
    assert (oracle.mechanism, oracle.layers, oracle.control, oracle.probes) == ("core", [1], "none", ["off", "swapped"])


def test_a_profile_is_a_separate_experiment(tmp_path):
    path = tmp_path / "a.toml"
    path.write_text('\ufeffid = "a"\r\n[train]\r\nsteps = 5\r\nclip = 2\r\n[profiles.cpu.train]\r\nsteps = 1\r\n')
    assert specfiles.read(path) == {"id": "a", "train": {"steps": 5, "clip": 2}}
    assert specfiles.read(path, "cpu") == {"id": "a.cpu", "train": {"steps": 1, "clip": 2}}
    with pytest.raises(InputError, match="no profile 'gpu'"):
        specfiles.read(path, "gpu")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sedes": [1]}, "Unknown key sedes. Did you mean 'seeds'"),
        ({"id": "../up"}, "id = '../up': use up to 100 letters"),
        ({"seeds": [0, 1]}, "at least 3 seeds"),
        ({"seeds": [0, 1, 1]}, "repeats a seed"),
        ({"train": {"steps": "many"}}, "train.steps = 'many': it should be a valid integer"),
        ({"train": {"learning_rate": float("nan")}}, "train.learning_rate = nan"),
        ({"train": {"steps": 9_000_000}}, "the limit is 20,000,000"),
        ({"train": 5}, "train must be a table"),
        ({"task": {"kind": "twohop"}}, "Did you mean 'two-hop'"),
        ({"arms": {"a": {"mechansim": "core"}}}, "Unknown key arms.a.mechansim. Did you mean 'mechanism'"),
        ({"arms": {"a": {}}}, "arms.a.mechanism is missing"),
        ({"arms": {"a": {"mechanism": "Core"}}}, "Did you mean 'core'"),
        ({"arms": {"a": CORE | {"warmup_step": 3}}}, "Did you mean 'warmup_steps'"),
        ({"arms": {"a": CORE | {"control": "rewire"}}}, "Did you mean 'rewired'"),
        ({"arms": {"a": CORE | {"layers": [4]}}}, "has only layers 0 to 3"),
        ({"arms": {"a": CORE | {"gate_ramp": 4}}}, "opens a pinned gate"),
        ({"arms": {"a": {"like": "b"}, "b": {"like": "a"}}}, "cycle: a → b → a"),
        ({"arms": {"a": {"mechanism": "none", "control": "rewired"}}}, "injects nothing"),
        ({"arms": {"a": {"mechanism": "oracle"}}}, "arms.a.channel is missing"),
        ({"arms": {"a": {"mechanism": "text", "stile": "flat"}}}, "Did you mean 'style'"),
        ({"arms": {"a b": CORE}}, "'a b': use up to 100 letters"),
        ({"task": {"kind": "relation"}}, "the answers to relation questions are not nodes"),
        ({"hypotheses": {"H": {"arm": "core", "versus": "bass"}}}, "Did you mean 'base'"),
        ({"hypotheses": {"H": {"arm": "core", "versus": "base:off"}}}, "'base' has no probe 'off'"),
        ({"hypotheses": {"H": {"arm": "core", "test": "at-most"}}}, "needs `bound`"),
        ({"hypotheses": {"H": {"arm": "core", "versus": "core"}}}, "with itself"),
        ({"hypotheses": {"H": {"arm": "core", "versus": "base", "margin": 5.0}}}, "For 5 points, write 0.05"),
        ({"hypotheses": {"H": {"arm": "core", "test": "at-most", "bound": 1.0}}}, "accuracy runs from 0 to 1"),
        ({"method": 1}, "only for experiments that an earlier release froze"),
        ({"arms": {"a": CORE | {"control": "closed"}}}, "control = 'closed' is unknown"),
        ({"arms": {"a": CORE | {"retriever": "spreading"}}}, 'use mechanism = "subgraph-core"'),
        ({"backbone": {"model": "./no such folder"}}, "cannot find './no such folder'"),
    ],
)
def test_a_wrong_spec_is_told_what_and_where(change, message):
    with pytest.raises(InputError) as refusal:
        resolve(sample_spec(**change))
    assert message in str(refusal.value)
