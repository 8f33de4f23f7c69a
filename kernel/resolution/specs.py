"""From a spec as written to one with every default filled in and every reference checked."""

from collections.abc import Mapping
from pathlib import PurePath

from graphstore.errors import InputError, suggestion
from kernel import consent, metrics, models
from kernel.metrics import own
from kernel.metrics.metric import Metric
from kernel.probes import PROBES
from kernel.resolution.arms import resolve_arms
from kernel.specs import ownfiles
from kernel.specs.settings import choice, parse
from kernel.specs.spec import FRESH_TINY, HASHED, METHOD, Arm, Backbone, Features, Hypothesis, Spec, Train
from kernel.specs.specfiles import Written
from kernel.systems import system_of
from kernel.tasks import task_of
from kernel.tasks.task import TEXT
from kernel.usercode.parts import Code, is_reference, own_part

FEWEST_SEEDS = 3
MOST_RUNS = 10_000
MOST_SEEN = 20_000_000  # steps × batch size: a run's whole schedule is kept on the device


def resolve(written: Written) -> Spec:
    """Validate the spec and pin its models. This fetches their configs, and no weights."""
    return _pinned(validate(written))


def validate(written: Written) -> Spec:
    """Check all that can be checked without the spec's models. This runs the user's own code."""
    written = ownfiles.without_sources(written)
    code = ownfiles.code_in(written)
    consent.require(each.request for each in code.values())
    sections = {key: written[key] for key in ("task", "arms", "hypotheses") if key in written}
    for key, section in sections.items():
        if not isinstance(section, dict) or (key != "hypotheses" and not section):
            raise InputError(f"{key} must be a table with something in it. See `kg exp new --help`.")
    backbone = parse(Backbone, written.get("backbone", {}), "backbone")
    offline = {"model": HASHED} if backbone.model == FRESH_TINY else {}
    features = parse(Features, written.get("features", offline), "features")
    train = parse(Train, written.get("train", {}), "train")
    parts: Written = {"backbone": backbone, "features": features, "train": train}
    declared = _own_metrics(written, code)
    parts |= {"metrics": list(declared), "metric_traits": declared}
    if "task" in sections:  # otherwise the spec is refused below, for that or for a misspelling of it
        task = task_of(sections["task"]).with_embedder(lambda: models.pin(features, "features.model"))
        if declared and task.form != TEXT:
            raise InputError(f"Your own metrics score answers that are texts, which {task.kind} questions lack.")
        parts["task"] = task.model_dump()
        parts["traits"] = task.traits(str(written.get("graph", Spec.model_fields["graph"].default)))
        if "arms" in sections:
            parts["arms"] = resolve_arms(sections["arms"], train, task, code)
        if "hypotheses" in sections:
            parts["hypotheses"] = _hypotheses(sections["hypotheses"], metrics.of(parts | {"method": METHOD}))
    spec = parse(Spec, written | parts, "", also_known=["profiles"])
    if spec.method != METHOD:
        raise InputError(f"method = {spec.method} is only for experiments that an earlier release froze. Remove it.")
    _check_size(spec)
    return spec.model_copy(update={"arms": _with_probes(spec)})


def _own_metrics(written: Written, code: Mapping[str, Code]) -> Written:
    """Return what each of the user's own metrics declares, by its name."""
    listed = written.get("metrics", [])
    if not isinstance(listed, list) or not all(map(is_reference, listed)):
        raise InputError('metrics lists your own, such as ["scores.py:overlap"]. The built-in ones are always scored.')
    stated = [each.get("metric") for each in written.get("hypotheses", {}).values() if isinstance(each, dict)]
    declared = {}
    for name in filter(is_reference, [*listed, *stated]):
        if PurePath(name).is_absolute() or name.startswith("~"):
            raise InputError(f"The metric {name} heads tables and reports, so give its path relative to the spec.")
        declared[name] = own.declared(own_part(name, code))
    return declared


def _hypotheses(tables: Written, known: Mapping[str, Metric]) -> dict[str, Hypothesis]:
    result = {name: parse(Hypothesis, table, f"hypotheses.{name}") for name, table in tables.items()}
    for name, hypothesis in result.items():
        where, bounded = f"hypotheses.{name}", hypothesis.test == "at-most"
        metric = known[choice(hypothesis.metric, known, f"{where}.metric")]
        if bounded != (hypothesis.bound is not None) or bounded == bool(hypothesis.versus):
            needs, drops = ("bound", "versus") if bounded else ("versus", "bound")
            raise InputError(f"{where}: the test {hypothesis.test!r} needs `{needs}`, and takes no `{drops}`.")
        if metric.measures_channel and not bounded:
            raise InputError(f'{where}: the metric "{hypothesis.metric}" is only for test = "at-most".')
        _check_in_range(hypothesis, metric, where)
        if hypothesis.arm == hypothesis.versus:
            raise InputError(f"{where} compares {hypothesis.arm!r} with itself. Change `versus`.")
    if tables and "primary" not in tables[first := next(iter(tables))]:
        result[first] = result[first].model_copy(update={"primary": True})
    return result


def _check_in_range(hypothesis: Hypothesis, metric: Metric, where: str) -> None:
    """A margin or a bound that spans the metric's whole range would settle the verdict before any run."""
    (least, most), key = metric.range, "margin" if hypothesis.bound is None else "bound"
    value = hypothesis.margin if hypothesis.bound is None else hypothesis.bound
    if not (value < most - least if hypothesis.bound is None else least <= value < most):
        points = f" For {value:g} points, write {value / 100:g}." if most == 1 and 1 <= value < 100 else ""
        raise InputError(f"{where}.{key} = {value:g}, but {metric.title} runs from {least:g} to {most:g}.{points}")


def _check_size(spec: Spec) -> None:
    if len(set(spec.seeds)) < len(spec.seeds):
        raise InputError(f"seeds = {spec.seeds} repeats a seed, which would count one run twice.")
    if spec.hypotheses and len(spec.seeds) < FEWEST_SEEDS:
        raise InputError(f"Hypotheses need at least {FEWEST_SEEDS} seeds, and seeds = {spec.seeds}. Add more.")
    for name, arm in spec.arms.items():
        warmup = arm.traits.warmup_steps * arm.traits.warmup_batch_size
        if (seen := max(arm.train.steps * arm.train.batch_size, warmup)) > MOST_SEEN:
            raise InputError(
                f"arms.{name} would train on {seen:,} questions, and the limit is {MOST_SEEN:,}. Use fewer steps."
            )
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
            known = system_of(spec, named).metrics(spec, named, probe)
            if hypothesis.metric not in known:
                offered = ", ".join(sorted(known))
                raise InputError(
                    f"hypotheses.{name}.metric: {target!r} has no {hypothesis.metric}. Use one of {offered}."
                )
    arms = {}
    for name, arm in spec.arms.items():
        always, possible = system_of(spec, name).probes(spec, name)
        for probe in sorted(wanted[name] - possible):
            raise InputError(f"The arm {name!r} has no probe {probe!r} on this task. {suggestion(probe, possible)}")
        arms[name] = arm.model_copy(update={"probes": [p for p in PROBES if p in wanted[name] | always]})
    return arms


def _pinned(spec: Spec) -> Spec:
    pinned: dict[Backbone, tuple[Backbone, int]] = {}
    arms, features = {}, spec.features
    for name, arm in spec.arms.items():
        if arm.traits.uses_features and features is spec.features:
            features = models.pin(features, "features.model")
        if not arm.traits.uses_model:
            arms[name] = arm
            continue
        if (wanted := spec.backbone_of(name).model_copy(update={"chat": spec.backbone.chat})) not in pinned:
            backbone = models.pin(wanted, f"arms.{name}.model" if arm.model else "backbone.model")
            pinned[wanted] = backbone, models.depth(backbone)
        backbone, depth = pinned[wanted]
        fitted = system_of(spec, name).fitted(arm, f"arms.{name}", backbone.model, depth)
        own_model = {"model": backbone.model, "revision": backbone.revision} if arm.model else {}
        arms[name] = fitted.model_copy(update=own_model)
    backbone = pinned[spec.backbone][0] if spec.backbone in pinned else spec.backbone
    return spec.model_copy(update={"backbone": backbone, "features": features, "arms": arms})
