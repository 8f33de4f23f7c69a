"""From a spec as written to one with every default filled in and every reference checked."""

import re
from itertools import product

from graphstore.controls import CONTROLS
from graphstore.errors import InputError, suggestion
from kernel import models
from kernel.mechanisms import MECHANISMS
from kernel.specs.settings import Settings, choice, parse
from kernel.specs.spec import FRESH_TINY, HASHED, PROBES, Arm, Backbone, Features, Hypothesis, Spec, Train
from kernel.specs.specfiles import Written, merged
from kernel.tasks import task_of

FEWEST_SEEDS = 3
MOST_RUNS = 10_000


def resolve(written: Written) -> Spec:
    """Validate the spec and pin its models. This fetches their configs, and no weights."""
    sections = {key: written[key] for key in ("task", "arms", "hypotheses") if key in written}
    for key, section in sections.items():
        if not isinstance(section, dict) or (key != "hypotheses" and not section):
            raise InputError(f"{key} must be a table with something in it. See `kg exp new --help`.")
    backbone = parse(Backbone, written.get("backbone", {}), "backbone")
    offline = {"model": HASHED} if backbone.model == FRESH_TINY else {}
    features = parse(Features, written.get("features", offline), "features")
    train = parse(Train, written.get("train", {}), "train")
    parts: Written = {"backbone": backbone, "features": features, "train": train}
    if "task" in sections:
        parts["task"] = task_of(sections["task"]).model_dump()
    if "arms" in sections:
        parts["arms"] = _arms(sections["arms"], train)
    if "hypotheses" in sections:
        parts["hypotheses"] = _hypotheses(sections["hypotheses"])
    spec = parse(Spec, written | parts, "", also_known=["profiles"])
    _check_size(spec)
    spec = spec.model_copy(update={"arms": _with_probes(spec)})
    return _pinned(spec)


def _arms(tables: Written, train: Train) -> dict[str, Arm]:
    def inherited(name: str, trail: tuple[str, ...] = ()) -> Written:
        """The arm's keys, flat, over those of the arm that it is `like` or the oracle of."""
        table = tables[name]
        if name in trail:
            raise InputError(f"Arms refer to each other in a cycle: {' → '.join([*trail, name])}.")
        if not isinstance(table, dict):
            raise InputError(f"arms.{name} must be a table, such as [arms.{name}], not {table!r}.")
        own = dict(table)
        for key in ("train", "options"):
            if isinstance(own.get(key), dict):
                own = own.pop(key) | own
        if own.get("mechanism") == "oracle" and "like" not in own:
            channel = choice(own.get("channel"), tables, f"arms.{name}.channel")
            parent = inherited(channel, (*trail, name))
            if "sweep" in parent or parent.get("mechanism") in ("none", "oracle"):
                raise InputError(f"arms.{name}.channel must name one arm that injects a graph.")
            return parent | {"control": "none", "probes": []} | own
        if "like" in own:
            return merged(inherited(choice(own.pop("like"), tables, f"arms.{name}.like"), (*trail, name)), own)
        return own

    flat: dict[str, Written] = {}
    for name in tables:
        for swept, table in _sweep(name, inherited(name)).items():
            if swept in flat:
                raise InputError(f"Two arms would be named {swept!r}. Rename one, or drop a repeated value.")
            flat[swept] = table
    return {name: _arm(name, flat, train) for name in flat}


def _sweep(name: str, table: Written) -> dict[str, Written]:
    """One arm per combination, named like "core.layers-15"."""
    sweep = table.pop("sweep", {})
    if not isinstance(sweep, dict) or not all(isinstance(v, list) and v for v in sweep.values()):
        raise InputError(f"arms.{name}.sweep holds a list for each key, such as {{layers = [[2], [15]]}}.")
    arms = {}
    for count, values in enumerate(product(*sweep.values())):
        if count == MOST_RUNS:
            raise InputError(f"arms.{name}.sweep makes over {MOST_RUNS:,} arms. Sweep fewer values.")
        chosen = dict(zip(sweep, values, strict=True))
        labels = [f"{key}-{'_'.join(re.findall(r'[A-Za-z0-9.-]+', str(v)))}" for key, v in chosen.items()]
        arms[".".join([name, *labels])] = table | chosen
    return arms


def _arm(name: str, tables: dict[str, Written], train: Train) -> Arm:
    where, table = f"arms.{name}", tables[name]
    known = [*Arm.model_fields, *Train.model_fields, "like", "sweep"]
    if "mechanism" not in table:
        parse(Arm, {k: v for k, v in table.items() if k not in Train.model_fields}, where, also_known=known)
    mechanism = choice(table["mechanism"], ["none", "oracle", *MECHANISMS], f"{where}.mechanism")
    if mechanism == "oracle":
        mechanism = choice(tables[table["channel"]].get("mechanism"), MECHANISMS, f"{where}.channel's mechanism")
    elif table.get("channel"):
        raise InputError(f'{where}.channel is only for mechanism = "oracle".')
    own = {key: value for key, value in table.items() if key in Arm.model_fields}
    overrides = {key: value for key, value in table.items() if key in Train.model_fields}
    rest = {key: value for key, value in table.items() if key not in own and key not in overrides}
    options = MECHANISMS[mechanism].Options if mechanism in MECHANISMS else Settings
    parts = {
        "train": parse(Train, train.model_dump() | overrides, where),
        "options": parse(options, rest, where, also_known=known).model_dump(),
    }
    arm = parse(Arm, parts | own, where)
    choice(arm.control, CONTROLS, f"{where}.control")
    if mechanism == "none" and (arm.control != "none" or arm.layers or arm.gate != "learned"):
        raise InputError(f'{where} has mechanism = "none", so it takes no control, layers or gate.')
    return arm


def _hypotheses(tables: Written) -> dict[str, Hypothesis]:
    result = {name: parse(Hypothesis, table, f"hypotheses.{name}") for name, table in tables.items()}
    for name, hypothesis in result.items():
        where, bounded = f"hypotheses.{name}", hypothesis.test == "at-most"
        if bounded != (hypothesis.bound is not None) or bounded == bool(hypothesis.versus):
            needs, drops = ("bound", "versus") if bounded else ("versus", "bound")
            raise InputError(f"{where}: the test {hypothesis.test!r} needs `{needs}`, and takes no `{drops}`.")
        if hypothesis.metric == "gate" and not bounded:
            raise InputError(f'{where}: the metric "gate" is only for test = "at-most".')
        if hypothesis.arm == hypothesis.versus:
            raise InputError(f"{where} compares {hypothesis.arm!r} with itself. Change `versus`.")
    if tables and "primary" not in tables[first := next(iter(tables))]:
        result[first] = result[first].model_copy(update={"primary": True})
    return result


def _check_size(spec: Spec) -> None:
    if len(set(spec.seeds)) < len(spec.seeds):
        raise InputError(f"seeds = {spec.seeds} repeats a seed, which would count one run twice.")
    if spec.hypotheses and len(spec.seeds) < FEWEST_SEEDS:
        raise InputError(f"Hypotheses need at least {FEWEST_SEEDS} seeds, and seeds = {spec.seeds}. Add more.")
    if (runs := len(spec.arms) * len(spec.seeds)) > MOST_RUNS:
        raise InputError(f"The spec has {runs:,} runs, and the limit is {MOST_RUNS:,}. Split it.")


def _with_probes(spec: Spec) -> dict[str, Arm]:
    wanted: dict[str, set[str]] = {name: set(arm.probes) for name, arm in spec.arms.items()}
    for name, hypothesis in spec.hypotheses.items():
        for key, target in (("arm", hypothesis.arm), ("versus", hypothesis.versus)):
            if key == "versus" and not target:
                continue
            named, colon, probe = target.partition(":")
            choice(named, spec.arms, f"hypotheses.{name}.{key}")
            if colon:
                wanted[named].add(choice(probe, PROBES, f"hypotheses.{name}.{key}'s probe"))
            if hypothesis.metric == "gate" and (colon or spec.arms[named].mechanism == "none"):
                raise InputError(f"hypotheses.{name}: {target!r} has no gate. Name an arm that injects.")
            if hypothesis.metric == "loss" and probe == "alone":
                raise InputError(f"hypotheses.{name}: {target!r} scores nodes, not tokens, so it has no loss.")
    arms = {}
    for name, arm in spec.arms.items():
        mechanism = MECHANISMS.get(spec.channel_of(name).mechanism)
        always = {"off"} if mechanism else set()
        if mechanism and mechanism.scores_nodes and not arm.channel:
            always.add("alone")
        possible = always | ({"swapped", "edited"} if mechanism and not arm.channel else set())
        for probe in wanted[name] - possible:
            raise InputError(f"The arm {name!r} has no probe {probe!r}. {suggestion(probe, possible)}")
        arms[name] = arm.model_copy(update={"probes": [p for p in PROBES if p in wanted[name] | always]})
    return arms


def _pinned(spec: Spec) -> Spec:
    backbone, features = models.pin(spec.backbone, "backbone.model"), spec.features
    depth = models.depth(backbone)
    arms = {}
    for name, arm in spec.arms.items():
        for key, layers in (("layers", arm.layers), ("unfreeze", arm.unfreeze)):
            if max(layers, default=0) >= depth:
                raise InputError(
                    f"arms.{name}.{key} = {layers}, but {backbone.model} has only layers 0 to {depth - 1}."
                )
        middle = [] if arm.mechanism == "none" else [depth // 2]
        arms[name] = arm.model_copy(
            update={"layers": sorted(set(arm.layers)) or middle, "unfreeze": sorted(set(arm.unfreeze))}
        )
    if any(m.reads_features for arm in arms.values() if (m := MECHANISMS.get(arm.mechanism))):
        features = models.pin(features, "features.model")
    return spec.model_copy(update={"backbone": backbone, "features": features, "arms": arms})
